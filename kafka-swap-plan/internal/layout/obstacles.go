package layout

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/command"
)

func (c *cluster) obstaclef(format string, args ...any) {
	c.outcome.Obstacles = append(c.outcome.Obstacles, fmt.Sprintf(format, args...))
}

// NameBrokers spells "broker 3" or "brokers 3, 4".
func NameBrokers(ids []assign.BrokerID) string {
	if ids = slices.Compact(slices.Sorted(slices.Values(ids))); len(ids) == 1 {
		return "broker " + assign.Some(ids)
	}
	return "brokers " + assign.Some(ids)
}

// WillNotBeEmpty is the warning about brokers that were to be emptied and keep replicas.
func WillNotBeEmpty(ids []assign.BrokerID) string {
	return NameBrokers(ids) + " will not be empty: some partitions are outside the chosen topics or have no leader"
}

func (c *cluster) brokersWhere(test func(b int) bool) []assign.BrokerID {
	var ids []assign.BrokerID
	for b := range c.brokers {
		if test(b) {
			ids = append(ids, c.brokers[b].ID)
		}
	}
	return ids
}

func (c *cluster) partitionsWhere(test func(*partition) bool) []assign.TopicPartition {
	var names []assign.TopicPartition
	for i := range c.partitions {
		if test(&c.partitions[i]) {
			names = append(names, c.input[i].TopicPartition)
		}
	}
	return names
}

// explainPlacement says what keeps the whole plan, before any budget, from its goals.
func (c *cluster) explainPlacement() {
	c.explainClosedBrokers()
	c.explainRacks()
	if c.goals.Rebalances() {
		c.explainPins()
	}
	if c.goals.Replicas {
		c.explainCounts()
	}
	if c.goals.Bytes {
		c.explainBytes()
	}
	if c.goals.Topics {
		c.explainTopics()
	}
}

func (c *cluster) explainClosedBrokers() {
	if held := c.brokersWhere(func(b int) bool { return c.isLeaving(b) && c.counts[b] > 0 }); len(held) > 0 {
		c.obstaclef("%s", WillNotBeEmpty(held))
	}
	places := c.goals.Rebalances() || c.goals.FixRacks || c.goals.ReplicationFactor > 0
	if !places && len(c.brokersWhere(c.isLeaving)) == 0 {
		return
	}
	rackless := c.brokersWhere(func(b int) bool {
		return !c.brokers[b].open && !c.brokers[b].Down && !c.isLeaving(b) && !c.receives(b)
	})
	if len(rackless) > 0 {
		c.obstaclef("passed over %s: with no rack known, a move there could cost a partition a rack; "+
			"give --rack %d=RACK", NameBrokers(rackless), rackless[0])
	}
	down := c.brokersWhere(func(b int) bool { return c.brokers[b].Down && !c.isLeaving(b) })
	if len(down) > 0 && c.goals.Rebalances() {
		c.obstaclef("passed over %s, marked down; use --drain for one that will not return", NameBrokers(down))
	}
}

func (c *cluster) receives(b int) bool {
	return slices.ContainsFunc(c.partitions, func(p partition) bool { return slices.Contains(p.replicas, b) && !slices.Contains(p.origin, b) })
}

func (c *cluster) explainPins() {
	if pinned := c.partitionsWhere(func(p *partition) bool { return p.movable && p.pinned != nobody }); len(pinned) > 0 {
		c.obstaclef("a replica in sync stays in place for %s with another that lags, so planning again may balance further: %s",
			command.Plural(len(pinned), "partition"), assign.Some(pinned))
	}
}

