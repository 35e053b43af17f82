package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/wait"
)

// Why a replica order is not back yet.
var (
	errStillLeaderless = errors.New("a dead broker is being dropped from it, which needs a leader")
	errCatchingUp      = errors.New("the other survivors are still catching up")
	errStillDropping   = errors.New("a move is still dropping a broker that has come back")
	errListsDead       = errors.New("before Kafka 2.4 a list that has a dead broker cannot be reordered")
	errNotShownYet     = errors.New("the brokers do not show the original order yet")
)

// restoreOrders puts the original replica lists back and reads them back. It
// goes on, briefly, after ctx has ended. What it cannot finish stays on record.
func (r *run) restoreOrders(ctx context.Context, patience time.Duration) error {
	lasting, started := context.WithoutCancel(ctx), time.Now()
	sent := map[assign.TopicPartition]bool{}
	records := slices.DeleteFunc(r.book.sorted(), func(rec *record) bool {
		rec.finished = rec.finished || len(rec.Orders) == 0
		return rec.finished
	})
	for pause := wait.Polling(); len(records) > 0; {
		if err := r.restoreOnce(lasting, records, sent); err != nil {
			return fmt.Errorf("cannot restore the replica order: %w", err)
		}
		records = slices.DeleteFunc(records, func(rec *record) bool {
			// A list with a dead broker may be a stale view of a move that has just dropped it.
			passing := []error{errCatchingUp, errStillDropping, errNotShownYet, errListsDead, cluster.ErrBusy}
			return !slices.ContainsFunc(passing, func(err error) bool { return errors.Is(rec.unfinished, err) })
		})
		if ctx.Err() != nil {
			patience = min(patience, briefly)
		}
		if len(records) == 0 || time.Since(started) > patience {
			break
		}
		_ = pause.Sleep(lasting) // which never ends
	}
	return nil
}

func (r *run) restoreOnce(ctx context.Context, records []*record, sent map[assign.TopicPartition]bool) error {
	state, topicIDs, err := r.describeRecorded(ctx, records)
	if err != nil {
		return err
	}
	old := !r.cluster.HasReassignmentAPI()
	var lists []assign.Partition
	var foreign, needlessDrops []assign.TopicPartition
	inPlace := map[assign.TopicPartition]bool{}
	for _, rec := range records {
		p := state.Partition(rec.TopicPartition)
		if p == nil || cluster.Recreated(rec.TopicID, topicIDs[rec.Topic]) || !rec.explains(p.Target()) {
			rec.finished, rec.unfinished, rec.final = true, nil, nil
			foreign = append(foreign, rec.TopicPartition)
			continue
		}
		rec.final = rec.wayBack(state, p)
		rec.unfinished = rec.obstacle(state, p, old)
		rec.finished, inPlace[rec.TopicPartition] = rec.unfinished == nil, rec.unfinished == nil
		if errors.Is(rec.unfinished, errStillDropping) {
			sent[rec.TopicPartition] = false
			if rec.onlyDrops(p.Move) {
				needlessDrops = append(needlessDrops, rec.TopicPartition)
			}
		}
		// A list that looks untouched may come from a broker that has not heard of the temporary one.
		unproven := rec.finished && !sent[rec.TopicPartition] && (!old || overlap(rec.Dropped, rec.final) && assign.ContainsAll(state.LiveIDs(), rec.final))
		if unproven && old { // there it starts a move, which must end before the next
			rec.finished, rec.unfinished = false, errCatchingUp
		}
		if unproven || errors.Is(rec.unfinished, errNotShownYet) && (!sent[rec.TopicPartition] || !slices.Equal(p.Target(), rec.final)) {
			lists = append(lists, assign.Partition{TopicPartition: rec.TopicPartition, Replicas: rec.final})
		}
	}
	r.cluster.CancelMoves(ctx, needlessDrops) // whether it works or not, the next look tells
	if len(foreign) > 0 {
		r.session.Warnf("the replicas of %s have been changed by someone else, and are left as they are", assign.Some(foreign))
	}
	refusals := r.cluster.Reassign(ctx, lists)
	for _, list := range lists {
		err := refusals[list.TopicPartition]
		if sent[list.TopicPartition] = err == nil; err != nil && (!inPlace[list.TopicPartition] || cluster.Transient(err)) {
			rec := r.book.records[list.TopicPartition]
			rec.finished, rec.unfinished = false, err
		}
	}
	return nil
}

func (r *run) describeRecorded(ctx context.Context, records []*record) (*cluster.State, map[string]string, error) {
	var topics []string
	for _, rec := range records {
		topics = append(topics, rec.Topic)
	}
	topics = slices.Compact(topics)
	state, err := r.cluster.Describe(ctx, cluster.Named(topics...))
	if err != nil {
		return nil, nil, err
	}
	if state.MovesUnknown != nil {
		return nil, nil, state.MovesUnknown
	}
	for topic, err := range state.Absent {
		if !errors.Is(err, cluster.ErrUnknownTopic) {
			return nil, nil, fmt.Errorf("topic %s: %w", topic, err)
		}
	}
	topicIDs, err := r.cluster.Incarnations(ctx, state, topics)
	return state, topicIDs, err
}

// onlyDrops reports whether a move is all our own, so that cancelling it deletes no copy and ends nobody else's work.
func (r *record) onlyDrops(move *cluster.Move) bool {
	return len(move.Adding) == 0 && assign.ContainsAll(r.Dropped, move.Removing)
}

// explains reports whether a replica list is the original, a temporary one,
// or a stage between them, rather than somebody else's work.
func (r *record) explains(list []assign.BrokerID) bool {
	if len(list) == 0 || !assign.ContainsAll(slices.Concat(r.Original, slices.Concat(r.Orders...)), list) || !assign.ContainsAll(r.Dropped, assign.Without(r.Original, list)) {
		return false
	}
	kept := list
	for len(kept) > 1 && slices.Contains(r.Dropped, kept[len(kept)-1]) { // a cancelled drop leaves its brokers last
		kept = kept[:len(kept)-1]
	}
	return slices.Equal(kept, assign.Within(r.Original, kept)) || slices.ContainsFunc(r.Orders, func(order []assign.BrokerID) bool {
		return startsWith(list, order) || slices.Equal(list, assign.Within(order, r.Original)) // KRaft keeps a departing replica out of the target
	})
}

// wayBack is the original list, less the brokers that were dropped and are still dead.
func (r *record) wayBack(state *cluster.State, p *cluster.Partition) []assign.BrokerID {
	gone := assign.Without(r.Dropped, slices.Concat(p.Target(), state.LiveIDs()))
	return assign.Without(r.Original, gone)
}

// obstacle is nil once the partition has its final list.
func (r *record) obstacle(state *cluster.State, p *cluster.Partition, oldController bool) error {
	// KRaft would go on dropping a broker whatever list it is sent, so that move has to end first.
	dropsWanted := p.Move != nil && overlap(p.Move.Removing, r.final)
	switch {
	case p.Leader == assign.NoLeader && (r.lacks() != nil || dropsWanted || oldController && p.Move != nil):
		return errStillLeaderless
	case oldController && p.Move != nil:
		return errCatchingUp
	case dropsWanted:
		return errStillDropping
	case slices.Equal(p.Target(), r.final) && startsWith(p.Replicas, r.final):
		return nil
	case oldController && !assign.ContainsAll(state.LiveIDs(), r.final):
		return errListsDead
	}
	return errNotShownYet
}

func startsWith(list, start []assign.BrokerID) bool {
	return len(list) >= len(start) && slices.Equal(list[:len(start)], start)
}
