package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"example.com/kafka-pipekit/kafka-retention-toggle/internal/guard"
	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
	"example.com/kafka-pipekit/pkg/override"
	"example.com/kafka-pipekit/pkg/wait"
)

// hold keeps retention low for as long as that is useful and safe.
type hold struct {
	*lowering
	topics   map[string]*heldTopic
	handover *handover // nil without a plan
	nextLook time.Time
	// cutShort says that a topic had to be given up before its time.
	cutShort bool
	// refused says that a restore failed in a way that waiting will not mend.
	refused bool
}

type heldTopic struct {
	record    override.Record
	retention time.Duration
	// original is unknown where it is inherited and an earlier run's value hid it.
	original  assign.Optional[time.Duration]
	checkedAt time.Time // when its readers were last known to be safe
}

func newHold(ctx context.Context, l *lowering) *hold {
	h := &hold{lowering: l, topics: map[string]*heldTopic{}}
	for _, record := range l.journal.Held() {
		h.topics[record.Resource.Name] = &heldTopic{record: record}
	}
	for _, d := range l.review.decisions {
		t := h.topics[d.Name]
		if t == nil {
			continue
		}
		t.retention, t.original = d.Retention, originalOf(t.record, d.Topic)
		if d.Verdict != guard.Unsafe {
			t.retention, t.checkedAt = d.To, l.lookedAt
		}
	}
	if l.work != nil {
		h.handover = newHandover(ctx, h)
	}
	return h
}

func originalOf(record override.Record, before *guard.Topic) assign.Optional[time.Duration] {
	if record.Earlier() == before.Override {
		return assign.Known(before.Retention)
	}
	millis, err := strconv.ParseInt(record.Earlier().Value, 10, 64)
	return assign.Optional[time.Duration]{Value: guard.FromMillis(millis), Known: err == nil}
}

func (h *hold) run(ctx context.Context) error {
	h.release(ctx, h.leftovers)
	ending := h.keep(ctx)
	results, err := h.putBack(ctx, h.journal.Held())
	if err = errors.Join(ending, err); err != nil {
		return err
	}
	if h.handover == nil {
		err = h.selection.finish(h.session, lowerReport, h.review.report(true))
	} else {
		err = h.handover.finish(ctx)
	}
	unfinished := h.work != nil && len(h.topics) > 0
	return cmp.Or(err, workRemainsIf(unfinished || h.cutShort || results.leftAlone()))
}

// keep returns when nothing is held any more, or everything has to go back.
func (h *hold) keep(ctx context.Context) error {
	for pause := 20 * time.Millisecond; len(h.topics) > 0 && !h.refused; pause = min(2*pause, time.Second, h.lookahead()/8) {
		if wait.Sleep(ctx, min(pause, time.Until(h.deadline))) != nil {
			h.session.Printf("Interrupted; restoring.")
			return errInterrupted
		}
		if !time.Now().Before(h.deadline) {
			h.session.Printf("--for %s has run out; restoring.", command.FormatDuration(h.limit))
			return nil
		}
		if !h.wish.AcceptLoss && !time.Now().Before(h.nextLook) {
			h.guardReaders(ctx)
		}
		if h.handover != nil {
			if err := h.handover.follow(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// lookahead is the time for which a look vouches for every held topic.
func (h *hold) lookahead() time.Duration {
	shortest := guard.Forever
	for _, t := range h.topics {
		shortest = min(shortest, t.retention)
	}
	if h.wish.AcceptLoss {
		shortest = guard.Forever
	}
	return guard.Lookahead(shortest)
}

// patience bounds any one step, so that none can use up the lookahead.
func (h *hold) patience() time.Duration { return h.lookahead() / 4 }

func (h *hold) briefly(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, min(h.patience(), time.Until(h.deadline)))
}

// guardReaders looks, and raises or restores each topic that is no longer safe.
func (h *hold) guardReaders(ctx context.Context) {
	brief, cancel := h.briefly(ctx)
	defer cancel()
	var held []cluster.Topic
	for _, name := range slices.Sorted(maps.Keys(h.topics)) {
		held = append(held, cluster.Topic{Name: name})
	}
	topics, unchecked := readTopics(brief, h.cluster, held)
	look := lookAtReaders(brief, h.cluster, topics, wellEnough)
	if h.nextLook = look.at.Add(h.lookahead() / 8); ctx.Err() != nil || !time.Now().Before(h.deadline) {
		return
	}
	var raises []override.Change
	var givenUp []string
	giveUp := func(topic, reason string) {
		h.session.Printf("%s: ending the hold: %s", topic, reason)
		givenUp = append(givenUp, topic)
	}
	for _, seen := range topics {
		t, need := h.topics[seen.Name], seen.Need(guard.Watch{})
		t.retention = seen.Retention
		switch higher := guard.WithMargin(need.Retention); {
		case seen.Override == t.record.Earlier():
			giveUp(seen.Name, "someone else has restored it")
		case seen.Exempt != "":
			giveUp(seen.Name, seen.Exempt)
		case seen.Unchecked != nil:
			unchecked[seen.Name] = seen.Unchecked
		case need.Retention <= seen.Retention:
			t.checkedAt = look.at
		case !t.original.Known || higher >= t.original.Value:
			giveUp(seen.Name, need.String())
		default:
			h.session.Printf("%s: raising retention to %s: %s", seen.Name, guard.Format(higher), need)
			raises, t.retention, t.checkedAt = append(raises, h.temporary(seen.Name, higher)), higher, look.at
		}
	}
	// The last good look still vouches for a while, which sees out a change of leader.
	for name, err := range unchecked {
		if t := h.topics[name]; time.Since(t.checkedAt) > guard.Lookahead(t.retention)/3 {
			giveUp(name, fmt.Sprintf("its readers cannot be checked: %v", err))
		}
	}
	h.giveUp(ctx, givenUp)
	h.giveUp(ctx, h.raise(ctx, raises))
}

// raise returns the topics that it could not raise.
func (h *hold) raise(ctx context.Context, raises []override.Change) (failed []string) {
	if len(raises) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, h.patience())
	defer cancel()
	failures, err := h.journal.Set(ctx, raises)
	for _, raise := range raises {
		if cause := cmp.Or(err, failures[raise.Target]); cause != nil {
			h.session.Printf("%s: ending the hold: cannot raise it: %v", raise.Resource.Name, cause)
			failed = append(failed, raise.Resource.Name)
		}
	}
	return failed
}

func (h *hold) giveUp(ctx context.Context, topics []string) {
	h.cutShort = h.cutShort || len(topics) > 0
	h.releaseTopics(ctx, func(topic string) bool { return slices.Contains(topics, topic) })
}

func (h *hold) releaseTopics(ctx context.Context, chosen func(topic string) bool) {
	h.release(ctx, slices.DeleteFunc(h.journal.Held(), func(r override.Record) bool { return !chosen(r.Resource.Name) }))
}

// release restores some topics while others are still held. One that fails stays held, and is tried again.
func (h *hold) release(ctx context.Context, records []override.Record) {
	results, err := h.journal.RestoreBriefly(ctx, records, h.patience())
	h.tell(results, err)
	h.cutShort = h.cutShort || outcomes(results).leftAlone()
	for _, result := range results {
		if result.Outcome == override.Failed {
			h.session.Warnf("cannot restore %s yet: %v", result.Resource.Name, result.Err)
			h.refused = h.refused || !cluster.Transient(result.Err)
		} else {
			delete(h.topics, result.Resource.Name)
		}
	}
}
