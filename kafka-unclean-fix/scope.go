package main

import (
	"errors"
	"fmt"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// scope is the partitions that the flags or the input ask about. The zero value is all of them.
type scope struct {
	topics []string
	all    bool
	input  *assign.Scope
}

func (s *scope) byFlags() bool { return s.all || len(s.topics) > 0 }

func (s *scope) wholeCluster() bool { return s.all || s.input == nil && len(s.topics) == 0 }

func (s *scope) listsPartitions() bool { return s.input != nil && s.input.Topics == nil }

func (s *scope) namedTopics() []string {
	if s.input != nil {
		return s.input.Topics
	}
	return s.topics
}

func (s *scope) topicsToRead() cluster.Topics {
	switch {
	case s.wholeCluster():
		return cluster.AllTopics
	case s.listsPartitions():
		return cluster.TopicsOf(s.input.Partitions)
	}
	return cluster.Named(s.namedTopics()...)
}

// check refuses a scope that names what the cluster does not have.
func (s *scope) check(state *cluster.State) error {
	if err := state.Absent.Err(); err != nil && !s.wholeCluster() {
		return fmt.Errorf("topic %w", err)
	}
	for _, topic := range s.topics {
		if state.Topic(topic) == nil {
			return fmt.Errorf("topic %s: no such topic", topic)
		}
	}
	missing := cluster.Failures[assign.TopicPartition]{}
	if s.listsPartitions() {
		for _, tp := range s.input.Partitions {
			if state.Partition(tp) == nil {
				missing[tp] = errors.New("no such partition")
			}
		}
	}
	return missing.Err()
}

// leaderless lists the partitions in scope that have no leader.
func (s *scope) leaderless(state *cluster.State) (partitions []assign.TopicPartition) {
	for i := range state.Partitions {
		if p := &state.Partitions[i]; p.Leader == assign.NoLeader && (!s.listsPartitions() || s.position(p.TopicPartition) >= 0) {
			partitions = append(partitions, p.TopicPartition)
		}
	}
	return partitions
}

func (s *scope) position(tp assign.TopicPartition) int {
	if i, found := slices.BinarySearchFunc(s.input.Partitions, tp, assign.TopicPartition.Compare); found {
		return i
	}
	return -1
}

// allows reports whether the user has consented to losing data in a topic. A
// document lists whatever was leaderless, so it does not count as naming one.
func (s *scope) allows(topic *cluster.Topic) bool {
	return !topic.Internal || slices.Contains(s.topics, topic.Name) || s.input != nil && s.input.Document == nil
}

// reviewedSurvivors lists the replicas that were alive when the input, a
// document that shows the partition leaderless, was made.
func (s *scope) reviewedSurvivors(tp assign.TopicPartition) (alive []assign.BrokerID) {
	if s.input == nil || s.input.Document == nil || !s.input.Document.Partitions[s.position(tp)].Leaderless() {
		return nil
	}
	for _, broker := range s.input.Document.Brokers {
		if !broker.Down {
			alive = append(alive, broker.ID)
		}
	}
	return alive
}
