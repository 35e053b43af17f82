package layout

import (
	"cmp"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
)

// classic is the placement of Kafka's ZooKeeper era. Leaders go round the
// brokers in turn, and each lap the followers sit further from their leader.
// Brokers without racks count as one rack.
func classic(spec Spec) [][]assign.BrokerID {
	ring, racks := alternateRacks(spec.Brokers)
	start := int(spec.Start.Value)
	lists := make([][]assign.BrokerID, spec.Partitions)
	var usedRacks []string
	for number := range lists {
		leader := (start + number) % len(ring)
		replicas := append(make([]assign.BrokerID, 0, spec.Factor), ring[leader].ID)
		usedRacks = append(usedRacks[:0], ring[leader].Rack)
		for shift := (start + number/len(ring)) * racks; len(replicas) < spec.Factor; shift++ {
			candidate := ring[(leader+1+shift%(len(ring)-1))%len(ring)]
			if !slices.Contains(usedRacks, candidate.Rack) {
				usedRacks = append(usedRacks, candidate.Rack)
			} else if len(usedRacks) < racks || slices.Contains(replicas, candidate.ID) {
				continue
			}
			replicas = append(replicas, candidate.ID)
		}
		lists[number] = replicas
	}
	return lists
}

// alternateRacks takes a broker from each rack in turn, and counts the racks.
// A list without racks keeps its order.
func alternateRacks(brokers []assign.Broker) (ring []assign.Broker, racks int) {
	if brokers[0].Rack == "" {
		return brokers, 1
	}
	ring = slices.SortedFunc(slices.Values(brokers), func(a, b assign.Broker) int { return cmp.Compare(a.ID, b.ID) })
	inRack, turn := make(map[string]int), make(map[assign.BrokerID]int)
	for _, broker := range ring {
		turn[broker.ID] = inRack[broker.Rack]
		inRack[broker.Rack]++
	}
	slices.SortFunc(ring, func(a, b assign.Broker) int {
		return cmp.Or(cmp.Compare(turn[a.ID], turn[b.ID]), cmp.Compare(a.Rack, b.Rack))
	})
	return ring, len(inRack)
}
