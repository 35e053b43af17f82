// Package copying follows the replicas that a plan has to copy, and the
// deletion that should come first. It talks to no broker.
package copying

import (
	"errors"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// Work is the replicas of a plan that have yet to come into sync. It goes by
// where they are, so a move counts whoever makes it and however quick it is.
type Work struct {
	incoming map[assign.TopicPartition][]assign.BrokerID
	started  map[assign.TopicPartition]bool
	running  int
}

// NewWork finds what is left of a plan.
func NewWork(plan []assign.Partition, state *cluster.State) *Work {
	w := &Work{incoming: map[assign.TopicPartition][]assign.BrokerID{}, started: map[assign.TopicPartition]bool{}}
	for _, planned := range plan {
		p := state.Partition(planned.TopicPartition)
		if p == nil {
			continue
		}
		// A dead replica that merely stays will copy nothing.
		incoming := slices.DeleteFunc(assign.Without(planned.Replicas, p.ISR), func(id assign.BrokerID) bool {
			return slices.Contains(p.Origin(), id) && (!state.Live(id) || slices.Contains(p.Offline, id))
		})
		if len(incoming) > 0 {
			w.incoming[planned.TopicPartition] = incoming
		}
	}
	w.Observe(state)
	return w
}

// Observe takes in a later state.
func (w *Work) Observe(state *cluster.State) {
	w.running = 0
	for tp, incoming := range w.incoming {
		switch p := state.Partition(tp); {
		case errors.Is(state.Absent[tp.Topic], cluster.ErrUnknownTopic), p != nil && assign.ContainsAll(p.ISR, incoming):
			w.started[tp] = true
			delete(w.incoming, tp)
		case p != nil && assign.ContainsAll(p.Replicas, incoming):
			w.started[tp] = true
			w.running++
		}
	}
}

// Topics is the set of topics with something left to copy.
func (w *Work) Topics() map[string]bool {
	topics := map[string]bool{}
	for tp := range w.incoming {
		topics[tp.Topic] = true
	}
	return topics
}

// Unstarted reports whether a partition's copy has yet to begin.
func (w *Work) Unstarted(tp assign.TopicPartition) bool {
	return w.incoming[tp] != nil && !w.started[tp]
}

// Started counts the partitions whose copy has begun or ended.
func (w *Work) Started() int { return len(w.started) }

// Running reports whether anything was being copied in the last state.
func (w *Work) Running() bool { return w.running > 0 }
