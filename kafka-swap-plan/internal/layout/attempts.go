package layout

import (
	"math"
	"math/rand/v2"
	"slices"
)

const (
	// An attempt this near the lower bound ends the search; the first two must be nearer.
	bytesSlack, allSlack = 0.01, 0.1
	// Each shake has a third more rounds than the one before.
	fewestRounds, mostRounds = 150, 1200
	// roundsEach partition adds to the longest shake, as a handful have few layouts to try.
	roundsEach = 10
	// tradeBudget bounds the trades tried in all. Large clusters need
	// few or none, as their partitions are small beside a broker.
	tradeBudget = 10_000_000
	// vainBudget replaces it once an attempt comes no nearer to a goal that is unmet.
	vainBudget = 2_500_000
	// hopelessBudget does so where a partition is too large for any broker.
	hopelessBudget = 300_000
)

// candidate is the result of one attempt.
type candidate struct {
	replicas [][]int
	grade    grade
	bytes    int64
}

func (c candidate) betterThan(other candidate) bool {
	return c.grade.beats(other.grade) || !other.grade.beats(c.grade) && c.bytes < other.bytes
}

// keepBestAttempt sweeps, and then shakes the best layout so far for longer and
// longer, until it comes close to the lower bound.
func (b *byteBalancer) keepBestAttempt(bound float64) {
	if len(b.bySize) == 0 {
		return
	}
	squares, slack := b.grade().countSquares, bytesSlack
	if b.goals.Replicas {
		slack = allSlack
	}
	b.crossRacks()
	b.anneal()
	best := b.finishAttempt(squares)
	random := rand.New(rand.NewPCG(0, 0)) // the same input must give the same plan
	trades, budget, vain := 0, tradeBudget, false
	if !slices.ContainsFunc(b.bands, func(band band) bool { return b.largestSize() <= band.high }) {
		budget = hopelessBudget
	}
	for attempts, rounds := 1, fewestRounds; rounds <= min(mostRounds, fewestRounds+roundsEach*len(b.bySize)); attempts, rounds = attempts+1, rounds+rounds/3 {
		near := best.grade.met() && float64(best.bytes) <= bound*(1+slack*min(1, float64(attempts)/3))
		if trades += rounds * len(b.bySize); near || trades > budget || vain && trades > vainBudget {
			return
		}
		b.shake(random, rounds)
		found := b.finishAttempt(squares)
		vain = !best.grade.met() && !found.grade.beats(best.grade)
		if found.betterThan(best) {
			best = found
		}
		b.restore(best.replicas)
	}
}

// finishAttempt closes the gaps that a search with soft limits leaves.
func (b *byteBalancer) finishAttempt(squares int) candidate {
	if b.grade().countSquares > squares {
		b.restoreCounts(squares)
	}
	b.finishBySwaps()
	return candidate{b.snapshot(), b.grade(), b.copiedBytes()}
}

// crossRacks makes, largest first, moves between racks that cannot be wasted:
// from a broker and a rack with too much to a broker and a rack with too little.
// Few partitions can change rack, and annealing would use up the small ones first.
func (b *byteBalancer) crossRacks() {
	over := func(broker int) float64 {
		band, load := b.bandOf(broker), float64(b.bytes[broker])
		return math.Copysign(band.excess(load), load-band.middle())
	}
	rackOver := make([]float64, len(b.racks))
	for _, broker := range b.open {
		rackOver[b.brokers[broker].rack] += over(broker)
	}
	b.windows.centre()
	for n, i := range slices.Backward(b.bySize) {
		p := &b.partitions[i]
		size := float64(p.size)
		if size == 0 || b.goals.Replicas && n < len(b.bySize)*3/4 {
			break // small ones are needed for the counts
		}
		for _, from := range p.replicas {
			if over(from) < size || rackOver[b.brokers[from].rack] < size {
				continue
			}
			best := nobody
			for rack, members := range b.racks {
				if -rackOver[rack] < size || !b.fitsRack(p, from, rack) {
					continue
				}
				for _, to := range members {
					if -over(to) >= size && (best == nobody || over(to) < over(best)) && b.canMove(p, from, to) && b.topicGrowth(p, from, to) <= 0 {
						best = to
					}
				}
			}
			if best != nobody {
				b.move(p, from, best)
				rackOver[b.brokers[from].rack] -= size
				rackOver[b.brokers[best].rack] += size
			}
		}
	}
}

func (b *byteBalancer) copiedBytes() (bytes int64) {
	for i := range b.partitions {
		p := &b.partitions[i]
		bytes += p.size * int64(missing(p.replicas, p.home))
	}
	return bytes
}
