//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/proxy"
	"example.com/kafka-pipekit/test/sandbox"
)

func TestApplyPreviewsRefusesAndExecutes(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		from := harness.Assignment{{3, 1}, {1, 2}, {2, 3}, {0, 3}, {1, 0}, {0, 2}}
		to := harness.Assignment{{9, 1}, {2, 1}, {2, 9}, {0}, {1, 0, 2}, {0, 2}}
		k.CreateTopic("orders", from)
		k.ProduceRecords("orders", 0, harness.Records{Count: 100, Size: 10_000})
		plan := applyPlan(t, k, "plan.json", "orders", from, to)
		applyPlan(t, k, "by-hand.json", "orders", nil, to)
		counter := proxy.Start(t, k.Sandbox)
		watched := k.WithEnv(counter.Env())

		watched.Run(applyTool, "--throttle", "100kB", "plan.json").Exits(3).
			StderrHas("4 to move, 1 to reorder", "1.0 MB to copy: about 10s at 100 kB/s").StdoutHas(`"report":"preview"`)
		watched.Run(applyTool, "by-hand.json", "--execute", "--throttle", "1MB", "--dry-run").Exits(3).StderrHas("staleness cannot be checked")
		applySilent(t, watched.Run(applyTool, "--verify", "--dry-run", "plan.json").Exits(3).StderrHas("5 unstarted"))
		applyPlan(t, k, "bad.json", "orders", harness.Assignment{{0, 1}, {1, 2}}, harness.Assignment{{9, 1}, {1, 7}})
		applySilent(t, watched.Run(applyTool, "--execute", "bad.json").Exits(1).StderrHas("orders-0: it is on 3,1, not 0,1", "orders-1: the plan adds broker 7"))
		watched.Run(applyTool, "--verify", "bad.json").Exits(1).StderrHas("orders-0")
		watched.WithStdin(harness.PlanJSON(harness.Move{Topic: "absent", Replicas: []int32{1}})).Run(applyTool, "--execute").Exits(1).StderrHas("absent-0: no such topic")
		watched.WithStdin(strings.Replace(plan, "{", `{"cluster_id":"other",`, 1)).Run(applyTool, "--execute").Exits(1).StderrHas("cluster other")
		watched.WithStdin(harness.PlanJSON()).Run(applyTool, "--execute").OK()
		if k.Generation == sandbox.Kafka2 {
			watched.Run(applyTool, "--cancel", "plan.json").Exits(1).StderrHas("cannot be cancelled before Kafka 2.4")
			watched.WithEnv("KAFKA_ZOOKEEPER=").Run(applyTool, "--execute", "plan.json").Exits(1).StderrHas("--zookeeper")
		} else {
			watched.Run(applyTool, "--cancel", "--dry-run", "plan.json").OK().StderrHas("Nothing to cancel")
		}
		if saved, _ := filepath.Glob(k.Path("rollback-*")); counter.Count(proxy.Changes...) > 0 || len(saved) > 0 {
			t.Fatalf("%d changes and the files %v before --execute", counter.Count(proxy.Changes...), saved)
		}

		k.Run(applyTool, "--execute", "by-hand.json").OK().StderrHas("earlier lists are in rollback-", "Broker 3 now holds nothing")
		applyAwaitOrders(k, to)
		if got := k.Run(applyTool, "--verify", "--wait", "plan.json").OK().Stdout; got != plan {
			t.Errorf("passed on %s, want %s", got, plan)
		}
		k.Run(applyTool, "--execute", "by-hand.json").OK().StderrHas("Nothing to do")
		k.Pipe(applyTool + " --execute rollback-*.json").OK().StderrHas("Broker 9 now holds nothing")
		applyAwaitOrders(k, from)
		if topics := k.Topics(); slices.Contains(topics, "_pipekit_journal") {
			t.Errorf("topics %v, although nothing was throttled", topics)
		}
	})
}

// The proxy holds each reply to a reassignment while the test looks at the cluster.
func TestApplyDrainsThroughAWindow(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		from := harness.Assignment{{3, 0}, {3, 1}, {3, 2}, {3, 0}, {3, 1}, {3, 2}}
		to := harness.Assignment{{1, 0}, {2, 1}, {9, 2}, {9, 0}, {0, 1}, {1, 2}}
		applyTopic(k, "orders", from, 2)
		k.CreateTopic("forgotten", harness.Assignment{{3}})
		applyPlan(t, k, "plan.json", "orders", from, to)
		restored := applyKeepsConfigs(t, k, "orders")
		spy := proxy.Start(t, k.Sandbox)
		var mutex sync.Mutex
		seen, spared := map[int32]bool{}, map[int32]bool{}
		spy.OnReply(func(request proxy.Request) proxy.Fault {
			if !request.Is(kmsg.AlterPartitionAssignments) {
				return proxy.Pass
			}
			mutex.Lock()
			defer mutex.Unlock()
			busy, config, partitions := map[int32]int{}, k.TopicConfig("orders"), k.Partitions("orders")
			for _, move := range k.Moving() {
				leader, target := partitions[move.Partition].Leader, move.Replicas[0]
				busy[leader]++
				busy[target]++
				if busy[leader] > 1 || busy[target] > 1 {
					t.Errorf("moves per broker: %v", busy)
				}
				if !seen[move.Partition] && !strings.Contains(config[applyFollowerList], fmt.Sprintf("%d:%d", move.Partition, target)) {
					t.Errorf("%v started under the throttle %v", move, config)
				}
				seen[move.Partition], spared[move.Partition] = true, leader != 3
			}
			return proxy.Pass
		})
		k.WithEnv(spy.Env()).Run(applyTool, "--execute", "--max-per-broker", "1", "--throttle", "150kB", "plan.json").OK().
			StderrHas("will first get a leader that stays", "Broker 3 still holds 1 replica outside this plan: forgotten-0")
		applyAwaitOrders(k, to)
		restored()
		mutex.Lock()
		defer mutex.Unlock()
		count := 0
		for _, elsewhere := range spared {
			if elsewhere {
				count++
			}
		}
		if count < 2 {
			t.Errorf("copied from another broker than 3: %v", spared)
		}
	}, applyModern...)
}
