package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"syscall"
	"time"

	"example.com/kafka-pipekit/kafka-retention-toggle/internal/copying"
	"example.com/kafka-pipekit/kafka-retention-toggle/internal/nextstage"
	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
)

const (
	remindEvery = 30 * time.Second
	// checkSlack is for a busy broker to hear of the change, and to get through its check.
	checkSlack = 10 * time.Second
)

var errNextStageGone = errors.New("the next stage of the pipeline has exited")

// handover is a hold's dealings with its plan: waiting for the brokers to
// delete, passing the plan on, and following the moves.
type handover struct {
	*hold
	shrinking        *copying.Shrinking
	settleBy, remind time.Time
	sending          <-chan error // nil until the plan is on its way
	sent             bool
	watch            *copying.Stall
}

func newHandover(ctx context.Context, h *hold) *handover {
	var expired []copying.Expired
	for name := range h.topics {
		for _, e := range h.review.losses[name].expired {
			if h.work.Unstarted(e.TopicPartition) && !h.noSettle {
				expired = append(expired, e)
			}
		}
	}
	over := &handover{hold: h, shrinking: copying.NewShrinking(expired)}
	if len(expired) > 0 {
		ctx, cancel := h.briefly(ctx)
		defer cancel()
		interval := checkInterval(ctx, h.cluster)
		over.settleBy = time.Now().Add(interval + interval/20 + checkSlack)
	}
	return over
}

// follow takes one step. An error ends the hold.
func (h *handover) follow(ctx context.Context) error {
	presence := h.next.Presence() // before the state, which then shows all that a departed stage did
	brief, cancel := h.briefly(ctx)
	defer cancel()
	state, err := h.cluster.Metadata(brief, cluster.Named(h.selection.names...))
	if err == nil {
		h.work.Observe(state)
		h.settle(brief, state)
	}
	if ctx.Err() != nil {
		return nil
	}
	toCopy := h.work.Topics()
	h.releaseTopics(ctx, func(topic string) bool { return !toCopy[topic] })
	if h.sending == nil {
		if presence == nextstage.Gone {
			return errNextStageGone
		}
		if len(h.shrinking.Waiting()) > 0 && time.Now().Before(h.settleBy) {
			return nil
		}
		h.send()
	}
	select {
	case err := <-h.sending:
		if h.sent = true; err != nil {
			return outputError(err)
		}
	default:
	}
	if len(h.topics) == 0 {
		return nil
	}
	switch h.watch.Observe(h.work, presence, time.Now()) {
	case copying.Abandoned:
		return fmt.Errorf("%w, and none of the plan's moves is running", errNextStageGone)
	case copying.OutOfGrace:
		return fmt.Errorf("no move started within %s (--grace)", command.FormatDuration(h.watch.Grace))
	}
	return nil
}

func (h *handover) settle(ctx context.Context, state *cluster.State) {
	if h.sending != nil {
		return
	}
	h.shrinking.Keep(func(e copying.Expired) bool { return h.topics[e.Topic] != nil && h.work.Unstarted(e.TopicPartition) })
	waiting := h.shrinking.Waiting()
	if len(waiting) > 0 && time.Now().After(h.remind) {
		h.remind = time.Now().Add(remindEvery)
		h.session.Printf("Waiting up to %s for the brokers' next retention check to shrink %s (--no-settle skips this).",
			command.FormatDuration(max(time.Until(h.settleBy).Round(time.Second), time.Second)), command.Plural(len(waiting), "partition"))
	}
	starts, _ := h.cluster.Offsets(ctx, state, cluster.Everywhere(waiting, cluster.LogStart)) // the wait has its limit
	h.shrinking.Observe(starts, time.Now())
}

func (h *handover) send() {
	grace := graceOtherwise
	if h.next.Piped {
		grace = graceInPipe
	}
	h.watch = copying.NewStall(cmp.Or(h.grace, grace), h.work, time.Now())
	h.sending = h.next.Send(func() (err error) {
		if err = h.writePlan(); err == nil && h.next.Piped {
			_, err = os.Stdout.WriteString(command.EndMark)
		}
		return err
	})
	if len(h.topics) > 0 {
		h.session.Printf("The moves can start. Holding until the new replicas are in sync: %s.", assign.Some(slices.Sorted(maps.Keys(h.topics))))
	}
}

func (h *handover) writePlan() error { return h.session.PassOn(h.selection.input) }

// finish passes the plan on if the hold ended before it could.
func (h *handover) finish(ctx context.Context) error {
	switch {
	case h.sent:
		return nil
	case h.sending == nil:
		return sendOutput(ctx, h.next, h.writePlan)
	}
	return awaitOutput(ctx, h.sending)
}

func sendOutput(ctx context.Context, next *nextstage.Stage, write func() error) error {
	return awaitOutput(ctx, next.Send(write))
}

func awaitOutput(ctx context.Context, sending <-chan error) error {
	select {
	case err := <-sending:
		return outputError(err)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func outputError(err error) error {
	if errors.Is(err, syscall.EPIPE) {
		return errNextStageGone
	}
	return err
}
