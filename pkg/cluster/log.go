package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster/internal/batch"
	"example.com/kafka-pipekit/pkg/cluster/internal/wire"
)

// Record is an entry of a log. A nil Value is a tombstone.
type Record = batch.Record

// Log is a one-partition topic of our own. It is not safe for concurrent use.
type Log struct {
	cluster *Cluster
	topic   string
	leader  assign.BrokerID
	// exists makes "unknown topic" transient: some broker has not yet heard of it.
	exists bool
}

// Log names a topic, which need not exist yet.
func (c *Cluster) Log(topic string) *Log {
	return &Log{cluster: c, topic: topic, leader: assign.NoLeader}
}

// Create makes the topic on these brokers, unless it exists.
func (l *Log) Create(ctx context.Context, replicas []assign.BrokerID, configs map[string]string) error {
	topic := kmsg.CreateTopicsRequestTopic{
		Topic: l.topic, NumPartitions: -1, ReplicationFactor: -1,
		ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: replicas}},
	}
	for name, value := range configs {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	request := &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{topic}, TimeoutMillis: l.cluster.timeoutMillis()}
	_, err := askController(ctx, l.cluster, request, func(reply *kmsg.CreateTopicsResponse) error {
		if len(reply.Topics) != 1 {
			return errLeftOut
		}
		return refusal(request, reply.Topics[0].ErrorCode, reply.Topics[0].ErrorMessage)
	})
	if err != nil && !errors.Is(err, ErrTopicExists) {
		return err
	}
	l.exists = true
	return nil
}

// withLeader runs do against the leader, finding it again after each failure.
func (l *Log) withLeader(ctx context.Context, do func(context.Context) error) error {
	return l.cluster.retry(ctx, func(ctx context.Context) error {
		err := l.findLeader(ctx)
		if err == nil {
			err = do(ctx)
		}
		if err != nil {
			l.leader = assign.NoLeader
		}
		if l.exists && errors.Is(err, ErrUnknownTopic) {
			return errors.New("the brokers do not know the topic")
		}
		return err
	})
}

func (l *Log) findLeader(ctx context.Context) error {
	if l.leader != assign.NoLeader {
		return nil
	}
	if err := l.cluster.noBrokers; err != nil {
		return wire.MarkPermanent(err)
	}
	state, err := l.cluster.Metadata(ctx, Named(l.topic))
	if err != nil {
		return err
	}
	p := state.Partition(assign.TopicPartition{Topic: l.topic})
	if p == nil {
		return cmp.Or(state.Absent[l.topic], ErrNoLeader)
	}
	if l.exists, l.leader = true, p.Leader; p.Leader == assign.NoLeader {
		return fmt.Errorf("%w (its replicas are on %s)", ErrNoLeader, assign.FormatIDs(p.Replicas))
	}
	return nil
}

// Append writes records in order, acknowledged by every in-sync replica, and
// returns the offset after the last. A lost reply can leave them written twice.
func (l *Log) Append(ctx context.Context, records []Record) (end int64, err error) {
	const batchBytes = 512 << 10 // half of a broker's default limit
	for len(records) > 0 {
		n, size := 1, len(records[0].Key)+len(records[0].Value)
		for ; n < len(records); n++ {
			if size += len(records[n].Key) + len(records[n].Value); size > batchBytes {
				break
			}
		}
		if end, err = l.appendBatch(ctx, records[:n]); err != nil {
			return 0, err
		}
		records = records[n:]
	}
	return end, nil
}

func (l *Log) appendBatch(ctx context.Context, records []Record) (end int64, err error) {
	encoded, err := batch.Encode(records)
	if err != nil {
		return 0, err
	}
	request := &kmsg.ProduceRequest{Acks: -1, TimeoutMillis: l.cluster.timeoutMillis(), Topics: []kmsg.ProduceRequestTopic{{
		Topic: l.topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: encoded}},
	}}}
	err = l.withLeader(ctx, func(ctx context.Context) error {
		reply, err := sendTo[*kmsg.ProduceResponse](ctx, l.cluster, l.leader, request)
		if err != nil {
			return err
		}
		if len(reply.Topics) != 1 || len(reply.Topics[0].Partitions) != 1 {
			return errLeftOut
		}
		result := reply.Topics[0].Partitions[0]
		end = result.BaseOffset + int64(len(records))
		return refusal(request, result.ErrorCode, result.ErrorMessage)
	})
	return end, err
}

// Read returns every committed record from an offset on, and the offset to go
// on from. If the topic has never been seen, the error is ErrUnknownTopic.
func (l *Log) Read(ctx context.Context, from int64) (records []Record, next int64, err error) {
	end, err := l.offset(ctx, LogEnd)
	if err == nil && end < from {
		err = fmt.Errorf("it now ends at offset %d, before what was read of it; has it been truncated or made anew?", end)
	}
	log := batch.Decoder{Next: from}
	for err == nil && log.Next < end {
		var batches []byte
		if batches, err = l.fetch(ctx, log.Next); errors.Is(err, kerr.OffsetOutOfRange) {
			var start int64
			if start, err = l.offset(ctx, LogStart); err == nil && start <= log.Next {
				err = fmt.Errorf("offset %d is no longer in the log", log.Next)
			}
			log.Next = start
		} else if err == nil {
			err = log.Decode(batches)
		}
	}
	return log.Records, log.Next, err
}

// offset asks with ListOffsets, which unlike Fetch refuses to answer while a
// new leader's high watermark is behind what the old one had acknowledged.
func (l *Log) offset(ctx context.Context, position Position) (offset int64, err error) {
	tp := assign.TopicPartition{Topic: l.topic}
	err = l.withLeader(ctx, func(ctx context.Context) error {
		offsets, failures := l.cluster.listOffsets(ctx, l.leader, consumer, []assign.TopicPartition{tp}, always(position))
		offset = offsets[0].Offset
		return failures[tp]
	})
	return offset, err
}

func (l *Log) fetch(ctx context.Context, from int64) (batches []byte, err error) {
	const fetchBytes = 8 << 20
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.FetchOffset, partition.PartitionMaxBytes = from, fetchBytes
	request := kmsg.NewPtrFetchRequest()
	request.ReplicaID, request.MaxBytes, request.SessionEpoch = consumer, fetchBytes, -1
	request.Topics = []kmsg.FetchRequestTopic{{Topic: l.topic, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	err = l.withLeader(ctx, func(ctx context.Context) error {
		reply, err := sendTo[*kmsg.FetchResponse](ctx, l.cluster, l.leader, request)
		if err != nil {
			return err
		}
		if len(reply.Topics) != 1 || len(reply.Topics[0].Partitions) != 1 {
			return cmp.Or(refusal(request, reply.ErrorCode, nil), errLeftOut)
		}
		result := reply.Topics[0].Partitions[0]
		if batches = result.RecordBatches; len(batches) == 0 && result.ErrorCode == 0 {
			return fmt.Errorf("the leader has no records at offset %d", from)
		}
		return refusal(request, result.ErrorCode, nil)
	})
	return batches, err
}
