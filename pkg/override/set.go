package override

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/wait"
)

// doubtTime lets a cache catch up, or a record that was closed too soon be reopened.
const doubtTime = 5 * time.Second

var errUnconfirmed = errors.New("the change was accepted, but the broker does not show it")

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
	if len(changes) == 0 {
		return failures, nil
	}
	// Before the first read: a broker that has yet to hear of another run's new
	// topic would call the journal empty, and that run's value the original.
	if err := j.store.prepare(ctx); err != nil {
		return failures, j.storeError("use", err)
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

// SetForGood changes or removes an override of some topics with no undo record, and reads it back.
func (j *Journal) SetForGood(ctx context.Context, topics []string, key string, wanted assign.Optional[string]) cluster.Failures[string] {
	ctx = context.WithoutCancel(ctx)
	values, failures := map[Target]value{}, cluster.Failures[Target]{}
	for _, topic := range topics {
		values[Target{cluster.TopicResource(topic), key}] = wanted
	}
	written := j.writeValues(ctx, values, failures)
	failures.AddAll(j.await(ctx, written, j.cluster.Timeout(), func(_ Target, current value) bool { return current == wanted }), errUnconfirmed)
	byTopic := cluster.Failures[string]{}
	for target, err := range failures {
		byTopic[target.Resource.Name] = err
	}
	return byTopic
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
		fresh := Record{Version: formatVersion, ClusterID: j.cluster.ID(), Run: j.run, Process: j.process, Target: change.Target, TopicID: ids[change.Resource], Owner: owner()}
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
	if err := j.write(ctx, slices.Concat(claims, superseded), j.sweep()...); err != nil {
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
	// A refused first claim could never be restored, for the same reason.
	void := slices.DeleteFunc(claims, func(claim Record) bool {
		return !changedNothing(failures[claim.Target]) || slices.ContainsFunc(histories[claim.Target].open(), claim.sameWriter)
	})
	unconfirmed = j.confirmSet(ctx, written, wanted)
	return unconfirmed, errors.Join(j.reopen(context.WithoutCancel(ctx), written), j.Forget(ctx, void))
}

// changedNothing is true of the failures that leave no doubt.
func changedNothing(err error) bool {
	return errors.Is(err, ErrPastDeadline) || cluster.Rejected(err)
}

// trustedValues reads the configs and then the journal. A value that a run has
// just undone may come from a stale cache, so it is believed only once it has stayed.
func (j *Journal) trustedValues(ctx context.Context, targets []Target, failures cluster.Failures[Target]) (map[Target]value, error) {
	var suspects map[Target]value
	var since time.Time
	for pause := wait.Polling(); ; {
		unread, readAt := cluster.Failures[Target]{}, time.Now()
		values := j.readOriginals(ctx, targets, unread)
		if err := j.refresh(ctx); err != nil {
			return nil, err
		}
		histories, doubtful := j.histories(), maps.Clone(values)
		maps.DeleteFunc(doubtful, func(target Target, current value) bool { return !histories[target].mayBeStale(current, time.Now()) })
		if !maps.Equal(doubtful, suspects) {
			suspects, since = doubtful, time.Now()
		}
		if len(suspects) == 0 || readAt.Sub(since) > doubtTime {
			maps.Copy(failures, unread)
			return values, j.damage()
		}
		if err := pause.Sleep(ctx); err != nil {
			return nil, err
		}
	}
}

// confirmSet accepts another run's value too: the later write wins, and both are on record.
func (j *Journal) confirmSet(ctx context.Context, written []Target, wanted map[Target]value) (unconfirmed map[Target]bool) {
	shown := func(target Target, current value) bool {
		if target.isList() {
			return Covers(current, entriesOf(wanted[target]))
		}
		return current == wanted[target]
	}
	if written = j.await(ctx, written, cacheLag, shown); len(written) > 0 && j.refresh(ctx) == nil {
		histories := j.histories()
		written = j.await(ctx, written, cacheLag, func(target Target, current value) bool {
			others := histories[target].open().where(func(r Record) bool { return !r.sameWriter(j.held[target]) && !r.isList() && r.set(current) })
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
		if claim := j.held[target]; !j.storedOpen(claim) {
			reopened = append(reopened, claim)
		}
	}
	return j.write(ctx, reopened)
}
