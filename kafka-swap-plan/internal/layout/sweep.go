package layout

import (
	"math"
	"slices"
)

const (
	// topicCopies is the penalty for an uneven topic, in copies of the
	// partition: enough to pay for a swap.
	topicCopies = 3
	// leastProfit, also in copies, keeps replicas from circling for nothing.
	leastProfit = 0.005
)

func (a *annealer) survey(rack int, size int64) {
	lowest := math.Inf(1)
	for _, b := range a.racks[rack] {
		if penalty := a.loadPenalty(b, 1, size); penalty < lowest {
			a.keenest[rack], lowest = b, penalty
		}
	}
}

// sweep offers every replica, largest first, the move that pays best.
func (a *annealer) sweep() {
	a.windows.centre()
	surveyed := int64(math.MaxInt64)
	for n := len(a.items) - 1; n >= 0; n-- {
		p := &a.items[n]
		if p.size < surveyed-surveyed/64 {
			surveyed = p.size
			for rack := range a.racks {
				a.survey(rack, p.size)
			}
		}
		for _, from := range p.replicas {
			if to := a.bestMove(p, from); to != nobody {
				a.move(p, from, to)
				a.survey(a.brokers[from].rack, p.size)
				a.survey(a.brokers[to].rack, p.size)
			}
		}
	}
}

// offer is the best destination so far for a replica. Its cost starts as the
// most that arriving anywhere may cost for the move to pay.
type offer struct {
	to   int
	cost float64
}

// bestMove returns the broker to which moving p's replica pays best, or nobody.
func (a *annealer) bestMove(p *partition, from int) int {
	if !a.canGive(p, from) {
		return nobody
	}
	copyCost, uneven := float64(p.size)+a.fee, a.windows.uneven(p.topic)
	best := offer{nobody, -a.loadPenalty(from, -1, p.size) - leastProfit*copyCost}
	if p.copies(from) > 0 {
		best.cost += copyCost * a.rate(p, a.brokers[from].rack)
	}
	if uneven {
		best.cost -= a.topicPenalty(p, from, -1)
	}
	for _, to := range p.home {
		if !slices.Contains(p.replicas, to) {
			a.consider(&best, p, from, to, 0)
		}
	}
	for rack, members := range a.racks {
		if len(members) == 0 {
			continue
		}
		affordable := best.cost - a.loadPenalty(a.keenest[rack], 1, p.size)
		if uneven && a.windows.short(p.topic, rack) {
			affordable += a.topicWeight(p)
		}
		if copyCost >= affordable || !a.fitsRack(p, from, rack) {
			continue
		}
		if cost := copyCost * a.rate(p, rack); cost < affordable {
			for _, to := range members {
				a.consider(&best, p, from, to, cost)
			}
		}
	}
	return best.to
}

// consider looks at an even topic last, since it can only add to the cost.
func (a *annealer) consider(best *offer, p *partition, from, to int, cost float64) {
	cost += a.loadPenalty(to, 1, p.size)
	if !a.windows.uneven(p.topic) {
		if cost > best.cost {
			return
		}
		cost += a.topicPenalty(p, from, -1)
	}
	cost += a.topicPenalty(p, to, 1)
	better := cost < best.cost || cost == best.cost && best.to != nobody && a.bytes[to] < a.bytes[best.to]
	if better && a.canMove(p, from, to) {
		*best = offer{to, cost}
	}
}

// rate is what a copy in a rack costs, for each byte.
func (a *annealer) rate(p *partition, rack int) float64 {
	if a.covers(p.home, nobody, rack) {
		return 1
	}
	return 1 + toll
}

// loadPenalty is how much b's penalty grows when it gains (1) or loses (-1) a replica.
func (a *annealer) loadPenalty(b, sign int, size int64) float64 {
	rack := a.brokers[b].rack
	growth := a.byteWeight * a.aims[rack].growth(float64(a.bytes[b]), float64(int64(sign)*size))
	if a.countBands != nil {
		growth += a.countWeight * a.countBands[rack].growth(float64(a.counts[b]), float64(sign))
	}
	return growth
}

func (a *annealer) topicPenalty(p *partition, b, sign int) float64 {
	if a.windows == nil {
		return 0
	}
	return a.topicWeight(p) * float64(a.windows.growth(p.topic, b, sign))
}

func (a *annealer) topicWeight(p *partition) float64 {
	return topicCopies * (float64(p.size) + a.fee + a.countWeight)
}

// growth is the change in the squared excess.
func (b band) growth(load, change float64) float64 {
	before, after := b.excess(load), b.excess(load+change)
	return after*after - before*before
}
