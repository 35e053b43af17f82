package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/kafka-pipekit/kafka-group-fix/internal/diagnose"
	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
	"example.com/kafka-pipekit/pkg/groups"
)

// mend repairs one group's offsets, or previews that, and prints the earlier ones.
func (r *run) mend(ctx context.Context, id string) error {
	group, err := r.idleGroup(ctx, id)
	if err != nil {
		return err
	}
	state, err := r.describeTopics(ctx, []groups.Group{*group})
	if err != nil {
		return err
	}
	plan := diagnose.PlanMend(group, r.measureLogs(ctx, []groups.Group{*group}, state))
	if err := ctx.Err(); err != nil {
		return err
	}
	r.printPlan(id, plan)
	if r.dryRun {
		return r.preview(id, plan)
	}
	if len(plan.Changes) > 0 {
		if err := r.saveEarlier(id, plan); err != nil {
			return err
		}
		// Once begun, a signal must not keep the outcome from being told.
		failures, err := r.commit(context.WithoutCancel(ctx), group, plan.Changes)
		if err != nil {
			return err
		}
		r.session.Printf("Committed and read back %s.", command.Plural(len(plan.Changes)-len(failures), "offset"))
		maps.Copy(plan.LeftOut, failures)
	}
	if err := r.session.PassOn(plan); err != nil {
		return fmt.Errorf("the offsets are mended, but the earlier ones could not be printed: %w", err)
	}
	return r.leftOut(plan)
}

// idleGroup reads a group in full, refuses one that is in use, and drops the offsets that are out of scope.
func (r *run) idleGroup(ctx context.Context, id string) (*groups.Group, error) {
	survey, err := r.look(ctx, []string{id})
	if err != nil {
		return nil, err
	}
	if err := survey.Err(); err != nil {
		if slices.ContainsFunc(survey.Gaps, groups.Gap.NoCoordinator) {
			err = fmt.Errorf("%w\nIts coordinator is unavailable; see:\n  %s", err, r.session.Command("kafka-unclean-fix", r.connection.Arguments()...))
		}
		return nil, err
	}
	if err := r.checkNamed(survey); err != nil {
		return nil, err
	}
	group := survey.Group(id)
	if r.scope != nil {
		maps.DeleteFunc(group.Kafka, func(tp assign.TopicPartition, _ cluster.Commit) bool { return r.scope.Topic(tp.Topic) == nil })
		maps.DeleteFunc(group.ZooKeeper, func(tp assign.TopicPartition, _ int64) bool { return r.scope.Topic(tp.Topic) == nil })
	}
	return group, diagnose.Busy(group)
}

// printPlan shows every row, since this may be all that is left of the earlier offsets.
func (r *run) printPlan(id string, plan diagnose.Mend) {
	if len(plan.Changes) == 0 {
		r.session.Printf("Group %q: nothing to mend.", id)
		return
	}
	table := command.NewTable("PARTITION", "EARLIER", "NEW", "WHY")
	for _, change := range plan.Changes {
		table.Add(change.String(), formatOffset(change.From), formatOffset(&change.To), change.Reason)
	}
	r.session.Printf("Group %q: %s to mend.", id, command.Plural(len(plan.Changes), "offset"))
	r.session.PrintTable(table)
}

func (r *run) preview(id string, plan diagnose.Mend) error {
	report := struct {
		ClusterID string                  `json:"cluster_id"`
		Group     string                  `json:"group"`
		Changes   []diagnose.Change       `json:"changes"`
		LeftOut   []assign.TopicPartition `json:"left_out,omitempty"`
	}{r.cluster.ID(), id, append([]diagnose.Change{}, plan.Changes...), slices.SortedFunc(maps.Keys(plan.LeftOut), assign.TopicPartition.Compare)}
	outcome := r.leftOut(plan)
	if len(plan.Changes) > 0 {
		r.session.Printf("Nothing was changed. Give --execute without --dry-run to mend.")
		outcome = command.ErrWorkRemains
	}
	return cmp.Or(r.session.Report("group-mend", report), outcome)
}

func (r *run) leftOut(plan diagnose.Mend) error {
	if len(plan.LeftOut) == 0 {
		return nil
	}
	r.session.Printf("Left out %s; remove the cause and run this again:\n%v", command.Plural(len(plan.LeftOut), "partition"), plan.LeftOut.Err())
	return command.ErrWorkRemains
}

// commit makes the changes and reads them back. It fails if none is known to
// have held; otherwise it returns those that did not.
func (r *run) commit(ctx context.Context, group *groups.Group, changes []diagnose.Change) (cluster.Failures[assign.TopicPartition], error) {
	commits := cluster.Commits{}
	for _, change := range changes {
		commits[change.TopicPartition] = cluster.Commit{Offset: change.To, Note: group.Kafka[change.TopicPartition].Note}
	}
	refused := r.cluster.SetCommits(ctx, group.ID, commits)
	stored, err := r.readBack(ctx, group.ID, commits, refused)
	if err != nil {
		return nil, fmt.Errorf("cannot tell whether the commits held; run this again: %w", errors.Join(err, refused.Err()))
	}
	failures := cluster.Failures[assign.TopicPartition]{}
	for tp, commit := range commits {
		if now, committed := stored[tp]; !committed || now.Offset != commit.Offset {
			failures[tp] = cmp.Or(refused[tp], errOverwritten)
		}
	}
	if len(failures) == len(commits) {
		return nil, fmt.Errorf("nothing was mended: %w", failures.Err())
	}
	return failures, nil
}

var errOverwritten = errors.New("it reads back differently; is a consumer that assigns itself partitions still committing?")

// readBack waits for a new __consumer_offsets to reach the broker that is asked about it.
func (r *run) readBack(ctx context.Context, id string, commits cluster.Commits, refused cluster.Failures[assign.TopicPartition]) (cluster.Commits, error) {
	for end := time.Now().Add(r.cluster.Timeout()); ; time.Sleep(lookingRest) {
		survey, err := groups.ReadVisible(ctx, r.cluster, cluster.AllTopics, id)
		if err != nil {
			return nil, err
		}
		if group := survey.Group(id); group != nil && group.InKafka && group.Kafka != nil {
			return group.Kafka, nil
		}
		if len(refused) == len(commits) || time.Now().After(end) {
			return nil, survey.Err()
		}
	}
}
