package layout

import (
	"slices"

	"example.com/kafka-pipekit/kafka-swap-plan/internal/cycles"
)

// shelf is an index of one broker's replicas for the replica market. Looking at
// a partition misses the processor's cache; a label rules out nearly all of
// them without doing so.
type shelf struct {
	labels      []label
	topicCounts []int32 // this broker's, by topic
	cursors     []int32 // by destination: where the last search ended
}

// label may promise more than its replica can do, never less.
type label struct {
	partition, topic int32
	racks            bits  // it can go to these
	homes            bits  // it needs no copy on these brokers
	cost, costHome   int32 // topics aside
}

// bits is a set in which numbers 64 apart cannot be told from each other.
type bits uint64

func bit(n int) bits { return 1 << (n % 64) }

// stock fills the shelves, which a layout that is already optimal never needs.
func (m *replicaMarket) stock() {
	m.stocked = true
	for b := range m.shelves {
		m.shelves[b] = shelf{
			make([]label, 0, min(m.counts[b]+m.counts[b]/8, len(m.order))), make([]int32, len(m.topics)), make([]int32, len(m.brokers)),
		}
	}
	for t := range m.topics {
		for b, count := range m.topics[t].counts {
			if count > 0 {
				m.shelves[b].topicCounts[t] = count
			}
		}
	}
	for _, i := range m.order {
		m.shelve(i)
	}
}

// shelve labels partition i's replicas as they are now. Older labels may stay.
func (m *replicaMarket) shelve(i int) {
	p := &m.partitions[i]
	var homes bits
	for _, b := range p.home {
		if !slices.Contains(p.replicas, b) {
			homes |= bit(b)
		}
	}
	for _, from := range p.replicas {
		l := label{partition: int32(i), topic: int32(p.topic), homes: homes}
		l.costHome = int32(-int64(p.copies(from)) * p.copyCost())
		l.cost = l.costHome + int32(p.copyCost())
		for rack := range m.racks {
			if m.fitsRack(p, from, rack) {
				l.racks |= bit(rack)
			}
		}
		m.shelves[from].labels = append(m.shelves[from].labels, l)
	}
}

func (m *replicaMarket) Find(from, to int, enough int64) (found int, lowest int64) {
	if !m.stocked {
		m.stock()
	}
	lowest = cycles.Impossible
	source, theirs := &m.shelves[from], m.shelves[to].topicCounts
	labels, ours, at := source.labels, source.topicCounts, int(source.cursors[to])
	rack, home, rebalances := bit(m.brokers[to].rack), bit(to), m.goals.Rebalances()
	for range labels {
		l := &labels[at]
		if at++; at == len(labels) {
			at = 0
		}
		if l.racks&rack == 0 {
			continue
		}
		least := l.cost
		if l.homes&home != 0 {
			least = l.costHome
		}
		if int64(least+theirs[l.topic]-ours[l.topic]+1) >= lowest || least > 0 && !rebalances {
			continue
		}
		i := int(l.partition)
		if !slices.Contains(m.partitions[i].replicas, from) {
			l.racks = 0
		} else if cost := m.Cost(i, from, to); cost < lowest {
			if found, lowest = i, cost; lowest <= enough {
				source.cursors[to] = int32(at)
				break
			}
		}
	}
	return found, lowest
}
