package layout

import (
	"math"
	"math/rand/v2"
)

const (
	// Heat starts between two shares of the largest partition, and ends at lastHeat of the mean one.
	coolestStart, hottestStart, lastHeat = 0.025, 0.4, 0.003
	// ownHeat of its size is the most heat that a partition feels. Small ones
	// would else scatter, and hide from the large ones what each broker needs.
	ownHeat = 0.03
	// A broker's bytes are held as softly as byteGive times the heat; its count
	// weighs countHold times the heat, or that of half a mean partition if less.
	byteGive, countHold = 40, 0.2
	// Over the last firmingShare of the rounds the limits grow firming times as stiff.
	firmingShare, firming = 0.1, 100
	// shakeFee of the mean size is added to each copy, as chance favours many small ones.
	shakeFee = 0.05
	// How fast prices follow the loads, in each round.
	slowestRate, fastestRate = 0.025, 0.2
)

// limit holds a load in a band by an augmented Lagrangian: a squared penalty,
// on a load that is shifted for as long as it stays outside. The shift acts as
// a price, so the penalty can be soft enough for large partitions to move.
type limit struct {
	band
	weight, shift float64
}

func (l *limit) cost(load, change float64) float64 { return l.weight * l.growth(load+l.shift, change) }

// reprice follows the load, and keeps the price as the weight changes.
func (l *limit) reprice(load, weight, rate float64) {
	load += l.shift
	l.shift += rate * (load - min(max(load, l.low), l.high) - l.shift)
	l.shift, l.weight = l.shift*l.weight/weight, weight
}

// shaker improves a layout by simulated annealing. Sweeps make only single
// moves that pay at once, and so keep their early choices of large partitions.
// It also swaps replicas and, while hot, accepts small losses.
type shaker struct {
	*byteBalancer
	random      *rand.Rand
	byteLimits  []limit // by broker
	countLimits []limit
	fee, heat   float64
}

// shake tries, in each round, as many trades as there are partitions that may move.
func (b *byteBalancer) shake(random *rand.Rand, rounds int) {
	meanSize := b.meanSize()
	s := &shaker{
		byteBalancer: b, random: random, fee: shakeFee * meanSize,
		byteLimits: make([]limit, len(b.brokers)), countLimits: make([]limit, len(b.brokers)),
	}
	margin, countBands := b.margin(), b.countBands()
	for _, broker := range b.open {
		s.byteLimits[broker].band, s.countLimits[broker].band = b.bandOf(broker).inset(margin), band{0, math.Inf(1)}
		if b.goals.Replicas {
			s.countLimits[broker].band = countBands[b.brokers[broker].rack]
		}
	}
	// What lets the largest partitions settle best differs between clusters, so each shake draws its own.
	hot := between(coolestStart, hottestStart, random.Float64()) * max(meanSize, b.largestSize())
	rate := between(slowestRate, fastestRate, random.Float64())
	for round := range rounds {
		done := float64(round) / float64(rounds)
		stiffness := math.Pow(firming, max(0, 1-(1-done)/firmingShare))
		s.heat = between(hot, lastHeat*meanSize, done)
		b.windows.centreNear(random.Float64() - 0.5)
		for _, broker := range b.open {
			s.byteLimits[broker].reprice(float64(b.bytes[broker]), stiffness/(byteGive*s.heat), rate)
			s.countLimits[broker].reprice(float64(b.counts[broker]), stiffness*countHold*min(s.heat, meanSize/2), rate)
		}
		for range b.bySize {
			if t, ok := s.propose(); ok && s.accepts(t) {
				b.move(t.give, t.from, t.to)
				if t.take != nil {
					b.move(t.take, t.to, t.from)
				}
			}
		}
	}
}

// between goes a share of the way from first to last, by equal ratios.
func between(first, last, share float64) float64 { return first * math.Pow(last/first, share) }

// accepts never lets a topic grow more uneven, and always lets one grow more even.
func (s *shaker) accepts(t trade) bool {
	if t.topics != 0 {
		return t.topics < 0
	}
	cost, bytes, count := s.copyCost(t.give, t.from, t.to), float64(t.give.size), 1.0
	if t.take != nil {
		cost, bytes, count = cost+s.copyCost(t.take, t.to, t.from), bytes-float64(t.take.size), 0
	}
	cost += s.loadCost(t.from, -bytes, -count) + s.loadCost(t.to, bytes, count)
	return cost <= min(s.heat, ownHeat*(float64(t.give.size)+s.fee))*s.random.ExpFloat64()
}

func (s *shaker) copyCost(p *partition, from, to int) float64 {
	return float64(p.copies(to)-p.copies(from)) * (float64(p.size) + s.fee)
}

func (s *shaker) loadCost(b int, bytes, count float64) float64 {
	return s.byteLimits[b].cost(float64(s.bytes[b]), bytes) + s.countLimits[b].cost(float64(s.counts[b]), count)
}
