package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster/internal/keeper"
	"example.com/kafka-pipekit/pkg/cluster/internal/wire"
)

// Commit is the next offset that a group will read, and the note that its consumer left with it.
type Commit struct {
	Offset int64
	Note   string
}

// Commits is a group's positions. A partition without one is absent.
type Commits map[assign.TopicPartition]Commit

// add leaves out Kafka's -1 for "none".
func (c Commits) add(request kmsg.Request, topic string, partition int32, offset int64, note *string, code int16) error {
	tp := assign.TopicPartition{Topic: topic, Partition: partition}
	if err := refusal(request, code, nil); errors.Is(err, ErrUnknownTopic) {
		return nil
	} else if err != nil {
		return fmt.Errorf("%s: %w", tp, err)
	}
	if offset >= 0 {
		c[tp] = Commit{offset, orEmpty(note)}
	}
	return nil
}

// Commits reads all that these groups have committed: in one request for each
// coordinator from Kafka 3.0, in one for each group before.
func (c *Cluster) Commits(ctx context.Context, groups []ListedGroup) (map[string]Commits, Failures[string]) {
	const batched = 8
	return eachCoordinator(groups, func(broker assign.BrokerID, batch []string, answers map[string]Commits, failures Failures[string]) error {
		request := kmsg.NewPtrOffsetFetchRequest()
		for _, id := range batch {
			request.Groups = append(request.Groups, kmsg.OffsetFetchRequestGroup{Group: id, MemberEpoch: -1})
		}
		reply, err := askBroker[*kmsg.OffsetFetchResponse](ctx, c, broker, wire.AtLeast{Request: request, Version: batched})
		if errors.Is(err, ErrUnsupported) {
			return c.commitsOneByOne(ctx, broker, batch, answers, failures)
		}
		if err != nil {
			return err
		}
		for _, group := range reply.Groups {
			commits := Commits{}
			answers[group.Group] = commits
			failures.Add(group.Group, unlessGone(refusal(request, group.ErrorCode, nil)))
			for _, topic := range group.Topics {
				for _, p := range topic.Partitions {
					failures.Add(group.Group, commits.add(request, topic.Topic, p.Partition, p.Offset, p.Metadata, p.ErrorCode))
				}
			}
		}
		return nil
	})
}

func (c *Cluster) commitsOneByOne(ctx context.Context, broker assign.BrokerID, groups []string, answers map[string]Commits, failures Failures[string]) error {
	const allTopics = 2 // the first version in which no topics means all
	for _, id := range groups {
		request := &kmsg.OffsetFetchRequest{Group: id}
		reply, err := askBroker[*kmsg.OffsetFetchResponse](ctx, c, broker, wire.AtLeast{Request: request, Version: allTopics})
		if err != nil {
			return err
		}
		commits := Commits{}
		answers[id] = commits
		failures.Add(id, refusal(request, reply.ErrorCode, nil))
		for _, topic := range reply.Topics {
			for _, p := range topic.Partitions {
				failures.Add(id, commits.add(request, topic.Topic, p.Partition, p.Offset, p.Metadata, p.ErrorCode))
			}
		}
	}
	return nil
}

// ShareStarts reads where share groups start: the first record that each has yet to finish.
func (c *Cluster) ShareStarts(ctx context.Context, groups []ListedGroup) (map[string]Commits, Failures[string]) {
	return eachCoordinator(groups, func(broker assign.BrokerID, batch []string, answers map[string]Commits, failures Failures[string]) error {
		request := kmsg.NewPtrDescribeShareGroupOffsetsRequest()
		for _, id := range batch {
			request.Groups = append(request.Groups, kmsg.DescribeShareGroupOffsetsRequestGroup{GroupID: id})
		}
		reply, err := askBroker[*kmsg.DescribeShareGroupOffsetsResponse](ctx, c, broker, request)
		if err != nil {
			return err
		}
		for _, group := range reply.Groups {
			starts := Commits{}
			answers[group.GroupID] = starts
			failures.Add(group.GroupID, refusal(request, group.ErrorCode, group.ErrorMessage))
			for _, topic := range group.Topics {
				for _, p := range topic.Partitions {
					failures.Add(group.GroupID, starts.add(request, topic.Topic, p.Partition, p.StartOffset, nil, p.ErrorCode))
				}
			}
		}
		return nil
	})
}

// SetCommits commits on behalf of a group. Its coordinator refuses while it has members.
func (c *Cluster) SetCommits(ctx context.Context, group string, commits Commits) Failures[assign.TopicPartition] {
	partitions := slices.SortedFunc(maps.Keys(commits), assign.TopicPartition.Compare)
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.Generation, request.RetentionTimeMillis = group, -1, -1
	for _, share := range numbersByTopic(partitions) {
		topic := kmsg.OffsetCommitRequestTopic{Topic: share.topic}
		for _, number := range share.items {
			commit := commits[assign.TopicPartition{Topic: share.topic, Partition: number}]
			topic.Partitions = append(topic.Partitions, kmsg.OffsetCommitRequestTopicPartition{Partition: number, Offset: commit.Offset, LeaderEpoch: -1, Metadata: &commit.Note})
		}
		request.Topics = append(request.Topics, topic)
	}
	var reply *kmsg.OffsetCommitResponse
	err := c.retry(ctx, func(ctx context.Context) error {
		coordinator, err := c.findCoordinator(ctx, group)
		if err != nil {
			return err
		}
		if reply, err = sendTo[*kmsg.OffsetCommitResponse](ctx, c, coordinator, request); err != nil {
			return err
		}
		for _, topic := range reply.Topics {
			for _, p := range topic.Partitions {
				if err := refusal(request, p.ErrorCode, nil); CoordinatorChanging(err) {
					return err
				}
			}
		}
		return nil
	})
	failures := Failures[assign.TopicPartition]{}
	if err != nil {
		failures.AddAll(partitions, err)
		return failures
	}
	for _, topic := range reply.Topics {
		for _, p := range topic.Partitions {
			var message *string
			if p.ErrorCode == kerr.UnknownMemberID.Code || p.ErrorCode == kerr.RebalanceInProgress.Code {
				message = new("a consumer has joined the group")
			}
			failures.Add(assign.TopicPartition{Topic: topic.Topic, Partition: p.Partition}, refusal(request, p.ErrorCode, message))
		}
	}
	return failures
}

// ZooKeeperGroup is a group as the consumers from before Kafka 0.9 store it.
type ZooKeeperGroup = keeper.Group

// ZooKeeperGroups reads the offsets in these topics, and the members, of each group that is wanted.
func (c *Cluster) ZooKeeperGroups(ctx context.Context, wanted func(group string) bool, topics Topics) ([]ZooKeeperGroup, error) {
	session, err := c.zooKeeper(ctx)
	if err != nil {
		return nil, err
	}
	return session.Groups(ctx, wanted, topics.Includes)
}
