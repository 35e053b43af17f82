package override

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// Outcome is what became of one config in a restore.
type Outcome string

// After the first three the records are closed. After the others they stay
// pending, except that a throttle which is no longer ours is given up.
const (
	Restored  Outcome = "restored"
	Shared    Outcome = "left to another run" // a throttle; our part is undone
	Gone      Outcome = "topic deleted"
	Changed   Outcome = "changed by someone else"
	Recreated Outcome = "topic deleted and recreated"
	Waiting   Outcome = "broker down"
	Failed    Outcome = "failed"
)

// Result is the outcome for one config.
type Result struct {
	Target
	Outcome  Outcome
	Original assign.Optional[string]
	Found    assign.Optional[string] // the override that was there
	Err      error                   // set if Failed
}

// Restore puts back the originals behind some records, from Pending or Held,
// and reads them back. A throttle stays for the other runs that share it; any
// other config goes back for every run at once. With force it overwrites what
// someone else has set.
//
// It goes on after ctx has ended, and restores before it turns to the journal.
// An error means only that the journal could not be brought up to date, and a
// later restore will do that.
func (j *Journal) Restore(ctx context.Context, records []Record, force bool) ([]Result, error) {
	ctx = context.WithoutCancel(ctx)
	r := restoration{journal: j, force: force, ending: map[Target]history{}, results: map[Target]Result{}, closing: map[Target]history{}}
	for _, record := range records {
		r.ending[record.Target] = append(r.ending[record.Target], record)
	}
	targets := slices.Collect(maps.Keys(r.ending))
	if len(targets) == 0 {
		return nil, nil
	}
	if slices.ContainsFunc(targets, Target.IsThrottle) { // worth a moment, to learn who shares it
		brief, cancel := context.WithTimeout(ctx, cacheLag)
		_ = j.refresh(brief) // memory serves without it
		cancel()
	}
	unsettled := r.putBack(ctx, targets, false)
	// What looked foreign, or did not hold, may be the work of a run that memory does not know.
	for round := 0; round < 3 && len(unsettled) > 0 && r.journalErr == nil; round++ {
		unsettled = slices.DeleteFunc(r.putBack(ctx, unsettled, true), func(t Target) bool { return r.results[t].Outcome == Changed })
	}
	err := r.close(ctx)
	records = slices.Clone(records)
	sortByTarget(records)
	var results []Result
	for _, record := range records {
		if len(results) == 0 || results[len(results)-1].Target != record.Target {
			results = append(results, r.results[record.Target])
		}
	}
	return results, err
}

type restoration struct {
	journal    *Journal
	force      bool
	ending     map[Target]history // the records that the caller wants undone
	results    map[Target]Result
	closing    map[Target]history
	journalErr error
}

// putBack makes one attempt, and returns the targets that are worth another.
func (r *restoration) putBack(ctx context.Context, targets []Target, consultJournal bool) (unsettled []Target) {
	j, failures := r.journal, cluster.Failures[Target]{}
	ids, err := j.topicIDs(ctx, targets)
	if err != nil {
		ids = nil // the value alone must then show that the override is ours
	}
	current := j.readValues(ctx, targets, failures)
	if consultJournal {
		r.journalErr = j.refresh(ctx)
	}
	histories, wanted := j.histories(), map[Target]value{}
	for target, found := range current {
		undo := planUndo(r.ending[target], histories[target], found, ids[target.Resource], r.force, time.Now())
		r.results[target] = Result{Target: target, Outcome: undo.outcome, Original: undo.original, Found: found}
		r.closing[target] = undo.closing
		switch undo.outcome {
		case Restored: // even if it seems to be there already: that may be a stale cache
			wanted[target] = undo.value
		case Shared:
			if undo.value != found {
				wanted[target] = undo.value
			}
		case Changed:
			unsettled = append(unsettled, target)
		}
	}
	written := j.writeValues(ctx, wanted, failures)
	for _, target := range j.await(ctx, written, cacheLag, func(t Target, now value) bool { return now == wanted[t] }) {
		failures[target], unsettled = errUnconfirmed, append(unsettled, target)
	}
	for target, err := range failures {
		result := Result{Target: target, Outcome: Failed, Original: r.ending[target][0].Earlier(), Found: current[target]}
		delete(r.closing, target)
		switch {
		case errors.Is(err, cluster.ErrUnknownTopic):
			result.Outcome, r.closing[target] = Gone, merged(r.ending[target], histories[target])
		case errors.Is(err, cluster.ErrBrokerDown):
			result.Outcome = Waiting
		default:
			result.Err = err
		}
		r.results[target] = result
	}
	return unsettled
}

// close journals what was undone, then looks once more: a run that had
// journalled a value may have written it only now.
func (r *restoration) close(ctx context.Context) error {
	var closing []Record
	var restored []Target
	for target, result := range r.results {
		closing = append(closing, r.closing[target]...)
		if result.Outcome != Failed && result.Outcome != Waiting {
			delete(r.journal.held, target)
		}
		if result.Outcome == Restored && !target.IsThrottle() {
			restored = append(restored, target)
		}
	}
	if r.journalErr != nil {
		return r.journalErr
	}
	if err := r.journal.Forget(ctx, closing); err != nil {
		return err
	}
	var late []Record
	for target, current := range r.journal.readValues(ctx, restored, cluster.Failures[Target]{}) {
		if current != r.results[target].Original {
			late = append(late, r.closing[target].where(func(record Record) bool { return record.set(current) })...)
		}
	}
	for _, record := range late {
		result := r.results[record.Target]
		result.Outcome, result.Err = Failed, errors.New("another run set it again at the same moment")
		r.results[record.Target] = result
	}
	return r.journal.write(ctx, late)
}

type plannedUndo struct {
	outcome  Outcome
	original value
	value    value   // what to write
	closing  history // the records that end with it
}

// merged is the open records of a target, with those that the journal lacks or has closed.
func merged(ending, records history) history {
	all := records.open()
	for _, record := range ending {
		if !all.hasRun(record.Run) {
			all = append(history{record}, all...)
		}
	}
	return all
}

func (h history) hasRun(run string) bool {
	return slices.ContainsFunc(h, func(r Record) bool { return r.Run == run })
}

// planUndo decides how to undo the ending records of one target.
func planUndo(ending, records history, current value, topicID string, force bool, now time.Time) plannedUndo {
	all := merged(ending, records)
	valid := all.where(func(r Record) bool { return force || !cluster.Recreated(r.TopicID, topicID) })
	basis, explained := valid.explaining(current)
	if !explained {
		basis = all[len(all)-1]
	}
	undo := plannedUndo{outcome: Restored, original: basis.Earlier(), value: basis.Earlier(), closing: all}
	var staying history
	if basis.IsThrottle() {
		undo.closing = all.where(func(r Record) bool { return ending.hasRun(r.Run) })
		staying = valid.where(func(r Record) bool { return !ending.hasRun(r.Run) })
	}
	switch {
	case len(valid) == 0:
		undo.outcome = Recreated
	case !explained && !force:
		undo.outcome = Changed
	case basis.isList():
		spent := except(slices.Concat(undo.closing.entries(), records.leftovers(now)), staying.entries())
		if undo.value = editList(current, undo.original, spent, nil); len(staying) > 0 {
			undo.outcome = Shared
		}
	case len(staying) > 0:
		undo.outcome, undo.value = Shared, assign.Known(staying[len(staying)-1].Latest())
	}
	if (undo.outcome == Recreated || undo.outcome == Changed) && !basis.IsThrottle() {
		undo.closing = nil
	}
	return undo
}
