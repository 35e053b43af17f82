package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/kafka-pipekit/kafka-assign-apply/internal/schedule"
	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// window keeps a few moves running on each broker until none is left. Each
// unfinished line is in the queue, among the reorders, held, or in flight.
type window struct {
	*job
	queue    schedule.Queue
	reorders []schedule.Move
	held     map[int]heldMove // could not start; tried again at the next look
	flights  map[int]*flight
	ended    []bool // by line
	left     int
	failures cluster.Failures[assign.TopicPartition]
	refused  map[int]bool // once, perhaps for a broker that had only just died

	survey   *survey
	surveyed *ledger // the survey's room, less what has started since

	moves   map[assign.TopicPartition]cluster.Move // the latest, of the whole cluster
	foreign bool                                   // some of them are not the plan's
	state   *cluster.State                         // the latest, of the flights' topics
	busy    bool                                   // an old controller has a batch, and takes no other
	room    bool                                   // the last refill may have left some unused
	health  health
	watch   *watch
	look    chore
	pace    pacer
}

type heldMove struct {
	schedule.Move
	cause error
}

// flight is a move that has been started.
type flight struct {
	transfer
	// strayed is when it was first seen neither moving nor at its target.
	strayed time.Time
}

var errCancelled = errors.New("someone else has cancelled its move")

func newWindow(j *job, s *survey) *window {
	w := &window{
		job: j, survey: s, surveyed: s.ledger(j.plan.Partitions), state: s.state,
		reorders: s.reorders, left: s.unfinished(), ended: make([]bool, len(j.plan.Partitions)),
		held: map[int]heldMove{}, flights: map[int]*flight{}, refused: map[int]bool{}, failures: cluster.Failures[assign.TopicPartition]{},
	}
	w.queue.Add(s.waiting...)
	for _, move := range s.running {
		line := &j.plan.Partitions[move.Line]
		w.flights[move.Line] = &flight{transfer: transfer{size: s.disks.sizeOf(s.state.Partition(line.TopicPartition), line.Size).Value}}
	}
	for i := range w.ended {
		w.ended[i] = arrived(s.state, &j.plan.Partitions[i])
	}
	return w
}

func (w *window) run(ctx context.Context) error {
	w.watch = newWatch(w.job, len(w.plan.Partitions))
	defer w.watch.close()
	for w.left > 0 {
		err := w.watch.tolerate(ctx, w.step(ctx))
		if err == nil && w.left > 0 {
			err = w.pace.wait(ctx)
		}
		if err != nil && len(w.failures) == 0 {
			return err
		} else if err != nil {
			return errors.Join(w.failed(), err)
		}
	}
	return w.failed()
}

func (w *window) failed() error { return refuse("not every partition was moved", w.failures) }

// step asks only for the list of moves, which is short whatever the plan's
// size, unless one has ended or it is time for a closer look.
func (w *window) step(ctx context.Context) error {
	moves, err := w.cluster.Moves(ctx)
	if err != nil {
		return err
	}
	w.busy = len(moves) > 0 && !w.cluster.HasReassignmentAPI()
	looking := w.look.due()
	if changed := w.compare(moves); !changed && !looking && !w.room {
		return nil
	}
	if err := w.land(ctx); err != nil || w.left == 0 {
		return err
	}
	if looking {
		began := time.Now()
		err = w.lookCloser(ctx)
		w.look.done(began, time.Second)
	}
	if err != nil {
		return err
	}
	return w.refill(ctx)
}

// compare adopts the plan's moves that others have started, such as a second
// run, and reports whether the flights now differ from the controller's list.
func (w *window) compare(moves map[assign.TopicPartition]cluster.Move) (changed bool) {
	listed := 0
	for tp, move := range moves {
		line, planned := w.lineOf(tp)
		if !planned || w.ended[line] || !assign.SameBrokers(move.Target, w.plan.Partitions[line].Replicas) {
			continue
		}
		if listed++; w.flights[line] == nil {
			w.flights[line], changed = &flight{}, true
		}
	}
	w.moves, w.foreign = moves, listed < len(moves)
	return changed || listed < len(w.flights)
}

