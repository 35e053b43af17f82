package main

import (
	"context"

	"example.com/kafka-pipekit/kafka-retention-toggle/internal/copying"
	"example.com/kafka-pipekit/kafka-retention-toggle/internal/guard"
	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// loss is the most that a retention would delete now from one copy of a topic.
type loss struct {
	records, bytes assign.Optional[int64]
	expired        []copying.Expired
}

// estimateLosses is only for people and for pacing, so what cannot be read stays unknown.
func (l *look) estimateLosses(ctx context.Context, decisions []guard.Decision) map[string]loss {
	if l.state == nil {
		return nil
	}
	wanted := map[assign.TopicPartition]cluster.Position{}
	for _, d := range decisions {
		for _, p := range d.Partitions {
			if p.End > p.Start && (d.To < d.Retention || d.Temporary) {
				wanted[p.TopicPartition] = cluster.FirstAt(l.at.Add(-d.To))
			}
		}
	}
	kept, failures := l.cluster.Offsets(ctx, l.state, wanted)
	sizes := l.sizes(ctx, kept)
	losses := map[string]loss{}
	for _, d := range decisions {
		known := d.Partitions != nil && len(d.Partitions) == len(l.state.PartitionsOf(d.Name))
		total := loss{records: assign.Optional[int64]{Known: known}, bytes: assign.Optional[int64]{Known: known}}
		for _, p := range d.Partitions {
			if first, answered := kept[p.TopicPartition]; answered {
				total.add(p, first.Offset, sizes[p.TopicPartition])
			} else if failures[p.TopicPartition] != nil {
				total.records.Known, total.bytes.Known = false, false
			}
		}
		losses[d.Name] = total
	}
	return losses
}

func (total *loss) add(p guard.Partition, kept int64, size assign.Optional[int64]) {
	if kept == cluster.NoOffset || kept > p.End {
		kept = p.End
	}
	if kept <= p.Start {
		return
	}
	total.records.Value += kept - p.Start
	total.bytes.Value += int64(float64(size.Value) * float64(kept-p.Start) / float64(p.End-p.Start))
	total.bytes.Known = total.bytes.Known && size.Known
	total.expired = append(total.expired, copying.Expired{TopicPartition: p.TopicPartition, Leader: p.Leader, Kept: kept})
}

func (l *look) sizes(ctx context.Context, of map[assign.TopicPartition]cluster.Offset) map[assign.TopicPartition]assign.Optional[int64] {
	var names []assign.TopicPartition
	var leaders []assign.BrokerID
	for tp := range of {
		names, leaders = append(names, tp), append(leaders, l.state.Partition(tp).Leader)
	}
	dirs, _ := l.cluster.LogDirs(ctx, leaders, names)
	sizes := map[assign.TopicPartition]assign.Optional[int64]{}
	for i, size := range l.state.Sizes(dirs) {
		sizes[l.state.Partitions[i].TopicPartition] = size
	}
	return sizes
}
