//go:build !linux

package assign

// Elsewhere than on Linux, memory is left to the garbage collector.

func reserve(int) []byte { return nil }

func newPartitions(capacity int) []Partition { return make([]Partition, 0, capacity) }

func discard[T byte | int32 | int64]([]T) {}
