//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/sandbox"
)

// printedDocument is read with encoding/json, so that the product's reader
// cannot hide a fault of its writer.
type printedDocument struct {
	ClusterID  string `json:"cluster_id"`
	Brokers    []assign.Broker
	Partitions []printedPartition
}

type printedPartition struct {
	assign.TopicPartition
	Replicas, From, ISR []int32
	Leader              *int32
	Size                *int64
}

func printedBy(t *testing.T, result harness.Result) (doc printedDocument) {
	t.Helper()
	if err := json.Unmarshal([]byte(result.Stdout), &doc); err != nil {
		t.Fatalf("%v in the output of %s", err, result)
	}
	return doc
}

// wantLines compares partitions, each spelled as "orders-0 [1 2]" and, where
// known, " from [1 3]" and " leader 1 isr [1 2]".
func (d printedDocument) wantLines(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, p := range d.Partitions {
		line := fmt.Sprint(p.TopicPartition, " ", p.Replicas)
		if p.From != nil {
			line += fmt.Sprint(" from ", p.From)
		}
		if p.Leader != nil {
			line += fmt.Sprint(" leader ", *p.Leader, " isr ", slices.Sorted(slices.Values(p.ISR)))
		}
		got = append(got, line)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("partitions (-want +got):\n%s", diff)
	}
}

func (d printedDocument) wantBrokers(t *testing.T, want ...assign.Broker) {
	t.Helper()
	if !slices.Equal(d.Brokers, want) {
		t.Errorf("brokers %+v, want %+v", d.Brokers, want)
	}
}

func TestSnapshotOfAHealthyCluster(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		k.CreateTopics(map[string]harness.Assignment{"orders": {{1, 3}, {2, 0}}, "orders.eu": {{3}}, "pay": {{0, 1}}})
		k.ProduceRecords("orders", 1, harness.Records{Count: 100, Size: 1000})

		whole := k.Run("kafka-assign-gen").OK()
		doc := printedBy(t, whole)
		doc.wantBrokers(t, sandbox.Brokers(0, 1, 2, 3, 9)...)
		doc.wantLines(t,
			"__consumer_offsets-0 [0 1 2] leader 0 isr [0 1 2]",
			"orders-0 [1 3] leader 1 isr [1 3]",
			"orders-1 [2 0] leader 2 isr [0 2]",
			"orders.eu-0 [3] leader 3 isr [3]",
			"pay-0 [0 1] leader 0 isr [0 1]")
		if metadata, err := k.Admin().BrokerMetadata(t.Context()); err != nil || doc.ClusterID != metadata.Cluster {
			t.Errorf("cluster id %q, want %q (%v)", doc.ClusterID, metadata.Cluster, err)
		}
		onDisk := strings.TrimSpace(k.Pipe("cat " + k.Sandbox.LogDirsOf(2)[0] + "/orders-1/*.log | wc -c").OK().Stdout)
		whole.StdoutHas(`"size":`+onDisk+"}", `"size":0}`)
		if whole.Stderr != "" {
			t.Errorf("a healthy cluster drew a warning: %s", whole)
		}
		if again := k.WithStdin(whole.Stdout).Run("kafka-assign-gen", "--from", "-").OK(); again.Stdout != whole.Stdout {
			t.Errorf("reprinting changed the document: %s", again)
		}
		if bare := k.Run("kafka-assign-gen", "--no-sizes").OK(); strings.Contains(bare.Stdout, "size") {
			t.Errorf("sizes in %s", bare)
		}

		k.WriteFile("move.json", `{"version":1,"topics":[{"topic":"pay"}]}`)
		for flags, want := range map[string]string{
			"--topic orders":                       "orders-0 orders-1",
			"--topic pay --topic orders.eu":        "orders.eu-0 pay-0",
			"--topic orders --partition 1":         "orders-1",
			"--topic-regex orders.*":               "orders-0 orders-1 orders.eu-0",
			"--broker 3":                           "orders-0 orders.eu-0",
			"--broker 9":                           "",
			"--topics-to-move-json-file move.json": "pay-0",
		} {
			var names []string
			for _, p := range printedBy(t, k.Run("kafka-assign-gen", strings.Fields(flags)...).OK()).Partitions {
				if names = append(names, p.String()); p.Size == nil {
					t.Errorf("%s: %s has no size", flags, p)
				}
			}
			if got := strings.Join(names, " "); got != want {
				t.Errorf("%s chose %q, want %q", flags, got, want)
			}
		}
	})
}

