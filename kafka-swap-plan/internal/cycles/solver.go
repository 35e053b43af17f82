// Package cycles spreads items over brokers as evenly as a market allows and,
// among the evenest results, at the least cost.
//
// It is a minimum-cost flow on a graph of brokers alone. The edge from a to b
// costs what the cheapest item on a costs to pass to b. One more node, the hub,
// prices imbalance above everything else: leaving it for a broker earns that
// broker's load, and returning from one pays its load. The spread is optimal
// exactly when no cycle has a negative cost, so the solver passes items round
// such cycles until none is left.
package cycles

import (
	"math"
	"slices"
)

const (
	// Impossible is the cost of a pass that the rules forbid.
	Impossible = math.MaxInt64 / 4
	// Unit is the cost of one change. No pass may cost two; fractions break ties.
	Unit = 1 << 26
)

// Market is the items and the rules for passing them between brokers. The
// places that one item may occupy must be the bases of a matroid.
type Market interface {
	Cost(item, from, to int) int64
	Pass(item, from, to int)
	// Find returns an item that costs at most enough to pass, or else the cheapest.
	Find(from, to int, enough int64) (item int, cost int64)
	// Quote offers every pass that may have become cheaper since the last
	// call, and at first all of them.
	Quote(*Solver)
}

// Solver holds the graph. Its edges are optimistic: never dearer than the last
// quote, and corrected only when a cycle needs them.
type Solver struct {
	market Market
	load   []int
	edges  [][]int64
	search
}

// Solve passes items until load, which the market keeps up to date, is optimal.
func Solve(market Market, load []int) {
	s := &Solver{market: market, load: load, search: newSearch(len(load))}
	for range load {
		s.edges = append(s.edges, slices.Repeat([]int64{Impossible}, len(load)))
	}
	for {
		market.Quote(s)
		cycle := s.negativeCycle()
		if cycle == nil {
			return
		}
		for ; cycle != nil; cycle = s.negativeCycle() {
			s.cancel(cycle)
		}
	}
}

// Offers returns the cheapest known cost from one broker to each other. A
// market that knows better writes its cost there during Quote.
func (s *Solver) Offers(from int) []int64 {
	s.enqueue(from)
	return s.edges[from]
}

func (s *Solver) hub() int { return len(s.load) }

func (s *Solver) cost(from, to int) int64 {
	imbalance := 2 * Unit * int64(len(s.load)) // dearer than any path
	switch {
	case from == s.hub():
		return -imbalance * int64(s.load[to]-1)
	case to == s.hub():
		return imbalance * int64(s.load[from])
	}
	return s.edges[from][to]
}

type pass struct{ item, from, to int }

// cancel passes items round a cycle for as long as that pays.
func (s *Solver) cancel(cycle []int) {
	var passes []pass
	for {
		passes = passes[:0]
		total := int64(0)
		for i, from := range cycle {
			to := cycle[(i+1)%len(cycle)]
			if from == s.hub() || to == s.hub() {
				total += s.cost(from, to)
				continue
			}
			item, cost := s.market.Find(from, to, s.edges[from][to])
			if s.edges[from][to] = max(s.edges[from][to], cost); cost == Impossible {
				return
			}
			passes, total = append(passes, pass{item, from, to}), total+cost
		}
		if total >= 0 {
			return
		}
		if !s.carryOut(passes) {
			s.market.Quote(s)
			cycle = s.shortcut(cycle)
		}
	}
}

// carryOut makes all the passes or, if two of one item exclude each other, none.
func (s *Solver) carryOut(passes []pass) bool {
	for i, p := range passes {
		if s.market.Cost(p.item, p.from, p.to) == Impossible {
			for i--; i >= 0; i-- {
				s.market.Pass(passes[i].item, passes[i].to, passes[i].from)
			}
			return false
		}
		s.market.Pass(p.item, p.from, p.to)
	}
	return true
}

// shortcut finds a shorter negative cycle inside one whose passes exclude each
// other. In a matroid such passes can swap destinations, so there is one.
func (s *Solver) shortcut(cycle []int) []int {
	for first := range cycle {
		path, total := []int{cycle[first]}, int64(0)
		for len(path) < len(cycle)-1 {
			next := cycle[(first+len(path))%len(cycle)]
			total += s.cost(path[len(path)-1], next)
			if path = append(path, next); total+s.cost(next, path[0]) < 0 {
				return path
			}
		}
	}
	panic("cycles: the market's rules are not a matroid")
}
