package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/kafka-pipekit/kafka-retention-toggle/internal/copying"
	"example.com/kafka-pipekit/kafka-retention-toggle/internal/guard"
	"example.com/kafka-pipekit/kafka-retention-toggle/internal/nextstage"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
	"example.com/kafka-pipekit/pkg/override"
)

const lowerReport = "retention-lower"

var errInterrupted = errors.New("interrupted")

// lowering is one run of lower.
type lowering struct {
	*lowerRequest
	session  *command.Session
	cluster  *cluster.Cluster
	journal  *override.Journal
	next     *nextstage.Stage
	work     *copying.Work // nil without a plan
	review   review
	lookedAt time.Time
	deadline time.Time
	// leftovers are an earlier run's records of topics that the plan has finished with.
	leftovers []override.Record
}

func (r *lowerRequest) run(ctx context.Context, session *command.Session) error {
	if r.to == "" {
		return command.Usagef("--to is required: a duration such as 30m, or auto")
	}
	if err := r.selection.read(ctx, session); err != nil {
		return err
	}
	if err := r.check(); err != nil {
		return err
	}
	c, err := r.selection.open(ctx, session, &r.site)
	if err != nil {
		return err
	}
	defer c.Close()
	l := &lowering{lowerRequest: r, session: session, cluster: c, next: nextstage.Find()}
	topics, err := l.findTopics(ctx)
	if err != nil {
		return err
	}
	if err := l.decide(ctx, topics); err != nil {
		return err
	}
	l.review.print(session)
	if r.previews() {
		return l.review.preview(session, lowerReport, &r.selection, r.dryRun)
	}
	if err := l.lower(ctx); err != nil {
		return err
	}
	if r.detach {
		err = l.leaveToCron(ctx)
	} else {
		err = newHold(ctx, l).run(ctx)
	}
	return cmp.Or(err, workRemainsIf(l.review.leavesWork(&r.selection)))
}

// findTopics refuses a plan that cannot run, so that nothing is deleted for it.
func (l *lowering) findTopics(ctx context.Context) ([]cluster.Topic, error) {
	plan := l.selection.plan()
	if plan == nil {
		l.journal = l.site.journal(l.cluster)
		return l.selection.resolve(ctx, l.cluster)
	}
	state, err := l.cluster.DescribePlan(ctx, plan)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(state.MovesUnknown, state.CheckPlan(plan.Partitions).Err(), l.cluster.CheckLogDirs(ctx, plan.Partitions).Err()); err != nil {
		return nil, fmt.Errorf("nothing was lowered, because the plan did not pass its check:\n%w", err)
	}
	l.journal = l.site.journal(l.cluster, plan.Partitions...)
	l.work = copying.NewWork(plan.Partitions, state)
	return state.Topics, nil
}

func (l *lowering) decide(ctx context.Context, selected []cluster.Topic) error {
	topics, failures := readTopics(ctx, l.cluster, selected)
	if err := failures.Err(); err != nil {
		return fmt.Errorf("cannot read the configs of %w", err)
	}
	pending, err := l.pending(ctx, topics)
	if err != nil {
		return err
	}
	if l.work != nil {
		toCopy := l.work.Topics()
		topics = slices.DeleteFunc(topics, func(t *guard.Topic) bool {
			if !toCopy[t.Name] {
				l.leftovers = append(l.leftovers, pending[t.Name]...)
			}
			return !toCopy[t.Name]
		})
		if idle := len(selected) - len(topics); idle > 0 || len(selected) == 0 {
			l.session.Printf("The plan has something to copy in %d of its %s.", len(topics), command.Plural(len(selected), "topic"))
		}
	}
	var candidates []*guard.Topic
	for _, t := range topics {
		t.Temporary = slices.ContainsFunc(pending[t.Name], func(r override.Record) bool {
			return t.Override.Known && t.Override != r.Earlier() && slices.Contains(r.Values, t.Override.Value)
		})
		if t.Exempt == "" {
			candidates = append(candidates, t)
		}
	}
	look := lookAtReaders(ctx, l.cluster, candidates, exactly)
	l.wish.Watch.Running, l.lookedAt = look.running, look.at
	for _, t := range topics {
		l.review.decisions = append(l.review.decisions, guard.DecideLower(t, l.wish))
	}
	l.review.losses = look.estimateLosses(ctx, l.review.decisions)
	return ctx.Err()
}

