//go:build !linux

package assign

// Elsewhere than on Linux, memory is left to the garbage collector.

func reserve(int) []byte { return nil }

func makeLarge[T any](length int) []T { return make([]T, length) }

func discard[T byte | int32 | uint32 | int64]([]T) {}
