package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
)

// Snapshot is the live assignment as a document. A partition in mid-move is
// recorded with its target; sizes that cannot be read are left unknown, with a warning.
func (c *Cluster) Snapshot(ctx context.Context, topics Topics, withSizes bool) (*assign.Document, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var dirs map[assign.BrokerID][]LogDir
	var unsized Failures[assign.BrokerID]
	var sizing sync.WaitGroup
	if withSizes && topics.all { // nothing to narrow it by, so it need not wait
		sizing.Go(func() { dirs, unsized = c.LogDirs(ctx, c.liveBrokers(), nil) })
	}
	state, err := c.settledState(ctx, topics)
	if err != nil {
		return nil, err
	}
	if topics.all {
		if err := c.warnOfHiddenTopics(ctx); err != nil {
			return nil, err
		}
	}
	document := state.document(c.ID(), c.RecallISRs(ctx, state, state.WithoutISR()) == nil)
	fenced, err := c.FencedBrokers(ctx)
	if err != nil && !errors.Is(err, ErrUnsupported) {
		c.config.Warnf("the racks of dead brokers are unknown: %v", err)
	}
	document.Brokers = state.withDeadBrokers(fenced)
	if !withSizes {
		return document, nil
	}
	if !topics.all {
		dirs, unsized = c.LogDirs(ctx, c.liveBrokers(), state.Names())
	}
	sizing.Wait()
	if c.noBrokers != nil {
		c.config.Warnf("sizes are unknown: %v", c.noBrokers)
	} else if err := unsized.Err(); err != nil {
		c.config.Warnf("cannot read sizes from broker %v", err)
	}
	for i, size := range state.Sizes(dirs) {
		document.Partitions[i].Size = size
	}
	return document, nil
}

// settledState guards against taking a move's union of old and new replicas
// for the assignment, which would raise the replication factor for good.
func (c *Cluster) settledState(ctx context.Context, topics Topics) (*State, error) {
	state, err := c.Describe(ctx, topics)
	if err == nil && len(state.longerThanSiblings()) > 0 {
		time.Sleep(100 * time.Millisecond) // the broker may not yet have heard that a move ended
		state, err = c.Describe(ctx, topics)
	}
	if err != nil {
		return nil, err
	}
	if err := state.Absent.Err(); err != nil {
		return nil, fmt.Errorf("topic %w", err)
	}
	if state.MovesUnknown == nil {
		return state, nil
	}
	if err := state.possibleMoves().Err(); err != nil {
		return nil, fmt.Errorf("%w\n%w", err, state.MovesUnknown)
	}
	if !state.allInSync() {
		c.config.Warnf("taking it that no move is waiting for a dead broker; %v", state.MovesUnknown)
	}
	return state, nil
}

// longerThanSiblings lists the resting partitions with more replicas than another of their topic.
func (s *State) longerThanSiblings() []*Partition {
	var longer []*Partition
	for _, topic := range s.Topics {
		partitions, shortest := s.PartitionsOf(topic.Name), math.MaxInt
		for i := range partitions {
			shortest = min(shortest, len(partitions[i].Target()))
		}
		for i := range partitions {
			if partitions[i].Move == nil && len(partitions[i].Replicas) > shortest {
				longer = append(longer, &partitions[i])
			}
		}
	}
	return longer
}

// possibleMoves finds the signs of a move where moves cannot be listed.
func (s *State) possibleMoves() Failures[assign.TopicPartition] {
	suspects := Failures[assign.TopicPartition]{}
	for i := range s.Partitions {
		if p := &s.Partitions[i]; p.Leader != assign.NoLeader && slices.ContainsFunc(assign.Without(p.Replicas, p.ISR), s.Live) {
			suspects[p.TopicPartition] = errors.New("a live replica is catching up, so it may be in mid-move")
		}
	}
	for _, p := range s.longerThanSiblings() {
		if len(p.ISR) < len(p.Replicas) {
			suspects[p.TopicPartition] = errors.New("more replicas than the rest of the topic, so it may be in mid-move")
		}
	}
	return suspects
}

// document leaves an empty ISR unknown unless it can be believed.
func (s *State) document(clusterID string, trustEmptyISR bool) *assign.Document {
	document := &assign.Document{ClusterID: clusterID, Partitions: make([]assign.Partition, len(s.Partitions))}
	for i := range s.Partitions {
		p := &s.Partitions[i]
		document.Partitions[i] = assign.Partition{TopicPartition: p.TopicPartition, Replicas: p.Target(), Leader: assign.Known(p.Leader), ISR: p.ISR}
		if len(p.ISR) == 0 && trustEmptyISR {
			document.Partitions[i].ISR = []assign.BrokerID{}
		} else if len(p.ISR) == 0 {
			document.Partitions[i].ISR = nil
		}
	}
	return document
}

// withDeadBrokers adds to the live brokers those that are fenced or only named in a replica list.
func (s *State) withDeadBrokers(fenced []assign.Broker) []assign.Broker {
	known := map[assign.BrokerID]assign.Broker{}
	for _, broker := range slices.Concat(fenced, s.Brokers) {
		known[broker.ID] = broker
	}
	for i := range s.Partitions {
		for _, id := range s.Partitions[i].Replicas {
			if _, listed := known[id]; !listed {
				known[id] = assign.Broker{ID: id, Down: true}
			}
		}
	}
	brokers := slices.Collect(maps.Values(known))
	sortBrokers(brokers)
	return brokers
}
