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

// readDisks asks the live brokers that hold, or will hold, the wanted lines.
func (j *job) readDisks(ctx context.Context, state *cluster.State, wanted func(*assign.Partition) bool) disks {
	var names []assign.TopicPartition
	brokers := map[assign.BrokerID]bool{}
	for i := range j.plan.Partitions {
		line := &j.plan.Partitions[i]
		if p := state.Partition(line.TopicPartition); p != nil && wanted(line) {
			names, brokers[p.Leader] = append(names, line.TopicPartition), true
			for _, id := range line.Replicas {
				brokers[id] = true
			}
		}
	}
	stored, failures := j.askDisks(ctx, state, brokers, names)
	if len(failures) > 0 && ctx.Err() == nil {
		j.session.Warnf("cannot read sizes and free space from broker %v", failures.Err())
	}
	return stored
}

func (j *job) askDisks(ctx context.Context, state *cluster.State, brokers map[assign.BrokerID]bool, names []assign.TopicPartition) (disks, cluster.Failures[assign.BrokerID]) {
	ctx, cancel := context.WithTimeout(ctx, j.lagLimit())
	defer cancel()
	if len(names) > cluster.MaxBatch {
		names = nil // asking for all is less work than sending each broker the list
	}
	live := slices.DeleteFunc(slices.Collect(maps.Keys(brokers)), func(id assign.BrokerID) bool { return !state.Live(id) })
	dirs, failures := j.cluster.LogDirs(ctx, live, names)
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
