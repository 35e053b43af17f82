package cluster

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster/internal/keeper"
)

// MaxBatch is the most partitions in one request to the controller. KRaft
// refuses an operation of over 10,000 records.
const MaxBatch = 5000

// ErrBusy means that an old controller is still working on another batch, or
// that this one was full. Send the partition again later.
var ErrBusy = errors.New("the controller takes one batch at a time")

// Reassign starts moving each partition to its Replicas; a new order alone
// applies at once. Sending a target again is harmless.
func (c *Cluster) Reassign(ctx context.Context, targets []assign.Partition) Failures[assign.TopicPartition] {
	failures := Failures[assign.TopicPartition]{}
	var valid []assign.Partition
	for _, target := range targets {
		if len(target.Replicas) == 0 { // on the wire that would cancel a move
			failures[target.TopicPartition] = errors.New("the replica list is empty")
		} else {
			valid = append(valid, target)
		}
	}
	if c.HasReassignmentAPI() {
		c.alterAssignments(ctx, valid, failures)
	} else if len(valid) > 0 {
		c.reassignThroughZooKeeper(ctx, valid, failures)
	}
	return failures
}

// CancelMoves stops moves and deletes their new copies; it does not restore
// the replica order. A partition that is not moving fails with ErrNotMoving.
func (c *Cluster) CancelMoves(ctx context.Context, partitions []assign.TopicPartition) Failures[assign.TopicPartition] {
	failures := Failures[assign.TopicPartition]{}
	targets := make([]assign.Partition, len(partitions))
	for i, tp := range partitions {
		targets[i].TopicPartition = tp
	}
	c.alterAssignments(ctx, targets, failures)
	return failures
}

func (c *Cluster) alterAssignments(ctx context.Context, targets []assign.Partition, failures Failures[assign.TopicPartition]) {
	for batch := range slices.Chunk(targets, MaxBatch) {
		request := kmsg.NewPtrAlterPartitionAssignmentsRequest()
		request.TimeoutMillis = c.timeoutMillis()
		for _, group := range byTopic(batch, func(p assign.Partition) string { return p.Topic }) {
			topic := kmsg.AlterPartitionAssignmentsRequestTopic{Topic: group.topic}
			for _, p := range group.items {
				topic.Partitions = append(topic.Partitions, kmsg.AlterPartitionAssignmentsRequestTopicPartition{Partition: p.Partition, Replicas: p.Replicas})
			}
			request.Topics = append(request.Topics, topic)
		}
		reply, err := askController(ctx, c, request, func(reply *kmsg.AlterPartitionAssignmentsResponse) error {
			return refusal(request, reply.ErrorCode, reply.ErrorMessage)
		})
		if err != nil {
			for _, p := range batch {
				failures[p.TopicPartition] = err
			}
			continue
		}
		for _, topic := range reply.Topics {
			for _, p := range topic.Partitions {
				failures.Add(assign.TopicPartition{Topic: topic.Topic, Partition: p.Partition}, refusal(request, p.ErrorCode, p.ErrorMessage))
			}
		}
	}
}

func (c *Cluster) reassignThroughZooKeeper(ctx context.Context, targets []assign.Partition, failures Failures[assign.TopicPartition]) {
	entries := make([]keeper.Target, len(targets))
	for i, target := range targets {
		entries[i] = keeper.Target{TopicPartition: target.TopicPartition, Replicas: target.Replicas}
	}
	started := 0
	session, err := c.zooKeeper(ctx)
	if c.noBrokers != nil { // how new the brokers are is unknown, and nothing could be confirmed
		err = c.noBrokers
	}
	if err == nil {
		started, err = session.Reassign(ctx, entries)
	}
	if err == nil || errors.Is(err, keeper.ErrNodeExists) {
		err = ErrBusy
	}
	for _, entry := range entries[started:] {
		failures[entry.TopicPartition] = err
	}
}
