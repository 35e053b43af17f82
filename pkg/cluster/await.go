package cluster

import (
	"context"
	"slices"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/wait"
)

// Await reads Metadata until every one of the partitions is settled or gone,
// for at most patience. It returns the last state, for the caller to judge.
func (c *Cluster) Await(ctx context.Context, partitions []assign.TopicPartition, patience time.Duration, settled func(*State, *Partition) bool) (*State, error) {
	topics, deadline := TopicsOf(partitions), time.Now().Add(patience)
	for pause := wait.Polling(); ; {
		state, err := c.Metadata(ctx, topics)
		if err != nil {
			return nil, err
		}
		waiting := slices.ContainsFunc(partitions, func(tp assign.TopicPartition) bool {
			p := state.Partition(tp)
			return p != nil && !settled(state, p)
		})
		if !waiting || time.Now().After(deadline) {
			return state, nil
		}
		if err := pause.Sleep(ctx); err != nil {
			return nil, err
		}
	}
}
