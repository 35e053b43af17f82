package main

import (
	"context"
	"maps"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
)

// vacatedBy lists the brokers that a plan takes replicas from and leaves in none of its lists.
func vacatedBy(plan []assign.Partition) []assign.BrokerID {
	vacated := map[assign.BrokerID]bool{}
	for i := range plan {
		for _, id := range plan[i].From {
			vacated[id] = true
		}
	}
	for i := range plan {
		for _, id := range plan[i].Replicas {
			delete(vacated, id)
		}
	}
	return slices.Sorted(maps.Keys(vacated))
}

// reportVacated looks at the whole cluster: topics may have been left out of the plan, or made since.
func (j *job) reportVacated(ctx context.Context, vacated []assign.BrokerID) {
	if len(vacated) == 0 {
		return
	}
	state, err := j.cluster.Metadata(ctx, cluster.AllTopics)
	if err == nil {
		err = state.Absent.Err()
	}
	var hidden bool
	if err == nil {
		hidden, err = j.cluster.MayHideTopics(ctx)
	}
	if err != nil {
		j.session.Warnf("cannot tell what is left on broker %s: %v", assign.FormatIDs(vacated), err)
		return
	}
	for _, id := range vacated {
		var held []assign.TopicPartition
		for i := range state.Partitions {
			if p := &state.Partitions[i]; slices.Contains(p.Replicas, id) {
				held = append(held, p.TopicPartition)
			}
		}
		switch {
		case len(held) > 0:
			j.session.Printf("Broker %d still holds %s outside this plan: %s.", id, command.Plural(len(held), "replica"), assign.Some(held))
		case hidden:
			j.session.Printf("Broker %d may still hold topics that ACLs hide; to tell needs %s.", id, cluster.SeeAllTopics)
		default:
			j.session.Printf("Broker %d now holds nothing in the whole cluster.", id)
		}
	}
}
