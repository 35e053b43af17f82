package main

import (
	"cmp"
	"context"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// usualMinISR stands in for one that cannot be read.
const usualMinISR = 2

// restPerPartition has a cluster of 200,000 partitions listed every ten seconds at most.
const restPerPartition = 50 * time.Microsecond

// health watches the whole cluster for partitions that fall below min ISR.
// Those that were already there do not count: the plan may be their cure.
type health struct {
	peak   map[assign.TopicPartition]int // the most replicas seen in sync
	fallen []assign.TopicPartition
	chore  chore
}

// check need not begin to watch if no move will be left to hold back.
func (h *health) check(ctx context.Context, c *cluster.Cluster, moreToCome bool) error {
	if !h.chore.due() || h.peak == nil && !moreToCome {
		return nil
	}
	began := time.Now()
	state, err := c.Metadata(ctx, cluster.AllTopics)
	if err != nil {
		return err
	}
	shrunk := h.shrunk(state)
	minimums, _ := c.MinISR(ctx, shrunk)
	h.fallen = nil
	for _, tp := range shrunk {
		if len(state.Healthy(state.Partition(tp))) < cmp.Or(minimums[tp.Topic], usualMinISR) {
			h.fallen = append(h.fallen, tp)
		}
	}
	h.chore.done(began, time.Duration(len(state.Partitions))*restPerPartition)
	return nil
}

// shrunk lists the partitions that lack a replica and have been seen better.
func (h *health) shrunk(state *cluster.State) (shrunk []assign.TopicPartition) {
	if h.peak == nil {
		h.peak = make(map[assign.TopicPartition]int, len(state.Partitions))
	}
	for i := range state.Partitions {
		p := &state.Partitions[i]
		switch healthy := len(state.Healthy(p)); {
		case healthy >= h.peak[p.TopicPartition], healthy == len(p.Replicas):
			h.peak[p.TopicPartition] = healthy
		default:
			shrunk = append(shrunk, p.TopicPartition)
		}
	}
	return shrunk
}