// land reads the flights' partitions, and ends those that have arrived. One that
// is anywhere else gets time, since the broker that we ask lags the controller.
func (w *window) land(ctx context.Context) error {
	var names []assign.TopicPartition
	for line := range w.flights {
		names = append(names, w.plan.Partitions[line].TopicPartition)
	}
	state, err := w.cluster.Describe(ctx, cluster.TopicsOf(names))
	if err != nil {
		return err
	}
	w.state = state
	for i, f := range w.flights {
		line := &w.plan.Partitions[i]
		switch progress := state.Progress(line); {
		case progress.Arrived():
			w.end(i, nil)
		case progress == cluster.OnItsWay:
			*f = flight{transfer: transferOf(state.Partition(line.TopicPartition), line, max(f.size, line.Size.Value))}
		case f.strayed.IsZero():
			f.strayed = time.Now()
			w.pace.hurry() // most likely it has ended, and the broker is about to hear
		case time.Since(f.strayed) < w.lagLimit():
		case progress == cluster.Unstarted:
			w.end(i, errCancelled)
			err = fatal{errors.New("the other moves were left unstarted, since someone wants this plan stopped")}
		default:
			w.end(i, state.CheckMove(line))
		}
	}
	return err
}

func (w *window) end(line int, failure error) {
	w.failures.Add(w.plan.Partitions[line].TopicPartition, failure)
	delete(w.flights, line)
	delete(w.held, line)
	if !w.ended[line] {
		w.ended[line] = true
		w.left--
		w.pace.hurry()
	}
}

// transfers leaves out a flight that has strayed, or its throttle would be set again under a --cancel.
func (w *window) transfers() []transfer {
	var transfers []transfer
	for _, f := range w.flights {
		if len(f.receivers) > 0 && f.strayed.IsZero() {
			transfers = append(transfers, f.transfer)
		}
	}
	return transfers
}

// lookCloser keeps the throttle in place, reports progress, and gives held moves another turn.
func (w *window) lookCloser(ctx context.Context) error {
	found, waiting := w.obstacles(), w.queue.Bytes()
	var held []schedule.Move
	for _, h := range w.held {
		held, waiting = append(held, h.Move), waiting+h.Bytes()
	}
	if err := w.watch.observe(ctx, sighting{state: w.state, transfers: w.transfers(), left: w.left, waitingBytes: waiting, obstacles: found}); err != nil {
		return err
	}
	if err := w.requeue(ctx, held); err != nil {
		return err
	}
	return w.throttle.cover(ctx, w.state, w.transfers())
}

// requeue leaves held what still cannot start, or it would take the room of moves that can.
func (w *window) requeue(ctx context.Context, held []schedule.Move) error {
	if len(held) == 0 {
		return nil
	}
	state, err := w.describe(ctx, w.linesOf(held))
	if err != nil {
		return err
	}
	held = slices.DeleteFunc(held, func(move schedule.Move) bool { return !w.admit(state, move) })
	room := w.ledgerFor(ctx, state, held)
	for _, move := range held {
		if line := &w.plan.Partitions[move.Line]; w.wouldFit(room, state, move) {
			delete(w.held, move.Line)
			if assign.SameBrokers(state.Partition(line.TopicPartition).Replicas, line.Replicas) {
				w.reorders = append(w.reorders, move)
			} else {
				w.queue.Add(move)
			}
		}
	}
	return nil
}

func (w *window) obstacles() obstacles {
	found := obstacles{}
	for _, f := range w.flights {
		if f.Move != nil {
			found.addFor(w.state, &f.Partition, f.receivers)
		}
	}
	for line, held := range w.held {
		if held.cause != nil {
			found.add(held.cause.Error(), w.plan.Partitions[line].TopicPartition)
		}
	}
	for _, id := range w.downTargets() {
		found.add(fmt.Sprintf("broker %d is down, so no more moves to it start", id))
	}
	if w.busy && len(w.flights) == 0 {
		found.add("another reassignment is running, and Kafka before 2.4 takes one batch at a time")
	}
	if len(w.health.fallen) > 0 && w.queue.Len() > 0 {
		found.add("partitions have fallen below min ISR, so no new move starts until they recover", w.health.fallen...)
	}
	return found
}

func (w *window) downTargets() []assign.BrokerID {
	return assign.Without(w.queue.Targets(), w.state.LiveIDs())
}
