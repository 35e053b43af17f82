package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
)

var errCannotCancel = errors.New("a move cannot be cancelled before Kafka 2.4; let it finish, then apply the rollback")

type cancelReport struct {
	Executed  bool                    `json:"executed"`
	Cancelled []assign.TopicPartition `json:"cancelled"`
	Reordered []assign.TopicPartition `json:"reordered"`
	Finished  int                     `json:"already_finished"`
}

func (j *job) cancelPlan(ctx context.Context) error {
	if !j.cluster.HasReassignmentAPI() {
		return errCannotCancel
	}
	state, err := j.describe(ctx, j.plan.Partitions)
	if err != nil {
		return err
	}
	// A deleted topic has nothing to cancel, but one that cannot be seen may.
	maps.DeleteFunc(state.Absent, func(_ string, err error) bool { return errors.Is(err, cluster.ErrUnknownTopic) })
	if err := state.Absent.Err(); err != nil {
		return fmt.Errorf("nothing was cancelled: topic %w", err)
	}
	lines, err := j.withOrigins(state)
	if err != nil {
		return err
	}
	moving := slices.DeleteFunc(slices.Clone(lines), func(line assign.Partition) bool { return state.Progress(&line) != cluster.OnItsWay })
	unsafe := j.checkCancels(ctx, state, moving)
	moving = slices.DeleteFunc(moving, func(line assign.Partition) bool { return unsafe[line.TopicPartition] != nil })
	dirMoves, err := j.runningDirMoves(ctx, state)
	if err != nil {
		return err
	}
	if j.dryRun {
		return j.previewCancel(cancelReport{Cancelled: namesOf(moving), Reordered: namesOf(disordered(state, lines))}, len(dirMoves), unsafe)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx) // this is the clean-up
	cancelErr := errors.Join(j.cancelMoves(ctx, moving), refuse("cannot stop the change of log directory", j.cluster.PlaceReplicas(ctx, dirMoves)))
	report, err := j.restoreOrder(ctx, lines, moving)
	if err := errors.Join(refuse("still running", unsafe), cancelErr, err); err != nil {
		return err
	}
	if err := j.throttle.release(ctx, theseMoves); err != nil {
		return err
	}
	return j.session.Report("cancel", report)
}

func (j *job) previewCancel(report cancelReport, dirMoves int, unsafe cluster.Failures[assign.TopicPartition]) error {
	work := counts(count{len(report.Cancelled), "to cancel"}, count{len(report.Reordered), "to put back in order"}, count{dirMoves, "to keep in their log directory"})
	if work != "" {
		j.session.Printf("Partitions: %s. Nothing was changed.", work)
	}
	if err := refuse("these cannot be cancelled", unsafe); err != nil {
		return err
	}
	if err := j.session.Report("cancel", report); err != nil {
		return err
	}
	if work != "" {
		return command.ErrWorkRemains
	}
	j.session.Printf("Nothing to cancel.")
	return nil
}

