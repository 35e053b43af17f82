package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster/internal/keeper"
	"example.com/kafka-pipekit/pkg/cluster/internal/wire"
)

// ErrPreferredUnavailable means that the first replica is down or out of sync.
var ErrPreferredUnavailable error = kerr.PreferredLeaderNotAvailable

// The types of election. Each is also the first request version that has it.
const (
	preferredElection = 0
	uncleanElection   = 1
)

// ElectPreferred asks that each partition's first replica lead it. One that
// already does is no failure. Old controllers report nothing, so confirm the
// leaders with Await.
func (c *Cluster) ElectPreferred(ctx context.Context, partitions []assign.TopicPartition) Failures[assign.TopicPartition] {
	if !c.supports(kmsg.ElectLeaders) {
		return c.electThroughZooKeeper(ctx, partitions)
	}
	return c.elect(ctx, preferredElection, partitions)
}

// ElectUnclean makes the first live replica of each leaderless partition its
// leader, however little it holds. A partition with a leader is left alone.
func (c *Cluster) ElectUnclean(ctx context.Context, partitions []assign.TopicPartition) Failures[assign.TopicPartition] {
	return c.elect(ctx, uncleanElection, partitions)
}

// HasUncleanElectionAPI is false before Kafka 2.4, where only a config allows an unclean election.
func (c *Cluster) HasUncleanElectionAPI() bool {
	return c.version(kmsg.ElectLeaders) >= uncleanElection
}

func (c *Cluster) elect(ctx context.Context, kind int8, partitions []assign.TopicPartition) Failures[assign.TopicPartition] {
	failures := Failures[assign.TopicPartition]{}
	for batch := range slices.Chunk(partitions, MaxBatch) { // never empty, which could mean all
		request := kmsg.NewPtrElectLeadersRequest()
		request.ElectionType, request.TimeoutMillis = kind, c.timeoutMillis()
		for _, group := range numbersByTopic(batch) {
			request.Topics = append(request.Topics, kmsg.ElectLeadersRequestTopic{Topic: group.topic, Partitions: group.items})
		}
		reply, err := askController(ctx, c, wire.AtLeast{Request: request, Version: int16(kind)}, func(reply *kmsg.ElectLeadersResponse) error {
			return refusal(request, wholeElectionCode(reply), nil)
		})
		if err != nil {
			failures.AddAll(batch, err)
			continue
		}
		for _, topic := range reply.Topics {
			for _, p := range topic.Partitions {
				// A timeout only says that the controller's own metadata was slow to show the result.
				if p.ErrorCode != kerr.ElectionNotNeeded.Code && p.ErrorCode != kerr.RequestTimedOut.Code {
					failures.Add(assign.TopicPartition{Topic: topic.Topic, Partition: p.Partition}, refusal(request, p.ErrorCode, p.ErrorMessage))
				}
			}
		}
	}
	return failures
}

// wholeElectionCode exists because a former ZooKeeper controller says so for each partition.
func wholeElectionCode(reply *kmsg.ElectLeadersResponse) int16 {
	for _, topic := range reply.Topics {
		for _, p := range topic.Partitions {
			if p.ErrorCode == kerr.NotController.Code {
				return p.ErrorCode
			}
		}
	}
	return reply.ErrorCode
}

func (c *Cluster) electThroughZooKeeper(ctx context.Context, partitions []assign.TopicPartition) Failures[assign.TopicPartition] {
	failures := Failures[assign.TopicPartition]{}
	if len(partitions) == 0 {
		return failures
	}
	session, err := c.zooKeeper(ctx)
	for err = cmp.Or(c.noBrokers, err); err == nil && len(partitions) > 0; {
		err = c.retry(ctx, func(ctx context.Context) error {
			started, err := session.ElectPreferred(ctx, partitions)
			if partitions = partitions[started:]; errors.Is(err, keeper.ErrNodeExists) {
				return fmt.Errorf("another election is under way: %w", ErrBusy)
			} else if err != nil {
				return giveUp{err}
			}
			return nil
		})
	}
	failures.AddAll(partitions, err)
	return failures
}
