//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/proxy"
	"example.com/kafka-pipekit/test/sandbox"
)

// preferFollowers reverses each list, which leaves the leader where it is, and returns the plan.
func preferFollowers(k *harness.Kafka, topics ...string) string {
	var moves []harness.Move
	for _, topic := range topics {
		for _, p := range k.Partitions(topic) {
			slices.Reverse(p.Replicas)
			moves = append(moves, harness.Move{Topic: topic, Partition: p.Partition, Replicas: p.Replicas})
		}
	}
	k.Reassign(moves...)
	k.WaitMoves()
	return harness.PlanJSON(moves...)
}

func requirePreferred(k *harness.Kafka, want bool, topics ...string) {
	for _, topic := range topics {
		for _, p := range k.Partitions(topic) {
			k.WaitPartition(topic, p.Partition, fmt.Sprint("to have its preferred leader: ", want), func(p harness.Partition) bool {
				return (p.Leader == p.Replicas[0]) == want
			})
		}
	}
}

func TestElect(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		k.CreateTopics(map[string]harness.Assignment{
			"planned": harness.Spread(5, 2, 0, 1, 2), "listed": {{0, 1}}, "named": {{1, 2}}, "of-nine": {{0, 9}, {1, 9}}, "rest": {{2, 0}},
		})
		plan := preferFollowers(k, "planned")
		preferFollowers(k, "listed", "named", "of-nine", "rest", offsetsTopicName)
		p := proxy.Start(t, k.Sandbox)
		shell := k.WithEnv(p.Env())

		shell.WithStdin(harness.PlanJSON()).Run("kafka-elect").OK().StdoutHas(`"partitions":[`)
		shell.WithStdin(plan).Run("kafka-elect", "--dry-run").Exits(3).StdoutHas(`{"report":"elect"`).StderrHas("Would elect 5 preferred leaders")
		shell.WithStdin(harness.PlanJSON(harness.Move{Topic: "rest", Replicas: []int32{3, 0}})).Run("kafka-elect").Exits(3).StderrHas("rest-0", "apply it first")
		shell.WithStdin(harness.PlanJSON(harness.Move{Topic: "rest", Partition: 7, Replicas: []int32{0}})).Run("kafka-elect").Exits(1).StderrHas("rest-7: no such partition")
		shell.Run("kafka-elect", "--topic", "named,typo").Exits(1).StderrHas("typo")
		shell.Run("kafka-elect", "--broker", "77").Exits(1).StderrHas("no broker 77")
		if n := p.Count(proxy.Changes...); n > 0 {
			t.Fatalf("%d requests for a change", n)
		}

		shell.WithStdin(plan).Run("kafka-elect", "--batch-size", "2", "--pause", "10ms").OK().StderrHas("Elected 5 preferred leaders").StdoutHas(`{"topic":"planned","partition":4,"replicas":[2,1]}`)
		shell.WithStdin(plan).Run("kafka-elect").OK().StderrHas("5 partitions already")
		if n := p.Count(kmsg.ElectLeaders); n != 3 {
			t.Errorf("%d elections, want 3", n)
		}
		requirePreferred(k, true, "planned")
		requirePreferred(k, false, "listed", "named", "of-nine", "rest")

		k.WriteFile("election.json", `{"partitions":[{"topic":"listed","partition":0}]}`)
		k.Run("kafka-elect", "election.json").OK().StdoutHas(`{"topic":"listed","partition":0}`)
		k.Run("kafka-elect", "--topic", "named").OK()
		k.Run("kafka-elect", "--broker", "9").OK().StderrHas("Elected 2 preferred leaders")
		requirePreferred(k, true, "listed", "named", "of-nine")
		requirePreferred(k, false, "rest")

		k.Run("kafka-elect", "--all").OK().StderrHas("Elected 2 preferred leaders;")
		requirePreferred(k, true, "rest", offsetsTopicName)

		k.CreateTopic("strict", harness.Assignment{{9, 3}}, "min.insync.replicas=2")
		forecastBeforeStopping(t, k)
		waitForPreferredReplica(k)
	})
}