// checkCancels guards the data: cancelling deletes the new copies, so an
// original one must be in sync. Its broker must also answer us, since the
// controller takes a while to miss one that has died.
func (j *job) checkCancels(ctx context.Context, state *cluster.State, lines []assign.Partition) cluster.Failures[assign.TopicPartition] {
	failures := cluster.Failures[assign.TopicPartition]{}
	if !j.cluster.HasReassignmentAPI() {
		failures.AddAll(namesOf(lines), errCannotCancel)
		return failures
	}
	shares := map[assign.BrokerID][]assign.TopicPartition{}
	for _, line := range lines {
		p := state.Partition(line.TopicPartition)
		failures[p.TopicPartition] = fmt.Errorf("cancelling would delete the new copy, and no original replica (%s) is alive and in sync; start one, or let the move finish", assign.FormatIDs(p.Origin()))
		for _, id := range assign.Without(state.Healthy(p), p.Move.Adding) {
			shares[id] = append(shares[id], p.TopicPartition)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, j.lagLimit())
	defer cancel()
	answers, _ := j.cluster.ReplicaOffsets(ctx, shares, cluster.LogEnd)
	for replica := range answers {
		delete(failures, replica.TopicPartition)
	}
	return failures
}

// cancelMoves returns once the brokers show that the moves are over.
func (j *job) cancelMoves(ctx context.Context, lines []assign.Partition) error {
	if len(lines) == 0 {
		return nil
	}
	failures := j.cluster.CancelMoves(ctx, namesOf(lines))
	maps.DeleteFunc(failures, func(_ assign.TopicPartition, err error) bool { return errors.Is(err, cluster.ErrNotMoving) })
	_, late, err := j.await(ctx, lines, func(state *cluster.State, line *assign.Partition) bool {
		p := state.Partition(line.TopicPartition)
		return p == nil || failures[line.TopicPartition] != nil || p.Move == nil && state.Progress(line) != cluster.Elsewhere
	})
	failures.AddAll(late, errors.New("it is still moving; another run may be applying the plan"))
	return errors.Join(err, refuse("cannot cancel", failures))
}

// disordered lists, with their old order, the partitions that a cancelled move
// or a change of leader has left on their old brokers.
func disordered(state *cluster.State, lines []assign.Partition) (restored []assign.Partition) {
	for _, line := range lines {
		p := state.Partition(line.TopicPartition)
		if p != nil && p.Move == nil && !assign.SameBrokers(line.From, line.Replicas) &&
			assign.SameBrokers(p.Replicas, line.From) && !slices.Equal(p.Replicas, line.From) {
			restored = append(restored, assign.Partition{TopicPartition: line.TopicPartition, Replicas: line.From})
		}
	}
	return restored
}

func (j *job) restoreOrder(ctx context.Context, lines, cancelled []assign.Partition) (cancelReport, error) {
	report := cancelReport{Executed: true, Cancelled: []assign.TopicPartition{}}
	state, err := j.describe(ctx, lines)
	if err != nil {
		return report, err
	}
	for _, line := range cancelled {
		if state.Progress(&line) == cluster.Unstarted {
			report.Cancelled = append(report.Cancelled, line.TopicPartition)
		}
	}
	for i := range lines {
		if lines[i].From != nil && arrived(state, &lines[i]) {
			report.Finished++
		}
	}
	reorders := disordered(state, lines)
	report.Reordered = namesOf(reorders)
	if err := refuse("cannot restore the order", j.cluster.Reassign(ctx, reorders)); err != nil {
		return report, err
	}
	if _, late, err := j.await(ctx, reorders, arrived); err != nil {
		return report, err
	} else if len(late) > 0 {
		return report, fmt.Errorf("the old order of %s does not show; run --cancel again", assign.Some(late))
	}
	j.printCancelled(report)
	return report, nil
}

func (j *job) printCancelled(report cancelReport) {
	j.session.Printf("Cancelled %s; restored the order of %s.", command.Plural(len(report.Cancelled), "move"), command.Plural(len(report.Reordered), "partition"))
	unrecorded := func(tp assign.TopicPartition) bool {
		line, _ := j.lineOf(tp)
		return j.plan.Partitions[line].From == nil
	}
	if slices.ContainsFunc(report.Cancelled, unrecorded) && !isRegularFile(j.rollbackPath()) {
		j.session.Warnf(`the original order is unknown, since the plan has no "from" and %s is not here; apply the rollback file to restore it`, j.rollbackPath())
	}
	if len(report.Reordered) > 0 {
		var topics []string
		for _, tp := range report.Reordered {
			topics = append(topics, tp.Topic)
		}
		arguments := append(j.connection.Arguments(), "--topic", strings.Join(slices.Compact(topics), ","))
		j.session.Printf("If leaders have changed, this gives leadership back:\n  %s", j.session.Command("kafka-elect", arguments...))
	}
	if report.Finished > 0 {
		j.session.Printf("Already moved, and left there: %s. Only a rollback plan moves them back.", command.Plural(report.Finished, "partition"))
	}
}

// runningDirMoves gives the placements that stop the plan's copying between disks.
func (j *job) runningDirMoves(ctx context.Context, state *cluster.State) (stops []cluster.Placement, err error) {
	misplaced, err := j.readMisplaced(ctx, state)
	for _, m := range misplaced {
		if m.started {
			stops = append(stops, cluster.Placement{Replica: m.Replica, Dir: m.now.dir})
		}
	}
	return stops, err
}
