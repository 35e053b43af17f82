package layout

import (
	"cmp"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
)

// band is the range in which a broker's load counts as balanced.
type band struct{ low, high float64 }

// excess is how far a load is outside the band, on either side.
func (b band) excess(load float64) float64 {
	switch {
	case load > b.high:
		return load - b.high
	case load < b.low:
		return b.low - load
	}
	return 0
}

func (b band) middle() float64 { return (b.low + b.high) / 2 }

// byteBalancer evens out bytes and, if asked, counts and topics with them.
type byteBalancer struct {
	*cluster
	bands   []band // by rack
	open    []int
	bySize  []int // the partitions that may move, smallest first
	windows *topicWindows
}

// balanceBytes brings every open broker within the tolerance of its fair share.
// Where it cannot, it starts again from its own result until that stops
// helping, which is what the next run would do: so the next plan is empty.
func (c *cluster) balanceBytes() {
	b := &byteBalancer{cluster: c, bands: c.byteBands(), open: c.openBrokers()}
	for i := range c.partitions { // so that a change of leader alone cannot change the next plan
		if p := &c.partitions[i]; !slices.IsSorted(p.home) {
			p.home = slices.Clone(p.home)
			slices.Sort(p.home)
		}
	}
	c.outcome.FewestBytes = assign.Known(b.fewestBytes())
	for first := true; ; first = false {
		before, saved := b.grade(), b.snapshot()
		b.balanceOnce()
		after := b.grade()
		improved := after.beats(before)
		if !improved {
			b.restore(saved)
		}
		if improved && after.met() || !improved && !first {
			return
		}
		b.rebase()
		for i := range c.partitions { // the next run would not let one go back either
			if p := &c.partitions[i]; len(p.replicas) == 1 {
				c.barDemoted(p)
			}
		}
	}
}

func (c *cluster) byteBands() []band {
	var bands []band
	for _, share := range c.fairShares(bySize) {
		bands = append(bands, band{share * (1 - c.goals.Tolerance), share * (1 + c.goals.Tolerance)})
	}
	return bands
}

func (b *byteBalancer) bandOf(broker int) band { return b.bands[b.brokers[broker].rack] }

func (b *byteBalancer) balanceOnce() {
	bound := b.fewestBytes()
	if b.goals.Replicas {
		b.balanceReplicas()
	}
	if b.grade().met() {
		return
	}
	b.bySize = b.movablePartitions()
	slices.SortFunc(b.bySize, b.compareSizes)
	if b.goals.Topics {
		b.windows = newTopicWindows(b.cluster)
	}
	b.keepBestAttempt(float64(bound))
}

func (c *cluster) compareSizes(i, j int) int {
	return cmp.Or(cmp.Compare(c.partitions[i].size, c.partitions[j].size), i-j)
}

// meanSize is of the partitions that may move, and at least a byte.
func (b *byteBalancer) meanSize() float64 {
	total := 0.0
	for _, i := range b.bySize {
		total += float64(b.partitions[i].size)
	}
	return max(1, total/float64(len(b.bySize)))
}

func (b *byteBalancer) largestSize() float64 {
	return float64(b.partitions[b.bySize[len(b.bySize)-1]].size)
}

// restoreCounts repairs the little that annealing left uneven, with small
// partitions and without reopening the moves already chosen.
func (b *byteBalancer) restoreCounts(squares int) {
	homes := make([][]int, len(b.partitions))
	for i := range b.partitions {
		homes[i] = b.partitions[i].home
	}
	b.rebase()
	for _, part := range []int{16, 4, 2, 1} {
		if b.solveCounts(b.bySize[:len(b.bySize)/part]); b.grade().countSquares <= squares {
			break
		}
	}
	for i, home := range homes {
		b.partitions[i].home = home
	}
}

// rebase carries on as if the moves so far had been made.
func (b *byteBalancer) rebase() {
	for i := range b.partitions {
		slices.Sort(b.partitions[i].replicas)
	}
	for i, replicas := range b.snapshot() {
		b.partitions[i].home = replicas
	}
}

func (b *byteBalancer) snapshot() [][]int {
	lists, block := make([][]int, len(b.partitions)), make([]int, 0, sum(b.counts))
	for i := range b.partitions {
		start := len(block)
		block = append(block, b.partitions[i].replicas...)
		lists[i] = block[start:]
	}
	return lists
}

func (b *byteBalancer) restore(lists [][]int) {
	for i, replicas := range lists {
		b.place(&b.partitions[i], replicas)
	}
}

// grade is how far a layout is from the goals, the most important first.
type grade struct {
	countSquares int
	unevenTopics int
	misfit       float64
}

func (b *byteBalancer) grade() grade {
	g := grade{misfit: b.totalMisfit()}
	for _, broker := range b.open {
		if b.goals.Replicas {
			g.countSquares += b.counts[broker] * b.counts[broker]
		}
	}
	if b.goals.Topics {
		for t := range b.topics {
			g.unevenTopics += b.unevenness(t)
		}
	}
	return g
}

func (g grade) met() bool { return g.unevenTopics == 0 && g.misfit == 0 }

// slightGain is the most misfit that may remain for a change to be worth any copying.
const slightGain = 0.98

func (g grade) beats(other grade) bool {
	return cmp.Or(cmp.Compare(g.countSquares, other.countSquares), cmp.Compare(g.unevenTopics, other.unevenTopics),
		cmp.Compare(g.misfit, slightGain*other.misfit)) < 0
}

func (b *byteBalancer) totalMisfit() (total float64) {
	for _, broker := range b.open {
		total += b.misfit(broker, 0)
	}
	return total
}

func (b *byteBalancer) worstExcess() (worst float64) {
	for _, broker := range b.open {
		worst = max(worst, b.bandOf(broker).excess(float64(b.bytes[broker])))
	}
	return worst
}

// misfit weighs, in bytes, a broker's distance from its band once it has gained
// change. Being outside at all counts, and being far outside counts more.
func (b *byteBalancer) misfit(broker int, change int64) float64 {
	band := b.bandOf(broker)
	excess := band.excess(float64(b.bytes[broker] + change))
	if excess == 0 {
		return 0
	}
	percent := max(1, band.middle()/100)
	return percent/4 + excess + excess*excess/percent
}

// copiedBytes is what moving p's replica adds to the plan: less than nothing
// if that takes an earlier move back.
func (p *partition) copiedBytes(from, to int) int64 {
	return int64(p.copies(to)-p.copies(from)) * p.size
}

func sum(values []int) int {
	total := 0
	for _, value := range values {
		total += value
	}
	return total
}
