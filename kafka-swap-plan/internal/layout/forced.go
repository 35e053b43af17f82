package layout

import (
	"fmt"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/command"
)

// makeForcedMoves empties the leaving brokers, sets the replication factor and
// repairs racks, each partition in the fewest moves. Where those moves go is
// only a first guess, which balancing improves.
func (c *cluster) makeForcedMoves() error {
	var homeless []assign.TopicPartition
	for i := range c.partitions {
		p := &c.partitions[i]
		factor := len(p.replicas)
		if c.goals.ReplicationFactor > 0 {
			factor = c.goals.ReplicationFactor
		}
		covered := c.spread(p.replicas, nobody)
		p.racks = min(factor, covered+max(0, factor-len(p.replicas)))
		if c.goals.FixesRacks() {
			p.racks = factor
		}
		due := factor != len(p.replicas) || slices.ContainsFunc(p.replicas, c.isLeaving) ||
			covered < p.racks && c.hasFreeRack(p)
		concerned := due || c.goals.Rebalances() || c.goals.Leaders || c.brokers[p.given[0]].Demoted
		if concerned && c.topics[p.topic].inScope && !p.movable {
			c.outcome.LeftOut = append(c.outcome.LeftOut, c.input[i].TopicPartition)
		}
		if p.movable {
			c.shrink(i, factor)
			if factor == 1 {
				c.barDemoted(p)
			}
		}
		if due && p.movable {
			if !c.repair(i, factor) {
				homeless = append(homeless, c.input[i].TopicPartition)
			}
			covered = c.spread(p.replicas, nobody)
		}
		p.racks = min(p.racks, covered)
		p.stalls = slices.ContainsFunc(p.replicas, func(b int) bool { return c.brokers[b].Down })
		c.protectSurvivor(i)
	}
	if len(homeless) > 0 {
		return fmt.Errorf("too few brokers remain for the replicas of %s: %s\n"+
			"name new brokers with --add, or lower the --replication-factor",
			command.Plural(len(homeless), "partition"), assign.Some(homeless))
	}
	return nil
}

// barDemoted keeps a partition's only replica from moving to a demoted broker, which would lead it.
func (c *cluster) barDemoted(p *partition) {
	for b := range c.brokers {
		if c.brokers[b].Demoted && p.canTake(b) {
			p.barred = append(p.barred, b)
		}
	}
}

func (c *cluster) isLeaving(b int) bool { return c.brokers[b].Leaving }

func (c *cluster) hasFreeRack(p *partition) bool {
	for rack, members := range c.racks {
		if len(members) > 0 && !c.covers(p.replicas, nobody, rack) {
			return true
		}
	}
	return false
}

// repair brings partition i up to factor replicas on brokers that stay and on as
// many racks as it should cover. It fails if there are too few brokers.
func (c *cluster) repair(i, factor int) bool {
	p := &c.partitions[i]
	for _, b := range slices.Clone(p.replicas) {
		if c.isLeaving(b) {
			c.remove(p, b)
		}
	}
	for len(p.replicas) < factor {
		b := c.bestNewcomer(p, factor)
		if b == nobody {
			return false
		}
		c.add(p, b)
	}
	for c.spread(p.replicas, nobody) < p.racks && c.hasFreeRack(p) {
		c.remove(p, c.leastMissed(i, func(b int) bool { return c.sharesRack(p, b) }))
		c.add(p, c.bestNewcomer(p, factor))
	}
	p.barred = without(p.barred, p.replicas)
	return true
}

func (c *cluster) sharesRack(p *partition, b int) bool {
	return c.covers(p.replicas, b, c.brokers[b].rack)
}

// bestNewcomer picks a broker for one more replica. One with no rack, or one
// that the partition is barred from, is a last resort.
func (c *cluster) bestNewcomer(p *partition, factor int) int {
	needsRack := c.spread(p.replicas, nobody)+factor-len(p.replicas) <= p.racks
	topicCounts := c.topics[p.topic].counts
	best, bestRank := nobody, [2]int{}
	for b := range c.brokers {
		broker := &c.brokers[b]
		if broker.Down || broker.Leaving || slices.Contains(p.replicas, b) {
			continue
		}
		rank := [2]int{
			flags(needsRack && c.covers(p.replicas, nobody, broker.rack), !broker.open,
				slices.Contains(p.barred, b), p.copies(b) > 0),
			c.counts[b] + 4*int(topicCounts[b]),
		}
		if best == nobody || rank[0] < bestRank[0] || rank[0] == bestRank[0] && rank[1] < bestRank[1] {
			best, bestRank = b, rank
		}
	}
	return best
}

// flags packs conditions into a number, the first counting most.
func flags(conditions ...bool) int {
	n := 0
	for _, condition := range conditions {
		if n *= 2; condition {
			n++
		}
	}
	return n
}
