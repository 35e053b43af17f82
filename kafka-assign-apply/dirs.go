package main

import (
	"context"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
)

// readMisplaced fails if a live broker will not say where its replicas lie.
func (j *job) readMisplaced(ctx context.Context, state *cluster.State) ([]misplacement, error) {
	query := diskQuery{}
	for i := range j.plan.Partitions {
		for _, wanted := range cluster.PlacementsOf(&j.plan.Partitions[i]) {
			query.add(wanted.TopicPartition, wanted.Broker)
		}
	}
	stored, failures := j.askDisks(ctx, state, query)
	return stored.misplaced(j.plan.Partitions), refuse("cannot read the log directories of these brokers", failures)
}

// settleDirs moves replicas between the disks of their brokers, a few at a
// time, until each lies where the plan says.
func (j *job) settleDirs(ctx context.Context, state *cluster.State) error {
	var least int64
	var advanced time.Time
	for pace := (pacer{}); ; {
		misplaced, err := j.readMisplaced(ctx, state)
		if err != nil || len(misplaced) == 0 {
			return err
		}
		left := int64(len(misplaced))
		for _, m := range misplaced {
			left += m.now.size - m.copied
		}
		if advanced.IsZero() {
			j.session.Printf("Moving %s between log directories.", command.Plural(len(misplaced), "replica"))
		}
		if advanced.IsZero() || left < least {
			least, advanced = left, time.Now()
		} else if time.Since(advanced) > j.stallTimeout {
			j.session.Printf("%s does not advance towards %s; see that broker's log.", misplaced[0].Replica, misplaced[0].Dir)
			return errStalled
		}
		if err := refuse("cannot change the log directory", j.cluster.PlaceReplicas(ctx, nextPlacements(misplaced, j.perBroker))); err != nil {
			return err
		}
		if err := pace.wait(ctx); err != nil {
			return err
		}
	}
}

func nextPlacements(misplaced []misplacement, perBroker int) (next []cluster.Placement) {
	active := map[assign.BrokerID]int{}
	for _, m := range misplaced {
		if m.started {
			active[m.Broker]++
		}
	}
	for _, m := range misplaced {
		if !m.started && active[m.Broker] < perBroker {
			active[m.Broker]++
			next = append(next, m.Placement)
		}
	}
	return next
}
