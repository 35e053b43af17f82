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
	return j.restore(ctx, records, force, 4*j.cluster.Timeout())
}

// RestoreBriefly is Restore for a caller with something else to watch: each
// turn to the journal gets only so much time.
func (j *Journal) RestoreBriefly(ctx context.Context, records []Record, patience time.Duration) ([]Result, error) {
	return j.restore(ctx, records, false, patience)
}

func (j *Journal) restore(ctx context.Context, records []Record, force bool, patience time.Duration) ([]Result, error) {
	ctx = context.WithoutCancel(ctx)
	r := restoration{journal: j, force: force, patience: patience, results: map[Target]Result{}, closing: map[Target]history{}}
	var targets []Target
	targets, r.ending = byTarget(records)
	if len(targets) == 0 {
		return nil, nil
	}
	if slices.ContainsFunc(targets, Target.IsThrottle) { // worth a moment, to learn who shares it
		brief, cancel := context.WithTimeout(ctx, cacheLag)
		_ = j.refresh(brief) // memory serves without it
		cancel()
	}
	var err error
	for round, open := 0, targets; round < 3 && len(open) > 0 && err == nil; round++ {
		r.settle(ctx, open)
		open, err = r.close(ctx, open)
	}
	results := make([]Result, len(targets))
	for i, target := range targets {
		results[i] = r.results[target]
	}
	return results, err
}

// Foresee gives the results that Restore would have without force, and changes nothing.
func (j *Journal) Foresee(ctx context.Context, records []Record) []Result {
	targets, pending := byTarget(records)
	failures := cluster.Failures[Target]{}
	ids, _ := j.topicIDs(ctx, targets) // without them, the value alone decides
	current := j.readValues(ctx, targets, failures)
	results := make([]Result, len(targets))
	for i, target := range targets {
		undo := planUndo(pending[target], pending[target], current[target], ids[target.Resource], false, time.Now())
		results[i] = Result{Target: target, Outcome: undo.outcome, Original: undo.original, Found: current[target]}
		if err := failures[target]; err != nil {
			results[i].Outcome, results[i].Err = outcomeOf(err)
		}
	}
	return results
}

// byTarget groups records, and lists their targets in order.
func byTarget(records []Record) (targets []Target, groups map[Target]history) {
	records, groups = slices.Clone(records), map[Target]history{}
	sortByTarget(records)
	for _, record := range records {
		if groups[record.Target] == nil {
			targets = append(targets, record.Target)
		}
		groups[record.Target] = append(groups[record.Target], record)
	}
	return targets, groups
}

type restoration struct {
	journal    *Journal
	force      bool
	patience   time.Duration      // for the journal
	ending     map[Target]history // the records that the caller wants undone
	results    map[Target]Result
	closing    map[Target]history
	journalErr error
}

// settle puts the targets back from memory. What looks foreign, or does not
// hold, may be the work of a run that only the journal knows.
func (r *restoration) settle(ctx context.Context, targets []Target) {
	unsettled := r.putBack(ctx, targets, false)
	for round := 0; round < 3 && len(unsettled) > 0 && r.journalErr == nil; round++ {
		unsettled = r.putBack(ctx, unsettled, true)
		histories := r.journal.histories()
		unsettled = slices.DeleteFunc(unsettled, func(t Target) bool {
			return r.results[t].Outcome == Changed && !histories[t].mayBeStale(r.results[t].Found, time.Now())
		})
	}
}

// putBack makes one attempt, and returns the targets that are worth another.
func (r *restoration) putBack(ctx context.Context, targets []Target, consultJournal bool) (unsettled []Target) {
	j, failures := r.journal, cluster.Failures[Target]{}
	ids, err := j.topicIDs(ctx, targets)
	if err != nil {
		ids = nil // the value alone must then show that the override is ours
	}
	current := j.readBeforeUndo(ctx, targets, failures)
	if consultJournal {
		brief, cancel := context.WithTimeout(ctx, r.patience)
		r.journalErr = j.refresh(brief)
		cancel()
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
		result := Result{Target: target, Original: r.ending[target][0].Earlier(), Found: current[target]}
		delete(r.closing, target)
		if result.Outcome, result.Err = outcomeOf(err); result.Outcome == Gone {
			r.closing[target] = merged(r.ending[target], histories[target])
		}
		r.results[target] = result
	}
	return unsettled
}

// close journals what was undone, then looks once more: a value that was on
// record may have been written, or have reached the broker, only now. It returns
// the targets that are open again.
func (r *restoration) close(ctx context.Context, targets []Target) (reopened []Target, err error) {
	var closing []Record
	var restored []Target
	for _, target := range targets {
		result := r.results[target]
		closing = append(closing, r.closing[target]...)
		if result.Outcome != Failed && result.Outcome != Waiting {
			delete(r.journal.held, target)
		}
		if result.Outcome == Restored && !target.IsThrottle() {
			restored = append(restored, target)
		}
	}
	if r.journalErr != nil {
		return nil, r.journalErr
	}
	ctx, cancel := context.WithTimeout(ctx, r.patience)
	defer cancel()
	if err := r.journal.Forget(ctx, closing); err != nil {
		return nil, err
	}
	return r.reopenLate(ctx, restored)
}

// reopenLate keeps the original on record wherever a restored config has
// changed again and no open record accounts for that.
func (r *restoration) reopenLate(ctx context.Context, restored []Target) (reopened []Target, err error) {
	changed := r.journal.readValues(ctx, restored, cluster.Failures[Target]{})
	maps.DeleteFunc(changed, func(target Target, current value) bool { return current == r.results[target].Original })
	if len(changed) == 0 {
		return nil, nil
	}
	_ = r.journal.refresh(ctx) // without it, more is reopened than need be
	histories := r.journal.histories()
	var late []Record
	for target, current := range changed {
		if _, explained := histories[target].explaining(current); !explained {
			result := r.results[target]
			result.Outcome, result.Err = Failed, errors.New("it was set again at the same moment")
			r.results[target], reopened = result, append(reopened, target)
			late = append(late, r.closing[target]...)
		}
	}
	for _, record := range late {
		if record.Run == r.journal.run {
			r.journal.held[record.Target] = record
		}
	}
	return reopened, r.journal.write(ctx, late)
}
