package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/kafka-pipekit/kafka-group-fix/internal/diagnose"
	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/groups"
)

// look reads the commits and members of these groups, or of all.
func (r *run) look(ctx context.Context, only []string) (*groups.Survey, error) {
	survey, err := groups.ReadVisible(ctx, r.cluster, cluster.AllTopics, only...)
	if err != nil {
		return nil, err
	}
	survey.ReadMembers(ctx, r.cluster)
	return survey, ctx.Err()
}

// checkNamed fails for a group that certainly does not exist, which is most likely a typing error.
func (r *run) checkNamed(survey *groups.Survey) error {
	var missing []error
	for _, id := range r.groups {
		hides := func(gap groups.Gap) bool { return len(gap.Groups) == 0 || slices.Contains(gap.Groups, id) }
		if survey.Group(id) == nil && !slices.ContainsFunc(survey.Gaps, hides) {
			missing = append(missing, fmt.Errorf("there is no group %q; kafka-consumer-groups.sh --list shows the ids", id))
		}
	}
	return errors.Join(missing...)
}

// describeTopics reads the topics that these groups have offsets in or subscribe to.
func (r *run) describeTopics(ctx context.Context, all []groups.Group) (*cluster.State, error) {
	names := map[string]bool{}
	for i := range all {
		for _, tp := range diagnose.Positioned(&all[i]) {
			names[tp.Topic] = true
		}
		for _, member := range all[i].Membership.Members {
			if member.Pattern != "" {
				return r.cluster.Metadata(ctx, cluster.AllTopics)
			}
			for _, topic := range member.Topics {
				names[topic] = true
			}
		}
	}
	// A consumer can subscribe to anything.
	maps.DeleteFunc(names, func(name string, _ bool) bool { return assign.CheckTopicName(name) != nil })
	return r.cluster.Metadata(ctx, cluster.Named(slices.Collect(maps.Keys(names))...))
}

// measureLogs finds both ends of each log that these groups have an offset in.
func (r *run) measureLogs(ctx context.Context, all []groups.Group, state *cluster.State) diagnose.Logs {
	logs := diagnose.Logs{Measured: map[assign.TopicPartition]diagnose.Log{}, Unmeasured: cluster.Failures[assign.TopicPartition]{}}
	furthest := map[assign.TopicPartition]int64{}
	for i := range all {
		for _, tp := range diagnose.Positioned(&all[i]) {
			furthest[tp] = max(furthest[tp], all[i].Kafka[tp].Offset, all[i].ZooKeeper[tp])
		}
	}
	partitions := slices.Collect(maps.Keys(furthest))
	starts, noStart := r.cluster.Offsets(ctx, state, cluster.Everywhere(partitions, cluster.LogStart))
	partitions = slices.Collect(maps.Keys(starts))
	ends, noEnd := r.cluster.Offsets(ctx, state, cluster.Everywhere(partitions, cluster.LogEnd))
	overshot := map[assign.BrokerID][]assign.TopicPartition{}
	for tp, offset := range furthest {
		switch err := cmp.Or(noStart[tp], noEnd[tp]); {
		case state.Partition(tp) == nil && errors.Is(err, cluster.ErrUnknownTopic):
		case err != nil:
			logs.Unmeasured[tp] = err
		default:
			logs.Measured[tp] = diagnose.Log{Start: starts[tp].Offset, End: ends[tp].Offset}
			if leader := state.Partition(tp).Leader; offset > ends[tp].Offset {
				overshot[leader] = append(overshot[leader], tp)
			}
		}
	}
	written, unanswered := r.cluster.ReplicaOffsets(ctx, overshot, cluster.LogEnd)
	for replica, end := range written {
		log := logs.Measured[replica.TopicPartition]
		log.Written = end
		logs.Measured[replica.TopicPartition] = log
	}
	for replica, err := range unanswered {
		delete(logs.Measured, replica.TopicPartition)
		logs.Unmeasured[replica.TopicPartition] = err
	}
	return logs
}
