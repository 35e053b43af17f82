package layout

import "slices"

const (
	homeChance      = 0.3  // that a replica which the plan moves is offered its old place
	swapChance      = 0.15 // that a replica is swapped, where its topic would let it move alone
	sameTopicChance = 0.7  // that it is then swapped within its topic
	// A partner of like size is looked for downwards, from within so many ranks of the size in hand.
	ranksBelow, ranksAbove = 16, 48
)

// trade sends a replica of give from one broker to another and, unless take is nil, one of take back.
type trade struct {
	give, take *partition
	from, to   int
	topics     int // the growth in brokers' distance from their topic windows
}

// propose draws a trade that the rules allow, more often of a large partition. It may draw none.
func (s *shaker) propose() (t trade, ok bool) {
	draw := s.random.Float64()
	rank := len(s.bySize) - 1 - int(draw*draw*float64(len(s.bySize)))
	t.give = &s.partitions[s.bySize[rank]]
	if t.from = s.pick(t.give.replicas); !s.canGive(t.give, t.from) {
		return t, false
	}
	if t.to = s.destination(t.give, t.from); !s.canMove(t.give, t.from, t.to) {
		return t, false
	}
	if t.topics = s.topicGrowth(t.give, t.from, t.to); t.topics <= 0 && !s.chance(swapChance) {
		return t, true
	}
	if topic := &s.topics[t.give.topic]; topic.counts[t.to] > 0 && (t.topics > 0 || s.chance(sameTopicChance)) {
		size, start := topic.end-topic.first, s.random.IntN(topic.end-topic.first)
		t.take = s.partner(t, size, func(n int) int { return topic.first + (start+n)%size })
	} else {
		start := max(0, min(len(s.bySize)-1, rank-ranksBelow+s.random.IntN(ranksBelow+ranksAbove)))
		t.take = s.partner(t, start+1, func(n int) int { return s.bySize[start-n] })
	}
	if t.take == nil {
		return t, false
	}
	if t.topics += s.topicGrowth(t.take, t.to, t.from); t.take.topic == t.give.topic {
		t.topics = 0
	}
	return t, true
}

func (s *shaker) destination(p *partition, from int) int {
	if p.copies(from) > 0 && len(p.home) > 0 && s.chance(homeChance) {
		start := s.random.IntN(len(p.home))
		for n := range p.home {
			if to := p.home[(start+n)%len(p.home)]; s.canMove(p, from, to) {
				return to
			}
		}
	}
	if to := s.pick(s.open); s.fitsRack(p, from, s.brokers[to].rack) {
		return to
	}
	return s.pick(s.racks[s.brokers[from].rack])
}

// partner is the first of some candidates that can go the other way, or nil.
// A broker has a share of most runs of partitions, so a long search is in vain.
func (s *shaker) partner(t trade, candidates int, nth func(int) int) *partition {
	for n := range min(candidates, 4*len(s.open)) {
		if p := &s.partitions[nth(n)]; slices.Contains(p.replicas, t.to) && s.canMove(p, t.to, t.from) && s.mayRelocate(p) {
			return p
		}
	}
	return nil
}

func (s *shaker) pick(brokers []int) int { return brokers[s.random.IntN(len(brokers))] }

func (s *shaker) chance(probability float64) bool { return s.random.Float64() < probability }
