package schedule

import (
	"cmp"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
)

// Load is the bytes that one broker copies.
type Load struct{ Sends, Receives int64 }

// Loads sums moves by broker.
type Loads map[assign.BrokerID]Load

// LoadsOf sums the moves that copy anything.
func LoadsOf(moves []Move) Loads {
	loads := Loads{}
	for _, m := range moves {
		for _, id := range m.Targets {
			loads.Add(m.Source, m.Size, 0)
			loads.Add(id, 0, m.Size)
		}
	}
	return loads
}

// Add counts more bytes for a broker.
func (l Loads) Add(id assign.BrokerID, sends, receives int64) {
	l[id] = Load{l[id].Sends + sends, l[id].Receives + receives}
}

// Bottleneck is the broker that copies the most in one direction, and how much.
func (l Loads) Bottleneck() (busiest assign.BrokerID, bytes int64) {
	busiest = assign.NoLeader
	for id, load := range l {
		if most := max(load.Sends, load.Receives); most > bytes || most == bytes && id < busiest {
			busiest, bytes = id, most
		}
	}
	return busiest, bytes
}

// worthAnElection is the least saving for which leaders change: one fetch.
const worthAnElection = 1 << 20

// Relieve gives moves to standbys where their source would otherwise send for
// longer than any broker receives. New replicas copy only from the leader, so
// each changed Source asks for an election.
func Relieve(waiting, running []Move) []Move {
	loads := LoadsOf(slices.Concat(waiting, running))
	var floor int64
	for _, load := range loads {
		floor = max(floor, load.Receives)
	}
	var candidates []*Move
	relieved := slices.Clone(waiting)
	for i := range relieved {
		if m := &relieved[i]; len(m.Standbys) > 0 && m.Bytes() > 0 && loads[m.Source].Sends > floor+worthAnElection {
			candidates = append(candidates, m)
		}
	}
	slices.SortStableFunc(candidates, func(a, b *Move) int { return cmp.Compare(b.Bytes(), a.Bytes()) })
	for _, m := range candidates {
		standby := slices.MinFunc(m.Standbys, func(a, b assign.BrokerID) int { return cmp.Compare(loads[a].Sends, loads[b].Sends) })
		if loads[standby].Sends+m.Bytes() < loads[m.Source].Sends {
			loads.Add(m.Source, -m.Bytes(), 0)
			loads.Add(standby, m.Bytes(), 0)
			m.Source = standby
		}
	}
	return relieved
}
