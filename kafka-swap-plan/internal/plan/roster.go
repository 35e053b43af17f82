package plan

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
)

// Broker is a broker with what it holds before and after the plan.
type Broker struct {
	assign.Broker
	Before, After Load

	member     bool // in the input or joining; a --rack alone does not make one
	replaced   bool
	leaderless int  // replicas of partitions with no leader
	departing  int  // partitions in mid-move that it still serves, but is no longer a replica of
	silent     bool // taken to be down, although nothing marks it so
}

// seen reports whether the input shows the broker at all.
func (b *Broker) seen() bool { return b.member || b.departing > 0 }

// Load is what one broker holds. Leaders are preferred leaders.
type Load struct {
	Replicas, Leaders int
	Bytes             int64
}

// roster finds brokers by id. Counting a million partitions through a map
// would show beside reading them, so a small cache stands in front.
type roster struct {
	byID   map[assign.BrokerID]*Broker
	recent [1024]*Broker
}

func newRoster(listed []assign.Broker) *roster {
	r := &roster{byID: map[assign.BrokerID]*Broker{}}
	for _, broker := range listed {
		r.byID[broker.ID] = &Broker{Broker: broker, member: true}
	}
	return r
}

func (r *roster) get(id assign.BrokerID) *Broker {
	if cached := r.recent[int(id)&(len(r.recent)-1)]; cached != nil && cached.ID == id {
		return cached
	}
	return r.load(id)
}

func (r *roster) load(id assign.BrokerID) *Broker {
	broker := r.byID[id]
	if broker == nil {
		broker = &Broker{Broker: assign.Broker{ID: id}}
		r.byID[id] = broker
	}
	r.recent[int(id)&(len(r.recent)-1)] = broker
	return broker
}

func (r *roster) supplyRacks(supplied []assign.Broker) error {
	for _, given := range supplied {
		broker := r.get(given.ID)
		if broker.Rack != "" && given.Rack != "" && broker.Rack != given.Rack {
			return fmt.Errorf("broker %d is in rack %q, so it cannot be given rack %q", given.ID, broker.Rack, given.Rack)
		}
		broker.Rack = cmp.Or(broker.Rack, given.Rack)
	}
	return nil
}

// members are sorted by id.
func (r *roster) members() []*Broker {
	var members []*Broker
	for _, broker := range r.byID {
		if broker.member {
			members = append(members, broker)
		}
	}
	slices.SortFunc(members, func(a, b *Broker) int { return cmp.Compare(a.ID, b.ID) })
	return members
}

func (r *roster) listing(keep func(*Broker) bool) []assign.Broker {
	var listing []assign.Broker
	for _, broker := range r.members() {
		if keep(broker) {
			listed := broker.Broker
			listed.Down = listed.Down || broker.silent // a list of brokers vouches for the others
			listing = append(listing, listed)
		}
	}
	return listing
}

func (r *roster) hasRacks() bool {
	return slices.ContainsFunc(r.members(), func(b *Broker) bool { return b.Rack != "" })
}
