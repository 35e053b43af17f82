package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/override"
)

// pending lists the throttles on record. A user who may not read the journal,
// and so never wrote it, can still do all that needs no throttle.
func (t *throttle) pending(ctx context.Context) ([]override.Record, error) {
	if t.rate == 0 { // worth less of a wait
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, t.job.lagLimit())
		defer cancel()
	}
	records, err := t.journal.Pending(ctx)
	if errors.Is(err, cluster.ErrDenied) && t.rate == 0 {
		return nil, nil
	}
	return slices.DeleteFunc(records, func(r override.Record) bool { return !r.IsThrottle() }), err
}

// resume takes over an earlier run of the plan and, unless a new one was
// given, its rate. If no move has begun, no such run can matter.
func (t *throttle) resume(ctx context.Context, begun bool) error {
	records, err := t.pending(ctx)
	if err != nil && (begun || t.rate > 0 || ctx.Err() != nil) {
		return err
	} else if err != nil {
		t.job.session.Warnf("%v", err)
		t.unrecorded = true
	}
	for _, record := range records {
		if record.Run == t.run && !isRate(record.Target) {
			t.set[record.Target] = nil // to be brought up to date
		}
	}
	if rate := latestRate(records, t.run); rate > 0 && t.rate == 0 {
		if err := t.job.cluster.CanThrottle(); err != nil {
			return fmt.Errorf("an earlier run is throttled: %w", err)
		}
		t.rate = rate
		t.job.session.Printf("Keeping the throttle of %s from the earlier run; --throttle changes it.", formatRate(rate))
	}
	return nil
}

// recordedRates lists the rates that any run of this plan has set, as far as they can be read.
func (t *throttle) recordedRates(ctx context.Context) []override.Record {
	records, _ := t.pending(ctx)
	return slices.DeleteFunc(records, func(r override.Record) bool { return r.Run != t.run || !isRate(r.Target) })
}

func latestRate(records []override.Record, run string) int64 {
	var latest override.Record
	for _, record := range records {
		if record.Run == run && isRate(record.Target) && record.Deadline.After(latest.Deadline) {
			latest = record
		}
	}
	rate, _ := strconv.ParseInt(latest.Latest(), 10, 64) // 0 without a record
	return rate
}

// reach is how far a release goes. Another run's throttle goes only if no move uses it.
type reach int

const (
	// ifIdle is for a plan that may be running elsewhere, and about to start more moves.
	ifIdle reach = iota
	// theseMoves is this plan's throttle, and those of other plans for its
	// partitions, such as the one that it rolls back.
	theseMoves
	// everyIdleRun adds all that cron would clear, since a pipeline that was
	// interrupted and run again makes a shorter plan, with another hash.
	everyIdleRun
)

func (t *throttle) release(ctx context.Context, reach reach) error {
	if t.unrecorded {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	records, readErr := t.releasable(ctx, reach)
	if readErr != nil && t.rate == 0 && len(records) == 0 {
		t.job.session.Warnf("cannot look for a leftover throttle: %v", readErr)
		return nil
	}
	if t.job.dryRun {
		if len(records) > 0 {
			t.job.session.Printf("Without --dry-run, the leftover throttle would be removed.")
		}
		return readErr
	}
	results, err := t.journal.Restore(ctx, records, false)
	failures := cluster.Failures[override.Target]{}
	var down []string
	for _, result := range results {
		switch failures.Add(result.Target, result.Err); {
		case result.Outcome == override.Waiting:
			down = append(down, result.Resource.Name)
		case result.Outcome == override.Changed && result.Found.Known:
			t.job.session.Warnf("someone else has changed %s to %s; it stays", result.Target, result.Found.Value)
		}
	}
	if len(down) > 0 {
		t.job.session.Warnf("broker %s is down and keeps its throttle rate; once it is back, run --verify, or:\n  %s",
			assign.Some(slices.Compact(down)), t.job.session.Command("kafka-retention-toggle", append([]string{"restore", "--expired"}, t.job.siteArguments()...)...))
	}
	if err := errors.Join(readErr, err, failures.Err()); err != nil {
		return fmt.Errorf("a throttle may be left; run the command again to remove it: %w", err)
	}
	if len(results) > len(down) {
		t.job.session.Printf("Removed the throttle.")
	}
	return nil
}

// releasable falls back on memory if the journal cannot be read.
func (t *throttle) releasable(ctx context.Context, reach reach) ([]override.Record, error) {
	records, err := t.pending(ctx)
	if err != nil {
		return t.journal.Held(), err
	}
	related := map[string]bool{t.run: true}
	for _, record := range records {
		related[record.Run] = related[record.Run] || reach != ifIdle && t.concernsPlan(record)
	}
	var ours, ifDue []override.Record
	for _, record := range records {
		switch {
		case reach == ifIdle && record.Run != t.run, reach == theseMoves && !related[record.Run]:
		case reach != ifIdle && record.Run == t.run:
			ours = append(ours, record)
		case reach != ifIdle && related[record.Run]:
			record.Deadline = time.Time{} // its partitions are now ours, so it is not about to start
			fallthrough
		default:
			ifDue = append(ifDue, record)
		}
	}
	due, err := t.journal.Due(ctx, ifDue)
	return append(ours, due...), err
}

func (t *throttle) concernsPlan(record override.Record) bool {
	return record.Key == override.FollowerReplicas && slices.ContainsFunc(record.Values, func(entry string) bool {
		number, _, _ := strings.Cut(entry, ":")
		partition, err := strconv.ParseInt(number, 10, 32)
		tp := assign.TopicPartition{Topic: record.Resource.Name, Partition: int32(partition)}
		_, planned := t.job.lineOf(tp)
		return err == nil && (planned || t.job.adopted[tp])
	})
}
