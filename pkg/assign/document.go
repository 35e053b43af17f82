// Package assign is the document that the tools pass to each other: Kafka's
// reassignment JSON, with extra keys that the stock scripts ignore.
package assign

import (
	"cmp"
	"slices"
	"strconv"
)

// BrokerID is a broker.id or node.id.
type BrokerID = int32

// NoLeader is the leader of a partition that has none.
const NoLeader BrokerID = -1

// AnyLogDir leaves the choice of directory to the broker.
const AnyLogDir = "any"

// Document is an assignment or, with ChangesOnly, a plan.
type Document struct {
	ClusterID   string
	ChangesOnly bool
	Partial     bool // an assignment that was narrowed to some of the cluster's partitions
	Brokers     []Broker
	Partitions  []Partition
	Moving      []TopicPartition // sorted: those that a description marks as in mid-move; never written
}

// Broker is a member of the cluster. An empty Rack is unknown.
type Broker struct {
	ID   BrokerID
	Rack string
	Down bool
}

// TopicPartition names a partition.
type TopicPartition struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
}

// String spells the name as Kafka does: orders-0.
func (tp TopicPartition) String() string {
	return tp.Topic + "-" + strconv.Itoa(int(tp.Partition))
}

// Compare orders by topic, then by partition number.
func (tp TopicPartition) Compare(other TopicPartition) int {
	if tp.Topic != other.Topic {
		return cmp.Compare(tp.Topic, other.Topic)
	}
	return cmp.Compare(tp.Partition, other.Partition)
}

// Partition is one line of a document. In mid-move Replicas is the target, so
// Leader and ISR may name brokers outside it.
type Partition struct {
	TopicPartition
	Replicas []BrokerID
	From     []BrokerID // the list that a plan replaces; nil if unknown
	LogDirs  []string   // one for each replica; nil unless some are real paths
	Leader   Optional[BrokerID]
	ISR      []BrokerID // nil if unknown; empty if nothing is in sync
	Size     Optional[int64]
}

// Leaderless reports whether the partition is known to have no leader.
func (p *Partition) Leaderless() bool {
	return p.Leader == Known(NoLeader)
}

// Optional is a value that may be unknown, which is never the same as zero.
type Optional[T comparable] struct {
	Value T
	Known bool
}

// Known wraps a value that is known.
func Known[T comparable](value T) Optional[T] {
	return Optional[T]{Value: value, Known: true}
}

// OrNil is the value for a JSON field that is left out, or null, when unknown.
func (o Optional[T]) OrNil() *T {
	if !o.Known {
		return nil
	}
	return &o.Value
}

// Sort puts the document in canonical order.
func (d *Document) Sort() {
	slices.SortFunc(d.Brokers, compareBrokers)
	if !inOrder(d.Partitions) {
		sortPartitions(d.Partitions)
	}
}

// sorted returns the document itself or, if that is out of order, a sorted copy.
func (d *Document) sorted() *Document {
	if slices.IsSortedFunc(d.Brokers, compareBrokers) && inOrder(d.Partitions) {
		return d
	}
	clone := *d
	clone.Brokers, clone.Partitions = slices.Clone(d.Brokers), slices.Clone(d.Partitions)
	clone.Sort()
	return &clone
}

func compareBrokers(a, b Broker) int { return cmp.Compare(a.ID, b.ID) }

// Topics lists the topics of a sorted document, each once.
func (d *Document) Topics() []string {
	var topics []string
	for i := range d.Partitions {
		if topic := d.Partitions[i].Topic; len(topics) == 0 || topics[len(topics)-1] != topic {
			topics = append(topics, topic)
		}
	}
	return topics
}
