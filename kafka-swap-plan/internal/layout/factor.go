package layout

import "slices"

// inSync reports whether broker b is taken to have all of partition i. Without
// an ISR in the input, every live replica is.
func (c *cluster) inSync(i, b int) bool {
	if isr := c.input[i].ISR; isr != nil {
		return slices.Contains(isr, c.brokers[b].ID)
	}
	return !c.brokers[b].Down && slices.Contains(c.partitions[i].origin, b)
}

// lags reports a replica that exists and is out of sync.
func (c *cluster) lags(i, b int) bool {
	return !c.inSync(i, b) && slices.Contains(c.partitions[i].origin, b)
}

// shrink drops replicas of partition i until factor remain. A lagging replica
// that is dropped, here or by an earlier run, may not take the place of another.
func (c *cluster) shrink(i, factor int) {
	p := &c.partitions[i]
	for len(p.replicas) > factor {
		c.remove(p, c.leastMissed(i, func(int) bool { return true }))
	}
	if factor < len(p.origin) {
		p.barred = slices.DeleteFunc(without(p.origin, p.replicas), func(b int) bool { return c.inSync(i, b) })
	}
}

// leastMissed picks, among the eligible replicas, the one to give up first.
// Every one that is not in sync goes before any that is.
func (c *cluster) leastMissed(i int, eligible func(b int) bool) int {
	p := &c.partitions[i]
	worst, worstRank := nobody, 0
	for _, b := range p.replicas {
		if !eligible(b) {
			continue
		}
		leads := c.input[i].Leader.Known && c.input[i].Leader.Value == c.brokers[b].ID
		rank := flags(c.lags(i, b), !c.inSync(i, b), c.isLeaving(b), c.brokers[b].Down, c.sharesRack(p, b),
			c.brokers[b].Demoted, !leads && c.input[i].ISR == nil, b != p.given[0])
		if worst == nobody || rank > worstRank || rank == worstRank && c.counts[b] > c.counts[worst] {
			worst, worstRank = b, rank
		}
	}
	return worst
}

// protectSurvivor keeps balancing from undoing the care that shrink took: a
// shrunk partition holds on to a replica in sync if others lag, and to its
// leader unless a rebalance was asked for.
func (c *cluster) protectSurvivor(i int) {
	p := &c.partitions[i]
	if len(p.replicas) >= len(p.origin) {
		return
	}
	if c.goals.Rebalances() && !slices.ContainsFunc(p.origin, func(b int) bool { return c.lags(i, b) }) {
		return
	}
	for _, b := range p.given {
		if slices.Contains(p.replicas, b) && c.inSync(i, b) {
			p.pinned = b
			return
		}
	}
}
