package layout

import (
	"slices"

	"example.com/kafka-pipekit/kafka-swap-plan/internal/cycles"
)

// chooseLeaders evens out leadership with the fewest changes. Unless a leader
// balance was asked for, it chooses only where a plan changes something anyway.
func (c *cluster) chooseLeaders() {
	m := &leaderMarket{cluster: c, stale: make([]bool, len(c.partitions))}
	var free []int
	for i := range c.partitions {
		p := &c.partitions[i]
		p.leader = p.given[0]
		if !slices.Contains(p.replicas, p.leader) {
			p.leader = c.inPosition(i)[0]
		}
		if c.mayChooseLeader(p) {
			free = append(free, i)
		}
		c.leads[p.leader]++
	}
	share := len(c.partitions) / max(1, len(c.leadingBrokers()))
	held := make([][]int32, len(c.brokers))
	for _, i := range free {
		p := &c.partitions[i]
		best := nobody
		for _, b := range p.replicas {
			if m.eligible(i, b) && (best == nobody || c.leads[b] < c.leads[best]) {
				best = b
			}
		}
		if best == nobody {
			continue
		}
		// Only an ineligible leader must go; the rest is a head start for the solver.
		if !m.eligible(i, p.leader) || c.leads[p.leader] > share+1 && c.leads[best] < share {
			m.Pass(i, p.leader, best)
		}
		held[p.leader], m.stale[i] = append(held[p.leader], int32(i)), true
	}
	cycles.Solve(m, c.leads, held)
}

func (c *cluster) mayChooseLeader(p *partition) bool {
	preferred := &c.brokers[p.given[0]]
	switch {
	case !p.movable:
		return false
	case preferred.Demoted || !slices.Contains(p.replicas, p.given[0]):
		return true
	case preferred.Down:
		return false // it will want its partitions back
	}
	return c.goals.Leaders || p.relocated() && (c.goals.Rebalances() || slices.ContainsFunc(p.given, c.isLeaving))
}

func (c *cluster) canLead(b int) bool {
	broker := &c.brokers[b]
	return !broker.Down && !broker.Demoted && !broker.Leaving
}

func (c *cluster) leadingBrokers() []int {
	var leading []int
	for b := range c.brokers {
		if c.canLead(b) {
			leading = append(leading, b)
		}
	}
	return leading
}

// leaderMarket passes the first place in a replica list between its brokers.
type leaderMarket struct {
	*cluster
	stale []bool // by partition
}

// eligible passes over a lagging replica, which could not be elected, unless
// there is no other or the evenest leadership was asked for.
func (m *leaderMarket) eligible(i, b int) bool {
	p := &m.partitions[i]
	return m.canLead(b) && (m.goals.Leaders || b == p.given[0] || !m.lags(i, b) ||
		!slices.ContainsFunc(p.replicas, func(other int) bool { return m.canLead(other) && !m.lags(i, other) }))
}

func (m *leaderMarket) Holds(i, b int) bool { return m.partitions[i].leader == b }

func (m *leaderMarket) Pass(i, from, to int) {
	m.partitions[i].leader, m.stale[i] = to, true
	m.leads[from]--
	m.leads[to]++
}

func (m *leaderMarket) Cost(i, from, to int) int64 {
	if !slices.Contains(m.partitions[i].replicas, to) || !m.eligible(i, to) {
		return cycles.Impossible
	}
	return m.price(i, to) - m.price(i, from)
}

func (m *leaderMarket) price(i, leader int) int64 {
	p := &m.partitions[i]
	switch {
	case leader == p.given[0]:
		return 0
	case p.stalls || m.lags(i, leader):
		return cycles.Unit + reluctance
	}
	return cycles.Unit
}

func (m *leaderMarket) Quote(solver *cycles.Solver) {
	for i, stale := range m.stale {
		if !stale {
			continue
		}
		m.stale[i] = false
		p := &m.partitions[i]
		offers := solver.Offers(p.leader)
		for _, to := range p.replicas {
			if to != p.leader {
				offers[to] = min(offers[to], m.Cost(i, p.leader, to))
			}
		}
	}
}
