package override

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// Entry is a replica as throttle lists spell it.
func Entry(partition int32, broker assign.BrokerID) string {
	return fmt.Sprintf("%d:%d", partition, broker)
}

// Due picks the pending records that cron should undo now. A config that was
// set twice goes by its latest deadline. A throttle is due once none of its
// run's moves uses it; a dead broker's waits for the broker.
func (j *Journal) Due(ctx context.Context, pending []Record) ([]Record, error) {
	var topics []string
	for _, record := range pending {
		if record.isList() {
			topics = append(topics, record.Resource.Name)
		}
	}
	state := &cluster.State{}
	var err error
	if slices.ContainsFunc(pending, Record.IsThrottle) {
		if state, err = j.cluster.Describe(ctx, cluster.Named(topics...)); err != nil {
			pending = slices.DeleteFunc(slices.Clone(pending), Record.IsThrottle) // the rest can still be judged
		}
	}
	return due(pending, state, time.Now()), err
}

func due(pending []Record, state *cluster.State, now time.Time) []Record {
	busyRuns, latest := map[string]bool{}, map[Target]time.Time{}
	for _, record := range pending {
		latest[record.Target] = record.Deadline
		if record.IsThrottle() && now.Before(record.Deadline) || record.isList() && inUse(record, state) {
			busyRuns[record.Run] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(pending), func(record Record) bool {
		if !record.IsThrottle() {
			return now.Before(latest[record.Target])
		}
		broker, err := assign.ParseBrokerID(record.Resource.Name)
		return busyRuns[record.Run] || record.Resource.Kind == cluster.KindBroker && err == nil && !state.Live(broker)
	})
}

// inUse reports whether a listed replica is being moved or is catching up.
func inUse(list Record, state *cluster.State) bool {
	if err := state.Absent[list.Resource.Name]; err != nil {
		return !errors.Is(err, cluster.ErrUnknownTopic)
	}
	listed := setOf(list.Values)
	for _, p := range state.PartitionsOf(list.Resource.Name) {
		for _, broker := range p.Replicas {
			catchingUp := list.Key == FollowerReplicas && !slices.Contains(p.ISR, broker)
			if listed[Entry(p.Partition, broker)] && (p.Move != nil || catchingUp) {
				return true
			}
		}
	}
	return false
}
