package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/kafka-pipekit/kafka-swap-plan/internal/layout"
	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/command"
)

// admitGoals refuses goals that the input cannot support, before anything is planned.
func (p *planner) admitGoals() error {
	if p.Document.ChangesOnly && p.hasClusterGoal() {
		return errors.New("the input is a plan (changes_only), but this goal needs the whole assignment;\n" +
			"give all goals to one run, or give the earlier run --keep-unchanged")
	}
	named := slices.Concat(p.Drain, p.Demote)
	if unknown := slices.DeleteFunc(named, p.willBeMember); len(unknown) > 0 {
		return fmt.Errorf("cannot drain or demote %s, found nowhere in the input", layout.NameBrokers(unknown))
	}
	if !p.Bytes && p.MaxBytes == 0 {
		return nil
	}
	var unsized []assign.TopicPartition
	for i := range p.Document.Partitions {
		partition := &p.Document.Partitions[i]
		if !partition.Size.Known && !partition.Leaderless() && (p.Bytes || p.inScope(partition.Topic)) {
			unsized = append(unsized, partition.TopicPartition)
		}
	}
	if len(unsized) > 0 {
		return fmt.Errorf("planning by bytes needs sizes, and the input has none for %s: %s\n"+
			"kafka-assign-gen records them when it runs against live brokers without --no-sizes",
			command.Plural(len(unsized), "partition"), assign.Some(unsized))
	}
	return nil
}

func (p *planner) willBeMember(id assign.BrokerID) bool {
	return p.brokers.get(id).seen() ||
		slices.ContainsFunc(p.Add, func(b assign.Broker) bool { return b.ID == id }) ||
		slices.ContainsFunc(p.Replace, func(pair Replacement) bool { return pair.Target == id })
}

// meetGoals plans everything but the replacements, which are in place by now.
func (p *planner) meetGoals() error {
	for _, added := range p.Add {
		p.brokers.get(added.ID).member = true
	}
	goals := p.Goals
	goals.Tolerance = cmp.Or(goals.Tolerance, DefaultTolerance)
	outcome, err := layout.Plan(p.layoutBrokers(), p.Document.Partitions, p.inScope, goals)
	if err != nil {
		return err
	}
	// A lower factor could drop a replacement instead, so its moves are no bound.
	if len(p.changed) == 0 || p.ReplicationFactor == 0 {
		p.FewestMoves = outcome.FewestMoves
	}
	p.adopt(outcome)
	p.skipped = append(p.skipped, outcome.LeftOut...)
	p.Warnings = append(p.Warnings, outcome.Obstacles...)
	p.FewestBytes, p.Unmet = outcome.FewestBytes, outcome.Unmet
	p.postponed, p.WorkRemains = outcome.Postponed, outcome.Postponed > 0
	return nil
}

// adopt makes the changes and has their racks checked. What a budget postpones
// is checked too, so that work is not begun which a later run would refuse.
func (p *planner) adopt(outcome *layout.Outcome) {
	for _, later := range outcome.Later {
		partition := &p.Document.Partitions[later.Index]
		if !p.IgnoreRacks && p.racks.narrows(origin(partition), later.Replicas) {
			p.racks.narrowed = append(p.racks.narrowed, partition.TopicPartition)
		}
	}
	for _, change := range outcome.Changes {
		if p.unjudged[change.Index] == nil {
			p.unjudged[change.Index] = p.Document.Partitions[change.Index].Replicas
		}
		p.change(change.Index, change.Replicas)
	}
	for _, i := range slices.Sorted(maps.Keys(p.unjudged)) {
		partition, before := &p.Document.Partitions[i], p.unjudged[i]
		if p.Budgeted() && p.racks.narrows(before, partition.Replicas) {
			before = origin(partition) // an earlier gain may have been postponed
		}
		p.racks.record(partition.TopicPartition, before, partition.Replicas)
	}
}

// layoutBrokers also counts as leaving a broker that an earlier run emptied,
// or a balance would fill it again.
func (p *planner) layoutBrokers() []layout.Broker {
	taken := map[assign.BrokerID]int{}
	for _, i := range p.changed {
		partition := &p.Document.Partitions[i]
		for _, id := range partition.From {
			taken[id]++
		}
		for _, id := range partition.Replicas {
			taken[id]--
		}
	}
	var brokers []layout.Broker
	for _, member := range p.brokers.members() {
		added := slices.ContainsFunc(p.Add, func(b assign.Broker) bool { return b.ID == member.ID })
		emptied := taken[member.ID] > 0 && taken[member.ID] == member.Before.Replicas-member.leaderless && !added
		broker := layout.Broker{
			Broker:  member.Broker,
			Leaving: p.empties(member.ID) || emptied,
			Demoted: slices.Contains(p.Demote, member.ID),
		}
		broker.Successor.Value, broker.Successor.Known = p.targetOf(member.ID)
		broker.Down = broker.Down || member.silent
		brokers = append(brokers, broker)
	}
	return brokers
}
