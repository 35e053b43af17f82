package layout

import (
	"slices"

	"example.com/kafka-pipekit/kafka-swap-plan/internal/cycles"
)

// chooseLeaders evens out leadership with the fewest changes. Unless a leader
// balance was asked for, it chooses only where a plan changes something anyway.
func (c *cluster) chooseLeaders() {
	m := &leaderMarket{cluster: c, passable: make([][]int32, len(c.brokers)*len(c.brokers))}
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
			c.setLeader(p, best)
		}
		m.list(i)
	}
	cycles.Solve(m, c.leads)
}

func (c *cluster) setLeader(p *partition, b int) {
	c.leads[p.leader]--
	c.leads[b]++
	p.leader = b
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
	passable [][]int32 // by pair of brokers; may list partitions led by another since
	unquoted []int
}

// eligible passes over a lagging replica, which could not be elected, unless
// there is no other or the evenest leadership was asked for.
func (m *leaderMarket) eligible(i, b int) bool {
	p := &m.partitions[i]
	return m.canLead(b) && (m.goals.Leaders || b == p.given[0] || !m.lags(i, b) ||
		!slices.ContainsFunc(p.replicas, func(other int) bool { return m.canLead(other) && !m.lags(i, other) }))
}

func (m *leaderMarket) list(i int) {
	p := &m.partitions[i]
	for _, to := range p.replicas {
		if pair := p.leader*len(m.brokers) + to; to != p.leader {
			m.passable[pair] = append(m.passable[pair], int32(i))
		}
	}
	m.unquoted = append(m.unquoted, i)
}

func (m *leaderMarket) Pass(i, _, to int) {
	m.setLeader(&m.partitions[i], to)
	m.list(i)
}

func (m *leaderMarket) Find(from, to int, enough int64) (found int, lowest int64) {
	lowest = cycles.Impossible
	listed := &m.passable[from*len(m.brokers)+to]
	for at := len(*listed) - 1; at >= 0 && lowest > enough; at-- {
		i := int((*listed)[at])
		if cost := m.Cost(i, from, to); cost == cycles.Impossible {
			*listed = slices.Delete(*listed, at, at+1)
		} else if cost < lowest {
			found, lowest = i, cost
		}
	}
	return found, lowest
}

func (m *leaderMarket) Cost(i, from, to int) int64 {
	if m.partitions[i].leader != from || !m.eligible(i, to) {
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
	for _, i := range m.unquoted {
		p := &m.partitions[i]
		offers := solver.Offers(p.leader)
		for _, to := range p.replicas {
			if to != p.leader {
				offers[to] = min(offers[to], m.Cost(i, p.leader, to))
			}
		}
	}
	m.unquoted = m.unquoted[:0]
}
