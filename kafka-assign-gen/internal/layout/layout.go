// Package layout places the replicas of a topic that does not exist yet.
package layout

import (
	"errors"
	"fmt"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
)

// Spec asks for Kafka's classic placement on Brokers, or for runs of partitions on Groups.
type Spec struct {
	Partitions int
	Factor     int
	Brokers    []assign.Broker
	Start      assign.Optional[int32]
	Groups     [][]assign.BrokerID
}

// Asked reports whether any part of a layout was asked for.
func (s Spec) Asked() bool {
	return s.Partitions > 0 || s.Factor > 0 || s.Brokers != nil || s.Start.Known || s.Groups != nil
}

// Check says why no layout can be made.
func (s Spec) Check() error {
	switch {
	case s.Partitions > assign.MaxPartitions:
		return fmt.Errorf("--partitions is above the limit of %d", assign.MaxPartitions)
	case (s.Brokers == nil) == (s.Groups == nil):
		return errors.New("a fresh layout needs either --broker-list or --group")
	case s.Groups != nil && s.Start.Known:
		return errors.New("--start-index goes with --broker-list, not --group")
	case s.Groups == nil && len(s.Brokers) < s.Factor:
		return fmt.Errorf("--broker-list has %d brokers, fewer than the replication factor of %d", len(s.Brokers), s.Factor)
	}
	for _, broker := range s.Brokers {
		if first := s.Brokers[0]; (broker.Rack == "") != (first.Rack == "") {
			return fmt.Errorf("--broker-list gives a rack to only one of brokers %d and %d; give one to all or to none", first.ID, broker.ID)
		}
	}
	if err := (&assign.Document{Brokers: s.Brokers}).Check(); err != nil {
		return fmt.Errorf("--broker-list: %w", err)
	}
	for _, group := range s.Groups {
		if len(slices.Compact(slices.Sorted(slices.Values(group)))) < len(group) {
			return fmt.Errorf("--group %s has a broker twice", assign.FormatIDs(group))
		}
		if len(group) < s.Factor {
			return fmt.Errorf("--group %s has fewer brokers than the replication factor of %d", assign.FormatIDs(group), s.Factor)
		}
	}
	return nil
}

// Make lays out a topic by a spec that has passed Check.
func Make(topic string, spec Spec) *assign.Document {
	doc := &assign.Document{Brokers: slices.Clone(spec.Brokers), Partitions: make([]assign.Partition, 0, spec.Partitions)}
	place := classic
	if spec.Groups != nil {
		place = grouped
		for _, id := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(spec.Groups...)))) {
			doc.Brokers = append(doc.Brokers, assign.Broker{ID: id})
		}
	}
	for number, replicas := range place(spec) {
		name := assign.TopicPartition{Topic: topic, Partition: int32(number)}
		doc.Partitions = append(doc.Partitions, assign.Partition{TopicPartition: name, Replicas: replicas})
	}
	doc.Sort()
	return doc
}

// grouped gives each group an equal run of partitions, and the first groups any
// that are left over. Within a run, each broker in turn leads a block.
func grouped(spec Spec) [][]assign.BrokerID {
	lists := make([][]assign.BrokerID, 0, spec.Partitions)
	for g, group := range spec.Groups {
		run := spec.Partitions / len(spec.Groups)
		if g < spec.Partitions%len(spec.Groups) {
			run++
		}
		block := max(1, run/len(group))
		for i := range run {
			replicas := make([]assign.BrokerID, spec.Factor)
			for slot := range replicas {
				replicas[slot] = group[(i/block+slot)%len(group)]
			}
			lists = append(lists, replicas)
		}
	}
	return lists
}
