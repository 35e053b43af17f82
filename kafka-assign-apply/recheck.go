package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/kafka-pipekit/kafka-assign-apply/internal/schedule"
	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// How long a survey stands in for a new reading.
const (
	surveyFresh = 2 * time.Second
	staysEmpty  = time.Minute
)

// readLedger asks the query of the brokers, and with it what any running move
// has yet to send to the receivers. One that was seen to have several
// directories lists everything, since only that shows other plans' copies between them.
func (j *job) readLedger(ctx context.Context, state *cluster.State, seen disks, query diskQuery, receivers []assign.BrokerID, moves map[assign.TopicPartition]cluster.Move) *ledger {
	for tp, move := range moves {
		if slices.ContainsFunc(move.Adding, func(id assign.BrokerID) bool { return slices.Contains(receivers, id) }) {
			query.add(tp, slices.Concat(move.Target, move.Removing)...)
		}
	}
	for _, id := range receivers {
		if seen.hasSeveralDirs(id) {
			query[id] = nil
		}
	}
	stored, _ := j.askDisks(ctx, state, query) // a broker that fails is missing
	return newLedger(stored, stored.inFlight(moves))
}

// ledgerFor is the room for some moves that are about to start. It costs a
// request only if the survey can no longer tell.
func (w *window) ledgerFor(ctx context.Context, state *cluster.State, moves []schedule.Move) *ledger {
	age := time.Since(w.survey.at)
	severalDirs := func(move schedule.Move) bool { return slices.ContainsFunc(move.Targets, w.survey.disks.hasSeveralDirs) }
	if age < surveyFresh && !w.foreign && !slices.ContainsFunc(moves, severalDirs) {
		return w.surveyed
	}
	query := diskQuery{}
	var receivers []assign.BrokerID
	for _, move := range moves {
		line := &w.plan.Partitions[move.Line]
		t := transferOf(state.Partition(line.TopicPartition), line, move.Size)
		if t.size == 0 && age < staysEmpty || !slices.ContainsFunc(t.receivers, w.survey.disks.mayTellRoom) {
			continue
		}
		query.add(t.TopicPartition, t.Leader)
		query.add(t.TopicPartition, t.receivers...)
		receivers = append(receivers, assign.Without(t.receivers, receivers)...)
	}
	if len(query) == 0 {
		return newLedger(disks{}, nil)
	}
	return w.readLedger(ctx, state, w.survey.disks, query, receivers, w.moves)
}

// claimsFor fails if a receiver that told its room at first no longer does.
func (w *window) claimsFor(room *ledger, state *cluster.State, move schedule.Move) ([]claim, error) {
	line := &w.plan.Partitions[move.Line]
	p := state.Partition(line.TopicPartition)
	size := room.stored.sizeOf(p, assign.Known(move.Size)).Value
	claims := disks{}.claimsOf(line, assign.Without(line.Replicas, p.Origin()), size) // a leftover copy is not built on
	for _, c := range claims {
		if c.bytes > 0 && room.stored.dirs[c.Broker] == nil && w.survey.disks.free(c.Broker).Known {
			return nil, fmt.Errorf("broker %d does not say how much room it has", c.Broker)
		}
	}
	return claims, nil
}

// bookRoom holds the moves that no longer fit. It returns the others, and by
// line the directories for their new replicas.
func (w *window) bookRoom(ctx context.Context, state *cluster.State, moves []schedule.Move) ([]schedule.Move, map[int][]cluster.Placement) {
	room, placements := w.ledgerFor(ctx, state, moves), map[int][]cluster.Placement{}
	return slices.DeleteFunc(moves, func(move schedule.Move) bool {
		claims, err := w.claimsFor(room, state, move)
		if err == nil {
			placements[move.Line], err = room.book(claims...)
		}
		if err != nil {
			w.held[move.Line] = heldMove{move, err}
		}
		return err != nil
	}), placements
}

// wouldFit reports whether a held move has room now, and otherwise notes why not.
func (w *window) wouldFit(room *ledger, state *cluster.State, move schedule.Move) bool {
	claims, err := w.claimsFor(room, state, move)
	if err == nil {
		_, err = room.fit(claims...)
	}
	if err != nil {
		w.held[move.Line] = heldMove{move, err}
	}
	return err == nil
}
