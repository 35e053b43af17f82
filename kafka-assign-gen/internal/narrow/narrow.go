// Package narrow chooses some of a document's partitions.
package narrow

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
)

// Selection is the narrowing flags. Topics, Pattern and File add up; Numbers
// and Brokers then narrow that. The zero value selects everything.
type Selection struct {
	Topics  []string
	Pattern *regexp.Regexp
	File    *assign.Scope
	Numbers []int32
	Brokers []assign.BrokerID
}

func (s Selection) choosesTopics() bool { return s.Topics != nil || s.Pattern != nil || s.File != nil }

// SplitsTopics reports whether a topic may lose some of its partitions and keep others.
func (s Selection) SplitsTopics() bool {
	return s.Numbers != nil || s.Brokers != nil || s.File != nil && s.File.Partitions != nil
}

// Named lists the topics that are chosen by name, and reports whether no other can be selected.
func (s Selection) Named() (topics []string, complete bool) {
	topics = slices.Clone(s.Topics)
	if s.File != nil {
		topics = append(topics, s.File.Topics...)
		for _, name := range s.File.Partitions {
			topics = append(topics, name.Topic)
		}
	}
	slices.Sort(topics)
	return slices.Compact(topics), s.choosesTopics() && s.Pattern == nil
}

// Apply removes the other partitions from a sorted document. Whatever the
// selection names must exist: a typing mistake must not pass for "no work".
func (s Selection) Apply(doc *assign.Document) error {
	if s.File != nil && s.File.ClusterID != "" && doc.ClusterID != "" && s.File.ClusterID != doc.ClusterID {
		return fmt.Errorf("--topics-to-move-json-file is for cluster %s, but this is %s", s.File.ClusterID, doc.ClusterID)
	}
	if err := errors.Join(s.checkNames(doc), s.checkBrokers(doc)); err != nil {
		return err
	}
	if s.choosesTopics() {
		keep(doc, s.topicFilter())
	}
	if s.Numbers != nil {
		keep(doc, func(p *assign.Partition) bool { return slices.Contains(s.Numbers, p.Partition) })
		for _, number := range s.Numbers {
			if !anyPartition(doc, func(p *assign.Partition) bool { return p.Partition == number }) {
				return fmt.Errorf("no chosen topic has a partition %d", number)
			}
		}
	}
	if s.Brokers != nil {
		keep(doc, func(p *assign.Partition) bool {
			return slices.ContainsFunc(s.Brokers, func(id assign.BrokerID) bool { return involves(p, id) })
		})
	}
	return nil
}

// topicFilter decides once for each run of a topic's partitions.
func (s Selection) topicFilter() func(*assign.Partition) bool {
	var file assign.Scope
	if s.File != nil {
		file = *s.File
	}
	whole := slices.Sorted(slices.Values(slices.Concat(s.Topics, file.Topics)))
	var topic string
	var chosen bool
	return func(p *assign.Partition) bool {
		if p.Topic != topic {
			topic = p.Topic
			_, chosen = slices.BinarySearch(whole, topic)
			chosen = chosen || s.Pattern != nil && s.Pattern.MatchString(topic)
		}
		_, listed := slices.BinarySearchFunc(file.Partitions, p.TopicPartition, assign.TopicPartition.Compare)
		return chosen || listed
	}
}

func (s Selection) checkNames(doc *assign.Document) error {
	named, _ := s.Named()
	if len(named) == 0 {
		return nil
	}
	present := doc.Topics()
	absent := slices.DeleteFunc(named, func(topic string) bool {
		_, found := slices.BinarySearch(present, topic)
		return found
	})
	if len(absent) > 0 {
		return noSuch("topic", absent)
	}
	if s.File != nil {
		for _, name := range s.File.Partitions {
			if _, found := slices.BinarySearchFunc(doc.Partitions, name, assign.Partition.Compare); !found {
				absent = append(absent, name.String())
			}
		}
	}
	return noSuch("partition", absent)
}

func (s Selection) checkBrokers(doc *assign.Document) error {
	var absent []string
	for _, id := range s.Brokers {
		if !slices.ContainsFunc(doc.Brokers, func(b assign.Broker) bool { return b.ID == id }) &&
			!anyPartition(doc, func(p *assign.Partition) bool { return involves(p, id) }) {
			absent = append(absent, fmt.Sprint(id))
		}
	}
	return noSuch("broker", absent)
}

func noSuch(kind string, names []string) error {
	if len(names) == 0 {
		return nil
	}
	return fmt.Errorf("the assignment has no %s %s", kind, assign.Some(names))
}

// involves counts a plan's old replicas too.
func involves(p *assign.Partition, id assign.BrokerID) bool {
	return slices.Contains(p.Replicas, id) || slices.Contains(p.From, id)
}

func anyPartition(doc *assign.Document, matches func(*assign.Partition) bool) bool {
	for i := range doc.Partitions {
		if matches(&doc.Partitions[i]) {
			return true
		}
	}
	return false
}

func keep(doc *assign.Document, wanted func(*assign.Partition) bool) {
	kept := doc.Partitions[:0]
	for i := range doc.Partitions {
		if wanted(&doc.Partitions[i]) {
			kept = append(kept, doc.Partitions[i])
		}
	}
	doc.Partitions = kept
}
