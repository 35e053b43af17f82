package layout

import "slices"

// unevenTopicWeight makes a step towards even topics outweigh the two counts that it may upset.
const unevenTopicWeight = 8

// forced reports whether something other than balance asks for p's change.
func (b *budget) forced(p *pending) bool {
	return len(p.target) != len(p.origin) || slices.ContainsFunc(p.origin, b.isLeaving) ||
		b.spread(p.target, nobody) > b.spread(p.origin, nobody) || missing(p.given, p.origin) > 0
}

// keepOnlyProgress takes the latest steps back until the rest improve on the
// start. A search by bytes may head somewhere else on each run, so parts that
// gain nothing could undo each other for ever.
func (b *budget) keepOnlyProgress(queue []*pending, start float64) {
	begun := func(p *pending) bool { return b.forced(p) && missing(p.replicas, p.origin) > 0 }
	if len(b.taken) == 0 || slices.ContainsFunc(queue, begun) {
		return
	}
	made := b.movesPlanned()
	for len(b.taken) > 0 && b.imbalance() >= start {
		keep := len(b.taken) * 3 / 4
		for _, was := range slices.Backward(b.taken[keep:]) {
			b.place(was.partition, was.list)
		}
		b.taken = b.taken[:keep]
	}
	b.outcome.Postponed += made - b.movesPlanned()
	if len(b.taken) == 0 && !slices.ContainsFunc(queue, b.forced) {
		b.obstaclef("no part of the plan that fits the budget improves the balance; the whole plan needs --max-moves %d and --max-bytes %d",
			b.outcome.Postponed, b.bytesOwed(queue))
		b.outcome.Postponed, b.outcome.Unmet = 0, true
	}
}

func (b *budget) bytesOwed(queue []*pending) (bytes int64) {
	for _, p := range queue {
		bytes += p.size * int64(missing(p.target, p.replicas))
	}
	return max(1, bytes)
}

// imbalance is one measure for a balance of bytes and all that is balanced with
// them, in squared replicas of the mean size.
func (b *budget) imbalance() float64 {
	if !b.goals.Bytes {
		return 0
	}
	var stored int64
	for _, bytes := range b.bytes {
		stored += bytes
	}
	meanSize, total := max(1, float64(stored)/float64(max(1, sum(b.counts)))), 0.0
	for _, broker := range b.openBrokers() {
		over := (float64(b.bytes[broker]) - b.shares[b.brokers[broker].rack]) / meanSize
		if total += over * over; b.goals.Replicas {
			total += float64(b.counts[broker] * b.counts[broker])
		}
	}
	if b.goals.Topics {
		for t := range b.topics {
			total += unevenTopicWeight * float64(b.unevenness(t))
		}
	}
	return total
}