// A client library that looks replicas up among the live brokers reports a dead one as broker 0.
func TestSnapshotWithADeadBrokerBesideBrokerZero(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		k.CreateTopics(map[string]harness.Assignment{"orders": {{3, 1}, {0, 3}}, "solo": {{3}}})
		k.Produce("orders", 0, 10)
		k.Kill(3)
		k.WaitISR("orders", 0, 1)
		k.WaitISR("orders", 1, 0)
		k.WaitLeader("solo", 0, -1)
		lastISR := "[3]"
		if k.Generation == sandbox.Kafka4 { // it becomes an eligible leader replica instead
			lastISR = "[]"
		}

		doc := printedBy(t, k.Run("kafka-assign-gen", "--topic", "orders", "--topic", "solo").OK())
		doc.wantBrokers(t, assign.Broker{ID: 0}, assign.Broker{ID: 1}, assign.Broker{ID: 2}, assign.Broker{ID: 3, Down: true}, assign.Broker{ID: 9})
		doc.wantLines(t, "orders-0 [3 1] leader 1 isr [1]", "orders-1 [0 3] leader 0 isr [0]", "solo-0 [3] leader -1 isr "+lastISR)
		if sized, unreadable := doc.Partitions[0].Size, doc.Partitions[2].Size; sized == nil || *sized == 0 || unreadable != nil {
			t.Errorf("want a survivor's size, and none where there is no survivor: %+v", doc.Partitions)
		}

		k.WriteFile("describe.txt", k.Stock("kafka-topics.sh", "--describe").Stdout)
		for _, source := range []string{"kafka-assign-gen", "cat describe.txt", "kcat -L -J -m 60 -b " + k.Bootstrap()} {
			plan := k.Pipe(source + " | kafka-swap-plan --replace 3=9").Exits(3).StderrHas("solo-0")
			printedBy(t, plan).wantLines(t, "orders-0 [9 1] from [3 1]", "orders-1 [0 9] from [0 3]")
		}
	})
}

func TestSnapshotInMidMoveHasTheTarget(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		k.CreateTopic("orders", harness.Assignment{{1, 3}, {2, 0}})
		k.ProduceRecords("orders", 0, harness.Records{Count: 2000, Size: 10_000})
		k.Throttle(1, "orders")
		k.Reassign(harness.Move{Topic: "orders", Partition: 0, Replicas: []int32{9, 1}})
		want := []string{"orders-0 [9 1] leader 1 isr [1 3]", "orders-1 [2 0] leader 2 isr [0 2]"}

		printedBy(t, k.Run("kafka-assign-gen", "--topic", "orders").OK()).wantLines(t, want...)
		if k.Generation.HasZooKeeper() {
			viaZooKeeper := k.WithEnv("KAFKA_BOOTSTRAP_SERVER=").Run("kafka-assign-gen", "--topic", "orders")
			printedBy(t, viaZooKeeper.OK()).wantLines(t, want...)
		}
		viaBrokers := k.WithEnv("KAFKA_ZOOKEEPER=").Run("kafka-assign-gen", "--topic", "orders")
		if k.Generation == sandbox.Kafka2 {
			// Only ZooKeeper knows the target, and the union would raise the factor.
			if viaBrokers.Exits(1).StderrHas("orders-0", "--zookeeper").Stdout != "" {
				t.Errorf("output from a failed run: %s", viaBrokers)
			}
		} else {
			printedBy(t, viaBrokers.OK()).wantLines(t, want...)
			described := k.Stock("kafka-topics.sh", "--describe", "--topic", "orders").StdoutHas("Adding Replicas: 9")
			printedBy(t, k.WithStdin(described.Stdout).Run("kafka-assign-gen", "--from", "-").OK()).wantLines(t, want...)
		}
		if len(k.Moving()) != 1 {
			t.Error("the move ended early, so this proved nothing")
		}
	})
}