// deadRacks names the racks that have a broker down and none that can receive.
func (c *cluster) deadRacks() []string {
	var names []string
	for _, b := range c.brokers {
		if b.Down && b.Rack != "" && len(c.racks[b.rack]) == 0 {
			names = append(names, b.Rack)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func (c *cluster) explainRacks() {
	if !slices.ContainsFunc(c.brokers, func(b broker) bool { return b.open && b.Rack != "" }) {
		if c.goals.FixRacks {
			c.obstaclef("no broker has a rack, so there are no racks to fix; give them with --rack")
		}
		return
	}
	crowded := c.partitionsWhere(func(p *partition) bool {
		return p.movable && p.racks < len(p.replicas) && (c.goals.FixesRacks() || missing(p.replicas, p.given) > 0)
	})
	switch dead := c.deadRacks(); {
	case len(crowded) == 0:
	case len(dead) > 0:
		c.obstaclef("no broker is live in rack %s, so replicas of %s must share a rack: %s",
			strings.Join(dead, " or "), command.Plural(len(crowded), "partition"), assign.Some(crowded))
	case c.goals.FixesRacks():
		c.obstaclef("there are more replicas than racks for %s, so some must share one: %s",
			command.Plural(len(crowded), "partition"), assign.Some(crowded))
	}
}

// restraint names what, besides racks and sizes, limits the moves, or is empty.
func (c *cluster) restraint() string {
	switch {
	case c.goals.Partial:
		return "the input is only part of the cluster"
	case slices.ContainsFunc(c.topics, func(t topic) bool { return !t.inScope }):
		return "only the chosen topics may change"
	case len(c.outcome.LeftOut) > 0:
		return "partitions with no leader must stay as they are"
	case c.goals.MaxBytes > 0 && slices.ContainsFunc(c.partitions, func(p partition) bool { return p.size > c.goals.MaxBytes }):
		return "partitions larger than --max-bytes cannot move"
	}
	return ""
}

func extent(loads, brokers []int) (least, most int) {
	least = math.MaxInt
	for _, b := range brokers {
		least, most = min(least, loads[b]), max(most, loads[b])
	}
	return min(least, most), most
}

const unevenRacks = "the racks are uneven, and each partition must stay spread over them"

// claim holds only where the whole cluster was seen.
func (c *cluster) claim(best string) string {
	if c.goals.Partial {
		return " of those shown"
	}
	return ", " + best
}

func (c *cluster) explainCounts() {
	if least, most := extent(c.counts, c.openBrokers()); most-least > 1 {
		c.obstaclef("brokers will hold %s to %s replicas%s: %s",
			command.FormatNumber(least), command.FormatNumber(most), c.claim("the best balance possible"), cmp.Or(c.restraint(), unevenRacks))
	}
}

func (c *cluster) explainBytes() {
	bands, open := c.byteBands(), c.openBrokers()
	least, most, worst := math.Inf(1), 0.0, 0.0
	var outside []assign.BrokerID
	for _, b := range open {
		band, load := bands[c.brokers[b].rack], float64(c.bytes[b])
		least, most = min(least, band.middle()), max(most, band.middle())
		if band.excess(load) > 0 {
			outside, worst = append(outside, c.brokers[b].ID), max(worst, math.Abs(load/max(1, band.middle())-1))
		}
	}
	if most > least*(1+c.goals.Tolerance) {
		c.obstaclef("a broker's share is %s to %s, depending on its rack: %s",
			command.FormatSize(int64(least)), command.FormatSize(int64(most)), unevenRacks)
	}
	if len(outside) == 0 {
		return
	}
	c.outcome.Unmet = true
	largest := 0
	for i := range c.partitions {
		if c.partitions[i].size > c.partitions[largest].size {
			largest = i
		}
	}
	cause := fmt.Sprintf("the partitions are too few or too large (%s is %s, and a broker's share %s)", c.input[largest].TopicPartition,
		command.FormatSize(c.partitions[largest].size), command.FormatSize(int64(least)))
	if c.goals.Replicas && float64(c.partitions[largest].size) < least && c.unevenRackIsOff(bands) {
		cause = "even counts come first, and on uneven racks they decide which partitions a rack holds; --balance bytes leaves counts free"
	} else if c.goals.Replicas {
		cause += " to even out counts as well"
	}
	c.obstaclef("%s will be up to %.1f%% from the mean in bytes, beyond the tolerance of %.4g%%: %s",
		NameBrokers(outside), 100*worst, 100*c.goals.Tolerance, cmp.Or(c.restraint(), cause))
}

// unevenRackIsOff reports that the racks differ in size, and that one holds so
// much or so little that no move within it could help.
func (c *cluster) unevenRackIsOff(bands []band) bool {
	var sizes []int
	off := false
	for rack, members := range c.racks {
		if len(members) == 0 {
			continue
		}
		var stored int64
		for _, b := range members {
			stored += c.bytes[b]
		}
		sizes = append(sizes, len(members))
		off = off || bands[rack].excess(float64(stored)/float64(len(members))) > 0
	}
	return off && slices.Min(sizes) < slices.Max(sizes)
}

func (c *cluster) explainTopics() {
	var uneven []string
	for t := range c.topics {
		if c.unevenness(t) > 0 {
			uneven = append(uneven, c.input[c.topics[t].first].Topic)
		}
	}
	if len(uneven) > 0 {
		c.obstaclef("%s will differ by more than %d replicas between brokers of a rack (%s): %s", command.Plural(len(uneven), "topic"),
			topicSpread, assign.Some(uneven), cmp.Or(c.restraint(), "even counts come first"))
	}
}

func (c *cluster) explainLeaders() {
	if stuck := c.partitionsWhere(func(p *partition) bool { return p.movable && c.brokers[p.leader].Demoted }); len(stuck) > 0 {
		c.obstaclef("a demoted broker will still lead %s with no other replica that can lead: %s",
			command.Plural(len(stuck), "partition"), assign.Some(stuck))
	}
	if least, most := extent(c.leads, c.leadingBrokers()); c.goals.Leaders && most-least > 1 && c.outcome.Postponed == 0 {
		c.obstaclef("brokers will lead %s to %s partitions%s: %s", command.FormatNumber(least), command.FormatNumber(most),
			c.claim("the best that reordering can reach"), cmp.Or(c.restraint(), "a broker can lead only partitions that it holds"))
	}
}
