package cycles

import "slices"

const noParent = -1

// search is a Bellman-Ford search that goes on where it left off: the labels
// stay from one cycle to the next, so only what changed is looked at again.
type search struct {
	label  []int64
	parent []int
	queue  []int
	queued []bool
}

func newSearch(brokers int) search {
	nodes := brokers + 1
	return search{label: make([]int64, nodes), parent: make([]int, nodes), queued: make([]bool, nodes)}
}

func (s *search) enqueue(broker int) {
	if !s.queued[broker] {
		s.queue, s.queued[broker] = append(s.queue, broker), true
	}
}

// negativeCycle returns the nodes of a cycle in order, or nil if there is none.
func (s *Solver) negativeCycle() []int {
	hub := s.hub()
	if slices.Min(s.label) < -Impossible/2 { // labels only ever fall
		clear(s.label)
		for broker := range hub {
			s.enqueue(broker)
		}
	}
	for node := range s.parent {
		s.parent[node] = noParent
	}
	for {
		for to := range hub {
			if cycle := s.relax(hub, to); cycle != nil {
				return cycle
			}
		}
		if cycle := s.settleBrokers(); cycle != nil {
			return cycle
		}
		// The hub comes last and by its best edge, so that a cycle through it
		// leads from the fullest broker to the emptiest by the cheapest path.
		best, lowest := noParent, s.label[hub]
		for from := range hub {
			if label := s.label[from] + s.cost(from, hub); label < lowest {
				best, lowest = from, label
			}
		}
		if best == noParent {
			return nil
		}
		if cycle := s.relax(best, hub); cycle != nil {
			return cycle
		}
	}
}

func (s *Solver) settleBrokers() []int {
	for len(s.queue) > 0 {
		from := s.queue[0]
		s.queue, s.queued[from] = s.queue[1:], false
		label := s.label[from]
		for to, cost := range s.edges[from] {
			if label+cost >= s.label[to] {
				continue
			}
			if cycle := s.relax(from, to); cycle != nil {
				s.enqueue(from)
				return cycle
			}
		}
	}
	return nil
}

// relax lowers the label of to by way of from, unless that closes a cycle.
func (s *Solver) relax(from, to int) (cycle []int) {
	label := s.label[from] + s.cost(from, to)
	if label >= s.label[to] {
		return nil
	}
	ancestor := from
	for ancestor != noParent && ancestor != to {
		ancestor = s.parent[ancestor]
	}
	if ancestor == to {
		for node := from; node != to; node = s.parent[node] {
			cycle = append(cycle, node)
		}
		cycle = append(cycle, to)
		slices.Reverse(cycle)
		return cycle
	}
	s.label[to], s.parent[to] = label, from
	if to != s.hub() {
		s.enqueue(to)
	}
	return nil
}
