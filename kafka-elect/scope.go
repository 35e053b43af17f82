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
	topics  []string
	brokers []assign.BrokerID
	all     bool
	input   *assign.Scope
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

// choose lists the partitions in scope.
func (s *scope) choose(state *cluster.State) (chosen []candidate, err error) {
	if err := state.Absent.Err(); err != nil && !s.wholeCluster() {
		return nil, fmt.Errorf("topic %w", err)
	}
	if s.listsPartitions() {
		return s.listed(state)
	}
	for _, p := range state.Partitions {
		if len(p.Replicas) > 0 && (len(s.brokers) == 0 || slices.Contains(s.brokers, p.Replicas[0])) {
			chosen = append(chosen, candidate{TopicPartition: p.TopicPartition})
		}
	}
	return chosen, state.CheckBrokers(s.brokers)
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
