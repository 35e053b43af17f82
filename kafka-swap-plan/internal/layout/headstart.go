package layout

import (
	"math"
	"slices"
)

// headStart moves replicas straight from brokers above their fair share to
// brokers below it, those that even out their topic most first. It only saves
// time: the solver reaches the optimum from wherever this ends.
type headStart struct {
	*cluster
	surplus     []int   // by broker: replicas to give or, if negative, to take
	rackSurplus []int   // likewise
	takers      [][]int // by rack
	fewest      []int32 // by rack: the least that a taker has of the topic in hand
	reach       reach
}

// reach is which moves are allowed. Few partitions can change rack, so they go
// first, while their brokers still have a surplus.
type reach int

const (
	acrossRacks reach = iota
	acrossRacksFromAnyBroker
	withinRacks
)

func (c *cluster) takeHeadStart() {
	h := &headStart{
		cluster: c, surplus: make([]int, len(c.brokers)),
		rackSurplus: make([]int, len(c.racks)), takers: make([][]int, len(c.racks)), fewest: make([]int32, len(c.racks)),
	}
	shares := c.fairShares(byCount)
	for rack, members := range c.racks {
		h.rackSurplus[rack] = -int(math.Round(shares[rack] * float64(len(members))))
		for _, b := range members {
			h.rackSurplus[rack] += c.counts[b]
		}
	}
	most := make([]int32, len(c.topics))
	for t := range c.topics {
		most[t] = slices.Max(c.topics[t].counts)
	}
	for h.reach = acrossRacks; h.reach <= withinRacks; h.reach++ {
		h.setQuotas(shares)
		for gap := slices.Max(append(most, 0)); gap >= 0 && h.hasWork(); gap -= max(1, gap/8) {
			for t := range c.topics {
				if most[t] >= gap {
					h.narrow(&c.topics[t], gap)
				}
			}
		}
	}
}

func (h *headStart) setQuotas(shares []float64) {
	for rack, members := range h.racks {
		h.takers[rack] = nil
		for _, b := range members {
			h.surplus[b] = max(0, h.counts[b]-int(math.Ceil(shares[rack]))) - max(0, int(shares[rack])-h.counts[b])
			if h.surplus[b] < 0 {
				h.takers[rack] = append(h.takers[rack], b)
			}
		}
	}
}

func (h *headStart) hasWork() bool {
	if h.reach == withinRacks {
		return slices.Max(append(h.surplus, 0)) > 0
	}
	return len(h.racks) > 1 && slices.Max(h.rackSurplus) > 0 && slices.Min(h.rackSurplus) < 0
}

func (h *headStart) gives(b int) bool {
	return (h.surplus[b] > 0 || h.reach == acrossRacksFromAnyBroker) &&
		(h.rackSurplus[h.brokers[b].rack] > 0 || h.reach == withinRacks)
}

// narrow makes the moves whose giver has at least gap more of the topic than their taker.
func (h *headStart) narrow(t *topic, gap int32) {
	for rack := range h.racks {
		h.recount(t, rack)
	}
	for i := t.first; i < t.end; i++ {
		p := &h.partitions[i]
		for _, from := range p.replicas {
			if t.counts[from] < gap || !h.gives(from) || p.stalls || !h.mayRelocate(p) || !h.canGive(p, from) {
				continue
			}
			to := h.bestTaker(p, from, t.counts[from]-gap)
			if to == nobody {
				continue
			}
			h.move(p, from, to)
			rack := h.brokers[to].rack
			h.surplus[from]--
			h.rackSurplus[h.brokers[from].rack]--
			h.rackSurplus[rack]++
			if h.surplus[to]++; h.surplus[to] == 0 {
				h.takers[rack] = without(h.takers[rack], []int{to})
			}
			h.recount(t, rack)
		}
	}
}

func (h *headStart) recount(t *topic, rack int) {
	fewest := int32(math.MaxInt32)
	for _, b := range h.takers[rack] {
		fewest = min(fewest, t.counts[b])
	}
	h.fewest[rack] = fewest
}

// bestTaker has the least of p's topic, at most limit, and then the most to take.
func (h *headStart) bestTaker(p *partition, from int, limit int32) int {
	counts, best := h.topics[p.topic].counts, nobody
	for rack, takers := range h.takers {
		wanted := h.rackSurplus[rack] < 0
		if h.reach == withinRacks {
			wanted = rack == h.brokers[from].rack
		}
		if !wanted || h.fewest[rack] > limit || !h.fitsRack(p, from, rack) {
			continue
		}
		for _, to := range takers {
			if counts[to] > limit || best != nobody && counts[to] == limit && h.surplus[to] >= h.surplus[best] {
				continue
			}
			if p.canTake(to) {
				best, limit = to, counts[to]
			}
		}
	}
	return best
}
