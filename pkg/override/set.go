package override

import (
	"context"
	"errors"
	"fmt"
	"maps"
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
	errUnconfirmed  = errors.New("the change was accepted, but the broker does not show it")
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

// Set journals the changes, makes them and reads them back, in a number of
// requests that does not depend on how many there are. With an error, no config
// was touched, unless Held lists it.
//
// Setting a target again keeps its first original. If someone else has changed
// or restored it in between, it fails with ErrChanged; a throttle is set anew.
func (j *Journal) Set(ctx context.Context, changes []Change) (cluster.Failures[Target], error) {
	failures := cluster.Failures[Target]{}
	if err := j.cluster.CanChangeConfigs(); err != nil {
		return failures, err
	}
	for round := 0; len(changes) > 0; round++ {
		unconfirmed, err := j.setOnce(ctx, changes, failures)
		if err != nil {
			return failures, err
		}
		// Another run may have written the same throttle list at the same moment.
		changes = slices.DeleteFunc(slices.Clone(changes), func(change Change) bool {
			again := unconfirmed[change.Target] && change.IsThrottle() && round < 4
			if unconfirmed[change.Target] && !again {
				failures[change.Target] = errUnconfirmed
			}
			return !again
		})
	}
	return failures, nil
}

func (j *Journal) setOnce(ctx context.Context, changes []Change, failures cluster.Failures[Target]) (unconfirmed map[Target]bool, err error) {
	targets := make([]Target, len(changes))
	for i, change := range changes {
		targets[i] = change.Target
	}
	ids, err := j.topicIDs(ctx, targets)
	if err != nil {
		return nil, err
	}
	current, err := j.trustedValues(ctx, targets, failures)
	if err != nil {
		return nil, err
	}
	histories, now := j.histories(), time.Now().UTC()
	var claims, superseded []Record
	wanted := map[Target]value{}
	for _, change := range changes {
		found, read := current[change.Target]
		if !read {
			continue
		}
		fresh := Record{Version: formatVersion, ClusterID: j.cluster.ID(), Run: j.run, Target: change.Target, TopicID: ids[change.Resource], Owner: owner()}
		_, held := j.held[change.Target]
		planned, err := planChange(change, fresh, found, histories[change.Target], held, now)
		if failures.Add(change.Target, err); err != nil {
			continue
		}
		claims, superseded = append(claims, planned.claim), append(superseded, planned.superseded...)
		if planned.value != found || !change.IsThrottle() {
			wanted[change.Target] = planned.value
		}
	}
	if err := j.write(ctx, slices.Concat(claims, superseded)); err != nil {
		return nil, err
	}
	for _, claim := range claims {
		if j.held[claim.Target] = claim; !claim.IsThrottle() && time.Now().After(claim.Deadline) {
			failures[claim.Target] = ErrPastDeadline // the journal was slow
			delete(wanted, claim.Target)
		}
	}
	// Interrupting a write would leave it to land after the clean-up.
	written := j.writeValues(context.WithoutCancel(ctx), wanted, failures)
	return j.confirmSet(ctx, written, wanted), j.reopen(ctx, written)
}

// trustedValues reads the configs and then the journal. A value that a run has
// just undone may come from a stale cache, so it is given time to go.
func (j *Journal) trustedValues(ctx context.Context, targets []Target, failures cluster.Failures[Target]) (map[Target]value, error) {
	read := func() (map[Target]value, error) {
		values := j.readValues(ctx, targets, failures)
		if err := j.refresh(ctx); err != nil {
			return nil, err
		}
		return values, j.damage()
	}
	values, err := read()
	if err != nil {
		return nil, err
	}
	histories := j.histories()
	fresh := func(target Target, current value) bool { return !histories[target].mayBeStale(current, time.Now()) }
	suspects := slices.DeleteFunc(slices.Collect(maps.Keys(values)), func(target Target) bool { return fresh(target, values[target]) })
	if len(suspects) == 0 {
		return values, nil
	}
	j.await(ctx, suspects, cacheLag, fresh)
	return read()
}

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
	ours := valid.where(func(r Record) bool { return r.Run == claim.Run }).entries()
	planned := plannedChange{value: assign.Known(change.Value)}
	if change.isList() {
		others := valid.where(func(r Record) bool { return r.Run != claim.Run })
		spent := slices.Concat(ours, records.leftovers(now))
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
		if record.Run != claim.Run && !slices.ContainsFunc(valid, func(r Record) bool { return r.Run == record.Run }) {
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

// confirmSet accepts another run's value too: the later write wins, and both are on record.
func (j *Journal) confirmSet(ctx context.Context, written []Target, wanted map[Target]value) (unconfirmed map[Target]bool) {
	shown := func(target Target, current value) bool {
		if target.isList() {
			present := setOf(entriesOf(current))
			return present[everyReplica] || !slices.ContainsFunc(entriesOf(wanted[target]), func(entry string) bool { return !present[entry] })
		}
		return current == wanted[target]
	}
	if written = j.await(ctx, written, cacheLag, shown); len(written) > 0 && j.refresh(ctx) == nil {
		histories := j.histories()
		written = j.await(ctx, written, cacheLag, func(target Target, current value) bool {
			others := histories[target].open().where(func(r Record) bool { return r.Run != j.run && !r.isList() && r.set(current) })
			return shown(target, current) || len(others) > 0
		})
	}
	unconfirmed = map[Target]bool{}
	for _, target := range written {
		unconfirmed[target] = true
	}
	return unconfirmed
}

// reopen undoes the closing of a record by a restore that ran between our
// journalling and our write, and so found nothing to put back.
func (j *Journal) reopen(ctx context.Context, written []Target) error {
	if len(written) == 0 {
		return nil
	}
	if err := j.refresh(ctx); err != nil {
		return err
	}
	var reopened []Record
	for _, target := range written {
		if claim := j.held[target]; !j.records[claim.storageKey()].open() {
			reopened = append(reopened, claim)
		}
	}
	return j.write(ctx, reopened)
}
