package main

import (
	"context"
	"maps"
	"slices"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
)

// swapGrace outlasts the moment in which a broker swaps a finished copy in, and lists only the old one.
const swapGrace = 2 * time.Second

// placedQuery asks about each replica for which the plan names a directory.
func (j *job) placedQuery() diskQuery {
	query := diskQuery{}
	for i := range j.plan.Partitions {
		for _, wanted := range cluster.PlacementsOf(&j.plan.Partitions[i]) {
			query.add(wanted.TopicPartition, wanted.Broker)
		}
	}
	return query
}

// readPlaced fails if a live broker will not say where its replicas lie.
func (j *job) readPlaced(ctx context.Context, state *cluster.State) (disks, error) {
	stored, failures := j.askDisks(ctx, state, j.placedQuery())
	return stored, refuse("cannot read the log directories of these brokers", failures)
}

// settleDirs moves replicas between the disks of their brokers, a few at a
// time, until each lies where the plan says.
func (j *job) settleDirs(ctx context.Context, state *cluster.State, surveyed []misplacement) error {
	stored, err := j.readPlaced(ctx, state)
	misplaced := stored.misplaced(j.plan.Partitions)
	if err != nil || len(misplaced) == 0 {
		return err
	}
	j.session.Printf("Moving %s between log directories.", command.Plural(len(misplaced), "replica"))
	begun := dirFlights{}
	begun.add(running(surveyed))
	return newWatch(j, len(partitionsOf(misplaced))).follow(ctx, func() (sighting, error) {
		stored, err := j.readPlaced(ctx, state)
		if err != nil {
			return sighting{}, err
		}
		earlier := misplaced
		misplaced = stored.misplaced(j.plan.Partitions)
		seen := sighting{state: state, obstacles: obstacles{}}
		seen.addMisplaced(misplaced, stored)
		startable := misplaced
		misplaced = slices.Concat(misplaced, seen.addLost(earlier, stored))
		seen.left = len(partitionsOf(misplaced))
		switch missing, cancelled := begun.review(time.Now(), startable, stored); {
		case len(cancelled) > 0:
			return seen, fatal{refuse("not every replica changed its log directory, since someone wants this plan stopped", cancelled)}
		case missing:
			return seen, nil
		}
		return seen, j.startDirMoves(ctx, seen, stored, begun)
	})
}

// startDirMoves starts as many as the limit and the room allow.
func (j *job) startDirMoves(ctx context.Context, seen sighting, stored disks, begun dirFlights) error {
	next, held := nextDirMoves(seen.misplaced, j.perBroker, newLedger(stored, stored.inFlight(nil)))
	var receivers []assign.BrokerID
	for _, m := range next {
		if m.now.size > 0 && stored.mayTellRoom(m.Broker) {
			receivers = append(receivers, m.Broker)
		}
	}
	if len(receivers) > 0 { // other plans may be filling the same disks
		moves, err := j.cluster.Moves(ctx)
		if err != nil {
			return err
		}
		room := j.readLedger(ctx, seen.state, stored, j.placedQuery(), receivers, moves)
		if !assign.ContainsAll(slices.Collect(maps.Keys(room.stored.dirs)), receivers) {
			return nil // the next look tells why
		}
		next, held = nextDirMoves(seen.misplaced, j.perBroker, room)
	}
	maps.Copy(seen.obstacles, held)
	placements := make([]cluster.Placement, len(next))
	for i, m := range next {
		placements[i] = m.Placement
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// Cut short, the request might land after the run had said what is running.
	failures := j.cluster.PlaceReplicas(context.WithoutCancel(ctx), placements)
	begun.add(slices.DeleteFunc(next, func(m misplacement) bool { return failures[m.Replica] != nil }))
	return refuse("cannot change the log directory", failures)
}

// nextDirMoves chooses the moves to start, and says why others cannot.
func nextDirMoves(misplaced []misplacement, perBroker int, room *ledger) (next []misplacement, held obstacles) {
	active, held := map[assign.BrokerID]int{}, obstacles{}
	for _, m := range running(misplaced) {
		active[m.Broker]++
	}
	for _, m := range misplaced {
		if m.started || active[m.Broker] >= perBroker {
			continue
		}
		if _, err := room.book(m.claim()); err != nil {
			held.add(err.Error(), m.TopicPartition)
			continue
		}
		active[m.Broker]++
		next = append(next, m)
	}
	return next, held
}

// dirFlights is the directory moves that have begun, each with the time since
// which its copy has been missing.
type dirFlights map[cluster.Replica]time.Time

func (f dirFlights) add(moves []misplacement) {
	for _, m := range moves {
		f[m.Replica] = time.Time{}
	}
}

// review finds the moves whose copy is gone although the replica has not
// arrived. Unless the disk has taken it along, someone has cancelled them.
func (f dirFlights) review(now time.Time, misplaced []misplacement, stored disks) (missing bool, cancelled cluster.Failures[assign.TopicPartition]) {
	cancelled = cluster.Failures[assign.TopicPartition]{}
	for _, m := range misplaced {
		since, begun := f[m.Replica]
		switch {
		case m.started:
			f[m.Replica] = time.Time{}
		case !begun, slices.Contains(stored.offline(m.Broker), m.Dir):
			delete(f, m.Replica)
		case since.IsZero():
			f[m.Replica], missing = now, true
		case now.Sub(since) < swapGrace:
			missing = true
		default:
			cancelled[m.TopicPartition] = errCancelled
		}
	}
	return missing, cancelled
}

// addMisplaced adds directory moves, and the offline directories that stop them.
func (s *sighting) addMisplaced(misplaced []misplacement, stored disks) {
	s.misplaced = misplaced
	for _, m := range misplaced {
		if slices.Contains(stored.offline(m.Broker), m.Dir) {
			s.obstacles.add(offlineDir(m.Broker, m.Dir).Error(), m.TopicPartition)
		}
	}
}

// addLost returns the replicas that are no longer listed because their disk has
// gone offline. They must not pass for having arrived.
func (s *sighting) addLost(earlier []misplacement, stored disks) (lost []misplacement) {
	for _, m := range earlier {
		if _, listed := stored.copies[m.Replica]; !listed && len(stored.offline(m.Broker)) > 0 {
			s.obstacles.add(offlineDir(m.Broker, stored.offline(m.Broker)...).Error(), m.TopicPartition)
			lost = append(lost, m)
		}
	}
	return lost
}
