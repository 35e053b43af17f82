package cluster

import (
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
)

// Knows reports whether a broker is up or holds a replica, so that its id is no typing error.
func (s *State) Knows(id assign.BrokerID) bool {
	return s.Live(id) || slices.ContainsFunc(s.Partitions, func(p Partition) bool { return slices.Contains(p.Replicas, id) })
}

// Serves reports whether a broker is up and the disk with its copy of a partition works.
func (s *State) Serves(p *Partition, id assign.BrokerID) bool {
	return s.Live(id) && !slices.Contains(p.Offline, id)
}
