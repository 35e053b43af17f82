package schedule

import (
	"cmp"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
)

// Limits bound a choice.
type Limits struct {
	PerBroker int               // moves that copy to or from one broker at once
	Batch     int               // moves that start together
	Down      []assign.BrokerID // nothing is sent to these
}

// overhead weighs a move apart from its data, so that empty ones count too.
const overhead = 64 << 10

// side is one direction of one broker. Kafka throttles the two apart.
type side struct {
	broker  *broker
	load    int64 // running and waiting
	active  int
	options []*option
}

type broker struct {
	id      assign.BrokerID
	in, out side
}

func (b *broker) active() int { return b.in.active + b.out.active }

// option is a route, and what is left of it in the choice being made.
type option struct {
	moves []Move
	sides []*side
}

type brokers map[assign.BrokerID]*broker

// sidesOf adds the load of count moves of this total size, and returns the sides that carry it.
func (all brokers) sidesOf(source assign.BrokerID, targets []assign.BrokerID, size int64, count int) []*side {
	get := func(id assign.BrokerID) *broker {
		b := all[id]
		if b == nil {
			b = &broker{id: id}
			b.in.broker, b.out.broker, all[id] = b, b, b
		}
		return b
	}
	sides := append(make([]*side, 0, 1+len(targets)), &get(source).out)
	for _, id := range targets {
		target, load := &get(id).in, size+int64(count)*overhead
		sides = append(sides, target)
		target.load += load
		sides[0].load += load
	}
	return sides
}

// Next chooses the moves to start beside those running, and changes nothing.
// Every side of every broker gets one move before any gets another, and the
// one with the most left to copy chooses first, since it decides when the job
// ends. Large partitions go early, so that none is left to run alone.
func Next(waiting *Queue, running []Move, limits Limits) []Move {
	all := brokers{}
	for _, m := range running {
		for _, s := range all.sidesOf(m.Source, m.Targets, m.Size, 1) {
			s.active++
		}
	}
	for _, r := range waiting.routes {
		if len(r.moves) == 0 || len(assign.Without(limits.Down, r.targets)) < len(limits.Down) {
			continue
		}
		o := &option{moves: r.moves, sides: all.sidesOf(r.source, r.targets, r.size, len(r.moves))}
		for _, s := range o.sides {
			s.options = append(s.options, o)
		}
	}
	var chosen []Move
	for open, round := all.busiestFirst(), 0; len(open) > 0; round++ {
		open = slices.DeleteFunc(open, func(s *side) bool {
			if s.active > round {
				return false
			}
			best := s.best(limits.PerBroker)
			if best == nil || len(chosen) == limits.Batch {
				return true
			}
			chosen = append(chosen, best.take())
			return false
		})
	}
	return chosen
}

func (all brokers) busiestFirst() []*side {
	var sides []*side
	for _, b := range all {
		sides = append(sides, &b.in, &b.out)
	}
	slices.SortStableFunc(sides, func(a, b *side) int {
		return cmp.Or(cmp.Compare(b.load, a.load), cmp.Compare(a.broker.id, b.broker.id))
	})
	return sides
}

// best is the route with room whose other ends are the least busy now, and
// then the most loaded. It is nil if none has room.
func (s *side) best(perBroker int) (best *option) {
	var bestActive int
	var bestLoad int64
	full := func(s *side) bool { return s.broker.active() >= perBroker }
	if full(s) {
		return nil
	}
	for _, o := range s.options {
		if len(o.moves) == 0 || slices.ContainsFunc(o.sides, full) {
			continue
		}
		active, load := 0, int64(0)
		for _, other := range o.sides {
			if other != s {
				active, load = max(active, other.active), max(load, other.load)
			}
		}
		if best == nil || active < bestActive || active == bestActive && load > bestLoad {
			best, bestActive, bestLoad = o, active, load
		}
	}
	return best
}

func (o *option) take() Move {
	for _, s := range o.sides {
		s.active++
	}
	last := o.moves[len(o.moves)-1]
	o.moves = o.moves[:len(o.moves)-1]
	return last
}
