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
	moving := slices.DeleteFunc(slices.Clone(lines), func(line assign.Partition) bool {
		p := state.Partition(line.TopicPartition)
		return p == nil || p.Move == nil || !assign.SameBrokers(p.Move.Target, line.Replicas)
	})
	unsafe := j.checkCancels(ctx, state, moving)
	moving = slices.DeleteFunc(moving, func(line assign.Partition) bool { return unsafe[line.TopicPartition] != nil })
	if j.dryRun {
		stored, err := j.readPlaced(ctx, state)
		if err != nil {
			return err
		}
		cancels := append(namesOf(moving), partitionsOf(running(stored.misplaced(lines)))...)
		return j.previewCancel(cancelReport{Cancelled: inOrder(cancels), Reordered: namesOf(disordered(state, lines))}, unsafe)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx) // this is the clean-up
	report, err := j.undo(ctx, state, lines, moving)
	if err := errors.Join(refuse("still running", unsafe), err, j.releaseIfOver(ctx)); err != nil {
		return err
	}
	return j.session.Report("cancel", report)
}

// undo takes every step even if one before it fails, and says what it has done.
func (j *job) undo(ctx context.Context, state *cluster.State, lines, moving []assign.Partition) (cancelReport, error) {
	cancelErr := j.cancelMoves(ctx, moving)
	stopped, misplaced, dirErr := j.stopDirMoves(ctx, state)
	state, err := j.describe(ctx, lines)
	if err != nil {
		return cancelReport{}, errors.Join(cancelErr, dirErr, fmt.Errorf("cannot see what was cancelled; run --cancel again: %w", err))
	}
	cancelled := namesOf(slices.DeleteFunc(moving, func(line assign.Partition) bool { return state.Progress(&line) != cluster.Unstarted }))
	report := cancelReport{
		Executed: true, Cancelled: inOrder(append(partitionsOf(stopped), cancelled...)),
		Finished: countFinished(state, lines, partitionsOf(misplaced)),
	}
	report.Reordered, err = j.restoreOrder(ctx, disordered(state, lines))
	j.printCancelled(report, cancelled)
	return report, errors.Join(cancelErr, dirErr, err)
}

// releaseIfOver removes the throttle unless one of the plan's moves still needs it.
func (j *job) releaseIfOver(ctx context.Context) error {
	moves, err := j.countMoves(ctx)
	if err != nil {
		return fmt.Errorf("a throttle may be left; run the command again to remove it: %w", err)
	}
	if moves > 0 {
		return fmt.Errorf("the plan has %s still running, so any throttle stays", command.Plural(moves, "move"))
	}
	return j.throttle.release(ctx, theseMoves)
}

func (j *job) previewCancel(report cancelReport, unsafe cluster.Failures[assign.TopicPartition]) error {
	work := counts(count{len(report.Cancelled), "to cancel"}, count{len(report.Reordered), "to put back in order"})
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

// countFinished leaves out a partition that was only to change disk, and has not.
func countFinished(state *cluster.State, lines []assign.Partition, misplaced []assign.TopicPartition) (finished int) {
	for i := range lines {
		line := &lines[i]
		untouched := slices.Equal(line.From, line.Replicas) && among(misplaced, line.TopicPartition)
		if line.From != nil && arrived(state, line) && !untouched {
			finished++
		}
	}
	return finished
}

// restoreOrder returns the partitions that show their old order again.
func (j *job) restoreOrder(ctx context.Context, reorders []assign.Partition) ([]assign.TopicPartition, error) {
	failures := j.cluster.Reassign(ctx, reorders)
	failed := func(line assign.Partition) bool { return failures[line.TopicPartition] != nil }
	reorders = slices.DeleteFunc(reorders, failed)
	_, late, err := j.await(ctx, reorders, arrived)
	failures.AddAll(namesOf(reorders), err)
	failures.AddAll(late, errors.New("it does not show yet; run --cancel again"))
	return namesOf(slices.DeleteFunc(reorders, failed)), refuse("cannot restore the order", failures)
}

// printCancelled is also given those of the cancelled moves that were between brokers.
func (j *job) printCancelled(report cancelReport, reassignments []assign.TopicPartition) {
	j.session.Printf("Cancelled %s; restored the order of %s.", command.Plural(len(report.Cancelled), "move"), command.Plural(len(report.Reordered), "partition"))
	if len(report.Cancelled) > 0 {
		j.session.Printf("  cancelled: %s", assign.Some(report.Cancelled))
	}
	unrecorded := func(tp assign.TopicPartition) bool {
		line, _ := j.lineOf(tp)
		return j.plan.Partitions[line].From == nil
	}
	if slices.ContainsFunc(reassignments, unrecorded) && !isRegularFile(j.rollbackPath()) {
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
