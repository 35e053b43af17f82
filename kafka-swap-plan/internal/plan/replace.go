package plan

import (
	"errors"
	"fmt"
	"slices"

	"example.com/kafka-pipekit/kafka-swap-plan/internal/layout"
	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/command"
)

// replace swaps brokers in position in the touched partitions, building on
// the changes that they come with.
func (p *planner) replace(touched []int) error {
	if err := p.admitReplacements(); err != nil {
		return err
	}
	var doubled []assign.TopicPartition
	var twice []assign.BrokerID
	p.changed = make([]int, 0, len(touched))
	isReplaced := func(id assign.BrokerID) bool { return p.brokers.get(id).replaced }
	for _, i := range touched {
		partition := &p.Document.Partitions[i]
		if partition.From != nil {
			p.changed = append(p.changed, i)
		}
		if !slices.ContainsFunc(partition.Replicas, isReplaced) || !p.inScope(partition.Topic) {
			continue
		}
		if partition.Leaderless() {
			p.skipped = append(p.skipped, partition.TopicPartition)
			continue
		}
		replicas := p.replaced(partition.Replicas)
		if id, found := repeated(replicas); found {
			doubled, twice = append(doubled, partition.TopicPartition), append(twice, id)
			continue
		}
		if p.FixesRacks() {
			p.unjudged[i] = partition.Replicas
		} else {
			p.racks.record(partition.TopicPartition, partition.Replicas, replicas)
		}
		p.change(i, replicas)
	}
	if len(doubled) == 0 {
		return nil
	}
	return errors.Join(fmt.Errorf("%s would list %s twice: %s\n"+
		"choose another replacement, or add --drain for the old broker to place these elsewhere",
		command.Plural(len(doubled), "partition"), layout.NameBrokers(twice), assign.Some(doubled)), p.judgeRacks())
}

func (p *planner) admitReplacements() error {
	var missing, down, joining []assign.BrokerID
	for _, pair := range p.Replace {
		if !p.brokers.get(pair.Source).seen() {
			missing = append(missing, pair.Source)
		}
	}
	for _, pair := range p.Replace {
		target := p.brokers.get(pair.Target)
		switch {
		case target.Down:
			down = append(down, target.ID)
		case !target.seen():
			joining = append(joining, target.ID)
		}
		target.member = true
	}
	switch {
	case len(missing) > 0:
		return fmt.Errorf("--replace names %s, found nowhere in the input; the order is OLD=NEW", layout.NameBrokers(missing))
	case len(down) > 0:
		return fmt.Errorf("cannot move replicas to %s, marked down; start it and take a new snapshot", layout.NameBrokers(down))
	case p.Document.ChangesOnly && len(p.Replace) > 0:
		p.warnf("the input is a plan, so only its partitions were looked at.\n" +
			"To cover the cluster and its racks, give the earlier run --keep-unchanged.")
	case len(joining) > 0:
		p.warnf("%s: not in the cluster as the input shows it; start it before applying the plan", layout.NameBrokers(joining))
	}
	return nil
}

// replaced applies the pairs to a list. A broker that is also being drained
// stays where its replacement does not fit, for the drain to place.
func (p *planner) replaced(replicas []assign.BrokerID) []assign.BrokerID {
	result := make([]assign.BrokerID, len(replicas))
	for slot, id := range replicas {
		result[slot], _ = p.targetOf(id)
	}
	if len(p.Drain) == 0 || p.fits(replicas, result) {
		return result
	}
	for slot, id := range replicas {
		if slices.Contains(p.Drain, id) {
			result[slot] = id
		}
	}
	for slot, id := range replicas {
		if slices.Contains(p.Drain, id) {
			if result[slot], _ = p.targetOf(id); !p.fits(replicas, result) {
				result[slot] = id
			}
		}
	}
	return result
}

func (p *planner) fits(before, after []assign.BrokerID) bool {
	_, doubled := repeated(after)
	if doubled || p.IgnoreRacks {
		return !doubled
	}
	return !p.racks.narrows(before, after) && (!p.racks.mayNarrow(before, after) || !p.hasFreeRack(after))
}

// hasFreeRack reports whether a drain could use a rack that the list lacks.
func (p *planner) hasFreeRack(list []assign.BrokerID) bool {
	for _, b := range p.brokers.byID {
		shares := func(id assign.BrokerID) bool { return p.racks.sameRack(b.ID, id) }
		if b.Rack != "" && !b.Down && !b.silent && p.willBeMember(b.ID) && !p.empties(b.ID) && !slices.ContainsFunc(list, shares) {
			return true
		}
	}
	return false
}

func repeated(ids []assign.BrokerID) (id assign.BrokerID, found bool) {
	for i, id := range ids {
		if slices.Contains(ids[:i], id) {
			return id, true
		}
	}
	return 0, false
}
