package layout

import (
	"math"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
)

// budget takes a finished plan back, and makes its most useful moves again for
// as long as they fit. What it makes is part of the whole plan, so each later
// run has that much less to do.
type budget struct {
	*cluster
	moves  int
	room   int64     // bytes
	shares []float64 // of bytes, by rack
	taken  []earlier
}

// earlier is where a partition was before a step.
type earlier struct {
	*partition
	list []int
}

// pending is a partition that has yet to reach its place in the whole plan.
type pending struct {
	*partition
	index  int
	target []int
	next   step // as last looked at
}

// step is one replica's move or, from nobody, its creation. A shrinking
// partition goes in a single step, as only its whole change is known to be safe.
type step struct {
	from, to int
	copies   int
	whole    bool // all that is left of the partition's change
	urgent   bool // forced by a goal other than balance
	value    float64
}

func (c *cluster) keepToBudget() {
	b := &budget{cluster: c, moves: math.MaxInt, room: math.MaxInt64}
	if c.goals.MaxMoves > 0 {
		b.moves = c.goals.MaxMoves
	}
	if c.goals.MaxBytes > 0 {
		b.room = c.goals.MaxBytes
	}
	if c.goals.Bytes {
		b.shares = c.fairShares(bySize)
	}
	whole := c.movesPlanned()
	var queue []*pending
	for i := range c.partitions {
		p := &c.partitions[i]
		if p.movable && missing(p.replicas, p.origin) > 0 {
			queue = append(queue, &pending{partition: p, index: i, target: slices.Clone(p.replicas)})
			c.place(p, p.origin)
		}
	}
	start := b.imbalance()
	b.spend(queue, true)
	b.spend(queue, false)
	c.outcome.Postponed = whole - c.movesPlanned()
	if c.goals.Bytes && c.outcome.Postponed > 0 {
		b.keepOnlyProgress(queue, start)
	}
	for _, p := range queue {
		if missing(p.replicas, p.origin) == 0 {
			p.given = p.origin // so that it is not reordered either
		}
		if missing(p.target, p.replicas) > 0 {
			later := Change{Index: p.index}
			for _, broker := range p.target {
				later.Replicas = append(later.Replicas, c.brokers[broker].ID)
			}
			c.outcome.Later = append(c.outcome.Later, later)
		}
	}
}

// spend takes steps in passes, each for those nearly as valuable as the best.
// Values mostly fall as brokers even out, so only promising ones are looked at again.
func (b *budget) spend(queue []*pending, urgentOnly bool) {
	queue = slices.Clone(queue)
	for threshold := math.Inf(-1); len(queue) > 0 && b.moves > 0; {
		first, top := math.IsInf(threshold, -1), math.Inf(-1)
		queue = slices.DeleteFunc(queue, func(p *pending) bool {
			for p.next.value >= threshold {
				if p.next = b.bestStep(p); p.next.copies == 0 || urgentOnly && !p.next.urgent {
					return true
				}
				if first || p.next.value < threshold {
					break
				}
				b.take(p)
			}
			top = max(top, p.next.value)
			return false
		})
		threshold = top - math.Abs(top)/100
	}
}

// bestStep has no copies if nothing more of p fits the budget.
func (b *budget) bestStep(p *pending) step {
	copies := missing(p.target, p.replicas)
	if copies == 0 {
		return step{}
	}
	var next step
	if len(p.target) >= len(p.replicas) {
		next = b.bestSingleStep(p)
	}
	if next.copies == 0 {
		next = step{copies: copies, whole: true, urgent: b.forced(p)}
	}
	if next.copies > b.moves || int64(next.copies)*p.size > b.room {
		return step{}
	}
	return next
}

// bestSingleStep has no copies if no move of p is safe without the others.
func (b *budget) bestSingleStep(p *pending) step {
	givers := without(p.replicas, p.target)
	leaving := slices.ContainsFunc(givers, b.isLeaving)
	if len(p.target) > len(p.replicas) && !leaving {
		givers = []int{nobody}
	}
	covered, wanted := b.spread(p.replicas, nobody), b.spread(p.target, nobody)
	var best step
	bestRacks := 0
	for _, from := range givers {
		if leaving && !b.isLeaving(from) {
			continue
		}
		for _, to := range without(p.target, p.replicas) {
			racks := b.spread(p.replicas, from) + flags(!b.covers(p.replicas, from, b.brokers[to].rack))
			if racks > max(covered, wanted) || b.splitsPair(p, from, to) {
				continue // the next run would refuse the rest of a replacement
			}
			value := b.value(p.partition, from, to)
			if racks > bestRacks || racks == bestRacks && value > best.value {
				best, bestRacks = step{from: from, to: to, copies: 1, urgent: leaving || from == nobody || racks > covered, value: value}, racks
			}
		}
	}
	if bestRacks < min(covered, wanted) {
		return step{}
	}
	return best
}

// splitsPair reports a step that parts a replaced broker from its successor.
func (b *budget) splitsPair(p *pending, from, to int) bool {
	succeeds := func(newcomer, old int) bool {
		return old != nobody && b.brokers[old].Successor == assign.Known(b.brokers[newcomer].ID)
	}
	return !succeeds(to, from) && (slices.ContainsFunc(p.replicas, func(old int) bool { return succeeds(to, old) }) ||
		slices.ContainsFunc(without(p.target, p.replicas), func(newcomer int) bool { return succeeds(newcomer, from) }))
}

// value is the fall in the sum of squared deviations, for the share of the budget used.
func (b *budget) value(p *partition, from, to int) float64 {
	weight, over := 1.0, func(broker int) float64 { return float64(b.counts[broker]) }
	if b.goals.Bytes {
		weight = float64(p.size)
		over = func(broker int) float64 { return float64(b.bytes[broker]) - b.shares[b.brokers[broker].rack] }
	}
	gap := -over(to) - weight
	if from != nobody {
		gap += over(from)
	}
	used := 0.0
	if b.goals.MaxMoves > 0 {
		used += 1 / float64(b.goals.MaxMoves)
	}
	if b.goals.MaxBytes > 0 {
		used += float64(p.size+1) / float64(b.goals.MaxBytes)
	}
	return gap * weight / used
}

func (b *budget) take(p *pending) {
	b.taken = append(b.taken, earlier{p.partition, slices.Clone(p.replicas)})
	switch {
	case p.next.whole:
		b.place(p.partition, p.target)
	case p.next.from == nobody:
		b.add(p.partition, p.next.to)
	default:
		b.move(p.partition, p.next.from, p.next.to)
	}
	b.moves -= p.next.copies
	b.room -= int64(p.next.copies) * p.size
}
