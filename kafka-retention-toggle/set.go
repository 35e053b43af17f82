package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"example.com/kafka-pipekit/kafka-retention-toggle/internal/guard"
	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
	"example.com/kafka-pipekit/pkg/override"
)

const setReport = "retention-set"

type setRequest struct {
	change
	override assign.Optional[string] // unknown for --to default
}

func (r *setRequest) flags() []command.Flag {
	parse := func(text string) (err error) {
		switch text {
		case "default":
			return nil
		case "infinite", "-1":
			r.wish.To = guard.Forever
		default:
			r.wish.To, err = parseRetention(text)
		}
		r.override = assign.Known(guard.Millis(r.wish.To))
		return err
	}
	return r.change.flags("DURATION|infinite|default", "the retention; default removes the override", parse,
		command.Switch(&r.selection.all, "all", "every topic that is not internal"))
}

func (r *setRequest) run(ctx context.Context, session *command.Session) error {
	if r.to == "" {
		return command.Usagef("--to is required: a duration such as 24h, infinite, or default")
	}
	if err := r.selection.read(ctx, session); err != nil {
		return err
	}
	c, err := r.selection.open(ctx, session, &r.site)
	if err != nil {
		return err
	}
	defer c.Close()
	decided, err := r.decide(ctx, c)
	if err != nil {
		return err
	}
	changing, leavesWork := decided.topics(guard.Set), decided.leavesWork(&r.selection)
	quiet := !r.previews() && len(changing) == 0 && !leavesWork // cron mails whatever is printed
	if !quiet {
		decided.print(session)
	}
	if r.previews() {
		return decided.preview(session, setReport, &r.selection, r.dryRun)
	}
	journal := r.journal(c)
	failures := journal.SetForGood(ctx, changing, override.Retention, r.override)
	if done := len(changing) - len(failures); done > 0 {
		session.Printf("Set %s to %s.", command.Plural(done, "topic"), r.to)
	}
	final := slices.DeleteFunc(decided.topics(guard.Set, guard.Unchanged), func(name string) bool { return failures[name] != nil })
	if err := r.endTemporaryValues(context.WithoutCancel(ctx), session, journal, final); err != nil {
		session.Warnf("a temporary value may still be on record: %v", err)
	}
	if err := failures.Err(); err != nil {
		return fmt.Errorf("cannot set the retention of %w", err)
	}
	if quiet && r.selection.input == nil {
		return nil
	}
	return cmp.Or(r.selection.finish(session, setReport, decided.report(true)), workRemainsIf(leavesWork))
}

func (r *setRequest) decide(ctx context.Context, c *cluster.Cluster) (decided review, err error) {
	selected, err := r.selection.resolve(ctx, c)
	if err != nil {
		return decided, err
	}
	topics, failures := readTopics(ctx, c, selected)
	if err := failures.Err(); err != nil {
		return decided, fmt.Errorf("cannot read the configs of %w", err)
	}
	if !r.override.Known && slices.ContainsFunc(topics, func(t *guard.Topic) bool { return t.Override.Known }) {
		if r.wish.To, err = inheritedRetention(ctx, c); err != nil && !r.wish.AcceptLoss {
			return decided, fmt.Errorf("cannot tell whether the default is lower (--accept-data-loss goes ahead): %w", err)
		}
	}
	look := lookAtReaders(ctx, c, slices.DeleteFunc(slices.Clone(topics), func(t *guard.Topic) bool {
		return t.Override == r.override || t.Exempt != "" || r.wish.To >= t.Retention
	}), exactly)
	for _, t := range topics {
		decided.decisions = append(decided.decisions, guard.DecideSet(t, r.wish, t.Override == r.override))
	}
	decided.losses = look.estimateLosses(ctx, decided.decisions)
	return decided, ctx.Err()
}

// endTemporaryValues keeps a later restore from undoing what was set for good.
func (r *setRequest) endTemporaryValues(ctx context.Context, session *command.Session, journal *override.Journal, topics []string) error {
	pending, unread := journal.Pending(ctx)
	pending = slices.DeleteFunc(pending, func(record override.Record) bool {
		return record.Key != override.Retention || !slices.Contains(topics, record.Resource.Name)
	})
	if err := journal.Forget(ctx, pending); err != nil {
		return err
	}
	for _, record := range pending {
		session.Printf("%s: ended the temporary value of %s; it will not go back to %s", record.Resource.Name, record.Owner, spell(record.Key, record.Earlier()))
	}
	return unread
}
