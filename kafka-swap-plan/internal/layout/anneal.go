package layout

import (
	"math"
	"slices"
)

const (
	// marginShare of the bytes bound may be spent on aiming inside the bands,
	// so that a finite penalty brings brokers all the way in.
	marginShare = 0.002
	// topicPenalty is in copies of the partition, enough to pay for a swap.
	topicPenalty = 3
	maxSweeps    = 60
)

// annealer minimises the bytes copied plus a penalty for each broker outside
// its band: the square of the distance, over a width. The penalty's slope acts
// as the broker's price, and a replica moves when the prices pay for the copy.
// As the width shrinks, prices reach along chains of brokers, and the layout
// closes in on the bands from outside, so that little is copied in vain.
type annealer struct {
	*byteBalancer
	aims        []band // by rack: the bands less a margin
	countBands  []band // by rack; nil if counts are free
	byteWeight  float64
	countWeight float64
	fee         float64 // for each replica copied, so that few large moves beat many small ones
	lightest    []int   // by rack: the open broker with the fewest bytes
	emptiest    []int   // and with the fewest replicas
}

func (b *byteBalancer) anneal() {
	if len(b.bySize) == 0 || len(b.open) == 0 {
		return
	}
	a := &annealer{byteBalancer: b, lightest: make([]int, len(b.racks)), emptiest: make([]int, len(b.racks))}
	margin, width, total := b.margin(), 1.0, 0.0
	for _, band := range b.bands {
		a.aims = append(a.aims, band.inset(margin))
	}
	for _, broker := range b.open {
		width = max(width, b.bandOf(broker).excess(float64(b.bytes[broker])))
	}
	for _, i := range b.bySize {
		total += float64(b.partitions[i].size)
	}
	meanSize := max(1, total/float64(len(b.bySize)))
	a.fee = meanSize / 100
	if b.goals.Replicas {
		a.countBands, width = b.countBands(), max(width, 4*meanSize)
	}
	for rack := range b.racks {
		a.survey(rack)
	}
	for range maxSweeps {
		a.byteWeight = 1 / (2 * width)
		a.countWeight = meanSize * margin / width
		a.sweep()
		if a.settled() || width < margin/64 {
			return
		}
		width *= 0.6
	}
}

// margin depends on the layout in hand alone, as the next run's would.
func (b *byteBalancer) margin() float64 {
	work := 0.0
	for _, broker := range b.open {
		work += b.bandOf(broker).excess(float64(b.bytes[broker])) / 2
	}
	for _, i := range b.bySize {
		p := &b.partitions[i]
		work += float64(p.size) * float64(missing(p.replicas, p.home))
	}
	return max(1, marginShare*work/float64(len(b.open)))
}

func (b band) inset(margin float64) band {
	margin = min(margin, (b.high-b.low)/8)
	return band{b.low + margin, b.high - margin}
}

// countBands are the counts of the layout in hand, which are optimal.
func (b *byteBalancer) countBands() []band {
	over := func(brokers []int) band {
		counts := band{math.Inf(1), 0}
		for _, broker := range brokers {
			count := float64(b.counts[broker])
			counts = band{min(counts.low, count), max(counts.high, count)}
		}
		return counts
	}
	bands, overall := make([]band, len(b.racks)), over(b.open)
	for rack, members := range b.racks {
		if bands[rack] = overall; overall.high-overall.low > 1 {
			bands[rack] = over(members)
		}
	}
	return bands
}

func (a *annealer) settled() bool {
	for _, b := range a.open {
		if a.misfit(b, 0) > 0 || a.countBands != nil && a.countBands[a.brokers[b].rack].excess(float64(a.counts[b])) > 0 {
			return false
		}
	}
	return true
}

func (a *annealer) survey(rack int) {
	for n, b := range a.racks[rack] {
		if n == 0 || a.bytes[b] < a.bytes[a.lightest[rack]] {
			a.lightest[rack] = b
		}
		if n == 0 || a.counts[b] < a.counts[a.emptiest[rack]] {
			a.emptiest[rack] = b
		}
	}
}

// sweep offers every replica, largest first, the move that pays best.
func (a *annealer) sweep() {
	a.windows.centre()
	for _, i := range slices.Backward(a.bySize) {
		p := &a.partitions[i]
		for _, from := range p.replicas {
			if to := a.bestMove(p, from); to != nobody {
				a.move(p, from, to)
				a.survey(a.brokers[from].rack)
				a.survey(a.brokers[to].rack)
			}
		}
	}
}

func (a *annealer) bestMove(p *partition, from int) int {
	if !a.canGive(p, from) {
		return nobody
	}
	copyCost := float64(p.size) + a.fee
	leaving := a.penalty(p, from, -1) - copyCost*float64(p.copies(from))
	best, lowest := nobody, -copyCost/200-leaving // the most that arriving may cost
	for _, to := range p.home {
		if !slices.Contains(p.replicas, to) && a.canMove(p, from, to) {
			if cost := a.penalty(p, to, 1); cost < lowest {
				best, lowest = to, cost
			}
		}
	}
	for rack, members := range a.racks {
		if len(members) == 0 || copyCost+a.leastPenalty(p, rack) >= lowest || !a.fitsRack(p, from, rack) {
			continue
		}
		for _, to := range members {
			cost := copyCost + a.penalty(p, to, 1)
			better := cost < lowest || cost == lowest && best != nobody && a.bytes[to] < a.bytes[best]
			if better && p.canTake(to) {
				best, lowest = to, cost
			}
		}
	}
	return best
}

// penalty is how much the penalties grow when b gains (1) or loses (-1) a replica of p.
func (a *annealer) penalty(p *partition, b, sign int) float64 {
	rack := a.brokers[b].rack
	growth := a.byteWeight * a.aims[rack].growth(float64(a.bytes[b]), float64(int64(sign)*p.size))
	if a.countBands != nil {
		growth += a.countWeight * a.countBands[rack].growth(float64(a.counts[b]), float64(sign))
	}
	if a.windows != nil {
		growth += a.topicWeight(p) * float64(a.windows.growth(p.topic, b, sign))
	}
	return growth
}

// leastPenalty is no more than the penalty for giving p to any broker of a rack.
func (a *annealer) leastPenalty(p *partition, rack int) float64 {
	growth := a.byteWeight * a.aims[rack].growth(float64(a.bytes[a.lightest[rack]]), float64(p.size))
	if a.countBands != nil {
		growth += a.countWeight * a.countBands[rack].growth(float64(a.counts[a.emptiest[rack]]), 1)
	}
	if a.windows != nil && a.windows.short(p.topic, rack) {
		growth -= a.topicWeight(p)
	}
	return growth
}

func (a *annealer) topicWeight(p *partition) float64 {
	return topicPenalty * (float64(p.size) + a.fee + a.countWeight)
}

// growth is the change in the squared excess.
func (b band) growth(load, change float64) float64 {
	before, after := b.excess(load), b.excess(load+change)
	return after*after - before*before
}
