package cluster

import (
	"context"
	"fmt"

	"example.com/kafka-pipekit/pkg/assign"
)

// MinISR reads min.insync.replicas for the topics of these partitions. Despite
// an error, it returns those that could be read.
func (c *Cluster) MinISR(ctx context.Context, partitions []assign.TopicPartition) (map[string]int, error) {
	const key = "min.insync.replicas"
	var resources []Resource
	for _, topic := range TopicsOf(partitions).names {
		resources = append(resources, TopicResource(topic))
	}
	configs, failures := c.Configs(ctx, resources, key)
	minimums := map[string]int{}
	for resource, settings := range configs {
		if minimum, err := settings.Int(key); err != nil {
			failures[resource] = err
		} else {
			minimums[resource.Name] = int(minimum)
		}
	}
	if err := failures.Err(); err != nil {
		return minimums, fmt.Errorf("cannot read %s of %w", key, err)
	}
	return minimums, nil
}
