package override

import (
	"errors"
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
		if i := slices.IndexFunc(all, record.sameWriter); i >= 0 {
			all[i] = all[i].after(record)
		} else {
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

// outcomeOf keeps the error only if it is a failure.
func outcomeOf(err error) (Outcome, error) {
	switch {
	case errors.Is(err, cluster.ErrUnknownTopic):
		return Gone, nil
	case errors.Is(err, cluster.ErrBrokerDown):
		return Waiting, nil
	}
	return Failed, err
}
