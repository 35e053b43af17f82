package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/wait"
)

// Position is a place in a log whose offset is wanted.
type Position int64

// The ends of a log. A leader's LogEnd is its high watermark.
const (
	LogEnd   Position = -1
	LogStart Position = -2
)

// FirstAt is the first record stamped at or after a time.
func FirstAt(t time.Time) Position { return Position(max(t.UnixMilli(), 0)) }

// NoOffset is the Offset for a time that no record has reached.
const NoOffset = -1

// Offset answers a Position. Time is the record's, and is set only for FirstAt.
type Offset struct {
	Offset int64
	Time   time.Time
}

// consumer is the replica id of a request that does not come from a broker.
const consumer = -1

// debugging is the replica id for which brokers skip the leader check.
const debugging = -2

// ErrNoLeader means that a partition has no leader to ask.
var ErrNoLeader = errors.New("the partition has no leader")

// Everywhere asks for the same position in each partition.
func Everywhere(partitions []assign.TopicPartition, position Position) map[assign.TopicPartition]Position {
	wanted := make(map[assign.TopicPartition]Position, len(partitions))
	for _, tp := range partitions {
		wanted[tp] = position
	}
	return wanted
}

func always(position Position) func(assign.TopicPartition) Position {
	return func(assign.TopicPartition) Position { return position }
}

// Offsets asks the leaders that state names, one request for each, and follows
// a leader that has moved since.
func (c *Cluster) Offsets(ctx context.Context, state *State, wanted map[assign.TopicPartition]Position) (map[assign.TopicPartition]Offset, Failures[assign.TopicPartition]) {
	const patience = 700 * time.Millisecond
	offsets, failures := map[assign.TopicPartition]Offset{}, Failures[assign.TopicPartition]{}
	deadline := time.Now().Add(c.config.Timeout / 2)
	for pause := (wait.Backoff{Next: 50 * time.Millisecond, Longest: patience}); ; {
		shares := map[assign.BrokerID][]assign.TopicPartition{}
		for tp := range wanted {
			switch p := state.Partition(tp); {
			case p == nil:
				failures[tp] = cmp.Or(state.Absent[tp.Topic], errNoSuchTopic)
			case p.Leader == assign.NoLeader:
				failures[tp] = ErrNoLeader
			default:
				shares[p.Leader] = append(shares[p.Leader], tp)
			}
		}
		again := map[assign.TopicPartition]Position{}
		eachBroker(shares, func(broker assign.BrokerID, share []assign.TopicPartition) func() {
			found, failed := c.listOffsets(ctx, broker, consumer, share, func(tp assign.TopicPartition) Position { return wanted[tp] })
			return func() {
				for i, tp := range share {
					if err := failed[tp]; err == nil {
						offsets[tp] = found[i]
						delete(failures, tp)
					} else if failures[tp] = err; Transient(err) && !errors.Is(err, errStillSilent) {
						again[tp] = wanted[tp]
					}
				}
			}
		})
		if len(again) == 0 || pause.Slept > patience || time.Now().After(deadline) || pause.Sleep(ctx) != nil {
			return offsets, failures
		}
		var err error
		if state, err = c.Metadata(ctx, TopicsOf(slices.Collect(maps.Keys(again)))); err != nil {
			return offsets, failures
		}
		wanted = again
	}
}

// ReplicaOffsets asks each broker about its own copy of some partitions,
// whether or not they have a leader. There LogEnd is the true end of the log.
func (c *Cluster) ReplicaOffsets(ctx context.Context, shares map[assign.BrokerID][]assign.TopicPartition, position Position) (map[Replica]int64, Failures[Replica]) {
	offsets, failures := map[Replica]int64{}, Failures[Replica]{}
	eachBroker(shares, func(broker assign.BrokerID, share []assign.TopicPartition) func() {
		found, failed := c.listOffsets(ctx, broker, debugging, share, always(position))
		return func() {
			for i, tp := range share {
				if failures.Add(Replica{tp, broker}, failed[tp]); failed[tp] == nil {
					offsets[Replica{tp, broker}] = found[i].Offset
				}
			}
		}
	})
	return offsets, failures
}

// Replica is one broker's copy of a partition.
type Replica struct {
	assign.TopicPartition
	Broker assign.BrokerID
}

func (r Replica) String() string { return fmt.Sprintf("%s on broker %d", r.TopicPartition, r.Broker) }

// listOffsets returns the offsets in the order of share.
func (c *Cluster) listOffsets(ctx context.Context, broker assign.BrokerID, replicaID int32, share []assign.TopicPartition, wanted func(assign.TopicPartition) Position) ([]Offset, Failures[assign.TopicPartition]) {
	request := kmsg.NewPtrListOffsetsRequest()
	request.ReplicaID = replicaID
	for _, group := range numbersByTopic(share) {
		topic := kmsg.ListOffsetsRequestTopic{Topic: group.topic, Partitions: make([]kmsg.ListOffsetsRequestTopicPartition, 0, len(group.items))}
		for _, number := range group.items {
			position := wanted(assign.TopicPartition{Topic: group.topic, Partition: number})
			topic.Partitions = append(topic.Partitions, kmsg.ListOffsetsRequestTopicPartition{Partition: number, CurrentLeaderEpoch: -1, Timestamp: int64(position)})
		}
		request.Topics = append(request.Topics, topic)
	}
	offsets, failures := make([]Offset, len(share)), Failures[assign.TopicPartition]{}
	reply, err := askBroker[*kmsg.ListOffsetsResponse](ctx, c, broker, request)
	if err != nil {
		failures.AddAll(share, err)
		return offsets, failures
	}
	answers := make(map[assign.TopicPartition]*kmsg.ListOffsetsResponseTopicPartition, len(share))
	for _, topic := range reply.Topics {
		for i := range topic.Partitions {
			answers[assign.TopicPartition{Topic: topic.Topic, Partition: topic.Partitions[i].Partition}] = &topic.Partitions[i]
		}
	}
	for i, tp := range share {
		switch answer := answers[tp]; {
		case answer == nil:
			failures[tp] = errLeftOut
		case answer.ErrorCode != 0:
			failures[tp] = refusal(request, answer.ErrorCode, nil)
		case answer.Timestamp >= 0:
			offsets[i] = Offset{answer.Offset, time.UnixMilli(answer.Timestamp)}
		default:
			offsets[i].Offset = answer.Offset
		}
	}
	return offsets, failures
}
