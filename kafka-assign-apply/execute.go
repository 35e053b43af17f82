package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
)

func (j *job) executePlan(ctx context.Context) error {
	s, err := j.surveyPlan(ctx)
	if err != nil {
		return err
	}
	lines, err := j.saveRollback(s)
	if err != nil {
		return err
	}
	vacated := vacatedBy(lines)
	if err := j.throttle.resume(ctx, s.arrived+len(s.running) > 0); err != nil {
		return err
	}
	j.summarize(s)
	if err := j.carryOut(ctx, s); err != nil {
		return j.leaveUnfinished(ctx, err)
	}
	if err := j.awaitEarlierMoves(ctx, vacated); err != nil {
		return outcomeOf(err, ctx.Err() != nil)
	}
	if err := j.throttle.release(ctx, everyIdleRun); err != nil {
		return err
	}
	if s.unfinished()+len(s.misplaced) > 0 {
		j.session.Printf("Done: %s as planned.", command.Plural(len(lines), "partition"))
	}
	j.reportVacated(ctx, vacated)
	if err := ctx.Err(); err != nil {
		return err
	}
	return j.session.PassOn(j.plan)
}

func (j *job) carryOut(ctx context.Context, s *survey) error {
	if err := j.cancelMoves(ctx, s.undone); err != nil {
		return err
	}
	if err := newWindow(j, s).run(ctx); err != nil {
		return err
	}
	state, late, err := j.await(ctx, j.plan.Partitions, arrived)
	if err != nil {
		return err
	}
	if len(late) > 0 {
		return fmt.Errorf("someone else has moved %s again; see --verify", assign.Some(late))
	}
	if err := j.settleDirs(ctx, state, s.misplaced); err != nil {
		return err
	}
	if behind := takeStock(j.plan.Partitions, state).notInSync; len(behind) > 0 {
		j.session.Warnf("a replica of %s is down or behind; --verify exits 3 until it is in sync", assign.Some(behind))
	}
	return nil
}

// leaveUnfinished keeps the throttle only if a move still runs, and says how to go on.
func (j *job) leaveUnfinished(ctx context.Context, cause error) error {
	interrupted := ctx.Err() != nil
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), j.lagLimit())
	defer cancel()
	moves, err := j.countMoves(ctx)
	dirMoves, dirErr := j.countDirMoves(ctx)
	var still []string
	if moves > 0 {
		still = append(still, command.Plural(moves, "move"))
	}
	if dirMoves > 0 {
		still = append(still, command.Plural(dirMoves, "move")+" between log directories")
	}
	unknown := err != nil || dirErr != nil
	switch {
	case unknown:
		j.session.Printf("No more moves will start. Any that are running go on, under any throttle that they have.")
	case len(still) == 0:
		j.session.Printf("No more moves will start, and none is running.")
	case moves > 0 && j.throttle.rate > 0:
		j.session.Printf("No more moves will start. Still running, and still throttled: %s.", strings.Join(still, "; also running: "))
	default:
		j.session.Printf("No more moves will start. Still running: %s.", strings.Join(still, ", and "))
	}
	if err == nil && moves == 0 {
		if err := j.throttle.release(ctx, theseMoves); err != nil {
			j.session.Warnf("%v", err)
		}
	}
	if interrupted || unknown || len(still) > 0 || errors.Is(cause, errStalled) {
		j.adviseNextSteps()
	}
	return outcomeOf(cause, interrupted)
}

// countMoves is how many of the plan's moves the controller is running.
func (j *job) countMoves(ctx context.Context) (count int, err error) {
	moves, err := j.cluster.Moves(ctx)
	for tp, move := range moves {
		if i, planned := j.lineOf(tp); planned && assign.SameBrokers(move.Target, j.plan.Partitions[i].Replicas) {
			count++
		}
	}
	return count, err
}

// countDirMoves is how many of the plan's copies between disks are running.
func (j *job) countDirMoves(ctx context.Context) (int, error) {
	if len(j.placedQuery()) == 0 {
		return 0, nil
	}
	state, err := j.cluster.Metadata(ctx, cluster.Named())
	if err != nil {
		return 0, err
	}
	stored, err := j.readPlaced(ctx, state)
	return len(running(stored.misplaced(j.plan.Partitions))), err
}

// outcomeOf gives the exit code of a wait that was cut short.
func outcomeOf(cause error, interrupted bool) error {
	switch {
	case interrupted:
		return context.Canceled
	case cause == errStalled: //nolint:errorlint // joined with a failure, it is a failure
		return command.ErrWorkRemains
	}
	return cause
}

func (j *job) adviseNextSteps() {
	file := j.session.InputFile()
	if !isRegularFile(file) { // a pipeline may not give the same plan twice
		file = "plan-" + j.hash + ".json"
		if err := saveDocument(file, j.plan); err != nil {
			j.session.Warnf("cannot save the plan: %v", err)
			file = "PLAN"
		}
	}
	common := j.siteArguments()
	if j.rollbackFile != "" {
		common = append(common, "--rollback-file", j.rollbackFile)
	}
	resume := []string{"--execute"}
	if j.throttle.rate > 0 {
		resume = append(resume, "--throttle", command.ExactSize(j.throttle.rate))
	}
	if j.perBroker != defaultPerBroker {
		resume = append(resume, "--max-per-broker", strconv.Itoa(j.perBroker))
	}
	j.session.Printf("To resume: %s", j.session.Command(tool, slices.Concat(resume, common, []string{file})...))
	if j.cluster.HasReassignmentAPI() {
		j.session.Printf("To cancel: %s", j.session.Command(tool, slices.Concat([]string{"--cancel"}, common, []string{file})...))
	}
}

// siteArguments leads a printed command to the same cluster and journal.
func (j *job) siteArguments() []string {
	if j.stateDir == "" {
		return j.connection.Arguments()
	}
	return append(j.connection.Arguments(), "--state-dir", j.stateDir)
}
