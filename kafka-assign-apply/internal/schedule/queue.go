// Package schedule decides which moves start next, and which broker each
// copies from. It works on plain values and knows no cluster.
package schedule

import (
	"cmp"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
)

// Move is the copying that one partition needs.
type Move struct {
	Line    int // its position in the plan
	Source  assign.BrokerID
	Targets []assign.BrokerID
	Size    int64 // bytes for each target
	// Standbys stay and are in sync, so they could lead in place of a leader that leaves.
	Standbys []assign.BrokerID
}

// Bytes is what the source sends.
func (m Move) Bytes() int64 { return m.Size * int64(len(m.Targets)) }

// route is the waiting moves between the same brokers, the largest last.
type route struct {
	source  assign.BrokerID
	targets []assign.BrokerID
	moves   []Move
	size    int64
}

// Queue holds waiting moves by route, so that a choice costs no more for a
// long plan than for a short one. The zero value is empty.
type Queue struct {
	routes []*route
	byKey  map[routeKey]*route
	count  int
	bytes  int64
}

type routeKey struct {
	source  assign.BrokerID
	targets string
}

func keyOf(m Move) routeKey { return routeKey{m.Source, assign.FormatIDs(m.Targets)} }

// smallFirst puts earlier lines last among equals, so that they start first.
func smallFirst(a, b Move) int {
	return cmp.Or(cmp.Compare(a.Size, b.Size), cmp.Compare(b.Line, a.Line))
}

// Add queues moves.
func (q *Queue) Add(moves ...Move) {
	if q.byKey == nil {
		q.byKey = map[routeKey]*route{}
	}
	for _, m := range slices.SortedFunc(slices.Values(moves), smallFirst) {
		key := keyOf(m)
		r := q.byKey[key]
		if r == nil {
			r = &route{source: m.Source, targets: m.Targets}
			q.byKey[key], q.routes = r, append(q.routes, r)
		}
		place, _ := slices.BinarySearchFunc(r.moves, m, smallFirst)
		r.moves, r.size = slices.Insert(r.moves, place, m), r.size+m.Size
		q.count, q.bytes = q.count+1, q.bytes+m.Bytes()
	}
}

// Remove takes out moves that Next has chosen.
func (q *Queue) Remove(moves []Move) {
	for _, m := range moves {
		r := q.byKey[keyOf(m)]
		place, _ := slices.BinarySearchFunc(r.moves, m, smallFirst)
		r.moves, r.size = slices.Delete(r.moves, place, place+1), r.size-m.Size
		q.count, q.bytes = q.count-1, q.bytes-m.Bytes()
	}
}

// Len is the number of waiting moves.
func (q *Queue) Len() int { return q.count }

// Bytes is all that the waiting moves will copy.
func (q *Queue) Bytes() int64 { return q.bytes }

// Targets lists the brokers that waiting moves will copy to.
func (q *Queue) Targets() []assign.BrokerID {
	var targets []assign.BrokerID
	for _, r := range q.routes {
		if len(r.moves) > 0 {
			targets = append(targets, r.targets...)
		}
	}
	slices.Sort(targets)
	return slices.Compact(targets)
}
