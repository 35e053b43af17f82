package harness

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"example.com/kafka-pipekit/test/sandbox"
)

const largePartitionsPerTopic = 15

// LargeTopics names the 200 topics of the Large cluster.
func LargeTopics() []string {
	topics := make([]string, 200)
	for i := range topics {
		topics[i] = fmt.Sprintf("topic-%03d", i)
	}
	return topics
}

// Large lends the benchmarks' shared generation-4 cluster: 200 empty topics of
// 15 partitions, each with two replicas on brokers 0 to 3, and an empty broker 9.
// Afterwards it is healed like a cluster of Each, with preferred leaders, but
// those topics stay: a benchmark that changes their replicas or configs puts
// them back, or calls Discard.
func Large(b testing.TB) *Kafka {
	b.Helper()
	options := sandbox.Options{
		Generation: sandbox.Kafka4,
		Brokers:    sandbox.Brokers(0, 1, 2, 3, 9),
		// Idle brokers must leave the CPU to what is measured.
		Properties: sandbox.Properties{
			"log.cleaner.backoff.ms":                        "15000",
			"log.retention.check.interval.ms":               "300000",
			"replica.fetch.wait.max.ms":                     "2000",
			"replica.high.watermark.checkpoint.interval.ms": "60000",
			"replica.lag.time.max.ms":                       "30000",
			"broker.session.timeout.ms":                     "9000",
		},
	}
	topics := LargeTopics()
	furnish := func(k *Kafka) {
		all := Spread(len(topics)*largePartitionsPerTopic, 2, 0, 1, 2, 3)
		assignments := map[string]Assignment{}
		for i, topic := range topics {
			assignments[topic] = all[i*largePartitionsPerTopic:][:largePartitionsPerTopic]
		}
		k.CreateTopics(assignments)
		k.WaitInSync()
		time.Sleep(15 * time.Second) // or whatever is measured first would pay for the new logs
	}
	return large.lend(b, options, furnish, func(k *Kafka) error {
		return k.healKeeping(func(topic string) bool { return topic == offsetsTopic || slices.Contains(topics, topic) })
	})
}
