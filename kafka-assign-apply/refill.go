package main

import (
	"context"
	"errors"
	"slices"

	"example.com/kafka-pipekit/kafka-assign-apply/internal/schedule"
	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// refill starts as many moves as there is room for. A plan can run for days,
// so each is checked again at the last moment.
func (w *window) refill(ctx context.Context) error {
	w.room = w.busy && len(w.flights) == 0
	chosen, err := w.choose(ctx)
	if err != nil || len(chosen) == 0 {
		return err
	}
	state, err := w.describe(ctx, w.linesOf(chosen))
	if err != nil {
		return err
	}
	count := len(chosen)
	chosen = slices.DeleteFunc(chosen, func(move schedule.Move) bool { return !w.admit(state, move) })
	chosen, placements := w.bookRoom(ctx, state, chosen)
	if state, err = w.handOver(ctx, state, chosen); err != nil {
		return err
	}
	var ready []schedule.Move
	for _, move := range chosen {
		p := state.Partition(w.plan.Partitions[move.Line].TopicPartition)
		switch {
		case !w.admit(state, move):
		case len(move.Targets) > 0 && p.Leader != move.Source: // the room was counted on another broker
			delete(w.held, move.Line)
			move.Source, move.Standbys = p.Leader, nil
			w.queue.Add(move)
		default:
			ready = append(ready, move)
		}
	}
	if w.room = len(ready) < count || count == cluster.MaxBatch; w.room {
		w.pace.hurry()
	}
	return w.start(ctx, state, ready, placements)
}

// choose holds the moves that it returns, so that an error loses none.
func (w *window) choose(ctx context.Context) ([]schedule.Move, error) {
	var running []schedule.Move
	for line, f := range w.flights {
		if !f.strayed.IsZero() { // it may have been cancelled
			return nil, nil
		}
		// A move that only waits for a dead broker uses no bandwidth.
		if len(f.behind(w.state)) > 0 || len(assign.Without(w.plan.Partitions[line].Replicas, w.state.LiveIDs())) == 0 {
			running = append(running, schedule.Move{Line: line, Source: f.Leader, Targets: f.receivers, Size: f.size})
		}
	}
	if w.busy {
		return nil, nil
	}
	count := min(len(w.reorders), cluster.MaxBatch)
	chosen := slices.Clone(w.reorders[:count])
	if count == 0 {
		chosen = schedule.Next(&w.queue, running, schedule.Limits{PerBroker: w.perBroker, Batch: cluster.MaxBatch, Down: w.downTargets()})
		if err := w.health.check(ctx, w.cluster, w.queue.Len() > len(chosen)); err != nil || len(w.health.fallen) > 0 {
			return nil, err
		}
		w.queue.Remove(chosen)
	}
	w.reorders = w.reorders[count:]
	slices.SortFunc(chosen, func(a, b schedule.Move) int { return a.Line - b.Line })
	for _, move := range chosen {
		w.held[move.Line] = heldMove{Move: move}
	}
	return chosen, nil
}

func (w *window) linesOf(moves []schedule.Move) []assign.Partition {
	lines := make([]assign.Partition, len(moves))
	for i, move := range moves {
		lines[i] = w.plan.Partitions[move.Line]
	}
	return lines
}

// admit reports whether a move can start now, and otherwise decides what becomes of it.
func (w *window) admit(state *cluster.State, move schedule.Move) bool {
	line := &w.plan.Partitions[move.Line]
	progress, err := state.Progress(line), state.CheckMove(line)
	dead := assign.Without(line.Replicas, state.LiveIDs())
	switch {
	case w.ended[move.Line], progress.Arrived():
		w.end(move.Line, nil)
	case progress == cluster.OnItsWay:
		delete(w.held, move.Line)
		w.flights[move.Line] = &flight{transfer: transferOf(state.Partition(line.TopicPartition), line, move.Size)}
	case errors.Is(err, cluster.ErrBrokerDown), errors.Is(err, cluster.ErrNoLeader):
		w.held[move.Line] = heldMove{move, err}
	case err != nil:
		w.end(move.Line, err)
	case state.Partition(line.TopicPartition).Move != nil:
		w.end(move.Line, errors.New("someone else has started the move that this plan undoes; run again to cancel it"))
	case len(dead) > 0 && !w.cluster.HasReassignmentAPI(): // it would block every later batch, and cannot be cancelled
		w.held[move.Line] = heldMove{move, errors.New(deadStayer(dead[0]))}
	default:
		return true
	}
	return false
}

// handOver makes each move's chosen source the leader: first in the list, then
// elected. The move's own target replaces that order. Where an election fails,
// the move copies from the old leader instead.
func (w *window) handOver(ctx context.Context, state *cluster.State, moves []schedule.Move) (*cluster.State, error) {
	var reordered []assign.Partition
	for _, move := range moves {
		line := &w.plan.Partitions[move.Line]
		p := state.Partition(line.TopicPartition)
		if slices.Contains(move.Standbys, move.Source) && slices.Contains(standbys(state, p, line), move.Source) {
			first := []assign.BrokerID{move.Source}
			reordered = append(reordered, assign.Partition{TopicPartition: p.TopicPartition, Replicas: append(first, assign.Without(p.Replicas, first)...)})
		}
	}
	if len(reordered) == 0 {
		return state, nil
	}
	if err := w.electFirst(ctx, reordered); err != nil {
		return nil, err
	}
	return w.describe(ctx, w.linesOf(moves))
}

// electFirst passes over a partition that the controller refuses.
func (w *window) electFirst(ctx context.Context, reordered []assign.Partition) error {
	accepted := func(names []assign.TopicPartition, refused cluster.Failures[assign.TopicPartition]) []assign.TopicPartition {
		return slices.DeleteFunc(names, func(tp assign.TopicPartition) bool { return refused[tp] != nil })
	}
	names := accepted(namesOf(reordered), w.cluster.Reassign(ctx, reordered))
	names = accepted(names, w.cluster.ElectPreferred(ctx, names))
	_, err := w.cluster.Await(ctx, names, w.lagLimit(), func(_ *cluster.State, p *cluster.Partition) bool {
		line, _ := w.lineOf(p.TopicPartition)
		return slices.Contains(w.plan.Partitions[line].Replicas, p.Leader)
	})
	return err
}

// start throttles the moves and only then submits them.
func (w *window) start(ctx context.Context, state *cluster.State, moves []schedule.Move, dirs map[int][]cluster.Placement) error {
	if len(moves) == 0 {
		return nil
	}
	lines := w.linesOf(moves)
	starting := make([]transfer, len(moves))
	var placements []cluster.Placement
	for i := range lines {
		starting[i] = transferOf(state.Partition(lines[i].TopicPartition), &lines[i], moves[i].Size)
		placements = append(placements, dirs[moves[i].Line]...)
	}
	if err := w.throttle.prepare(ctx, state, w.transfers(), starting); err != nil {
		return err
	}
	if err := refuse("cannot choose the log directory", w.cluster.PlaceReplicas(ctx, placements)); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// Cut short, the request might land after the throttle had been taken away.
	refusals := w.cluster.Reassign(context.WithoutCancel(ctx), lines)
	for i, move := range moves {
		switch err := refusals[lines[i].TopicPartition]; {
		case err == nil:
			delete(w.held, move.Line)
			w.flights[move.Line] = &flight{transfer: starting[i]}
		case errors.Is(err, cluster.ErrDenied):
			return fatal{err}
		case errors.Is(err, cluster.ErrBusy):
		case cluster.Transient(err), errors.Is(err, cluster.ErrInvalidAssignment) && !w.refused[move.Line]:
			w.held[move.Line], w.refused[move.Line] = heldMove{move, err}, true
		default:
			w.end(move.Line, err)
		}
	}
	w.pace.hurry()
	return nil
}
