package main

import (
	"cmp"
	"time"

	"example.com/kafka-pipekit/kafka-assign-apply/internal/schedule"
	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// Rates are taken over the last half minute, since throttled copying comes in bursts.
const (
	meterSpan     = 30 * time.Second
	shortestWrite = 5 * time.Second
)

// meter turns the sizes of replicas, read now and then, into rates.
type meter struct {
	total   int64
	sizes   map[cluster.Replica]int64       // as last known
	leaders map[assign.TopicPartition]int64 // likewise, whichever broker led
	futures map[cluster.Replica]int64
	samples []sample
}

type sample struct {
	at      time.Time
	left    int64
	written schedule.Loads // what new writes have cost each broker since the sample before
}

type reading struct {
	left, total int64
	rate        int64 // at which left shrinks
	grew        bool  // some copy is larger than before
	needed      int64 // the rate that new writes alone take on the neediest broker
	neediest    assign.BrokerID
}

func (m *meter) read(now time.Time, seen sighting, stored disks) reading {
	r := reading{left: seen.waitingBytes}
	sizes := map[cluster.Replica]int64{}
	growth := func(replica cluster.Replica) int64 {
		copied, found := stored.copies[replica]
		earlier, known := m.sizes[replica]
		if found {
			sizes[replica] = copied.size
		} else if known && stored.dirs[replica.Broker] == nil { // silence is not an empty disk
			sizes[replica] = earlier
		}
		if !found || !known {
			return 0
		}
		return max(0, copied.size-earlier)
	}
	var writes []schedule.Move
	leaders := map[assign.TopicPartition]int64{}
	for i := range seen.transfers {
		t := &seen.transfers[i]
		behind := t.behind(seen.state)
		size := stored.sizeOf(&t.Partition, assign.Known(cmp.Or(m.leaders[t.TopicPartition], t.size))).Value
		leaders[t.TopicPartition] = size
		for _, id := range t.awaited(seen.state) {
			r.grew = growth(cluster.Replica{TopicPartition: t.TopicPartition, Broker: id}) > 0 || r.grew
		}
		for _, id := range behind {
			replica := cluster.Replica{TopicPartition: t.TopicPartition, Broker: id}
			growth(replica) // one that is down is not awaited
			r.left += max(0, size-sizes[replica])
		}
		if len(behind) > 0 { // followers in sync are never slowed, but they use up the leader's quota
			followers := assign.Without(append(seen.state.Healthy(&t.Partition), behind...), []assign.BrokerID{t.Leader})
			written := growth(cluster.Replica{TopicPartition: t.TopicPartition, Broker: t.Leader})
			writes = append(writes, schedule.Move{Source: t.Leader, Targets: followers, Size: written})
		}
	}
	m.readDirMoves(&r, seen.misplaced)
	m.sizes, m.leaders, m.total = sizes, leaders, max(m.total, r.left)
	m.samples = append(m.samples, sample{now, r.left, schedule.LoadsOf(writes)})
	for len(m.samples) > 2 && now.Sub(m.samples[0].at) > meterSpan {
		m.samples = m.samples[1:]
	}
	r.total = m.total
	span := now.Sub(m.samples[0].at)
	if span > 0 {
		r.rate = int64(float64(max(0, m.samples[0].left-r.left)) / span.Seconds())
	}
	if span >= shortestWrite {
		var written int64
		r.neediest, written = m.written().Bottleneck()
		r.needed = int64(float64(written) / span.Seconds())
	}
	return r
}

func (m *meter) readDirMoves(r *reading, misplaced []misplacement) {
	futures := map[cluster.Replica]int64{}
	for _, move := range misplaced {
		earlier, known := m.futures[move.Replica]
		futures[move.Replica] = move.copied
		r.left, r.grew = r.left+move.claim().bytes, r.grew || known && move.copied > earlier
	}
	m.futures = futures
}

func (m *meter) written() schedule.Loads {
	sum := schedule.Loads{}
	for _, s := range m.samples[1:] {
		for id, load := range s.written {
			sum.Add(id, load.Sends, load.Receives)
		}
	}
	return sum
}
