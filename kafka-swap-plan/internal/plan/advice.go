package plan

import (
	"slices"

	"example.com/kafka-pipekit/kafka-swap-plan/internal/layout"
	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/command"
)

// advise says what a finished plan leaves to the operator.
func (p *planner) advise() {
	p.adviseOnScope()
	p.adviseOnMovesInFlight()
	if p.Cost.Drops > 0 && !p.Rollback {
		p.warnf("check min.insync.replicas: with fewer replicas than that, writes with acks=all fail")
	}
	p.adviseOnBudget()
	p.adviseOnDemotion()
}

// adviseOnScope keeps a plan for some partitions from passing for one that empties a broker.
func (p *planner) adviseOnScope() {
	var shownEmpty, notEmpty []assign.BrokerID
	for _, pair := range p.Replace {
		switch broker := p.brokers.get(pair.Source); {
		case !p.empties(broker.ID):
		case broker.After.Replicas == 0:
			shownEmpty = append(shownEmpty, broker.ID)
		case !p.needsLayout(): // a layout says so itself
			notEmpty = append(notEmpty, broker.ID)
		}
	}
	if len(notEmpty) > 0 {
		p.warnf("%s", layout.WillNotBeEmpty(notEmpty))
	}
	switch {
	case p.Partial && (p.placesReplicas() || p.Leaders):
		p.warnf("the input is only part of the cluster, so the plan counts only the load it was shown,\n" +
			"and a broker shown as empty may hold more. Give the whole assignment, and narrow here with --topic.")
	case p.Partial && len(shownEmpty) > 0:
		p.warnf("the input is only part of the cluster, so %s may hold more than this plan moves", layout.NameBrokers(shownEmpty))
	}
}

func (p *planner) adviseOnMovesInFlight() {
	named := slices.Concat(p.Drain, p.Demote)
	for _, pair := range p.Replace {
		named = append(named, pair.Source)
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(named))) {
		if count := p.brokers.get(id).departing; count > 0 {
			p.warnf("broker %d has %s still moving off it; keep it running until that ends", id, command.Plural(count, "partition"))
		}
	}
}

func (p *planner) adviseOnBudget() {
	switch moves := command.Plural(p.postponed, "move"); {
	case p.postponed == 0:
	case p.Cost.Moves == 0:
		p.warnf("no remaining move fits the budget; raise it to make the %s left", moves)
	default:
		p.warnf("the budget leaves %s for later: apply this plan, then plan again", moves)
	}
}

func (p *planner) adviseOnDemotion() {
	if len(p.Demote) == 0 {
		return
	}
	var led []assign.TopicPartition
	for i := range p.Document.Partitions {
		partition := &p.Document.Partitions[i]
		demoted := partition.Leader.Known && slices.Contains(p.Demote, partition.Leader.Value)
		if demoted && partition.From == nil && partition.Replicas[0] != partition.Leader.Value && p.inScope(partition.Topic) {
			led = append(led, partition.TopicPartition)
		}
	}
	if len(led) > 0 {
		p.warnf("a demoted broker leads %s out of turn, which no reordering changes; run kafka-elect --all: %s",
			command.Plural(len(led), "partition"), assign.Some(led))
	}
}
