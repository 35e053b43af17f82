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
	whole   map[assign.BrokerID]bool       // these listed all that they store
}

type storedCopy struct {
	dir  string
	size int64
}

func indexDisks(dirs map[assign.BrokerID][]cluster.LogDir) disks {
	d := disks{dirs: dirs, copies: map[cluster.Replica]storedCopy{}, futures: map[cluster.Replica]storedCopy{}, whole: map[assign.BrokerID]bool{}}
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
	return j.tellVolumesApart(ctx, state, stored)
}

// tellVolumesApart has the brokers whose directories may share a volume list
// all that they store, since only that can show it.
func (j *job) tellVolumesApart(ctx context.Context, state *cluster.State, stored disks) disks {
	query := diskQuery{}
	for id, dirs := range stored.dirs {
		if len(volumesOf(dirs, mayShare)) < len(volumesOf(dirs, apart)) {
			query[id] = nil
		}
	}
	if len(query) == 0 {
		return stored
	}
	listed, _ := j.askDisks(ctx, state, query) // without it they count apart, until a move is about to start
	maps.Copy(stored.dirs, listed.dirs)
	stored = indexDisks(stored.dirs)
	for id := range listed.dirs {
		stored.whole[id] = true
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

// volumes counts directories as one only if they are shown to be.
func (d disks) volumes(broker assign.BrokerID) []*volume {
	if d.whole[broker] {
		return volumesOf(d.dirs[broker], shownToShare)
	}
	return volumesOf(d.dirs[broker], apart)
}

// free is unknown before Kafka 3.3.
func (d disks) free(broker assign.BrokerID) (free assign.Optional[int64]) {
	for _, v := range openVolumes(d.volumes(broker)) {
		free = assign.Known(free.Value + v.free)
	}
	return free
}

// mayTellRoom is false of a broker that has answered, and is too old to tell.
func (d disks) mayTellRoom(broker assign.BrokerID) bool {
	return d.dirs[broker] == nil || slices.ContainsFunc(d.dirs[broker], func(dir cluster.LogDir) bool { return dir.Usable.Known })
}

func (d disks) hasSeveralDirs(broker assign.BrokerID) bool { return len(d.dirs[broker]) > 1 }

func (d disks) offline(broker assign.BrokerID) (paths []string) {
	for _, dir := range d.dirs[broker] {
		if dir.Err != nil {
			paths = append(paths, dir.Path)
		}
	}
	slices.Sort(paths)
	return paths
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
				m := misplacement{Placement: wanted, now: now}
				if future := d.futures[wanted.Replica]; future.dir == wanted.Dir {
					m.started, m.copied = true, future.size
				}
				found = append(found, m)
			}
		}
	}
	return found
}

func running(misplaced []misplacement) []misplacement {
	return slices.DeleteFunc(slices.Clone(misplaced), func(m misplacement) bool { return !m.started })
}

// partitionsOf names each once, in order.
func partitionsOf(misplaced []misplacement) []assign.TopicPartition {
	names := make([]assign.TopicPartition, len(misplaced))
	for i, m := range misplaced {
		names[i] = m.TopicPartition
	}
	return inOrder(names)
}
