//go:build e2e

package e2e

import (
	"testing"

	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/sandbox"
)

// One death serves a dead target, a dead stayer and a refused cancel, since each restart costs seconds.
func TestApplyExplainsADeadBroker(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		askOneBroker(k)
		one := func(ids ...int32) harness.Assignment { return harness.Assignment{ids} }
		plan := func(topic string, from, to harness.Assignment, megabytes int) {
			applyTopic(k, topic, from, megabytes)
			applyPlan(t, k, topic+".json", topic, from, to)
		}
		plan("stays", one(1, 3, 2), one(1, 3, 0), 1)
		plan("lone", one(3), one(2), 12)
		modern := k.Generation != sandbox.Kafka2
		var receiving *harness.Process
		if modern {
			plan("arrives", one(1), one(1, 3), 12)
			plan("paced", harness.Assignment{{0}, {0}}, harness.Assignment{{9}, {9}}, 12)
			k.CreateTopic("fragile", one(1, 3), "min.insync.replicas=2")
			lone := k.Start(applyTool, "--execute", "--throttle", "2kB", "lone.json")
			applyAwaitMoving(t, k, lone, 1)
			lone.Kill()
			receiving = k.Start(applyTool, "--execute", "--throttle", "2kB", "arrives.json")
			applyAwaitMoving(t, k, receiving, 2)
			paced := k.Start(applyTool, "--execute", "--throttle", "2kB", "--max-per-broker", "1", "paced.json")
			applyAwaitMoving(t, k, paced, 3)
			k.Stop(3)
			k.WaitLeader("lone", 0, -1)

			paced.WaitStderr("fallen below min ISR")
			k.SetBrokerConfig(0, applyLeaderRate+"=1000000000")
			k.SetBrokerConfig(9, applyFollowerRate+"=1000000000")
			applyAwaitMoving(t, k, paced, 2)
			paced.WaitStderr("1 of 2 partitions")
			k.Run(applyTool, "--verify", "paced.json").Exits(3).StderrHas("1 unstarted")
			paced.Kill()
			k.Run(applyTool, "--execute", "--throttle", "1GB", "paced.json").OK() // what was already below does not count

			receiving.WaitStderr("arrives-0: broker 3 is down, and is to receive")
			applySilent(t, k.Run(applyTool, "--execute", "--stall-timeout", "1s", "arrives.json").Exits(3).StderrHas("Nothing has advanced", "broker 3 is down", "To cancel"))
			receiving.Kill()
			k.Run(applyTool, "--cancel", "arrives.json").OK().StderrHas("broker 3 is down and keeps its throttle rate")
			k.Run(applyTool, "--cancel", "lone.json").Exits(1).StderrHas("lone-0: cancelling would delete the new copy")
			applyPlan(t, k, "back.json", "lone", one(2), one(3))
			k.Run(applyTool, "--execute", "back.json").Exits(1).StderrHas("lone-0: cancelling would delete the new copy")
			if moves := k.Moving(); len(moves) != 1 || moves[0].Topic != "lone" {
				t.Fatalf("moving: %v", moves)
			}
		} else {
			k.Stop(3)
			k.WaitLeader("lone", 0, -1)
			k.Run(applyTool, "--execute", "lone.json").Exits(1).StderrHas("lone-0: the partition has no leader")
		}

		const warning, obstacle = "broker 3 is down but stays in the list of stays-0", "Waiting on stays-0: broker 3 is down but stays"
		stays := k.Start(applyTool, "--execute", "stays.json")
		if k.Generation == sandbox.Kafka4 { // which waits only for the added replicas
			stays.Wait().OK().StderrHas(warning, "a replica of stays-0 is down or behind")
		} else {
			stays.WaitStderr(obstacle) // the copy is made, however long that took
			stays.Kill().StderrHas(warning)
			applySilent(t, k.Run(applyTool, "--execute", "--stall-timeout", "1s", "stays.json").Exits(3).StderrHas(obstacle))
		}
		k.Run(applyTool, "--verify", "stays.json").Exits(3)
		k.StartBrokers(3)
		k.Run(applyTool, "--execute", "stays.json").OK()
		k.Run(applyTool, "--verify", "--wait", "stays.json").OK()
	})
}

func TestApplyCatchUp(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		askOneBroker(k)
		lists := harness.Assignment{{1, 3}, {3, 2}}
		applyTopic(k, "orders", lists, 12)
		k.CreateTopic("last", harness.Assignment{{3, 9}})
		restored := applyKeepsConfigs(t, k, "orders")
		k.Stop(9)
		k.WaitISR("last", 0, 3)
		k.Stop(3)
		k.WaitLeader("last", 0, -1)
		k.Pipe("kafka-assign-gen --broker 3 | "+applyTool+" --catch-up").Exits(1).StderrHas("last-0: it has no leader", "run kafka-unclean-fix before starting it")

		k.WaitISR("orders", 0, 1)
		k.WaitISR("orders", 1, 2)
		k.Wipe(3)
		const catchUp = "kafka-assign-gen --broker 3 --topic orders | " + applyTool + " --catch-up --throttle "
		k.Pipe(catchUp+"1MB").Exits(3).StderrHas("2 to catch up", "24 MB to copy")
		slow := k.StartPipe(catchUp + "2kB --execute")
		slow.WaitStderr("broker 3 is down")
		k.StartBrokers(3, 9)
		applyAwaitConfig(t, func() harness.Config { return k.BrokerConfig(3) }, applyFollowerRate, "2000")
		applyAwaitConfig(t, func() harness.Config { return k.TopicConfig("orders") }, applyFollowerList, "0:3", "1:3")
		slow.WaitStderr("0 of 2 partitions")
		if p := k.Partition("orders", 0); p.InSync() || len(k.Moving()) > 0 {
			t.Fatalf("%+v, moves %v", p, k.Moving())
		}
		slow.Kill()
		k.Pipe(catchUp + "100MB --execute").OK().StdoutHas(`"topic":"orders"`)
		k.WaitInSync("orders")
		applyAwaitOrders(k, lists)
		restored()
	}, applyModern...)
}

func TestApplyExplainsAThrottleBelowTheWriteRate(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		from, to := harness.Assignment{{1}}, harness.Assignment{{9}}
		applyTopic(k, "orders", from, 6)
		applyPlan(t, k, "plan.json", "orders", from, to)
		k.StartTraffic("orders")
		k.Start(applyTool, "--execute", "--throttle", "100", "plan.json").WaitStderr("the throttle of 100 B/s is below the write rate")
	}, sandbox.Kafka4)
}
