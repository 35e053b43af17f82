package layout

import "math"

const (
	// marginShare of the bytes bound may be spent on aiming inside the bands,
	// so that a finite penalty brings brokers all the way in.
	marginShare = 0.002
	// A broker that stays outside its band at this price is not going to get in.
	hopelessPrice = 500
	maxSweeps     = 100
	cooling       = 0.6 // each width over the one before
	counting      = 4   // how early counts matter beside bytes
	toll          = 0.3 // added to a copy in a new rack, which early prices favour without cause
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
	fee         float64     // for each replica copied, so that few large moves beat many small ones
	keenest     []int       // by rack: the broker that would take the size in hand most gladly
	items       []partition // working copies of bySize
}

func (b *byteBalancer) anneal() {
	a := &annealer{byteBalancer: b, keenest: make([]int, len(b.racks))}
	margin, width, meanSize := b.margin(), b.worstExcess(), b.meanSize()
	for _, band := range b.bands {
		a.aims = append(a.aims, band.inset(margin))
	}
	a.fee = meanSize / 100
	if b.goals.Replicas {
		a.countBands, width = b.countBands(), max(width, 4*meanSize)
	}
	width = max(width, margin)
	a.checkOut()
	for range maxSweeps {
		a.byteWeight, a.countWeight = 1/(2*width), counting*meanSize*margin/width
		before := b.totalMisfit()
		a.sweep()
		hopeless := b.worstExcess() > hopelessPrice*width && b.totalMisfit() > slightGain*before
		if a.settled() || hopeless || width < margin/64 {
			break
		}
		width *= cooling
	}
	for n, i := range b.bySize {
		copy(b.partitions[i].replicas, a.items[n].replicas)
	}
}

// checkOut lays the partitions out in the order of a sweep, which then waits far less for memory.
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

// margin is each broker's part of marginShare of the bytes that are likely to move.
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
