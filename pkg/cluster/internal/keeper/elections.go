package keeper

import (
	"context"

	"example.com/kafka-pipekit/pkg/assign"
)

// ElectPreferred starts as many of the elections as fit in the node, and counts them.
func (s *Session) ElectPreferred(ctx context.Context, partitions []assign.TopicPartition) (int, error) {
	return SubmitBatch(ctx, s, "/admin/preferred_replica_election", partitions)
}
