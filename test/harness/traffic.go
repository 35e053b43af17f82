package harness

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Traffic writes numbered records with acks=all, about 20 a second to each
// partition, and remembers every one that is acknowledged.
type Traffic struct {
	k      *Kafka
	client *kgo.Client
	stop   func()

	mu    sync.Mutex
	acked map[topicPartition][]*kgo.Record
}

type topicPartition struct {
	topic     string
	partition int32
}

// StartTraffic starts writing to every partition of the topics, and returns
// once each has acknowledged a record.
func (k *Kafka) StartTraffic(topics ...string) *Traffic {
	k.t.Helper()
	traffic := &Traffic{k: k, client: k.Client(kgo.UnknownTopicRetries(-1)), acked: map[topicPartition][]*kgo.Record{}}
	var targets []topicPartition
	for _, topic := range topics {
		for _, p := range k.Partitions(topic) {
			target := topicPartition{topic, p.Partition}
			targets, traffic.acked[target] = append(targets, target), nil
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var writer sync.WaitGroup
	writer.Go(func() { traffic.write(ctx, targets) })
	traffic.stop = func() { cancel(); writer.Wait() }
	k.t.Cleanup(traffic.stop)
	traffic.WaitMore()
	return traffic
}

func (tr *Traffic) write(ctx context.Context, targets []topicPartition) {
	ticker := time.NewTicker(50 * time.Millisecond)
	defer ticker.Stop()
	for serial := 0; ; serial++ {
		for _, target := range targets {
			record := &kgo.Record{Topic: target.topic, Partition: target.partition, Value: fmt.Appendf(nil, "traffic %d", serial)}
			tr.client.TryProduce(context.Background(), record, func(record *kgo.Record, err error) {
				if err == nil {
					tr.mu.Lock()
					defer tr.mu.Unlock()
					tr.acked[target] = append(tr.acked[target], record)
				}
			})
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// WaitMore waits until every partition has acknowledged a record written after this call.
func (tr *Traffic) WaitMore() {
	tr.k.t.Helper()
	since := time.Now()
	Eventually(tr.k.t, func() error {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		for target, records := range tr.acked {
			if len(records) == 0 || records[len(records)-1].Timestamp.Before(since) {
				return fmt.Errorf("%s-%d acknowledges nothing", target.topic, target.partition)
			}
		}
		return nil
	})
}

// Verify requires that every partition still takes writes, stops the traffic,
// and requires every acknowledged record to be there. It returns their number.
func (tr *Traffic) Verify() int {
	t := tr.k.t
	t.Helper()
	tr.WaitMore()
	tr.stop()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	must(t, tr.client.Flush(ctx))
	tr.mu.Lock()
	defer tr.mu.Unlock()
	var total int
	var losses []error
	for target, acked := range tr.acked {
		present := map[string]bool{}
		for _, record := range tr.k.Consume(target.topic, target.partition) {
			present[string(record.Value)] = true
		}
		lost := 0
		for _, record := range acked {
			if !present[string(record.Value)] {
				lost++
			}
		}
		if total += len(acked); lost > 0 {
			losses = append(losses, fmt.Errorf("%s-%d lost %d of %d acknowledged records", target.topic, target.partition, lost, len(acked)))
		}
	}
	must(t, errors.Join(losses...))
	return total
}
