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
	surplus []int   // by broker: replicas to give or, if negative, to take
	takers  [][]int // by rack
	fewest  []int32 // by rack: the least that a taker has of the topic in hand
}

func (c *cluster) takeHeadStart() {
	h := &headStart{cluster: c, surplus: make([]int, len(c.brokers)), takers: make([][]int, len(c.racks)), fewest: make([]int32, len(c.racks))}
	for rack, share := range c.fairShares(byCount) {
		for _, b := range c.racks[rack] {
			h.surplus[b] = max(0, c.counts[b]-int(math.Ceil(share))) - max(0, int(share)-c.counts[b])
			if h.surplus[b] < 0 {
				h.takers[rack] = append(h.takers[rack], b)
			}
		}
	}
	most, widest := make([]int32, len(c.topics)), int32(0)
	for t := range c.topics {
		most[t] = slices.Max(c.topics[t].counts)
		widest = max(widest, most[t])
	}
	for gap := widest; gap >= 0; gap -= max(1, gap/8) {
		for t := range c.topics {
			if most[t] >= gap {
				h.narrow(&c.topics[t], gap)
			}
		}
	}
}

// narrow makes the moves whose giver has at least gap more of the topic than their taker.
func (h *headStart) narrow(t *topic, gap int32) {
	for rack := range h.racks {
		h.recount(t, rack)
	}
	for i := t.first; i < t.end; i++ {
		p := &h.partitions[i]
		for _, from := range p.replicas {
			if h.surplus[from] <= 0 || t.counts[from] < gap || p.stalls || !h.mayRelocate(p) || !h.canGive(p, from) {
				continue
			}
			to := h.bestTaker(p, from, t.counts[from]-gap)
			if to == nobody {
				continue
			}
			h.move(p, from, to)
			h.surplus[from]--
			rack := h.brokers[to].rack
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
		if h.fewest[rack] > limit || !h.fitsRack(p, from, rack) {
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
