package assign

import (
	"slices"
	"strings"
)

// inOrder reports whether partitions are sorted and have no repeats.
func inOrder(partitions []Partition) bool {
	for i := 1; i < len(partitions); i++ {
		if partitions[i-1].Compare(partitions[i].TopicPartition) >= 0 {
			return false
		}
	}
	return true
}

// sortPartitions is a stable sort that moves each partition once. The stock
// scripts print in hash order, and a comparison sort of a million such large
// values would take longer than reading them.
func sortPartitions(partitions []Partition) {
	topics, topicOf := groupByTopic(partitions)
	byName := slices.Clone(topics)
	slices.SortFunc(byName, func(a, b *topicRun) int { return strings.Compare(a.name, b.name) })
	var place int32
	for _, topic := range byName {
		topic.end, place = place, place+topic.count
	}
	keys := make([]int64, len(partitions)) // partition number above present index
	for i, number := range topicOf {
		topic := topics[number]
		partitions[i].Topic = topic.name // a shared name compares without being read
		keys[topic.end] = int64(partitions[i].Partition)<<32 | int64(i)
		topic.end++
	}
	discard(topicOf)
	for _, topic := range topics {
		slices.Sort(keys[topic.end-topic.count : topic.end])
	}
	permute(partitions, keys)
	discard(keys)
	packReplicas(partitions)
}

// topicRun is the places that a topic's partitions take in sorted order.
type topicRun struct {
	name       string
	count, end int32 // end is of those placed so far
}

// groupByTopic counts each topic's partitions, and gives each partition its topic's index.
func groupByTopic(partitions []Partition) (topics []*topicRun, topicOf []int32) {
	numbers := make(map[string]int32)
	topicOf = make([]int32, len(partitions))
	for i := range partitions {
		if name := partitions[i].Topic; i > 0 && name == partitions[i-1].Topic {
			topicOf[i] = topicOf[i-1]
		} else if number, seen := numbers[name]; seen {
			topicOf[i] = number
		} else {
			topicOf[i], numbers[name] = int32(len(topics)), int32(len(topics))
			topics = append(topics, &topicRun{name: name})
		}
		topics[topicOf[i]].count++
	}
	return topics, topicOf
}

// packReplicas copies the lists into their new order, or every later pass would
// wait for memory at each partition.
func packReplicas(partitions []Partition) {
	total := 0
	for i := range partitions {
		total += len(partitions[i].Replicas)
	}
	block := makeLarge[BrokerID](total)
	for i := range partitions {
		if p := &partitions[i]; len(p.Replicas) > 0 {
			length := copy(block, p.Replicas)
			p.Replicas, block = block[:length:length], block[length:]
		}
	}
}

// permute fills each place from the index in the low half of its key.
func permute(partitions []Partition, keys []int64) {
	for start := range partitions {
		held := partitions[start]
		for place := start; ; {
			source := int(uint32(keys[place]))
			keys[place] = int64(place)
			if source == start {
				partitions[place] = held
				break
			}
			partitions[place], place = partitions[source], source
		}
	}
}
