//go:build e2e

package e2e

import (
	"strings"
	"syscall"
	"testing"

	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/proxy"
	"example.com/kafka-pipekit/test/sandbox"
)

// Covers other runs' throttles, inherited ones, and drift.
func TestApplyThrottleThroughInterruptions(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		from, to := harness.Assignment{{1, 3}, {1, 3}}, harness.Assignment{{1, 9}, {1, 9}}
		applyTopic(k, "orders", from, 12, applyLeaderList+"=7:7")
		k.SetBrokerConfig(1, applyLeaderRate+"=900000000")
		if k.Generation != sandbox.Kafka2 {
			k.SetBrokerConfig(harness.AllBrokers, applyFollowerRate+"=800000000")
		}
		restored := applyKeepsConfigs(t, k, "orders")
		plan := applyPlan(t, k, "plan.json", "orders", from, to)
		topic, broker := func() harness.Config { return k.TopicConfig("orders") }, func() harness.Config { return k.BrokerConfig(9) }

		first := k.WithStdin(plan).Start(applyTool, "--execute", "--max-per-broker", "1", "--throttle", "2kB")
		applyAwaitMoving(t, k, first, 1)
		running := k.Moving()[0].Partition
		entry := func(broker string) string { return string('0'+running) + ":" + broker }
		applyAwaitConfig(t, topic, applyLeaderList, "7:7", entry("1"), entry("3"))
		applyAwaitConfig(t, topic, applyFollowerList, entry("9"))
		if config := k.BrokerConfig(2); len(config) > 0 {
			t.Errorf("broker 2 takes no part, but has %v", config)
		}
		first.Signal(syscall.SIGSTOP) // or it could mend the list before every broker has shown the damage
		k.SetTopicConfig("orders", applyLeaderList+"=7:7")
		first.Signal(syscall.SIGCONT)
		first.WaitStderr("someone else has removed the throttle")
		applyAwaitConfig(t, topic, applyLeaderList, "7:7", entry("1"), entry("3"))
		first.WaitStderr("0 of 2 partitions")
		first.Signal(syscall.SIGINT)
		applySilent(t, first.Wait().Exits(1).StderrHas("still throttled: 1 move", "To resume: kafka-assign-apply --execute --throttle 2kB --max-per-broker 1 plan-"))
		k.Pipe(applyTool + " --verify plan-*.json").Exits(3).StderrHas("1 moving, 1 unstarted")
		applyAwaitConfig(t, broker, applyFollowerRate, "2000")

		second := k.WithNewHome().Start(applyTool, "--execute", "--max-per-broker", "1", "plan.json")
		second.WaitStderr("Keeping the throttle of 2.0 kB/s")
		second.Kill()
		third := k.Start(applyTool, "--execute", "--max-per-broker", "1", "--throttle", "3kB", "plan.json")
		applyAwaitConfig(t, broker, applyFollowerRate, "3000")
		third.Kill()

		if k.Generation != sandbox.Kafka2 { // which takes one batch at a time
			applyTopic(k, "quick", harness.Assignment{{2}}, 1)
			applyPlan(t, k, "other.json", "quick", harness.Assignment{{2}}, harness.Assignment{{9}})
			k.Run(applyTool, "--execute", "--throttle", "1GB", "other.json").OK()
			applyAwaitConfig(t, broker, applyFollowerRate, "3000")
			applyAwaitConfig(t, topic, applyFollowerList, entry("9"))
			applyPlan(t, k, "foreign.json", "orders", from, harness.Assignment{{1, 2}, {1, 2}})
			k.Run(applyTool, "--execute", "foreign.json").Exits(1).StderrHas("another reassignment is moving it to 1,9")
		}
		waiter := k.Start(applyTool, "--verify", "--wait", "--state-dir", "elsewhere", "plan.json")
		k.WithNewHome().Run(applyTool, "--execute", "--throttle", "100MB", "plan.json").OK().StderrHas("Removed the throttle")
		waiter.Wait().OK()
		applyAwaitOrders(k, to)
		restored()
	})
}

func TestApplyCancelsAndRollsBack(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		from, to := harness.Assignment{{3, 1}, {3, 2}}, harness.Assignment{{9, 1}, {0, 2}}
		applyTopic(k, "orders", from, 12)
		restored := applyKeepsConfigs(t, k, "orders")
		applyPlan(t, k, "plan.json", "orders", from, to)
		applyPlan(t, k, "by-hand.json", "orders", nil, to)
		applyPlan(t, k, "back.json", "orders", to, from)
		begin := func(file string, flags ...string) *harness.Process {
			process := k.Start(applyTool, append(flags, "--execute", "--throttle", "2kB", file)...)
			applyAwaitMoving(t, k, process, 2)
			return process
		}
		undone := func() {
			t.Helper()
			applyAwaitOrders(k, from)
			restored()
		}

		begin("by-hand.json").Kill()
		counter := proxy.Start(t, k.Sandbox)
		k.WithEnv(counter.Env()).Run(applyTool, "--cancel", "--dry-run", "plan.json").Exits(3).StderrHas("2 to cancel")
		if changes := counter.Count(proxy.Changes...); changes > 0 {
			t.Errorf("--dry-run made %d changes", changes)
		}
		k.Run(applyTool, "--cancel", "by-hand.json").OK().StderrHas("Cancelled 2 moves").StdoutHas(`"report":"cancel"`)
		undone()

		begin("plan.json").Kill()
		k.Run(applyTool, "back.json").Exits(3).StderrHas("cancels the move to 9,1")
		k.Run(applyTool, "--execute", "back.json").OK()
		undone()

		// The stock script's rollback leaves KRaft with a move that never ends.
		if !k.Generation.HasZooKeeper() {
			begin("plan.json").Kill()
			k.Reassign(harness.Move{Topic: "orders", Partition: 0, Replicas: from[0]})
			k.Run(applyTool, "plan.json").Exits(1).StderrHas("both adds and removes broker 9")
			k.Run(applyTool, "--cancel", "--dry-run", "back.json").Exits(3).StderrHas("1 to cancel")
			k.Run(applyTool, "--execute", "back.json").OK()
			undone()
		}

		// A run whose moves are cancelled under it must not start them again.
		running := begin("plan.json", "--timeout", "12s")
		k.Run(applyTool, "--cancel", "plan.json").OK()
		applySilent(t, running.Wait().Exits(1).StderrHas("someone else has cancelled"))
		undone()

		// The moves end while no run is there to see it.
		begin("plan.json").Kill()
		for _, id := range k.Sandbox.Live() {
			for key := range k.BrokerConfig(id) {
				k.SetBrokerConfig(id, key+"=")
			}
		}
		k.Run(applyTool, "--verify", "--wait", "--dry-run", "plan.json").OK().StderrHas("would be removed")
		applyAwaitOrders(k, to)
		if config := k.TopicConfig("orders"); !strings.Contains(config[applyFollowerList], "0:9") {
			t.Errorf("--dry-run left %v", config)
		}
		k.Run(applyTool, "--verify", "plan.json").OK().StderrHas("Removed the throttle")
		restored()
	}, applyModern...)
}
