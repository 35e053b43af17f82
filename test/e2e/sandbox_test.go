//go:build e2e

package e2e

import (
	"slices"
	"testing"

	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/sandbox"
)

// Every other test relies on getting the shared cluster as new.
func TestSharedClusterHeals(t *testing.T) {
	harness.Generations(t, func(t *testing.T, generation sandbox.Generation) {
		var dir string
		t.Run("damage", func(t *testing.T) {
			k := harness.Shared(t, generation)
			dir = k.Sandbox.Dir
			k.CreateTopic("orders", harness.Assignment{{1, 2}, {3, 0}}, "retention.ms=86400000")
			k.ProduceRecords("orders", 0, harness.Records{Count: 1000, Size: 10_000})
			k.Commit("billing", "orders", 0, 7)
			if got := k.Committed("billing", "orders", 0); got != 7 {
				t.Errorf("committed offset %d, want 7", got)
			}
			k.Start("kcat", "-b", k.Bootstrap(), "-G", "killed", "orders").WaitStderr("assigned")
			traffic := k.StartTraffic("orders")
			k.Kill(0)
			k.WaitISR("orders", 1, 3)
			k.ChangeController()
			k.Throttle(1, "orders")
			k.Reassign(harness.Move{Topic: "orders", Partition: 0, Replicas: []int32{1, 9}})
			traffic.Verify()
			if len(k.Moving()) != 1 || len(k.BrokerConfig(1)) != 1 || len(k.TopicConfig("orders")) != 2 {
				t.Errorf("moves %v, broker config %v, topic config %v", k.Moving(), k.BrokerConfig(1), k.TopicConfig("orders"))
			}
			k.Pause(2)
		})
		t.Run("healed", func(t *testing.T) {
			k := harness.Shared(t, generation)
			if k.Sandbox.Dir != dir {
				t.Error("the cluster was replaced, not healed")
			}
			if topics := k.Topics(); !slices.Equal(topics, []string{"__consumer_offsets"}) {
				t.Errorf("topics %v", topics)
			}
			if p := k.Partition("__consumer_offsets", 0); !p.InSync() || p.Leader != 0 {
				t.Errorf("%+v", p)
			}
			if groups, err := k.Admin().ListGroups(t.Context()); err != nil || len(groups) > 0 {
				t.Errorf("groups %v, error %v", groups, err)
			}
			if len(k.Sandbox.Live()) != 5 || len(k.Moving()) > 0 || len(k.BrokerConfig(1)) > 0 {
				t.Errorf("live %v, moves %v, broker config %v", k.Sandbox.Live(), k.Moving(), k.BrokerConfig(1))
			}
		})
	})
}
