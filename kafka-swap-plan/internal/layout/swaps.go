package layout

import (
	"cmp"
	"math"
	"slices"
)

const (
	// searchSize bounds the replicas looked at for one swap, and with it the partners.
	searchSize = 100_000
	// patience bounds those looked at in vain in one round.
	patience = 5 * searchSize
	nothing  = -1
	anyTopic = -1
)

// swapper finishes what single moves cannot: it trades a replica for another,
// which keeps the counts and shifts just the difference in size.
type swapper struct {
	*byteBalancer
	held  [][]int // by broker: its movable partitions, smallest first
	worth float64 // how many bytes may be copied for one byte less of misfit
}

// swap sends give from x to y and take from y to x. Either may be nothing.
type swap struct {
	x, y       int
	give, take int
	topics     int     // the growth in brokers' distance from their topic windows
	profit     float64 // misfit removed, at its worth, less bytes copied
}

func (s swap) betterThan(other swap) bool {
	return s.topics < other.topics || s.topics == other.topics && s.profit > other.profit
}

func (b *byteBalancer) finishBySwaps() {
	if b.grade().met() {
		return
	}
	s := &swapper{byteBalancer: b, held: make([][]int, len(b.brokers))}
	for _, i := range b.bySize {
		for _, broker := range b.partitions[i].replicas {
			s.held[broker] = append(s.held[broker], i)
		}
	}
	for _, s.worth = range []float64{1, 3, 50} { // the bargains first
		for s.round() {
		}
	}
}

// round offers each broker outside its band a swap, and reports whether that helped.
func (s *swapper) round() bool {
	before := s.grade()
	s.evenTopics()
	worstFirst := slices.Clone(s.open)
	slices.SortStableFunc(worstFirst, func(x, y int) int { return cmp.Compare(s.misfit(y, 0), s.misfit(x, 0)) })
	wasted := 0
	for _, x := range worstFirst {
		if s.misfit(x, 0) == 0 || wasted > patience {
			continue
		}
		misfit := s.misfit(x, 0)
		best, looked := s.bestSwapFor(x)
		if s.carryOut(best); s.misfit(x, 0) > slightGain*misfit {
			wasted += looked
		}
	}
	return s.grade().beats(before)
}

func (s *swapper) evenTopics() {
	if s.windows == nil {
		return
	}
	s.windows.centre()
	for t := range s.topics {
		counts := s.topics[t].counts
		for rack, members := range s.racks {
			for len(members) > 0 && s.topics[t].mayBeUneven() {
				least, most := s.extremes(t, rack)
				if counts[most]-counts[least] <= topicSpread {
					break
				}
				best := s.bestSwap(most, least, t)
				if best.topics == 0 {
					break
				}
				s.carryOut(best)
			}
		}
	}
}

// bestSwapFor tries the brokers that lean most the other way, in x's rack and outside it.
func (s *swapper) bestSwapFor(x int) (best swap, work int) {
	lean := func(b int) float64 {
		return (float64(s.bytes[b]) - s.bandOf(b).middle()) * math.Copysign(1, float64(s.bytes[x])-s.bandOf(x).middle())
	}
	partners := slices.Clone(s.open)
	slices.SortStableFunc(partners, func(a, b int) int { return cmp.Compare(lean(a), lean(b)) })
	best, looked := swap{give: nothing, take: nothing}, [2]int{}
	for _, y := range partners {
		side := flags(s.brokers[y].rack == s.brokers[x].rack)
		if lean(y) >= lean(x) || looked[side] > searchSize/2 {
			continue
		}
		looked[side] += len(s.held[x]) + len(s.held[y])
		if found := s.bestSwap(x, y, anyTopic); found.betterThan(best) {
			best = found
		}
	}
	return best, looked[0] + looked[1]
}

// bestSwap pairs each replica that x can give, of one topic or of any, with
// those of y whose size is nearest to the ideal. It may find nothing.
func (s *swapper) bestSwap(x, y, topic int) swap {
	best := swap{give: nothing, take: nothing}
	try := func(give, take int) {
		if found := s.evaluate(x, y, give, take); found.betterThan(best) {
			best = found
		}
	}
	// Replicas of one kind cost alike, so size alone decides among them.
	var kinds [6][]int
	for _, i := range s.held[y] {
		if p := &s.partitions[i]; s.canMove(p, y, x) {
			kind := 2*(p.copies(x)-p.copies(y)+1) + flags(s.topicGrowth(p, y, x) > 0)
			kinds[kind] = append(kinds[kind], i)
			if !s.goals.Replicas {
				try(nothing, i)
			}
		}
	}
	ideal := s.idealShift(x, y)
	for _, give := range s.held[x] {
		p := &s.partitions[give]
		if topic != anyTopic && p.topic != topic || !s.canMove(p, x, y) {
			continue
		}
		if !s.goals.Replicas {
			try(give, nothing)
		}
		for _, takes := range kinds {
			at, _ := slices.BinarySearchFunc(takes, p.size-ideal, func(i int, size int64) int {
				return cmp.Compare(s.partitions[i].size, size)
			})
			for _, take := range takes[max(0, at-1):min(len(takes), at+1)] {
				try(give, take)
			}
		}
	}
	return best
}

// idealShift is the fewest bytes to shift from x to y that put both in their
// bands or, if none do, the amount that splits the difference.
func (s *swapper) idealShift(x, y int) int64 {
	bx, by, loadX, loadY := s.bandOf(x), s.bandOf(y), float64(s.bytes[x]), float64(s.bytes[y])
	least, most := max(loadX-bx.high, by.low-loadY), min(loadX-bx.low, by.high-loadY)
	if least > most {
		return int64((least + most) / 2)
	}
	return int64(min(max(0, math.Ceil(least)), math.Floor(most)))
}

func (s *swapper) evaluate(x, y, give, take int) swap {
	result := swap{x: x, y: y, give: give, take: take}
	var shift, copied int64
	if give != nothing {
		p := &s.partitions[give]
		shift, copied, result.topics = p.size, p.copiedBytes(x, y), s.topicGrowth(p, x, y)
	}
	if take != nothing {
		p := &s.partitions[take]
		shift, copied = shift-p.size, copied+p.copiedBytes(y, x)
		if result.topics += s.topicGrowth(p, y, x); give != nothing && s.partitions[give].topic == p.topic {
			result.topics = 0
		}
	}
	removed := s.misfit(x, 0) + s.misfit(y, 0) - s.misfit(x, -shift) - s.misfit(y, shift)
	result.profit = s.worth*removed - float64(copied)
	return result
}

func (s *swapper) carryOut(chosen swap) {
	s.pass(chosen.give, chosen.x, chosen.y)
	s.pass(chosen.take, chosen.y, chosen.x)
}

func (s *swapper) pass(i, from, to int) {
	if i == nothing {
		return
	}
	s.move(&s.partitions[i], from, to)
	at, _ := slices.BinarySearchFunc(s.held[from], i, s.compareSizes)
	s.held[from] = slices.Delete(s.held[from], at, at+1)
	at, _ = slices.BinarySearchFunc(s.held[to], i, s.compareSizes)
	s.held[to] = slices.Insert(s.held[to], at, i)
}
