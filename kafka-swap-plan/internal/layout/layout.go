// Package layout decides where replicas and leaders go. It has one model of the
// cluster and a file for each goal; docs/planning.md explains the methods.
package layout

import (
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
)

// Broker is a member of the cluster and what is asked of it.
type Broker struct {
	assign.Broker
	Leaving bool // must end up holding nothing
	Demoted bool // must end up leading nothing
	// Successor is the broker named to replace it.
	Successor assign.Optional[assign.BrokerID]
}

// Goals is what to achieve besides emptying and demoting brokers.
type Goals struct {
	Replicas, Leaders, Bytes bool
	Topics                   bool // keep each topic even too; only with Replicas and Bytes
	FixRacks                 bool
	IgnoreRacks              bool    // a lost rack is accepted, and a balance repairs none
	Partial                  bool    // the partitions are only some of the cluster's
	ReplicationFactor        int     // 0 keeps each partition's own
	Tolerance                float64 // for Bytes, as a fraction of the mean
	MaxMoves                 int     // 0 is no limit
	MaxBytes                 int64   // likewise
}

// Rebalances reports whether replicas may move for the sake of balance alone.
func (g Goals) Rebalances() bool { return g.Replicas || g.Bytes }

// FixesRacks reports whether each partition is to cover as many racks as it can.
func (g Goals) FixesRacks() bool { return g.FixRacks || g.Rebalances() && !g.IgnoreRacks }

// Budgeted reports whether there is a limit on what may move.
func (g Goals) Budgeted() bool { return g.MaxMoves > 0 || g.MaxBytes > 0 }

// Change is the new replica list of the partition at Index.
type Change struct {
	Index    int
	Replicas []assign.BrokerID
}

// Outcome is the best layout found.
type Outcome struct {
	Changes   []Change
	Later     []Change                // where the budget stops short: the brokers that the whole plan gives, in any order
	LeftOut   []assign.TopicPartition // leaderless, though a goal concerns them
	Obstacles []string                // what stands in the way of a goal
	Postponed int                     // moves that the budget did not cover
	Unmet     bool                    // the bytes stay outside the tolerance
	// Lower bounds on what meeting the goals takes, whatever the budget.
	FewestMoves assign.Optional[int]
	FewestBytes assign.Optional[int64]
}

// Plan meets the goals as far as they can be met. Brokers are sorted by id and
// include every one that the sorted partitions name. Only topics in scope change.
func Plan(brokers []Broker, partitions []assign.Partition, inScope func(topic string) bool, goals Goals) (*Outcome, error) {
	c := newCluster(brokers, partitions, inScope, goals)
	if err := c.makeForcedMoves(); err != nil {
		return nil, err
	}
	if goals.Bytes {
		c.balanceBytes()
	} else {
		c.balanceReplicas()
		c.outcome.FewestMoves = assign.Known(c.movesPlanned())
	}
	c.explainPlacement()
	if goals.Budgeted() {
		c.keepToBudget()
	}
	c.chooseLeaders()
	c.explainLeaders()
	for i := range c.partitions {
		if replicas := c.replicaList(i); replicas != nil && !slices.Equal(replicas, partitions[i].Replicas) {
			c.outcome.Changes = append(c.outcome.Changes, Change{i, replicas})
		}
	}
	return &c.outcome, nil
}

// inPosition lists partition i's brokers so that those that stay keep their
// slots and newcomers take the vacant ones.
func (c *cluster) inPosition(i int) []int {
	p := &c.partitions[i]
	newcomers := without(p.replicas, p.given)
	list := make([]int, 0, len(p.replicas))
	for _, b := range p.given {
		switch {
		case slices.Contains(p.replicas, b):
			list = append(list, b)
		case len(newcomers) > 0:
			list, newcomers = append(list, newcomers[0]), newcomers[1:]
		}
	}
	return append(list, newcomers...)
}

// replicaList is partition i's final list, or nil if that is plainly the input's.
func (c *cluster) replicaList(i int) []assign.BrokerID {
	p := &c.partitions[i]
	if p.leader == p.given[0] && !p.relocated() {
		if slices.Equal(p.given, p.origin) {
			return c.input[i].From // a budget may have taken an earlier change back
		}
		return nil
	}
	list := []assign.BrokerID{c.brokers[p.leader].ID}
	var demoted []assign.BrokerID
	for _, b := range c.inPosition(i) {
		switch broker := &c.brokers[b]; {
		case b == p.leader:
		case broker.Demoted: // last, so that it does not take over after a failure either
			demoted = append(demoted, broker.ID)
		default:
			list = append(list, broker.ID)
		}
	}
	return append(list, demoted...)
}

func without(list, removed []int) []int {
	var rest []int
	for _, b := range list {
		if !slices.Contains(removed, b) {
			rest = append(rest, b)
		}
	}
	return rest
}
