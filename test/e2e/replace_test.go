//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/kafka-pipekit/test/harness"
)

func TestReplaceThroughTheStockScript(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		k.CreateTopics(map[string]harness.Assignment{"orders": {{3, 1, 2}, {1, 3, 0}, {0, 1, 2}}, "audit": {{3}}})
		k.ProduceRecords("orders", 0, harness.Records{Count: 500, Size: 10_000})
		traffic := k.StartTraffic("orders", "audit")

		plan := k.Pipe("kafka-assign-gen | kafka-swap-plan --replace 3=9 | tee assign.json").OK()
		printedBy(t, plan).wantLines(t, "audit-0 [9] from [3]", "orders-0 [9 1 2] from [3 1 2]", "orders-1 [1 9 0] from [1 3 0]")
		executed := k.Stock("kafka-reassign-partitions.sh", "--reassignment-json-file", "assign.json", "--execute").StdoutHas("Successfully started")
		k.WaitMoves()
		k.WaitReplicas("audit", 0, 9)
		k.WaitReplicas("orders", 0, 9, 1, 2)
		k.WaitReplicas("orders", 1, 1, 9, 0)
		k.WaitReplicas("orders", 2, 0, 1, 2)
		verified := k.Stock("kafka-reassign-partitions.sh", "--reassignment-json-file", "assign.json", "--verify")
		if strings.Count(verified.Stdout, " completed") != 3 {
			t.Errorf("want three completed moves from %s", verified)
		}
		t.Logf("all %d acknowledged records are there", traffic.Verify())
		if first := k.Consume("orders", 0)[0]; first.Offset != 0 || len(first.Value) != 10_000 {
			t.Errorf("the log now starts at offset %d", first.Offset)
		}

		printedBy(t, k.Pipe("kafka-assign-gen | kafka-swap-plan --replace 3=9").OK()).wantLines(t)
		// What --execute prints is the way back, for all of a topic or only what moved.
		rollback := k.WithStdin(executed.Stdout).Run("kafka-assign-gen", "--from", "-", "--broker", "3").OK()
		printedBy(t, rollback).wantLines(t, "audit-0 [3]", "orders-0 [3 1 2]", "orders-1 [1 3 0]")
	})
}

func TestReplaceFromSavedStockOutput(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		k.CreateTopic("orders-2", harness.Assignment{{3, 1}, {1, 2}, {0, 3}}, "cleanup.policy=compact,delete", "retention.ms=86400000")
		k.CreateTopic("pay", harness.Assignment{{2, 3}})
		k.Produce("pay", 0, 50)

		k.WriteFile("describe.txt", k.Stock("kafka-topics.sh", "--describe").Stdout)
		k.WriteFile("kcat.json", k.Run("kcat", "-L", "-J", "-m", "60", "-b", k.Bootstrap()).OK().Stdout)
		for _, file := range []string{"describe.txt", "kcat.json"} {
			printedBy(t, k.Pipe("cat "+file+" | kafka-swap-plan --replace 3=9").OK()).wantLines(t,
				"orders-2-0 [9 1] from [3 1]", "orders-2-2 [0 9] from [0 3]", "pay-0 [2 9] from [2 3]")
		}

		k.WriteFile("log-dirs.txt", k.Stock("kafka-log-dirs.sh", "--describe").Stdout)
		live := printedBy(t, k.Run("kafka-assign-gen").OK())
		saved := printedBy(t, k.Run("kafka-assign-gen", "--from", "describe.txt", "--log-dirs", "log-dirs.txt").OK())
		for _, p := range slices.Concat(live.Partitions, saved.Partitions) {
			slices.Sort(p.ISR) // Kafka keeps it as a set
		}
		if diff := cmp.Diff(live.Partitions, saved.Partitions); diff != "" {
			t.Errorf("from the cluster (-) and from saved output (+):\n%s", diff)
		}

		k.WriteFile("topics.json", `{"version":1,"topics":[{"topic":"pay"}]}`)
		generated := k.Stock("kafka-reassign-partitions.sh", "--generate", "--topics-to-move-json-file", "topics.json", "--broker-list", "0,9")
		_, proposal, _ := strings.Cut(generated.Stdout, "Proposed partition reassignment configuration")
		proposed := printedBy(t, harness.Result{Stdout: proposal}).Partitions[0].Replicas
		printedBy(t, k.WithStdin(generated.Stdout).Run("kafka-assign-gen", "--from", "-").OK()).wantLines(t, fmt.Sprint("pay-0 ", proposed, " from [2 3]"))

		failed := k.Pipe("kafka-topics.sh --bootstrap-server " + k.Bootstrap() + " --describe --topic typo 2>&1 | kafka-swap-plan --replace 3=9")
		if failed.Exits(1).StderrHas("kafka-swap-plan").Stdout != "" {
			t.Errorf("a stock script's failure became a plan: %s", failed)
		}
	})
}
