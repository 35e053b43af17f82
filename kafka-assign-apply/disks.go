package main

import (
	"context"
	"maps"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// disks is what brokers say that they store. One that did not answer is missing.
type disks struct {
	dirs    map[assign.BrokerID][]cluster.LogDir
	copies  map[cluster.Replica]storedCopy
	futures map[cluster.Replica]storedCopy // on their way to another directory
}

type storedCopy struct {
	dir  string
	size int64
}

func indexDisks(dirs map[assign.BrokerID][]cluster.LogDir) disks {
	d := disks{dirs: dirs, copies: map[cluster.Replica]storedCopy{}, futures: map[cluster.Replica]storedCopy{}}
	for broker, brokerDirs := range dirs {
		for _, dir := range brokerDirs {
			for _, stored := range dir.Replicas {
				index := d.copies
				if stored.Future {
					index = d.futures
				}
				index[cluster.Replica{TopicPartition: stored.TopicPartition, Broker: broker}] = storedCopy{dir.Path, stored.Size}
			}
		}
	}
	return d
}

// diskQuery is the partitions to ask each broker about.
type diskQuery map[assign.BrokerID][]assign.TopicPartition

func (q diskQuery) add(tp assign.TopicPartition, brokers ...assign.BrokerID) {
	for _, id := range brokers {
		if share := q[id]; len(share) == 0 || share[len(share)-1] != tp {
			q[id] = append(share, tp)
		}
	}
}

// readDisks measures the wanted lines on their leaders, and where a copy is
// being made or placed. Their other brokers tell only their free space.
func (j *job) readDisks(ctx context.Context, state *cluster.State, wanted func(*assign.Partition) bool) disks {
	query := diskQuery{}
	for i := range j.plan.Partitions {
		line := &j.plan.Partitions[i]
		p := state.Partition(line.TopicPartition)
		if p == nil || !wanted(line) {
			continue
		}
		query.add(p.TopicPartition, p.Leader)
		for _, id := range line.Replicas {
			if line.LogDirs != nil || p.Move != nil || slices.Contains(p.Replicas, id) && !slices.Contains(state.Healthy(p), id) {
				query.add(p.TopicPartition, id)
			} else if query[id] == nil {
				query[id] = []assign.TopicPartition{}
			}
		}
	}
	stored, failures := j.askDisks(ctx, state, query)
	if len(failures) > 0 && ctx.Err() == nil {
		j.session.Warnf("cannot read sizes and free space from broker %v", failures.Err())
	}
	return stored
}

func (j *job) askDisks(ctx context.Context, state *cluster.State, query diskQuery) (disks, cluster.Failures[assign.BrokerID]) {
	ctx, cancel := context.WithTimeout(ctx, j.lagLimit())
	defer cancel()
	maps.DeleteFunc(query, func(id assign.BrokerID, _ []assign.TopicPartition) bool { return !state.Live(id) })
	dirs, failures := j.cluster.LogDirsByShare(ctx, query)
	return indexDisks(dirs), failures
}

// sizeOf is the leader's size, or else the fallback.
func (d disks) sizeOf(p *cluster.Partition, fallback assign.Optional[int64]) assign.Optional[int64] {
	if stored, found := d.copies[cluster.Replica{TopicPartition: p.TopicPartition, Broker: p.Leader}]; found {
		return assign.Known(stored.size)
	}
	return fallback
}

// lag is the bytes that some brokers lack of a partition of this size.
func (d disks) lag(tp assign.TopicPartition, brokers []assign.BrokerID, size int64) (lag int64) {
	for _, id := range brokers {
		lag += max(0, size-d.copies[cluster.Replica{TopicPartition: tp, Broker: id}].size)
	}
	return lag
}

// free is unknown before Kafka 3.3.
func (d disks) free(broker assign.BrokerID) (free assign.Optional[int64]) {
	for _, dir := range d.dirs[broker] {
		if dir.Err == nil && !dir.Cordoned && dir.Usable.Known {
			free = assign.Known(free.Value + dir.Usable.Value)
		}
	}
	return free
}

// misplacement is a replica that lies in another directory than the plan names.
type misplacement struct {
	cluster.Placement
	now     storedCopy
	started bool
	copied  int64
}

func (d disks) misplaced(plan []assign.Partition) (found []misplacement) {
	for i := range plan {
		for _, wanted := range cluster.PlacementsOf(&plan[i]) {
			if now, exists := d.copies[wanted.Replica]; exists && now.dir != wanted.Dir {
				future := d.futures[wanted.Replica]
				found = append(found, misplacement{Placement: wanted, now: now, started: future.dir == wanted.Dir, copied: future.size})
			}
		}
	}
	return found
}
