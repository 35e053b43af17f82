package override

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// throttleLease keeps cron off a throttle whose moves are about to start.
const throttleLease = 10 * time.Second

// Why a temporary value was not set.
var (
	ErrChanged      = errors.New("someone else has changed it")
	ErrPastDeadline = errors.New("its deadline has passed")
)

// Change is a temporary value.
type Change struct {
	Target
	Value string
	// Entries takes Value's place for a replica list: all the partition:broker
	// pairs that the run now needs. Its earlier ones are taken out.
	Entries []string
	// Deadline is when cron should undo it. A throttle needs none: it is due
	// once no move uses it.
	Deadline time.Time
}

// mayBeStale reports whether a value is one that a run has just undone.
func (h history) mayBeStale(current value, now time.Time) bool {
	if _, explained := h.explaining(current); explained {
		return false
	}
	return slices.ContainsFunc(h.justClosed(now), func(closed Record) bool {
		if closed.isList() {
			return editList(current, closed.Earlier(), closed.Values, nil) != current
		}
		return closed.set(current) && closed.Earlier() != current
	})
}

type plannedChange struct {
	claim      Record
	value      value
	superseded []Record // open records that no longer describe the config
}

// planChange decides what to journal and what to write. held says that this
// process has set the target before.
func planChange(change Change, claim Record, current value, records history, held bool, now time.Time) (plannedChange, error) {
	claim.Deadline = change.Deadline.UTC()
	if change.IsThrottle() {
		claim.Deadline = now.Add(throttleLease)
	} else if now.After(change.Deadline) {
		return plannedChange{}, ErrPastDeadline
	}
	valid := records.open().where(func(r Record) bool { return !cluster.Recreated(r.TopicID, claim.TopicID) })
	earlier, explained := valid.explaining(current)
	if held && !change.IsThrottle() && (!explained || !earlier.set(current)) {
		return plannedChange{}, fmt.Errorf("%w to %s", ErrChanged, Describe(current))
	}
	switch {
	case explained:
		claim.Original = earlier.Original
	case current.Known:
		claim.Original, valid = &current.Value, nil
	default:
		valid = nil
	}
	ours := valid.where(claim.sameWriter).entries()
	planned := plannedChange{value: assign.Known(change.Value)}
	if change.isList() {
		others := valid.where(func(r Record) bool { return r.Run != claim.Run })
		thisRun := valid.where(func(r Record) bool { return r.Run == claim.Run })
		// Another process of the run may be about to start moves that this one has yet to see.
		starting := except(thisRun.where(func(r Record) bool { return now.Before(r.Deadline) }).entries(), ours)
		spent := except(slices.Concat(thisRun.entries(), records.leftovers(now)), starting)
		if len(valid) == 0 {
			spent = nil
		}
		planned.value = editList(current, claim.Earlier(), except(spent, others.entries()), change.Entries)
		// Spent entries stay on record until the config is seen without them.
		present := setOf(entriesOf(current))
		ours = slices.DeleteFunc(ours, func(entry string) bool { return !present[entry] })
		claim.Values = slices.Concat(change.Entries, except(ours, change.Entries))
	} else {
		claim.Values = append(except(ours, []string{change.Value}), change.Value)
	}
	for _, record := range records.open() {
		if !record.sameWriter(claim) && !slices.ContainsFunc(valid, record.sameWriter) {
			record.Closed = now
			planned.superseded = append(planned.superseded, record)
		}
	}
	planned.claim = claim
	return planned, nil
}

// Describe spells an override for people.
func Describe(override assign.Optional[string]) string {
	if !override.Known {
		return "no override"
	}
	return strconv.Quote(override.Value)
}