func forecastBeforeStopping(t *testing.T, k *harness.Kafka) {
	k.Run("kafka-unclean-fix", "--if-down", "2").OK().StderrHas("Safe to stop broker 2")
	k.Run("kafka-unclean-fix", "--if-down", "77").Exits(1).StderrHas("no broker 77")
	result := k.Run("kafka-unclean-fix", "--if-down", "9,0").Exits(3).StdoutHas(
		`{"topic":"of-nine","partition":0,"harm":"loses its leader"`, `{"topic":"strict","partition":0,"harm":"below min ISR"`)
	if strings.Contains(result.Stdout, `"of-nine","partition":1`) {
		t.Errorf("broker 1 can take over of-nine-1\n%s", result)
	}
}

func waitForPreferredReplica(k *harness.Kafka) {
	preferFollowers(k, "named")
	k.Stop(9)
	k.WaitLeader("of-nine", 1, 1)
	k.Run("kafka-unclean-fix", "--if-down", "1", "--topic", "of-nine").Exits(3).StdoutHas(`"partition":1,"harm":"loses its leader"`)
	k.Run("kafka-elect", "--bootstrap-server", k.Sandbox.Address(0), "--topic", "of-nine,named").Exits(3).StderrHas(
		"Elected 1 preferred leader;", "of-nine-0, of-nine-1: preferred broker 9", "kafka-elect --bootstrap-server "+k.Sandbox.Address(0)+" --wait --topic of-nine")
	waiting := k.Start("kafka-elect", "--broker", "9", "--wait")
	waiting.WaitStderr("Waiting for 3 partitions")
	k.StartBrokers(9)
	waiting.Wait().OK().StderrHas("Elected 3 preferred leaders")
	requirePreferred(k, true, "of-nine", "strict")
}

// Kafka 2.1 has neither ElectLeaders nor IncrementalAlterConfigs.
func TestLeadersThroughZooKeeper(t *testing.T) {
	options := sandbox.Options{Release: sandbox.OldRelease, Brokers: sandbox.Brokers(1, 2, 3)}
	harness.EachPrivate(t, options, func(t *testing.T, k *harness.Kafka) {
		script := outageScript{topics: map[string]harness.Assignment{"ours": {{1, 2, 3}}, "dropped": {{1, 2, 3}}}}
		k.CreateTopics(script.topics, "retention.ms=86400000")
		k.CreateTopic("spread", harness.Spread(7, 3, 1, 2, 3))
		preferFollowers(k, "spread")
		k.WithEnv("KAFKA_ZOOKEEPER=").Run("kafka-elect", "--all").Exits(1).StderrHas("--zookeeper")
		k.Run("kafka-elect", "--zookeeper", k.Sandbox.ZooKeeper(), "--all", "--batch-size", "3").OK().StderrHas("Elected 7 preferred leaders")
		requirePreferred(k, true, "spread")
		exceedNodeLimit(t, k)

		script.play(t, k)
		k.Run("kafka-unclean-fix").Exits(3).StderrHas("lossless if broker 1 comes back")
		k.WithEnv("KAFKA_ZOOKEEPER=").Run("kafka-unclean-fix").Exits(3).StderrHas("Cannot tell which dead broker")
		k.WithEnv("KAFKA_ZOOKEEPER=").Run("kafka-unclean-fix", reviveArguments("--topic", "ours")...).Exits(1).StderrHas("--zookeeper")
		requireUntouched(t, k, "ours")
		reviveByReordering(k, "--zookeeper", k.Sandbox.ZooKeeper(), "--topic", "ours")
		requireRevived(t, k, "ours", usualConfig)
		keepReturningBroker(t, k, "dropped")
	}, sandbox.Kafka2)
}
