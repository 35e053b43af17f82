package plan

import (
	"slices"

	"example.com/kafka-pipekit/kafka-swap-plan/internal/layout"
	"example.com/kafka-pipekit/pkg/assign"
)

// leaderIsDown sees through a leader that is stale or not stated.
func (p *planner) leaderIsDown(partition *assign.Partition) bool {
	live := func(id assign.BrokerID) bool { return !p.brokers.get(id).Down }
	if partition.Leader.Known {
		return partition.Leaderless() || !live(partition.Leader.Value)
	}
	if partition.ISR != nil {
		return !slices.ContainsFunc(partition.ISR, live)
	}
	return !slices.ContainsFunc(origin(partition), live)
}

// departing lists the brokers that a move in flight is taking the partition from.
func departing(partition *assign.Partition) (ids []assign.BrokerID) {
	replicas := origin(partition)
	for _, id := range partition.ISR {
		if !slices.Contains(replicas, id) {
			ids = append(ids, id)
		}
	}
	if leader := partition.Leader; leader.Known && !partition.Leaderless() &&
		!slices.Contains(replicas, leader.Value) && !slices.Contains(ids, leader.Value) {
		ids = append(ids, leader.Value)
	}
	return ids
}

// doubtSilentBrokers finds the dead in an input that lists no brokers. They
// lead nothing, so they would otherwise be the first choice for more.
func (p *planner) doubtSilentBrokers() {
	if len(p.Document.Brokers) > 0 || !p.showsISR || p.Rollback {
		return
	}
	for i := range p.Document.Partitions {
		partition := &p.Document.Partitions[i]
		_, moving := slices.BinarySearchFunc(p.Document.Moving, partition.TopicPartition, assign.TopicPartition.Compare)
		if partition.ISR == nil || moving || len(departing(partition)) > 0 {
			continue // a newcomer is out of sync for good reason
		}
		for _, id := range origin(partition) {
			p.brokers.get(id).silent = true
		}
	}
	for i := range p.Document.Partitions {
		partition := &p.Document.Partitions[i]
		if partition.Leaderless() {
			continue // its last replica in sync stays listed after dying
		}
		if partition.Leader.Known {
			p.brokers.get(partition.Leader.Value).silent = false
		}
		for _, id := range partition.ISR {
			p.brokers.get(id).silent = false
		}
	}
	for _, added := range p.Add {
		p.brokers.get(added.ID).silent = false
	}
	var avoided []assign.BrokerID
	for _, broker := range p.brokers.members() {
		switch {
		case !broker.silent:
		case slices.ContainsFunc(p.Replace, func(pair Replacement) bool { return pair.Target == broker.ID }):
			p.warnf("the replacement, broker %d, is in sync nowhere and may be down; check it before applying the plan", broker.ID)
		case p.hasClusterGoal() && !p.empties(broker.ID):
			avoided = append(avoided, broker.ID)
		}
	}
	if len(avoided) > 0 {
		p.warnf("took %s to be down, being in sync nowhere and leading nothing; name one that is up with --add", layout.NameBrokers(avoided))
	}
}
