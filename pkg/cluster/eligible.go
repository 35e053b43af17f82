package cluster

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster/internal/keeper"
)

// Eligible is whom a KRaft controller elects when the ISR is empty.
type Eligible struct {
	Replicas   []assign.BrokerID // out of the ISR, but with every committed record
	LastLeader []assign.BrokerID // elected when there are none of those; it may have lost records
}

// EligibleLeaders reads the eligible leader replicas of the topics of these
// partitions. A cluster without that feature has none.
func (c *Cluster) EligibleLeaders(ctx context.Context, partitions []assign.TopicPartition) (map[assign.TopicPartition]Eligible, error) {
	eligible := make(map[assign.TopicPartition]Eligible, len(partitions))
	if len(partitions) == 0 || !c.supports(kmsg.DescribeTopicPartitions) || c.RunsOnZooKeeper() {
		return eligible, nil
	}
	request := kmsg.NewPtrDescribeTopicPartitionsRequest()
	request.ResponsePartitionLimit = assign.MaxPartitions // brokers have a lower limit of their own
	for _, name := range TopicsOf(partitions).names {
		request.Topics = append(request.Topics, kmsg.DescribeTopicPartitionsRequestTopic{Topic: name})
	}
	for {
		reply, err := askAny[*kmsg.DescribeTopicPartitionsResponse](ctx, c, request, nil)
		if err != nil {
			return nil, err
		}
		for _, topic := range reply.Topics {
			for _, p := range topic.Partitions {
				if len(p.EligibleLeaderReplicas)+len(p.LastKnownELR) > 0 {
					eligible[assign.TopicPartition{Topic: orEmpty(topic.Topic), Partition: p.Partition}] = Eligible{p.EligibleLeaderReplicas, p.LastKnownELR}
				}
			}
		}
		next := reply.NextCursor
		if next == nil {
			return eligible, nil
		}
		if last := request.Cursor; last != nil && last.Topic == next.Topic && last.Partition == next.Partition {
			return nil, errors.New("the broker's pages of partitions do not advance")
		}
		request.Cursor = &kmsg.DescribeTopicPartitionsRequestCursor{Topic: next.Topic, Partition: next.Partition}
	}
}

// RecallISRs fills in the last ISR of leaderless partitions, which old brokers
// leave out of Metadata although their controller never empties it.
func (c *Cluster) RecallISRs(ctx context.Context, state *State, leaderless []assign.TopicPartition) error {
	if !c.RunsOnZooKeeper() {
		return nil
	}
	return keeper.Each(len(leaderless), func(i int) error {
		p := state.Partition(leaderless[i])
		if len(p.ISR) > 0 {
			return nil
		}
		session, err := c.zooKeeper(ctx)
		if err != nil {
			return err
		}
		stored, err := session.Leadership(ctx, p.TopicPartition)
		p.ISR = stored.ISR
		return err
	})
}

// Unlistable returns a function that names the dead brokers which the controller
// will not have in a partition's new replica list. KRaft before Kafka 4 cannot
// tell which are unregistered, and refuses the list with ErrInvalidAssignment.
func (c *Cluster) Unlistable(ctx context.Context, state *State) (func(*Partition) []assign.BrokerID, error) {
	dead := func(ids []assign.BrokerID) []assign.BrokerID {
		return slices.DeleteFunc(slices.Clone(ids), state.Live)
	}
	if !c.HasReassignmentAPI() { // the move would wait for them, and block every later one
		return func(p *Partition) []assign.BrokerID { return dead(p.Target()) }, nil
	}
	if c.RunsOnZooKeeper() {
		return func(p *Partition) []assign.BrokerID {
			if p.Move == nil {
				return nil
			}
			return dead(p.Move.Adding)
		}, nil
	}
	fenced, err := c.FencedBrokers(ctx)
	if errors.Is(err, ErrUnsupported) {
		return func(*Partition) []assign.BrokerID { return nil }, nil
	}
	var registered []assign.BrokerID
	for _, broker := range fenced {
		registered = append(registered, broker.ID)
	}
	return func(p *Partition) []assign.BrokerID { return assign.Without(dead(p.Target()), registered) }, err
}
