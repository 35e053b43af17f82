//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"

	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/sandbox"
	"example.com/kafka-pipekit/test/synthetic"
)

func BenchmarkLiveSnapshot(b *testing.B) {
	b.Run("large", func(b *testing.B) {
		compareLiveSnapshots(b, harness.Large(b), "3,000 partitions", harness.LargeTopics())
	})
	b.Run("small", func(b *testing.B) {
		k := harness.Private(b, sandbox.Options{Generation: sandbox.Kafka4, Brokers: sandbox.Brokers(0, 1, 2, 3, 9)})
		k.CreateTopic("orders", harness.Spread(12, 3, 0, 1, 2, 3))
		compareLiveSnapshots(b, k, "12 partitions", []string{"orders"})
	})
}

func compareLiveSnapshots(b *testing.B, k *harness.Kafka, size string, topics []string) {
	k.WriteFile("topics.json", `{"version":1,"topics":[{"topic":"`+strings.Join(topics, `"},{"topic":"`)+`"}]}`)
	pipeline := k.Measure(harness.Job{Pipeline: []string{"kafka-assign-gen", "kafka-swap-plan --replace 3=9 >plan.json"}, Runs: 21})
	stock := k.Measure(harness.Job{Runs: 3, Pipeline: []string{"kafka-reassign-partitions.sh --bootstrap-server $KAFKA_BOOTSTRAP_SERVER " +
		"--generate --topics-to-move-json-file topics.json --broker-list 0,1,2,9 >stock.txt"}})
	if !strings.Contains(k.ReadFile("plan.json"), `"from"`) || !strings.Contains(k.ReadFile("stock.txt"), "Proposed") {
		b.Fatal("one of the two made no plan")
	}
	harness.Faster(b, "live replace pipeline, "+size, pipeline, "stock --generate", stock, 20)
	harness.Leaner(b, "live replace pipeline, "+size, pipeline, "stock --generate", stock, 5)
	compareWithKcat(b, k.Shell, size, 21)
}

func compareWithKcat(b *testing.B, shell *harness.Shell, size string, runs int) (ours, kcat harness.Cost) {
	ours = shell.Measure(harness.Job{Pipeline: []string{"kafka-assign-gen --no-sizes >ours.json"}, Runs: runs})
	kcat = shell.Measure(harness.Job{Pipeline: []string{"kcat -L -J -m 60 -b $KAFKA_BOOTSTRAP_SERVER >kcat.json"}, Runs: runs})
	listed, byKcat := strings.Count(shell.ReadFile("ours.json"), `"partition":`), strings.Count(shell.ReadFile("kcat.json"), `"partition":`)
	if listed == 0 || listed != byKcat {
		b.Fatalf("we list %d partitions, and kcat %d", listed, byKcat)
	}
	harness.Faster(b, "assign-gen --no-sizes, "+size, ours, "kcat -L -J", kcat, 1)
	return ours, kcat
}

func BenchmarkReplayedSnapshot(b *testing.B) {
	var costs []harness.Cost
	for _, partitions := range []int{20_000, 200_000} {
		cluster := synthetic.Cluster(synthetic.Spec{Brokers: 30, Partitions: partitions, Seed: 1})
		synthetic.MakeHealthy(cluster)
		shell := harness.NewShell(b).WithEnv("KAFKA_BOOTSTRAP_SERVER=" + replayMetadata(b, cluster))
		size := fmt.Sprintf("%d,000 partitions replayed", partitions/1000)
		ours, kcat := compareWithKcat(b, shell, size, 7)
		harness.Leaner(b, "assign-gen --no-sizes, "+size, ours, "kcat -L -J", kcat, 0)
		costs = append(costs, ours)
	}
	// Ten times the partitions may cost ten times as much, and a fifth more for noise.
	small, large := costs[0], costs[1]
	const name = "assign-gen, 200,000 against 20,000 partitions"
	harness.Report(b, harness.Row{Case: name, Ours: large.Time(), Peer: small.Time(), Ratio: small.Speedup(large), Target: 12, AtMost: true})
	harness.Report(b, harness.Row{
		Case: name + ": memory", Ours: large.Memory(), Peer: small.Memory(),
		Ratio: float64(large.PeakRSS) / float64(small.PeakRSS), Target: 12, AtMost: true,
	})
}
