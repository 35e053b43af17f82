package cluster

import (
	"fmt"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
)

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

// WithoutISR lists the partitions for which the broker shows no in-sync replica.
func (s *State) WithoutISR() (partitions []assign.TopicPartition) {
	for i := range s.Partitions {
		if len(s.Partitions[i].ISR) == 0 {
			partitions = append(partitions, s.Partitions[i].TopicPartition)
		}
	}
	return partitions
}
