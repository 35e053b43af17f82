package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
	"example.com/kafka-pipekit/pkg/override"
)

const (
	restoreReport                  = "retention-restore"
	forgotten     override.Outcome = "forgotten"
)

type restoreRequest struct {
	site
	selection                      selection
	expired, force, forget, dryRun bool
}

func (r *restoreRequest) flags() []command.Flag {
	return slices.Concat(r.selection.flags(), []command.Flag{
		command.Switch(&r.selection.all, "all", "everything on record, except throttles still in use"),
		command.Switch(&r.expired, "expired", "only what is overdue; for cron"),
		command.Switch(&r.force, "force", "restore even what someone else has changed"),
		command.Switch(&r.forget, "forget", "drop the records and leave the configs as they are"),
		command.DryRun(&r.dryRun),
	}, r.site.flags())
}

func (r *restoreRequest) run(ctx context.Context, session *command.Session) error {
	if r.force && r.forget {
		return command.Usagef("--force restores and --forget does not; give one of them")
	}
	if r.expired && !r.selection.byFlags() && session.InputFile() == "" {
		r.selection.all = true
	}
	if err := r.selection.read(ctx, session); err != nil {
		return err
	}
	c, err := r.selection.open(ctx, session, &r.site)
	if err != nil {
		return err
	}
	defer c.Close()
	journal := r.journal(c)
	// What can be restored is, even if something else cannot be read or is misspelt.
	pending, unread := journal.Pending(ctx)
	records, unjudged := r.choose(ctx, journal, pending)
	results, unclosed := r.act(ctx, session, journal, records)
	if err := errors.Join(unread, unjudged, unclosed, results.failure(), r.checkNames(ctx, c, pending)); err != nil {
		return err
	}
	switch {
	case r.dryRun && len(results) > 0:
		return cmp.Or(session.Report(restoreReport, results.report(false)), command.ErrWorkRemains)
	case r.dryRun || len(results) == 0 && r.selection.input == nil:
		return nil
	}
	return cmp.Or(r.selection.finish(session, restoreReport, results.report(true)), workRemainsIf(results.leftAlone()))
}

// choose never takes a throttle off a running move.
func (r *restoreRequest) choose(ctx context.Context, journal *override.Journal, pending []override.Record) ([]override.Record, error) {
	if !r.selection.all {
		pending = slices.DeleteFunc(slices.Clone(pending), func(record override.Record) bool {
			return record.Key != override.Retention || !r.selection.includes(record.Resource.Name)
		})
	}
	if r.forget && !r.expired {
		return pending, nil
	}
	due, err := journal.Due(ctx, pending)
	if r.expired {
		return due, err
	}
	throttles := slices.DeleteFunc(due, func(record override.Record) bool { return !record.IsThrottle() })
	return append(slices.DeleteFunc(slices.Clone(pending), override.Record.IsThrottle), throttles...), err
}

func (r *restoreRequest) act(ctx context.Context, session *command.Session, journal *override.Journal, records []override.Record) (results outcomes, err error) {
	if len(records) == 0 {
		return nil, nil
	}
	if !r.dryRun && !r.forget {
		results, err = journal.Restore(ctx, records, r.force)
		results.print(session)
		return results, err
	}
	results = journal.Foresee(ctx, records)
	for i := range results {
		if r.forget {
			results[i].Outcome, results[i].Err = forgotten, nil
		} else if r.force && foreign(results[i]) {
			results[i].Outcome = override.Restored
		}
	}
	if r.dryRun {
		session.Printf("Nothing was changed. Without --dry-run:")
	} else if err := journal.Forget(ctx, records); err != nil {
		return nil, err
	}
	results.print(session)
	return results, nil
}

// checkNames refuses a --topic that is neither on record nor in the cluster.
func (r *restoreRequest) checkNames(ctx context.Context, c *cluster.Cluster, pending []override.Record) error {
	recorded := map[cluster.Resource]bool{}
	for _, record := range pending {
		recorded[record.Resource] = true
	}
	unknown := selection{names: slices.DeleteFunc(slices.Clone(r.selection.names), func(name string) bool { return recorded[cluster.TopicResource(name)] })}
	if len(unknown.names) == 0 || r.selection.input != nil {
		return nil
	}
	_, err := unknown.resolve(ctx, c)
	return err
}
