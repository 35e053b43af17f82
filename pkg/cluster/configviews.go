package cluster

import (
	"context"

	"example.com/kafka-pipekit/pkg/assign"
)

// TopicConfigsOn asks particular brokers for some keys of some topics, to learn
// whether a change has reached them. What cannot be read is left out.
func (c *Cluster) TopicConfigsOn(ctx context.Context, shares map[assign.BrokerID][]Resource, keys ...string) map[assign.BrokerID]map[Resource]Settings {
	views := map[assign.BrokerID]map[Resource]Settings{}
	eachBroker(shares, func(broker assign.BrokerID, topics []Resource) func() {
		found, _ := c.describeConfigs(ctx, broker, topics, keys)
		return func() { views[broker] = found }
	})
	return views
}
