package harness

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Records describes what ProduceRecords writes.
type Records struct {
	Count      int
	Size       int       // bytes of value; 100 if zero
	Time       time.Time // the records' timestamp; now if zero
	BatchBytes int32     // the most in one batch, and so the least in a segment; about 1 MB if zero
	LeaderAck  bool      // acks=1, not acks=all
}

// Produce writes count small records to a partition, with acks=all.
func (k *Kafka) Produce(topic string, partition int32, count int) {
	k.t.Helper()
	k.ProduceRecords(topic, partition, Records{Count: count})
}

// ProduceRecords writes uncompressed records, and waits until all are acknowledged.
func (k *Kafka) ProduceRecords(topic string, partition int32, records Records) {
	k.t.Helper()
	var options []kgo.Opt
	if records.BatchBytes > 0 {
		options = append(options, kgo.ProducerBatchMaxBytes(records.BatchBytes))
	}
	if records.LeaderAck {
		options = append(options, kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite())
	}
	value := make([]byte, cmp.Or(records.Size, 100))
	rand.Read(value)
	batch := make([]*kgo.Record, records.Count)
	for i := range batch {
		batch[i] = &kgo.Record{Topic: topic, Partition: partition, Value: value, Timestamp: records.Time}
	}
	k.produce(batch, options...)
}

func (k *Kafka) produce(records []*kgo.Record, options ...kgo.Opt) {
	k.t.Helper()
	client, err := k.newClient(append(options, kgo.UnknownTopicRetries(-1))...)
	must(k.t, err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	// An idempotent producer would otherwise retry past the deadline.
	defer context.AfterFunc(ctx, client.Close)()
	must(k.t, client.ProduceSync(ctx, records...).FirstErr())
}

// Offsets returns a partition's log start and high watermark.
func (k *Kafka) Offsets(topic string, partition int32) (start, end int64) {
	k.t.Helper()
	k.insist(func(ctx context.Context, admin *kadm.Client) error {
		// Other partitions of the topic may be leaderless, so only this one's error counts.
		starts, startErr := admin.ListStartOffsets(ctx, topic)
		ends, endErr := admin.ListEndOffsets(ctx, topic)
		first, hasFirst := starts.Lookup(topic, partition)
		last, hasLast := ends.Lookup(topic, partition)
		if !hasFirst || !hasLast {
			return errors.Join(fmt.Errorf("no offsets for %s-%d", topic, partition), startErr, endErr)
		}
		start, end = first.Offset, last.Offset
		return errors.Join(first.Err, last.Err)
	})
	return start, end
}

// Consume reads a partition from its log start to its high watermark.
func (k *Kafka) Consume(topic string, partition int32) []*kgo.Record {
	k.t.Helper()
	next, end := k.Offsets(topic, partition)
	client, err := k.newClient(kgo.FetchMaxWait(100*time.Millisecond),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {partition: kgo.NewOffset().AtStart()}}))
	must(k.t, err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	var records []*kgo.Record
	for next < end {
		fetches := client.PollFetches(ctx)
		if ctx.Err() != nil {
			k.t.Fatalf("reading %s-%d stalled at offset %d of %d", topic, partition, next, end)
		}
		fetches.EachRecord(func(record *kgo.Record) {
			records, next = append(records, record), record.Offset+1
		})
	}
	return records
}

// Commit sets the offset of a group that has no members.
func (k *Kafka) Commit(group, topic string, partition int32, offset int64) {
	k.t.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset(topic, partition, offset, -1)
	k.insist(func(ctx context.Context, admin *kadm.Client) error {
		return admin.CommitAllOffsets(ctx, group, offsets)
	})
}

// Committed returns a group's offset in Kafka, or -1 if it has none.
func (k *Kafka) Committed(group, topic string, partition int32) int64 {
	k.t.Helper()
	offset := int64(-1)
	k.insist(func(ctx context.Context, admin *kadm.Client) error {
		offsets, err := admin.FetchOffsets(ctx, group)
		if errors.Is(err, kerr.GroupIDNotFound) {
			return nil
		}
		if commit, found := offsets.Lookup(topic, partition); found {
			offset = commit.At
			return commit.Err
		}
		return err
	})
	return offset
}
