//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"

	"example.com/kafka-pipekit/test/harness"
)

func (k *securedKafka) place(topic string, replicas ...int32) {
	k.Reassign(harness.Move{Topic: topic, Replicas: replicas})
	k.WaitMoves()
	k.WaitReplicas(topic, 0, replicas...)
	k.WaitISR(topic, 0, replicas...)
}

// planGrowth puts a topic on broker 1, with a plan that adds broker 2.
func (k *securedKafka) planGrowth(topic string) {
	k.place(topic, 1)
	k.writeGrowthPlan(topic)
}

func (k *securedKafka) writeGrowthPlan(topic string) {
	k.WriteFile("plan.json", fmt.Sprintf(`{"partitions":[{"topic":%q,"partition":0,"from":[1],"replicas":[1,2]}]}`, topic))
}

func jobsOnAHealthyCluster(t *testing.T, k *securedKafka) []aclJob {
	grown := func(topic string) { k.WaitReplicas(topic, 0, 1, 2) }
	// Without the journal, each attempt has to create it.
	afresh := func(string) {
		if slices.Contains(k.Topics(), "_pipekit_journal") {
			k.Run("kafka-retention-toggle", "restore", "--all").OK()
			k.DeleteTopics("_pipekit_journal")
		}
	}
	lowered := func(topic string) {
		k.Run("kafka-retention-toggle", "lower", "--topic", topic, "--to", "1h", "--for", "1h", "--detach", "--execute").OK()
	}
	retention := func(want string) func(string) {
		return func(topic string) {
			if got := k.TopicConfig(topic)["retention.ms"]; got != want {
				t.Errorf("retention.ms is %q, want %q", got, want)
			}
		}
	}
	return []aclJob{
		{command: "kafka-assign-gen"},
		{command: "kafka-assign-gen --topic TOPIC"},
		{command: "kafka-elect --topic TOPIC",
			prepare: func(topic string) { k.place(topic, 1); k.place(topic, 2, 1) },
			done:    func(topic string) { k.WaitLeader(topic, 0, 2) }},
		{command: "kafka-assign-apply PLAN", prepare: k.planGrowth, exit: 3},
		{command: "kafka-assign-apply --execute PLAN", prepare: k.planGrowth, done: grown},
		{command: "kafka-assign-apply --verify PLAN"},
		{command: "kafka-assign-apply --throttle 50MB --execute PLAN", prepare: func(topic string) { afresh(topic); k.planGrowth(topic) }, done: grown},
		{command: "kafka-retention-toggle lower --topic TOPIC --execute", flags: "--to 1h --for 1h --detach", prepare: afresh, done: retention("3600000")},
		{command: "kafka-retention-toggle status", prepare: lowered},
		{command: "kafka-retention-toggle restore --topic TOPIC", prepare: lowered, done: retention("")},
		{command: "kafka-retention-toggle set --topic TOPIC --execute", flags: "--to 2h",
			prepare: func(topic string) { k.SetTopicConfig(topic, "retention.ms=86400000") }, done: retention("7200000")},
		{command: "kafka-group-fix"},
		{command: "kafka-group-fix --group GROUP --execute",
			prepare: func(topic string) { k.Commit("billing", topic, 0, 99) },
			done: func(topic string) {
				if got := k.Committed("billing", topic, 0); got != 10 {
					t.Errorf("the commit is %d, want 10", got)
				}
			}},
		{command: "kafka-unclean-fix --if-down 2", prepare: func(string) { k.WaitInSync(k.Topics()...) }},
	}
}

func jobsInAnOutage(_ *testing.T, k *securedKafka) []aclJob {
	return []aclJob{
		{command: "kafka-unclean-fix --topic TOPIC", exit: 3},
		{command: "kafka-unclean-fix --topic TOPIC --execute", flags: "--accept-data-loss", done: func(topic string) { k.WaitLeader(topic, 0, 1) }},
	}
}

func jobsOnAStuckMove(_ *testing.T, k *securedKafka) []aclJob {
	return []aclJob{{
		command: "kafka-assign-apply --cancel PLAN",
		prepare: func(topic string) {
			k.writeGrowthPlan(topic)
			k.Reassign(harness.Move{Topic: topic, Replicas: []int32{1, 2}})
		},
		done: func(topic string) { k.WaitReplicas(topic, 0, 1) },
	}}
}
