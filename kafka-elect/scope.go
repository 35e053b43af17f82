package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
)

// scope is the partitions that the flags, or else the input, ask for.
type scope struct {
	topics   []string
	brokers  []assign.BrokerID
	all      bool
	internal bool
	input    *assign.Scope
}

// candidate is a partition in scope, and whom the input expects to be its first replica.
type candidate struct {
	assign.TopicPartition
	planned assign.Optional[assign.BrokerID]
}

func (s *scope) read(ctx context.Context, session *command.Session) (err error) {
	byFlags := s.all || len(s.topics)+len(s.brokers) > 0
	switch {
	case byFlags && session.InputFile() != "":
		return command.Usagef("give either a file or --topic, --broker or --all")
	case s.all && len(s.topics)+len(s.brokers) > 0:
		return command.Usagef("--all cannot be narrowed by --topic or --broker; leave it out")
	case byFlags:
		return nil
	case session.InputFile() == "" && command.IsTerminal(os.Stdin):
		return command.Usagef("nothing to elect: give a file, --topic, --broker or --all")
	}
	if s.input, err = session.ReadScope(ctx, session.InputFile()); err == nil {
		s.topics = s.input.Topics
	}
	return err
}

func (s *scope) listsPartitions() bool { return s.input != nil && s.input.Topics == nil }

func (s *scope) wholeCluster() bool { return s.input == nil && len(s.topics) == 0 }

func (s *scope) topicsToRead() cluster.Topics {
	switch {
	case s.listsPartitions():
		return cluster.TopicsOf(s.input.Partitions)
	case s.wholeCluster():
		return cluster.AllTopics
	}
	return cluster.Named(s.topics...)
}

// choose lists the partitions in scope, and counts the internal ones that need
// an election but were not asked for.
func (s *scope) choose(state *cluster.State) (chosen []candidate, unasked int, err error) {
	if err := state.Absent.Err(); err != nil && !s.wholeCluster() {
		return nil, 0, fmt.Errorf("topic %w", err)
	}
	if s.listsPartitions() {
		chosen, err = s.listed(state)
		return chosen, 0, err
	}
	for _, broker := range s.brokers {
		if !state.Knows(broker) {
			return nil, 0, fmt.Errorf("there is no broker %d; the live ones are %s", broker, assign.FormatIDs(state.LiveIDs()))
		}
	}
	for _, topic := range state.Topics {
		for _, p := range state.PartitionsOf(topic.Name) {
			switch {
			case len(p.Replicas) == 0 || len(s.brokers) > 0 && !slices.Contains(s.brokers, p.Replicas[0]):
			case !topic.Internal || s.internal || !s.wholeCluster():
				chosen = append(chosen, candidate{TopicPartition: p.TopicPartition})
			case p.Leader != p.Replicas[0]:
				unasked++
			}
		}
	}
	return chosen, unasked, nil
}

func (s *scope) listed(state *cluster.State) ([]candidate, error) {
	chosen, missing := make([]candidate, len(s.input.Partitions)), cluster.Failures[assign.TopicPartition]{}
	for i, tp := range s.input.Partitions {
		if chosen[i].TopicPartition = tp; state.Partition(tp) == nil {
			missing[tp] = errors.New("no such partition")
		}
		if s.input.Document != nil {
			chosen[i].planned = assign.Known(s.input.Document.Partitions[i].Replicas[0])
		}
	}
	return chosen, missing.Err()
}

func names(candidates []candidate) []assign.TopicPartition {
	partitions := make([]assign.TopicPartition, len(candidates))
	for i, c := range candidates {
		partitions[i] = c.TopicPartition
	}
	return partitions
}
