package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/kafka-pipekit/kafka-retention-toggle/internal/guard"
	"example.com/kafka-pipekit/pkg/cluster"
)

const (
	checkIntervalKey     = "log.retention.check.interval.ms"
	defaultCheckInterval = 5 * time.Minute
)

// retentionKeys are a broker's ways to give a default, strongest first.
var retentionKeys = []struct {
	name string
	unit time.Duration
}{{"log.retention.ms", time.Millisecond}, {"log.retention.minutes", time.Minute}, {"log.retention.hours", time.Hour}}

func brokerSettings(ctx context.Context, c *cluster.Cluster, keys ...string) (map[cluster.Resource]cluster.Settings, error) {
	state, err := c.Metadata(ctx, cluster.Topics{})
	if err != nil {
		return nil, err
	}
	var brokers []cluster.Resource
	for _, id := range state.LiveIDs() {
		brokers = append(brokers, cluster.BrokerResource(id))
	}
	settings, failures := c.Configs(ctx, brokers, keys...)
	return settings, failures.Err()
}

// checkInterval is the longest that a broker waits between retention checks.
// Where brokers do not tell, Kafka's default is the best guess.
func checkInterval(ctx context.Context, c *cluster.Cluster) (longest time.Duration) {
	brokers, _ := brokerSettings(ctx, c, checkIntervalKey)
	for _, settings := range brokers {
		if millis, err := settings.Int(checkIntervalKey); err == nil {
			longest = max(longest, guard.FromMillis(millis))
		}
	}
	if longest == 0 {
		return defaultCheckInterval
	}
	return min(longest, 24*time.Hour)
}

// inheritedRetention is what a topic without an override gets on the strictest broker.
func inheritedRetention(ctx context.Context, c *cluster.Cluster) (time.Duration, error) {
	var keys []string
	for _, key := range retentionKeys {
		keys = append(keys, key.name)
	}
	brokers, err := brokerSettings(ctx, c, keys...)
	if err != nil {
		return 0, err
	}
	shortest := guard.Forever
	for broker, settings := range brokers {
		retention, err := defaultRetention(settings)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", broker, err)
		}
		shortest = min(shortest, retention)
	}
	return shortest, nil
}

func defaultRetention(broker cluster.Settings) (time.Duration, error) {
	for _, key := range retentionKeys {
		if _, given := broker[key.name]; given {
			count, err := broker.Int(key.name)
			return guard.FromMillis(count * key.unit.Milliseconds()), err
		}
	}
	return 0, errors.New("it reports no default retention")
}
