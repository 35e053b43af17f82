package cluster

import (
	"context"
	"maps"
	"slices"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster/internal/keeper"
	"example.com/kafka-pipekit/pkg/wait"
)

// A topic's overrides are believed once two of three brokers show them, so that
// one which lags or hangs neither misleads nor delays.
const (
	witnesses       = 3
	enoughWitnesses = 2
	witnessTimeout  = 2 * time.Second
)

// LatestConfigs is Configs for a caller that will overwrite the overrides that
// it reads, and so cannot trust one broker's cache. Disputed lists the topics on
// which the brokers still disagreed when the patience was spent.
func (c *Cluster) LatestConfigs(ctx context.Context, patience time.Duration, resources []Resource, keys ...string) (configs map[Resource]Settings, failures Failures[Resource], disputed []Resource) {
	if c.RunsOnZooKeeper() { // these brokers read a topic's node themselves, and cache only their own
		configs, failures = c.Configs(ctx, resources, keys...)
		c.correctFromZooKeeper(ctx, patience, configs, keys)
		return configs, failures, nil
	}
	topics, giveUp := byOwner(resources)[anyBroker], time.Now().Add(patience)
	for pause := wait.Polling(); ; {
		views := c.askWitnesses(ctx, topics, keys)
		configs, failures = c.Configs(ctx, resources, keys...)
		if disputed = disputedBy(views, configs, keys); len(disputed) == 0 || time.Now().After(giveUp) || pause.Sleep(ctx) != nil {
			return configs, failures, disputed
		}
	}
}

// correctFromZooKeeper replaces the overrides that brokers show of themselves
// with those stored. A node that cannot be read leaves the broker's word.
func (c *Cluster) correctFromZooKeeper(ctx context.Context, patience time.Duration, configs map[Resource]Settings, keys []string) {
	brokers := slices.DeleteFunc(slices.Collect(maps.Keys(configs)), func(r Resource) bool { return r.Kind != KindBroker })
	if len(brokers) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	session, err := c.zooKeeper(ctx)
	if err != nil {
		return
	}
	_ = keeper.Each(len(brokers), func(i int) error { // a secured ensemble denies all of these nodes or none
		stored, err := session.Overrides(ctx, brokers[i].entityPath())
		if err != nil {
			return err
		}
		settings := configs[brokers[i]]
		for _, key := range keys {
			if value, found := stored[key]; found {
				settings[key] = Setting{value, SourceOverride}
			} else if settings[key].Source == SourceOverride {
				delete(settings, key)
			}
		}
		return nil
	})
}

// askWitnesses returns at once. The channel will get as many views as it has room for.
func (c *Cluster) askWitnesses(ctx context.Context, topics []Resource, keys []string) <-chan map[Resource]Settings {
	if len(topics) == 0 {
		return nil
	}
	brokers := c.liveBrokers()
	views := make(chan map[Resource]Settings, min(witnesses, len(brokers)))
	for _, broker := range brokers[:cap(views)] {
		go func() {
			ctx, cancel := context.WithTimeout(ctx, witnessTimeout)
			defer cancel()
			view, _ := c.describeConfigs(ctx, broker, topics, keys) // what it cannot read, it has no say in
			views <- view
		}()
	}
	return views
}

// disputedBy lists the topics that some witness contradicts and too few
// confirm. It waits for no more views than it needs.
func disputedBy(views <-chan map[Resource]Settings, configs map[Resource]Settings, keys []string) (disputed []Resource) {
	type votes struct{ same, other int }
	open := map[Resource]*votes{}
	for resource := range configs {
		if resource.Kind == KindTopic {
			open[resource] = &votes{}
		}
	}
	for heard := 0; heard < cap(views) && len(open) > 0; heard++ {
		for topic, seen := range <-views {
			count := open[topic]
			if count == nil {
				continue
			}
			if slices.ContainsFunc(keys, func(key string) bool { return seen.Override(key) != configs[topic].Override(key) }) {
				count.other++
			} else if count.same++; count.same == enoughWitnesses {
				delete(open, topic)
			}
		}
	}
	for topic, count := range open {
		if count.other > 0 {
			disputed = append(disputed, topic)
		}
	}
	return disputed
}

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
