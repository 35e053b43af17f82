package layout

import (
	"math"
	"math/rand/v2"
	"slices"
)

const (
	// An attempt this near the lower bound ends the search; the first two must be nearer.
	bytesSlack, allSlack = 0.01, 0.1
	maxAttempts          = 40
	// attemptBudget is in partitions, summed over attempts. Large clusters need
	// few attempts, as their partitions are small beside a broker.
	attemptBudget = 160_000
	// vainBudget is likewise, for attempts in a row that come no nearer to a goal that is unmet.
	vainBudget = 4_000
)

var usualSchedule = schedule{heat: 1, cooling: 0.6, step: math.Inf(1), toll: 0.3, counting: 4}

func randomSchedule(random *rand.Rand) schedule {
	between := func(low, high float64) float64 { return low + (high-low)*random.Float64() }
	return schedule{
		heat:     math.Exp2(between(-4, 1)),
		cooling:  between(0.5, 0.85),
		step:     math.Exp2(between(-2, 4)),
		toll:     max(0, between(-0.3, 0.7)),
		counting: math.Exp2(between(0, 8)),
	}
}

// candidate is the result of one attempt.
type candidate struct {
	replicas [][]int
	grade    grade
	bytes    int64
}

func (c candidate) betterThan(other candidate) bool {
	return c.grade.beats(other.grade) || !other.grade.beats(c.grade) && c.bytes < other.bytes
}

// keepBestAttempt anneals on differing schedules until one comes close to the
// lower bound. Which large partitions go first decides how well the rest fit.
func (b *byteBalancer) keepBestAttempt(bound float64) {
	start, squares := b.snapshot(), b.grade().countSquares
	slack := bytesSlack
	if b.goals.Replicas {
		slack = allSlack
	}
	random := rand.New(rand.NewPCG(0, 0)) // the same input must give the same plan
	var best candidate
	lastGain, patience := 0, b.vainAttempts()
	for n := range min(maxAttempts, max(1, attemptBudget/max(1, len(b.bySize)))) {
		plan := usualSchedule
		if n > 1 {
			plan = randomSchedule(random)
		}
		if afresh := n%4 < 2; afresh {
			b.restore(start)
		} else {
			b.restore(best.replicas)
			b.takeBackSome(start, random)
		}
		if n == 0 || n%4 != 1 && random.IntN(2) == 0 {
			b.crossRacks(random, n > 0)
		}
		b.anneal(plan)
		if b.grade().countSquares > squares {
			b.restoreCounts(squares)
		}
		b.finishBySwaps()
		found := candidate{b.snapshot(), b.grade(), b.copiedBytes()}
		if n == 0 || found.grade.beats(best.grade) {
			lastGain = n
		}
		if n == 0 || found.betterThan(best) {
			best = found
		}
		if !best.grade.met() && n-lastGain >= patience {
			break
		}
		if best.grade.met() && float64(best.bytes) <= bound*(1+slack*min(1, float64(n+1)/3)) {
			break
		}
	}
	b.restore(best.replicas)
}

// vainAttempts is how many attempts in a row may bring no gain. A partition too
// large for any broker puts the goal out of reach, whatever the schedule.
func (b *byteBalancer) vainAttempts() int {
	if len(b.bySize) == 0 {
		return 0
	}
	largest := float64(b.partitions[b.bySize[len(b.bySize)-1]].size)
	if !slices.ContainsFunc(b.bands, func(band band) bool { return largest <= band.high }) {
		return vainBudget / 4 / len(b.bySize)
	}
	return max(4, vainBudget/len(b.bySize))
}

// takeBackSome returns a random share of the partitions to where they started.
func (b *byteBalancer) takeBackSome(start [][]int, random *rand.Rand) {
	share := 0.05 + 0.4*random.Float64()
	for _, i := range b.bySize {
		if random.Float64() < share {
			b.place(&b.partitions[i], start[i])
		}
	}
}

// crossRacks makes, largest first, moves between racks that cannot be wasted:
// from a broker and a rack with too much to a broker and a rack with too little.
// Few partitions can change rack, and annealing would use up the small ones first.
func (b *byteBalancer) crossRacks(random *rand.Rand, vary bool) {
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
		if vary && random.IntN(4) == 0 {
			continue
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