// One private cluster serves several checks, since starting it is the cost.
func TestSnapshotWithRacksAndAChroot(t *testing.T) {
	racked := []assign.Broker{{ID: 1, Rack: "a"}, {ID: 2, Rack: "b"}}
	options := sandbox.Options{Brokers: racked, Chroot: "/prod/kafka", LogDirs: 2, Properties: sandbox.Properties{"auto.create.topics.enable": "true"}}
	harness.EachPrivate(t, options, func(t *testing.T, k *harness.Kafka) {
		k.CreateTopic("orders", harness.Assignment{{1, 2}, {2, 1}})
		k.Produce("orders", 0, 10)
		k.Produce("orders", 1, 10)
		for _, absent := range []string{"typo", "__consumer_offsets", "__transaction_state"} {
			k.Run("kafka-assign-gen", "--topic", absent).Exits(1).StderrHas(absent)
		}
		viaBrokers := k.WithEnv("KAFKA_ZOOKEEPER=").Run("kafka-assign-gen").OK()
		doc := printedBy(t, viaBrokers)
		doc.wantBrokers(t, racked...)
		doc.wantLines(t, "orders-0 [1 2] leader 1 isr [1 2]", "orders-1 [2 1] leader 2 isr [1 2]")
		for _, p := range doc.Partitions {
			if p.Size == nil || *p.Size < 1000 {
				t.Errorf("%s lacks its size, which is in one of two directories: %s", p, viaBrokers)
			}
		}
		// The controller works in order, so a topic asked for earlier would show by now.
		k.CreateTopic("later", harness.Assignment{{1}})
		if topics := k.Topics(); !slices.Equal(topics, []string{"later", "orders"}) {
			t.Errorf("a snapshot created a topic: %v", topics)
		}

		if k.Generation.HasZooKeeper() {
			snapshotThroughZooKeeper(t, k, k.WithEnv("KAFKA_ZOOKEEPER=").Run("kafka-assign-gen", "--topic", "orders").OK().Stdout)
			return
		}
		k.Stop(2)
		printedBy(t, k.Run("kafka-assign-gen").OK()).wantBrokers(t, racked[0], assign.Broker{ID: 2, Rack: "b", Down: true})
	})
}

func snapshotThroughZooKeeper(t *testing.T, k *harness.Kafka, want string) {
	bare := k.WithEnv("KAFKA_BOOTSTRAP_SERVER=", "KAFKA_ZOOKEEPER=")
	flags := []string{"--zookeeper", k.Sandbox.ZooKeeper(), "--topic", "orders"}
	if diff := cmp.Diff(want, bare.Run("kafka-assign-gen", flags...).OK().Stdout); diff != "" {
		t.Errorf("through brokers (-) and through ZooKeeper (+):\n%s", diff)
	}
	bare.Run("kafka-assign-gen", "--zookeeper", strings.TrimSuffix(k.Sandbox.ZooKeeper(), k.Sandbox.Chroot)).Exits(1).StderrHas("chroot")

	k.Kill(1, 2)
	// The second has dead brokers' addresses to get past.
	for _, result := range []harness.Result{bare.Run("kafka-assign-gen", flags...), k.Run("kafka-assign-gen", "--topic", "orders")} {
		doc := printedBy(t, result.OK().StderrHas("sizes"))
		doc.wantBrokers(t, assign.Broker{ID: 1, Down: true}, assign.Broker{ID: 2, Down: true})
		doc.wantLines(t, "orders-0 [1 2] leader -1 isr [1 2]", "orders-1 [2 1] leader -1 isr [1 2]")
	}
}
