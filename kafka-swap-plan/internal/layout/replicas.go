package layout

import (
	"slices"

	"example.com/kafka-pipekit/kafka-swap-plan/internal/cycles"
)

// reluctance breaks ties between plans with equally many changes, and still
// outweighs the evenness of topics.
const reluctance = cycles.Unit >> 12

// balanceReplicas reaches the best count balance in the fewest moves, with
// topics as even as that leaves room for. Unless a rebalance was asked for, it
// only redirects the moves that were forced.
func (c *cluster) balanceReplicas() {
	if c.goals.Replicas {
		c.takeHeadStart()
	}
	c.solveCounts(c.movablePartitions())
}

func (c *cluster) movablePartitions() []int {
	var movable []int
	for i := range c.partitions {
		if c.mayRelocate(&c.partitions[i]) {
			movable = append(movable, i)
		}
	}
	return movable
}

// mayRelocate leaves alone what could never fit the budget, so that other
// partitions move in its place.
func (c *cluster) mayRelocate(p *partition) bool {
	fits := c.goals.MaxBytes == 0 || p.size <= c.goals.MaxBytes
	return p.movable && (c.goals.Rebalances() && fits || p.relocated())
}

// solveCounts may move the listed partitions, and tries them in that order.
func (c *cluster) solveCounts(movable []int) {
	m := &replicaMarket{
		cluster: c, listed: make([]bool, len(c.partitions)), stale: make([]bool, len(c.topics)),
		shelves: make([]shelf, len(c.brokers)), order: movable,
	}
	for _, i := range movable {
		m.listed[i], m.stale[c.partitions[i].topic] = true, true
	}
	cycles.Solve(m, c.counts)
}

// replicaMarket passes replicas between brokers. A pass costs the copies that
// it adds and, far less, what it does to the evenness of the topic.
type replicaMarket struct {
	*cluster
	order   []int
	listed  []bool  // by partition
	stale   []bool  // by topic
	shelves []shelf // by broker
	stocked bool
}

func (m *replicaMarket) Pass(i, from, to int) {
	p := &m.partitions[i]
	m.move(p, from, to)
	m.stale[p.topic] = true
	m.shelves[from].topicCounts[p.topic]--
	m.shelves[to].topicCounts[p.topic]++
	m.shelve(i)
}

func (m *replicaMarket) Cost(i, from, to int) int64 {
	p := &m.partitions[i]
	copies := p.copies(to) - p.copies(from)
	if copies > 0 && !m.goals.Rebalances() || !m.canMove(p, from, to) {
		return cycles.Impossible
	}
	counts := m.topics[p.topic].counts
	return int64(copies)*p.copyCost() + int64(counts[to]-counts[from]+1)
}

func (p *partition) copyCost() int64 {
	if p.stalls {
		return cycles.Unit + reluctance
	}
	return cycles.Unit
}

func (m *replicaMarket) Quote(solver *cycles.Solver) {
	for t, stale := range m.stale {
		if !stale {
			continue
		}
		m.stale[t] = false
		for i := m.topics[t].first; i < m.topics[t].end; i++ {
			for _, from := range m.partitions[i].replicas {
				if m.listed[i] && m.canGive(&m.partitions[i], from) {
					m.quote(i, from, solver.Offers(from))
				}
			}
		}
	}
}

// quote is Cost for every destination at once, which is most of the planner's work.
func (m *replicaMarket) quote(i, from int, offers []int64) {
	p := &m.partitions[i]
	for _, to := range p.home {
		if !slices.Contains(p.replicas, to) {
			offers[to] = min(offers[to], m.Cost(i, from, to))
		}
	}
	copies := 1 - p.copies(from)
	if copies > 0 && !m.goals.Rebalances() {
		return
	}
	counts := m.topics[p.topic].counts
	base := int64(copies)*p.copyCost() - int64(counts[from]-1)
	for rack, members := range m.racks {
		if !m.fitsRack(p, from, rack) {
			continue
		}
		for _, to := range members {
			if cost := base + int64(counts[to]); cost < offers[to] && p.canTake(to) {
				offers[to] = cost
			}
		}
	}
}