// pending is the open retention records, by topic. A preview can do without them.
func (l *lowering) pending(ctx context.Context, topics []*guard.Topic) (map[string][]override.Record, error) {
	if len(topics) == 0 {
		return nil, nil
	}
	records, err := l.journal.Pending(ctx)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil && l.previews():
		l.session.Warnf("%v", err)
	case err != nil:
		return nil, fmt.Errorf("nothing was lowered: %w", err)
	}
	byTopic := map[string][]override.Record{}
	for _, record := range records {
		if record.Key == override.Retention {
			byTopic[record.Resource.Name] = append(byTopic[record.Resource.Name], record)
		}
	}
	return byTopic, nil
}

// lower changes every topic that passed, or none.
func (l *lowering) lower(ctx context.Context) error {
	if l.work != nil && l.next.Presence() == nextstage.Gone {
		return fmt.Errorf("nothing was lowered: %w", errNextStageGone)
	}
	l.deadline = time.Now().Add(l.limit).Round(0) // by the wall clock, which goes on while a laptop sleeps
	var changes []override.Change
	for _, d := range l.review.decisions {
		switch {
		case d.Verdict == guard.Lower || d.Verdict == guard.Keep:
			changes = append(changes, l.temporary(d.Name, d.To))
		case d.Verdict == guard.Unsafe && d.Temporary && !l.detach: // taken over as it is, for the hold to raise
			changes = append(changes, l.temporary(d.Name, d.Retention))
		}
	}
	if len(changes) == 0 {
		return nil
	}
	vouched, cancel := context.WithDeadline(ctx, l.safeUntil())
	defer cancel()
	failures, err := l.journal.Set(vouched, changes)
	if err = errors.Join(err, failures.Err()); err != nil && vouched.Err() != nil {
		err = fmt.Errorf("it took so long that the readers must be checked again: %w", err)
	}
	if ctx.Err() != nil {
		err = errInterrupted
	}
	if err != nil {
		_, restoreErr := l.putBack(ctx, l.journal.Held())
		return errors.Join(fmt.Errorf("cannot lower retention: %w", err), restoreErr)
	}
	l.session.Printf("Lowered %s until %s at the latest.", command.Plural(len(changes), "topic"), formatTime(l.deadline))
	return nil
}

// safeUntil is how long the look at the readers can be acted on.
func (l *lowering) safeUntil() time.Time {
	if l.wish.AcceptLoss {
		return time.Now().Add(guard.Forever)
	}
	shortest := guard.Forever
	for _, d := range l.review.decisions {
		if d.Verdict == guard.Lower {
			shortest = min(shortest, d.To)
		}
	}
	return l.lookedAt.Add(guard.Lookahead(shortest))
}

func (l *lowering) temporary(topic string, retention time.Duration) override.Change {
	target := override.Target{Resource: cluster.TopicResource(topic), Key: override.Retention}
	return override.Change{Target: target, Value: guard.Millis(retention), Deadline: l.deadline}
}

// putBack restores, and says how that went. A journal that cannot be told is
// no failure: the next restore finds the configs back, and closes the records.
func (l *lowering) putBack(ctx context.Context, records []override.Record) (outcomes, error) {
	results, err := l.journal.Restore(ctx, records, false)
	l.tell(results, err)
	if err := outcomes(results).failure(); err != nil {
		again := l.session.Command(toolName, l.restoreArguments("--all", l.connection.Arguments())...)
		return results, fmt.Errorf("%w\nThe originals are on record; try again with:\n  %s", err, again)
	}
	return results, nil
}

func (l *lowering) tell(results outcomes, journalErr error) {
	if results.print(l.session); journalErr != nil {
		l.session.Warnf("the records stay open until the next restore: %v", journalErr)
	}
}

func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }
