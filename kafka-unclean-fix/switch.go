package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/override"
)

func switchOf(topic string) override.Target {
	return override.Target{Resource: cluster.TopicResource(topic), Key: override.UncleanElection}
}

// switchOn is the only way to an unclean election before Kafka 2.4.
func (r *run) switchOn(ctx context.Context, p *plan) error {
	var changes []override.Change
	deadline := time.Now().Add(4 * r.cluster.Timeout())
	for _, e := range p.elections {
		if target := switchOf(e.Topic); len(changes) == 0 || changes[len(changes)-1].Target != target {
			changes = append(changes, override.Change{Target: target, Value: "true", Deadline: deadline})
		}
	}
	failed, err := r.switches.Set(ctx, changes)
	failures := cluster.Failures[assign.TopicPartition]{}
	for _, e := range p.elections {
		failures.Add(e.TopicPartition, failed[switchOf(e.Topic)])
	}
	p.refuse("cannot set "+override.UncleanElection, failures)
	return err
}

// pendingSwitches leaves the records of the other tools, which may share the directory, to them.
func (r *run) pendingSwitches(ctx context.Context) ([]override.Record, error) {
	pending, err := r.switches.Pending(ctx)
	return slices.DeleteFunc(pending, func(record override.Record) bool { return record.Key != override.UncleanElection }), err
}

func (r *run) restoreSwitches(ctx context.Context, records []override.Record) error {
	results, err := r.switches.Restore(ctx, records, false)
	for _, result := range results {
		switch result.Outcome {
		case override.Restored, override.Gone:
		case override.Changed, override.Recreated:
			r.session.Warnf("%s is left as it is: %s", result.Target, result.Outcome)
			theirs := slices.DeleteFunc(slices.Clone(records), func(record override.Record) bool { return record.Target != result.Target })
			err = errors.Join(err, r.switches.Forget(context.WithoutCancel(ctx), theirs))
		default:
			err = errors.Join(err, fmt.Errorf("%s may still be on: %w", result.Target, result.Err))
		}
	}
	return err
}
