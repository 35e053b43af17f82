//go:build bench

package bench

import (
	"testing"

	"github.com/dustin/go-humanize"

	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/sandbox"
	"example.com/kafka-pipekit/test/synthetic"
)

func job(line string, exit, runs int) harness.Job {
	return harness.Job{Pipeline: []string{line}, Exit: exit, Runs: runs}
}

// BenchmarkOtherOfflineModes covers the modes that have no target of their own.
func BenchmarkOtherOfflineModes(b *testing.B) {
	shell := harness.NewShell(b)
	for _, spec := range []synthetic.Spec{{Brokers: 12, Partitions: 500}, {Brokers: 120, Partitions: 200_000}} {
		spec.Scenario, spec.Racks, spec.Seed = synthetic.Grown, synthetic.ThreeRacks, 9
		shell.WriteFile("cluster.json", spellDocument(b, synthetic.Cluster(spec)))
		shell.Pipe("kafka-swap-plan --balance replicas cluster.json >plan.json").OK()
		size := ", " + humanize.Comma(int64(spec.Partitions))
		jq := shell.Measure(job("jq -c . cluster.json", 0, 3))
		for _, mode := range []struct {
			name, line string
			exit       int
		}{
			{"--balance all", "kafka-swap-plan --balance all cluster.json", 0},
			{"--replication-factor 3", "kafka-swap-plan --replication-factor 3 cluster.json", 0},
			{"--demote", "kafka-swap-plan --demote 2 cluster.json", 0},
			{"--fix-racks", "kafka-swap-plan --fix-racks cluster.json", 0},
			{"--balance replicas --max-moves", "kafka-swap-plan --balance replicas --max-moves 20 cluster.json", 3},
			{"--rollback", "kafka-swap-plan --rollback plan.json", 0},
			{"fresh layout", "kafka-assign-gen --topic t --replication-factor 3 --broker-list 1:a,2:b,3:c,4:a --partitions " + humanize.Ftoa(float64(spec.Partitions)), 0},
		} {
			harness.Faster(b, mode.name+size, shell.Measure(job(mode.line, mode.exit, 3)), "jq -c .", jq, 0)
		}
	}
}

// BenchmarkOtherLiveModes sets each question beside the stock command that comes nearest to it.
func BenchmarkOtherLiveModes(b *testing.B) {
	const broker = " --bootstrap-server $KAFKA_BOOTSTRAP_SERVER"
	compare := func(k *harness.Kafka, name, ours, peerName, peer string) {
		harness.Faster(b, name, k.Measure(job(ours, 0, 21)), peerName, k.Measure(job(peer, 0, 3)), 20)
	}
	b.Run("KRaft", func(b *testing.B) {
		k := harness.Large(b)
		k.Pipe("kafka-assign-gen --broker 3 >three.json && kafka-swap-plan --replace 3=9 three.json >plan.json").OK()
		compare(k, "--if-down, 3,000 partitions", "kafka-unclean-fix --if-down 3", "stock --at-min-isr", "kafka-topics.sh --describe --at-min-isr-partitions"+broker)
		compare(k, "--catch-up preview, 1,500 partitions", "kafka-assign-apply --catch-up three.json", "stock --under-replicated", "kafka-topics.sh --describe --under-replicated-partitions"+broker)
		compare(k, "--cancel, 1,500 partitions, none moving", "kafka-assign-apply --cancel plan.json", "stock --cancel", "kafka-reassign-partitions.sh --cancel --reassignment-json-file plan.json"+broker)
		compare(k, "preferred election, nothing to elect", "kafka-elect --all", "stock election", "kafka-leader-election.sh --election-type preferred --all-topic-partitions"+broker)
		compare(k, "restore --expired, nothing due", "kafka-retention-toggle restore --expired", "stock --describe", "kafka-configs.sh --describe --topic topic-000"+broker)
	})
	b.Run("ZooKeeper", func(b *testing.B) {
		k := harness.Private(b, sandbox.Options{Generation: sandbox.Kafka2, Brokers: sandbox.Brokers(1, 2)})
		k.CreateTopic("orders", harness.Spread(500, 2, 1, 2))
		compare(k, "snapshot by --zookeeper, Kafka 2.3, 500 partitions", "kafka-assign-gen --zookeeper $KAFKA_ZOOKEEPER", "stock --describe", "kafka-topics.sh --describe --zookeeper $KAFKA_ZOOKEEPER")
	})
}
