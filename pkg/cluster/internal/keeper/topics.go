package keeper

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"example.com/kafka-pipekit/pkg/assign"
)

const reassignPath = "/admin/reassign_partitions"

// Topic is a topic's assignment. Adding and Removing exist from Kafka 2.4.
type Topic struct {
	ID       string                      `json:"topic_id"`
	Replicas map[int32][]assign.BrokerID `json:"partitions"`
	Adding   map[int32][]assign.BrokerID `json:"adding_replicas"`
	Removing map[int32][]assign.BrokerID `json:"removing_replicas"`
}

// Leadership is what the controller last decided for a partition.
type Leadership struct {
	Leader assign.BrokerID   `json:"leader"`
	Epoch  int32             `json:"leader_epoch"`
	ISR    []assign.BrokerID `json:"isr"`
}

// TopicNames lists every topic.
func (s *Session) TopicNames(ctx context.Context) ([]string, error) {
	return s.Children(ctx, "/brokers/topics")
}

// Topic reads a topic's assignment; it is nil if there is no such topic.
func (s *Session) Topic(ctx context.Context, name string) (*Topic, error) {
	var topic Topic
	if found, err := s.GetJSON(ctx, "/brokers/topics/"+name, &topic); !found {
		return nil, err
	}
	return &topic, nil
}

// Leadership reads a partition's state. One that never had a leader has none.
func (s *Session) Leadership(ctx context.Context, tp assign.TopicPartition) (Leadership, error) {
	state := Leadership{Leader: assign.NoLeader, Epoch: -1}
	_, err := s.GetJSON(ctx, fmt.Sprintf("/brokers/topics/%s/partitions/%d/state", tp.Topic, tp.Partition), &state)
	return state, err
}

// Target is one entry of the reassignment node. The controller ignores the
// whole node if an entry has any other key.
type Target struct {
	assign.TopicPartition
	Replicas []assign.BrokerID `json:"replicas"`
}

type batch[T any] struct {
	Version    int `json:"version"`
	Partitions []T `json:"partitions"`
}

// Reassignments reads the batch that the controller is working on.
func (s *Session) Reassignments(ctx context.Context) ([]Target, error) {
	var node batch[Target]
	_, err := s.GetJSON(ctx, reassignPath, &node)
	return node.Partitions, err
}

// Reassign starts as many of the targets as fit in the node, and counts them.
func (s *Session) Reassign(ctx context.Context, targets []Target) (int, error) {
	return SubmitBatch(ctx, s, reassignPath, targets)
}

// SubmitBatch hands the controller the leading entries that fit in one node,
// and counts them. ErrNodeExists means that it is still busy with another batch.
func SubmitBatch[T any](ctx context.Context, s *Session, path string, entries []T) (int, error) {
	for {
		data, err := json.Marshal(batch[T]{Version: 1, Partitions: entries})
		if err != nil {
			return 0, err
		}
		if len(data) > MaxNodeSize && len(entries) > 1 {
			entries = entries[:max(1, len(entries)*MaxNodeSize/len(data)*9/10)]
			continue
		}
		if err := s.Create(ctx, path, data); err != nil {
			return 0, err
		}
		return len(entries), nil
	}
}

// Incarnation tells a topic from an earlier one of the same name, where Kafka
// has no topic ids. It is empty if there is no such topic.
func (s *Session) Incarnation(ctx context.Context, name string) (string, error) {
	node, err := s.Get(ctx, "/brokers/topics/"+name)
	if errors.Is(err, ErrNoNode) {
		return "", nil
	}
	return fmt.Sprintf("zxid:%x", node.Created), err
}

// ElectPreferred starts as many of the elections as fit in the node, and counts them.
func (s *Session) ElectPreferred(ctx context.Context, partitions []assign.TopicPartition) (int, error) {
	return SubmitBatch(ctx, s, "/admin/preferred_replica_election", partitions)
}
