//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/sandbox"
)

const (
	applyTool = "kafka-assign-apply"

	applyLeaderRate   = "leader.replication.throttled.rate"
	applyFollowerRate = "follower.replication.throttled.rate"
	applyLeaderList   = "leader.replication.throttled.replicas"
	applyFollowerList = "follower.replication.throttled.replicas"
)

var applyModern = []sandbox.Generation{sandbox.Kafka4, sandbox.Kafka3}

// askOneBroker has every command start from broker 0. Each confirms its changes
// on the broker that it starts from, so the next never sees an earlier state.
func askOneBroker(k *harness.Kafka) {
	k.Shell = k.WithEnv("KAFKA_BOOTSTRAP_SERVER=" + k.Sandbox.Address(0))
}

// applyPlan writes a plan from the lists of one topic to other lists.
func applyPlan(t *testing.T, k *harness.Kafka, file, topic string, from, to harness.Assignment) string {
	t.Helper()
	plan := assign.Document{ChangesOnly: true}
	for p := range to {
		line := assign.Partition{TopicPartition: assign.TopicPartition{Topic: topic, Partition: int32(p)}, Replicas: to[p]}
		if from != nil {
			line.From = from[p]
		}
		plan.Partitions = append(plan.Partitions, line)
	}
	var text strings.Builder
	if err := plan.Write(&text); err != nil {
		t.Fatal(err)
	}
	k.WriteFile(file, text.String())
	return text.String()
}

// applyTopic creates a topic with some megabytes in each partition. At a rate
// of a few kB, Kafka lets about one through every ten seconds.
func applyTopic(k *harness.Kafka, topic string, lists harness.Assignment, megabytes int, configs ...string) {
	k.CreateTopic(topic, lists, configs...)
	for p := range lists {
		k.ProduceRecords(topic, int32(p), harness.Records{Count: 100 * megabytes, Size: 10_000, BatchBytes: 100_000})
	}
}

func applyAwaitOrders(k *harness.Kafka, lists harness.Assignment) {
	for p, list := range lists {
		k.WaitReplicas("orders", int32(p), list...)
	}
}

// applyAwaitMoving returns once the controller has so many moves, and every broker has heard of them.
func applyAwaitMoving(t *testing.T, k *harness.Kafka, process *harness.Process, count int) {
	t.Helper()
	var moves []harness.Move
	harness.Eventually(t, func() error {
		if !process.Running() {
			t.Fatalf("ended too soon: %s", process.Wait())
		}
		if moves = k.Moving(); len(moves) != count {
			return fmt.Errorf("moving %v, want %d\n%s", moves, count, process.Stderr())
		}
		return nil
	})
	for _, move := range moves {
		k.WaitPartition(move.Topic, move.Partition, fmt.Sprint("to move to ", move.Replicas), func(p harness.Partition) bool {
			return assign.ContainsAll(p.Replicas, move.Replicas)
		})
	}
}

// applyKeepsConfigs notes the overrides of some topics and of the live brokers,
// and returns a check that they are the same again.
func applyKeepsConfigs(t *testing.T, k *harness.Kafka, topics ...string) (check func()) {
	brokers := k.Sandbox.Live()
	read := func() map[string]harness.Config {
		all := map[string]harness.Config{}
		for _, topic := range topics {
			all[topic] = k.TopicConfig(topic)
		}
		for _, id := range brokers {
			all[fmt.Sprint("broker ", id)] = k.BrokerConfig(id)
		}
		return all
	}
	before := read()
	return func() {
		t.Helper()
		harness.Eventually(t, func() error {
			if diff := cmp.Diff(before, read()); diff != "" {
				return fmt.Errorf("configs differ (-before +after):\n%s", diff)
			}
			return nil
		})
	}
}

func applyAwaitConfig(t *testing.T, read func() harness.Config, key string, entries ...string) {
	t.Helper()
	slices.Sort(entries)
	harness.Eventually(t, func() error {
		if got := slices.Sorted(strings.SplitSeq(read()[key], ",")); !slices.Equal(got, entries) {
			return fmt.Errorf("%s is %v, want %v", key, got, entries)
		}
		return nil
	})
}

func applySilent(t *testing.T, result harness.Result) {
	t.Helper()
	if result.Stdout != "" {
		t.Errorf("want nothing for the next stage from %s", result)
	}
}
