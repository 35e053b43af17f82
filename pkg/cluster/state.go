package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/kafka-pipekit/pkg/assign"
)

// Topics is the scope of a read. The zero value is no topic, never all of them.
type Topics struct {
	all   bool
	names []string
}

// AllTopics is every topic that the caller may see, internal ones included.
var AllTopics = Topics{all: true}

// Named is just these topics.
func Named(names ...string) Topics {
	return Topics{names: slices.Compact(slices.Sorted(slices.Values(names)))}
}

// TopicsOf is the topics that these partitions belong to.
func TopicsOf(partitions []assign.TopicPartition) Topics {
	names := make([]string, len(partitions))
	for i, tp := range partitions {
		names[i] = tp.Topic
	}
	return Named(slices.Compact(names)...)
}

// Includes reports whether a topic is in scope.
func (t Topics) Includes(topic string) bool {
	_, named := slices.BinarySearch(t.names, topic)
	return t.all || named
}

// With is the scope and one more topic.
func (t Topics) With(topic string) Topics {
	if t.all {
		return t
	}
	return Named(append(slices.Clone(t.names), topic)...)
}

// State is the cluster at one moment, as one broker saw it. A broker can lag
// the controller briefly, so confirm a change by reading until it shows.
type State struct {
	Brokers    []assign.Broker // the live ones, by id
	Topics     []Topic         // by name
	Partitions []Partition     // by topic and number
	// Absent holds the topics that were asked for but could not be described.
	Absent Failures[string]
	// MovesUnknown is why Describe could not list the moves, if it could not:
	// an old cluster without its ZooKeeper, or an ACL.
	MovesUnknown error
}

// Topic is a topic's identity. ID is empty before Kafka 2.8.
type Topic struct {
	Name     string
	ID       string
	Internal bool
}

// JournalTopic holds the tools' undo records.
const JournalTopic = "_pipekit_journal"

// internalName covers what brokers do not flag themselves, such as __remote_log_metadata.
func internalName(name string) bool { return strings.HasPrefix(name, "__") || name == JournalTopic }

// Partition is a partition as it is now.
type Partition struct {
	assign.TopicPartition
	Replicas    []assign.BrokerID // in mid-move, the arriving and the departing alike
	ISR         []assign.BrokerID // can keep a dead broker listed
	Offline     []assign.BrokerID // on a dead broker or a dead disk
	Leader      assign.BrokerID
	LeaderEpoch int32 // -1 if unknown
	Move        *Move // nil unless Describe found it moving
}

// Move is a reassignment in progress. Before Kafka 2.4, Adding is a guess: the
// part of the target that is out of sync.
type Move struct {
	Target, Adding, Removing []assign.BrokerID
}

// Stranded is an error for a move that was told to drop a broker it was still
// adding, as by the stock script's rollback. KRaft then never ends it.
func (m *Move) Stranded() error {
	if both := assign.Within(m.Adding, m.Removing); len(both) > 0 {
		return fmt.Errorf("its move both adds and removes broker %s, so Kafka will never end it; cancel it with kafka-reassign-partitions.sh --cancel", assign.FormatIDs(both))
	}
	return nil
}

// Target is where the partition will be once any move has ended.
func (p *Partition) Target() []assign.BrokerID {
	if p.Move != nil {
		return p.Move.Target
	}
	return p.Replicas
}

// Live reports whether a broker is up.
func (s *State) Live(id assign.BrokerID) bool {
	_, found := slices.BinarySearchFunc(s.Brokers, id, func(b assign.Broker, id assign.BrokerID) int { return cmp.Compare(b.ID, id) })
	return found
}

// LiveIDs lists the brokers that are up.
func (s *State) LiveIDs() []assign.BrokerID {
	ids := make([]assign.BrokerID, len(s.Brokers))
	for i, broker := range s.Brokers {
		ids[i] = broker.ID
	}
	return ids
}

// Topic is nil if there is no such topic.
func (s *State) Topic(name string) *Topic {
	if i, found := slices.BinarySearchFunc(s.Topics, name, func(t Topic, name string) int { return cmp.Compare(t.Name, name) }); found {
		return &s.Topics[i]
	}
	return nil
}

// Partition is nil if there is no such partition.
func (s *State) Partition(tp assign.TopicPartition) *Partition {
	if i := s.position(tp); i < len(s.Partitions) && s.Partitions[i].TopicPartition == tp {
		return &s.Partitions[i]
	}
	return nil
}

// PartitionsOf lists a topic's partitions.
func (s *State) PartitionsOf(topic string) []Partition {
	first := s.position(assign.TopicPartition{Topic: topic, Partition: -1})
	end := first
	for end < len(s.Partitions) && s.Partitions[end].Topic == topic {
		end++
	}
	return s.Partitions[first:end]
}

func (s *State) position(tp assign.TopicPartition) int {
	i, _ := slices.BinarySearchFunc(s.Partitions, tp, func(p Partition, tp assign.TopicPartition) int { return p.Compare(tp) })
	return i
}

// CheckBrokers refuses an id that is neither up nor holds a replica, which is likely a typing error.
func (s *State) CheckBrokers(ids []assign.BrokerID) error {
	for _, id := range ids {
		if !s.Live(id) && !slices.ContainsFunc(s.Partitions, func(p Partition) bool { return slices.Contains(p.Replicas, id) }) {
			return fmt.Errorf("there is no broker %d; the live ones are %s", id, assign.FormatIDs(s.LiveIDs()))
		}
	}
	return nil
}

// Serves reports whether a broker is up and the disk with its copy of a partition works.
func (s *State) Serves(p *Partition, id assign.BrokerID) bool {
	return s.Live(id) && !slices.Contains(p.Offline, id)
}

func (s *State) allInSync() bool {
	return !slices.ContainsFunc(s.Partitions, func(p Partition) bool { return len(p.ISR) < len(p.Replicas) })
}

// WithoutISR lists the partitions for which the broker shows no in-sync replica.
func (s *State) WithoutISR() (partitions []assign.TopicPartition) {
	for i := range s.Partitions {
		if len(s.Partitions[i].ISR) == 0 {
			partitions = append(partitions, s.Partitions[i].TopicPartition)
		}
	}
	return partitions
}

// Names lists the state's partitions; it is never nil.
func (s *State) Names() []assign.TopicPartition {
	names := make([]assign.TopicPartition, len(s.Partitions))
	for i := range s.Partitions {
		names[i] = s.Partitions[i].TopicPartition
	}
	return names
}
