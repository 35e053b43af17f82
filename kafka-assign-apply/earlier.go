package main

import (
	"context"
	"maps"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
	"example.com/kafka-pipekit/pkg/override"
)

// awaitEarlierMoves lets a whole pipeline be run again. Its new plan lacks the
// moves that were in flight, since a snapshot shows them at their targets, but
// the job is not done until they are.
func (j *job) awaitEarlierMoves(ctx context.Context, vacated []assign.BrokerID) error {
	if len(vacated) == 0 && len(j.plan.Partitions) > 0 {
		return nil
	}
	moves, err := j.cluster.Moves(ctx)
	if err != nil || len(moves) == 0 {
		return err
	}
	state, err := j.cluster.Describe(ctx, cluster.TopicsOf(slices.Collect(maps.Keys(moves))))
	if err != nil {
		return err
	}
	var throttles []override.Record
	if len(j.plan.Partitions) == 0 {
		throttles, _ = j.throttle.pending(ctx) // the release that follows reports a failure
	}
	earlier, others := splitMoves(state, vacated, throttles)
	if len(others) > 0 && len(j.plan.Partitions) == 0 {
		j.session.Printf("Still moving, outside this plan: %s.", assign.Some(others))
	}
	if len(earlier) == 0 {
		return nil
	}
	j.session.Printf("Waiting for %s started earlier: %s.", command.Plural(len(earlier), "move"), assign.Some(earlier))
	j.adopted = map[assign.TopicPartition]bool{}
	for _, tp := range earlier {
		j.adopted[tp] = true
	}
	return newWatch(j, len(earlier)).follow(ctx, func() (sighting, error) {
		state, err := j.cluster.Describe(ctx, cluster.TopicsOf(earlier))
		seen := sighting{state: state, obstacles: obstacles{}}
		for i := 0; err == nil && i < len(earlier); i++ {
			if p := state.Partition(earlier[i]); p != nil && p.Move != nil {
				seen.add(transfer{Partition: *p, receivers: p.Move.Adding})
			}
		}
		seen.left = len(seen.transfers)
		return seen, err
	})
}

// splitMoves takes a move for ours if it empties a vacated broker, or is under one of the throttles.
func splitMoves(state *cluster.State, vacated []assign.BrokerID, throttles []override.Record) (ours, others []assign.TopicPartition) {
	for _, p := range state.Partitions {
		if p.Move == nil {
			continue
		}
		throttled := slices.ContainsFunc(throttles, func(record override.Record) bool {
			return record.Resource == cluster.TopicResource(p.Topic) && slices.ContainsFunc(p.Move.Target, func(id assign.BrokerID) bool {
				return slices.Contains(record.Values, override.Entry(p.Partition, id))
			})
		})
		if throttled || slices.ContainsFunc(p.Move.Removing, func(id assign.BrokerID) bool { return slices.Contains(vacated, id) }) {
			ours = append(ours, p.TopicPartition)
		} else {
			others = append(others, p.TopicPartition)
		}
	}
	return ours, others
}
