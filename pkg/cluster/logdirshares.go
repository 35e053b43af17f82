package cluster

import (
	"context"
	"maps"

	"example.com/kafka-pipekit/pkg/assign"
)

// LogDirsByShare is LogDirs with other partitions for each broker. One with
// none tells only its directories and their free space.
func (c *Cluster) LogDirsByShare(ctx context.Context, shares map[assign.BrokerID][]assign.TopicPartition) (map[assign.BrokerID][]LogDir, Failures[assign.BrokerID]) {
	dirs, failures := map[assign.BrokerID][]LogDir{}, Failures[assign.BrokerID]{}
	eachBroker(shares, func(broker assign.BrokerID, share []assign.TopicPartition) func() {
		if share == nil {
			share = []assign.TopicPartition{}
		}
		found, failed := c.LogDirs(ctx, []assign.BrokerID{broker}, share)
		return func() {
			maps.Copy(dirs, found)
			maps.Copy(failures, failed)
		}
	})
	return dirs, failures
}
