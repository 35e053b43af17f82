package main

import (
	"fmt"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// standing is how far a partition is from being led by its preferred replica.
type standing int

const (
	led standing = iota
	ready
	gone
	notAsPlanned
	leaderless
	preferredDown
	preferredBehind
)

func standingOf(c candidate, state *cluster.State) standing {
	p := state.Partition(c.TopicPartition)
	if p == nil || len(p.Replicas) == 0 {
		return gone
	}
	switch preferred := p.Replicas[0]; {
	case c.planned.Known && c.planned.Value != preferred:
		return notAsPlanned
	case p.Leader == preferred:
		return led
	case state.Serves(p, preferred) && slices.Contains(p.ISR, preferred):
		return ready
	case p.Leader == assign.NoLeader:
		return leaderless
	case !state.Live(preferred):
		return preferredDown
	}
	return preferredBehind
}

// obstacle says why a partition is neither led, ready nor gone.
func obstacle(c candidate, state *cluster.State) error {
	preferred := state.Partition(c.TopicPartition).Replicas[0]
	switch standingOf(c, state) {
	case notAsPlanned:
		return fmt.Errorf("the input puts broker %d first, but the cluster broker %d; apply it first", c.planned.Value, preferred)
	case leaderless:
		return fmt.Errorf("no leader, and preferred broker %d cannot lead; see kafka-unclean-fix", preferred)
	case preferredDown:
		return fmt.Errorf("preferred broker %d is down, so out of sync", preferred)
	}
	return fmt.Errorf("preferred broker %d is out of sync", preferred)
}
