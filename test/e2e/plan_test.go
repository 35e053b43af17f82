//go:build e2e

package e2e

import (
	"slices"
	"testing"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/sandbox"
)

func TestDrainThenRebalanceThroughTheStockScript(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		k.CreateTopic("orders", harness.Spread(8, 2, 0, 1, 2, 3))
		traffic := k.StartTraffic("orders")

		carryOutGoal(t, k, "--drain 3", "4 replicas to move")
		held, _ := loadByBroker(k)
		if want := [...]int{0: 5, 1: 5, 2: 5, 9: 4}; held != want {
			t.Errorf("after the drain the brokers hold %v, want %v", held, want)
		}

		carryOutGoal(t, k, "--balance replicas,leaders", "3 replicas to move")
		held, led := loadByBroker(k)
		for _, id := range []int{0, 1, 2, 3, 9} {
			if held[id] < 3 || held[id] > 4 || led[id] < 1 || led[id] > 2 {
				t.Errorf("after the rebalance broker %d holds %d and leads %d", id, held[id], led[id])
			}
		}
		t.Logf("all %d acknowledged records are there", traffic.Verify())
	}, sandbox.Kafka4)
}

// carryOutGoal plans, applies the plan, and requires that nothing is left to plan.
func carryOutGoal(t *testing.T, k *harness.Kafka, goal, cost string) {
	t.Helper()
	pipeline := "kafka-assign-gen | kafka-swap-plan " + goal
	plan, _, err := assign.Parse([]byte(k.Pipe(pipeline + " | tee plan.json").OK().StderrHas(cost).Stdout))
	if err != nil {
		t.Fatal(err)
	}
	k.Stock("kafka-reassign-partitions.sh", "--reassignment-json-file", "plan.json", "--execute")
	k.WaitMoves()
	for _, p := range plan.Partitions {
		k.WaitReplicas(p.Topic, p.Partition, p.Replicas...)
	}
	k.Pipe(pipeline).OK().StderrHas("Nothing to move")
}

// loadByBroker counts replicas and preferred leaders, by broker id.
func loadByBroker(k *harness.Kafka) (held, led [10]int) {
	for _, p := range slices.Concat(k.Partitions("orders"), k.Partitions("__consumer_offsets")) {
		led[p.Replicas[0]]++
		for _, id := range p.Replicas {
			held[id]++
		}
	}
	return held, led
}
