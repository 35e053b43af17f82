package assign

import "fmt"

// Limits on what is read, each far above any real cluster.
const (
	MaxInputBytes = 1 << 30
	MaxPartitions = 5_000_000
	maxDepth      = 64      // of JSON nesting
	maxProseLines = 100_000 // of terminal text that is not data
	maxListLength = 1000    // brokers in one replica list
)

var (
	errTooLarge          = fmt.Errorf("the input is larger than the limit of %d GiB", MaxInputBytes>>30)
	errTooManyPartitions = fmt.Errorf("the input has more than the limit of %d partitions", MaxPartitions)
)
