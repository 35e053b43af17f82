package layout

import (
	"math"
	"slices"
)

const (
	// marginShare of the bytes bound may be spent on aiming inside the bands,
	// so that a finite penalty brings brokers all the way in.
	marginShare = 0.002
	// topicCopies is in copies of the partition, enough to pay for a swap.
	topicCopies = 3
	maxSweeps   = 100
)

// annealer minimises the bytes copied plus a penalty for each broker outside
// its band: the square of the distance, over a width. The penalty's slope acts
// as the broker's price, and a replica moves when the prices pay for the copy.
// As the width shrinks, prices reach along chains of brokers, and the layout
// closes in on the bands from outside, so that little is copied in vain.
type annealer struct {
	*byteBalancer
	schedule
	aims        []band // by rack: the bands less a margin
	countBands  []band // by rack; nil if counts are free
	byteWeight  float64
	countWeight float64
	fee         float64     // for each replica copied, so that few large moves beat many small ones
	keenest     []int       // by rack: the broker that would take the size in hand most gladly
	items       []partition // copies of bySize, in one block of memory, as sweeps are bound by it
	width       float64
}

// schedule is how an annealer's width shrinks.
type schedule struct {
	heat     float64 // the first width, over the worst broker's distance from its band
	cooling  float64 // each width over the one before
	step     float64 // the largest partition to copy, in widths
	counting float64 // how early counts matter beside bytes
	toll     float64 // added to a copy in a new rack, which early prices favour without cause
}

func (b *byteBalancer) anneal(plan schedule) {
	if len(b.bySize) == 0 || len(b.open) == 0 {
		return
	}
	a := &annealer{byteBalancer: b, keenest: make([]int, len(b.racks)), schedule: plan}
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
	width = max(width*plan.heat, margin)
	a.checkOut()
	for range maxSweeps {
		a.width, a.byteWeight, a.countWeight = width, 1/(2*width), plan.counting*meanSize*margin/width
		a.sweep()
		if a.settled() || width < margin/64 {
			break
		}
		width *= plan.cooling
	}
	for n, i := range b.bySize {
		copy(b.partitions[i].replicas, a.items[n].replicas)
	}
}

func (a *annealer) checkOut() {
	a.items = make([]partition, len(a.bySize))
	block := make([]int, 0, 2*sum(a.counts))
	for n, i := range a.bySize {
		p := a.partitions[i]
		block = append(append(block, p.replicas...), p.home...)
		end := len(block) - len(p.home)
		p.replicas, p.home = block[end-len(p.replicas):end], block[end:]
		a.items[n] = p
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

func (a *annealer) bestMove(p *partition, from int) int {
	copyCost, uneven := float64(p.size)+a.fee, a.windows.uneven(p.topic)
	refund := 0.0
	if p.copies(from) > 0 {
		refund = copyCost * a.rate(p, a.brokers[from].rack)
	}
	// What arriving may cost. Topics are looked at last, since they can lower
	// a cost only while they are uneven.
	best, lowest := nobody, refund-a.loadPenalty(from, -1, p.size)-copyCost/200
	hope := 0.0
	if uneven {
		lowest -= a.topicPenalty(p, from, -1)
	}
	try := func(to int, cost float64) {
		if cost += a.loadPenalty(to, 1, p.size); cost-hope > lowest {
			return
		}
		if cost += a.topicPenalty(p, to, 1); !uneven {
			cost += a.topicPenalty(p, from, -1)
		}
		better := cost < lowest || cost == lowest && best != nobody && a.bytes[to] < a.bytes[best]
		if better && a.canMove(p, from, to) {
			best, lowest = to, cost
		}
	}
	if uneven {
		hope = a.topicWeight(p)
	}
	for _, to := range p.home {
		if !slices.Contains(p.replicas, to) {
			try(to, 0)
		}
	}
	if refund == 0 && !uneven && float64(p.size) > a.step*a.width {
		return best
	}
	for rack, members := range a.racks {
		if hope = 0; uneven && a.windows.short(p.topic, rack) {
			hope = a.topicWeight(p)
		}
		if len(members) == 0 {
			continue
		}
		room := lowest + hope - a.loadPenalty(a.keenest[rack], 1, p.size)
		if copyCost >= room || !a.fitsRack(p, from, rack) {
			continue
		}
		if cost := copyCost * a.rate(p, rack); cost < room {
			for _, to := range members {
				try(to, cost)
			}
		}
	}
	return best
}

func (a *annealer) rate(p *partition, rack int) float64 {
	if a.covers(p.home, nobody, rack) {
		return 1
	}
	return 1 + a.toll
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
