package assign

import (
	"maps"
	"slices"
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
	numbers := make(map[string]int32)
	var next []int32 // for each topic: first its count, then its next free place
	topicOf := make([]int32, len(partitions))
	for i := range partitions {
		if topic := partitions[i].Topic; i > 0 && topic == partitions[i-1].Topic {
			topicOf[i] = topicOf[i-1]
		} else if number, seen := numbers[topic]; seen {
			topicOf[i] = number
		} else {
			topicOf[i], numbers[topic] = int32(len(next)), int32(len(next))
			next = append(next, 0)
		}
		next[topicOf[i]]++
	}

	var place int32
	keys := make([]int64, len(partitions)) // partition number above present index
	var topics [][]int64
	for _, topic := range slices.Sorted(maps.Keys(numbers)) {
		count := &next[numbers[topic]]
		topics = append(topics, keys[place:place+*count])
		*count, place = place, place+*count
	}
	for i, number := range topicOf {
		keys[next[number]] = int64(partitions[i].Partition)<<32 | int64(i)
		next[number]++
	}
	discard(topicOf)
	for _, topic := range topics {
		slices.Sort(topic)
	}
	permute(partitions, keys)
	discard(keys)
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
