//go:build e2e

package e2e

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/test/harness"
)

// exceedNodeLimit sends more than a ZooKeeper node holds. The bulk is one
// partition many times over, which the controller takes once.
func exceedNodeLimit(t *testing.T, k *harness.Kafka) {
	bulk := assign.TopicPartition{Topic: strings.Repeat("x", 200)}
	k.CreateTopics(map[string]harness.Assignment{bulk.Topic: {{1, 2}}, "past-the-limit": {{1, 2}}})
	preferFollowers(k, bulk.Topic, "past-the-limit")
	c, err := cluster.Open(t.Context(), cluster.Config{ZooKeeper: k.Sandbox.ZooKeeper(), Timeout: time.Minute, Warnf: t.Logf})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	names := append(slices.Repeat([]assign.TopicPartition{bulk}, 5000), assign.TopicPartition{Topic: "past-the-limit"})
	if err := c.ElectPreferred(t.Context(), names).Err(); err != nil {
		t.Fatal(err)
	}
	requirePreferred(k, true, bulk.Topic, "past-the-limit")

	var moves []assign.Partition
	for _, name := range names {
		moves = append(moves, assign.Partition{TopicPartition: name, Replicas: []int32{2, 3}})
	}
	if err := c.Reassign(t.Context(), moves)[names[len(names)-1]]; !errors.Is(err, cluster.ErrBusy) {
		t.Fatalf("the last move must be left for a later batch, but got %v", err)
	}
	k.WaitReplicas(bulk.Topic, 0, 2, 3)
	k.WaitMoves()
	if err := c.Reassign(t.Context(), moves[len(moves)-1:]).Err(); err != nil {
		t.Fatal(err)
	}
	k.WaitReplicas("past-the-limit", 0, 2, 3)
	k.WaitMoves()
}
