package synthetic

import (
	"fmt"

	"example.com/kafka-pipekit/pkg/assign"
)

// MakeHealthy has every partition led by its first replica, with all in sync.
func MakeHealthy(doc *assign.Document) {
	for i := range doc.Partitions {
		p := &doc.Partitions[i]
		p.Leader, p.ISR = assign.Known(p.Replicas[0]), p.Replicas
	}
}

// Describe spells a sorted, healthy document as kafka-topics --describe does in Kafka 4.
func Describe(doc *assign.Document) []byte {
	var out []byte
	for rest := doc.Partitions; len(rest) > 0; {
		count := 1
		for count < len(rest) && rest[count].Topic == rest[0].Topic {
			count++
		}
		out = fmt.Appendf(out, "Topic: %s\tTopicId: c3ludGhldGljLXRvcGljLQ\tPartitionCount: %d\tReplicationFactor: %d\tConfigs: min.insync.replicas=2\n",
			rest[0].Topic, count, len(rest[0].Replicas))
		for _, p := range rest[:count] {
			out = fmt.Appendf(out, "\tTopic: %s\tPartition: %d\tLeader: %d\tReplicas: %s\tIsr: %s\tElr: \tLastKnownElr: \n",
				p.Topic, p.Partition, p.Leader.Value, assign.FormatIDs(p.Replicas), assign.FormatIDs(p.ISR))
		}
		rest = rest[count:]
	}
	return out
}
