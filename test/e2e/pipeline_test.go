//go:build e2e

package e2e

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/proxy"
	"example.com/kafka-pipekit/test/sandbox"
)

// pipelineCase is broker 3's replacement by 9, under acks=all traffic.
type pipelineCase struct {
	t        *testing.T
	k        *harness.Kafka
	traffic  *harness.Traffic
	restored func()
}

var pipelineLists = map[string]harness.Assignment{
	"orders": {{3, 1, 2}, {1, 3, 0}, {0, 2, 3}, {0, 1, 2}},
	"clicks": {{3, 0, 1}, {2, 3, 1}},
}

func pipelineCommand(applyFlags string) string {
	return "kafka-retention-toggle lower --to 30m --execute <assign.json | kafka-assign-apply --execute " + applyFlags + " | kafka-elect"
}

func startPipelineCase(t *testing.T, k *harness.Kafka, megabytes int, beforePlanning func()) pipelineCase {
	applyTopic(k, "orders", pipelineLists["orders"], megabytes, "min.insync.replicas=2", "retention.ms=86400000")
	applyTopic(k, "clicks", pipelineLists["clicks"], 1, "min.insync.replicas=2", applyFollowerList+"=5:5")
	k.SetBrokerConfig(9, applyFollowerRate+"=700000000")
	traffic := k.StartTraffic("orders", "clicks")
	beforePlanning()
	traffic.WaitMore() // any new leaders now serve
	k.Pipe("kafka-assign-gen | kafka-swap-plan --replace 3=9 >assign.json").OK()
	return pipelineCase{t, k, traffic, applyKeepsConfigs(t, k, "orders", "clicks")}
}

func (c pipelineCase) check(result harness.Result) {
	c.t.Helper()
	result.OK().StderrHas("Broker 3 now holds nothing in the whole cluster")
	for topic, lists := range pipelineLists {
		for p, list := range lists {
			want := slices.Clone(list)
			if slot := slices.Index(want, 3); slot >= 0 {
				want[slot] = 9
				c.k.WaitLeader(topic, int32(p), want[0])
			}
			c.k.WaitReplicas(topic, int32(p), want...)
		}
	}
	c.t.Logf("all %d acknowledged records are there", c.traffic.Verify())
	c.restored()
	c.k.Run(applyTool, "--verify", "--wait", "assign.json").OK()
}

func TestPipeline(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		c := startPipelineCase(t, k, 1, func() {})
		const wrapper = "timeout --foreground 1h " // which keeps the pipe open
		c.check(k.Pipe(wrapper+pipelineCommand("--throttle 5MB --max-per-broker 3")).StderrHas("Lowered 2 topics", "Removed the throttle"))
	})
}

// The dead source must not be asked to take a throttle.
func TestPipelineWithADeadSourceAndRestarts(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		c := startPipelineCase(t, k, 12, func() {
			k.Kill(3)
			k.Wipe(3) // or its stray logs would break a later topic of the same name
		})
		pipeline := k.StartPipe(pipelineCommand("--throttle 20kB --max-per-broker 2"))
		applyAwaitMoving(t, k, pipeline, 2)
		k.Stop(9)
		k.StartBrokers(9)
		k.ChangeController()
		if len(k.Moving()) == 0 || !pipeline.Running() {
			t.Fatalf("the moves ended before the restarts did: %s", pipeline.Stderr())
		}
		// Without the throttle the test would take an hour; a second run lifts it for the first.
		faster := k.Start(applyTool, "--execute", "--throttle", "50MB", "--max-per-broker", "2", "assign.json")
		result := pipeline.Wait()
		faster.Wait().OK()
		c.check(result.StderrHas("Lowered 2 topics"))
	}, applyModern...)
}

// Each kill comes after a broker has made a change, and before the tool hears of it.
func TestPipelineKilledAtRandomPoints(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		c := startPipelineCase(t, k, 1, func() {})
		command := pipelineCommand("--throttle 5MB --max-per-broker 1")
		spy := proxy.Start(t, k.Sandbox)
		random := rand.New(rand.NewPCG(5, uint64(k.Generation)))
		for kills := 0; kills < 12; kills++ {
			started := make(chan *harness.Process, 1)
			spy.AfterReply(1+random.IntN(4+2*kills), func() { (<-started).Kill() }, proxy.Changes...)
			process := k.WithNewHome().WithEnv(spy.Env()).StartPipe(command)
			started <- process
			if result := process.Wait(); result.Code != 137 {
				t.Logf("killed %d times", kills)
				if result.OK(); kills < 3 {
					t.Errorf("killed only %d times", kills)
				}
				break
			}
		}
		c.check(k.Pipe(command))
	}, applyModern...)
}

// The second plan lacks the move in flight. The rerun is at a terminal, where it shows a bar and no JSON.
func TestPipelineRunAgainFromItsSnapshot(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		applyTopic(k, "orders", harness.Assignment{{3, 1}}, 8)
		restored := applyKeepsConfigs(t, k, "orders")
		const command = "kafka-assign-gen --topic orders | kafka-swap-plan --replace 3=9 | kafka-assign-apply --throttle 20kB --execute"
		first := k.StartPipe(command)
		applyAwaitMoving(t, k, first, 1)
		first.Kill()

		again := k.Start("script", "-qec", "stty cols 80 rows 24; "+command, "/dev/null")
		again.WaitStdout("Waiting for 1 move started earlier: orders-0.")
		again.WaitStdout("] 0 of 1 partition")
		k.SetTopicConfig("orders", applyLeaderList+"=", applyFollowerList+"=")
		if screen := again.Wait().OK().StdoutHas("Removed the throttle").Stdout; strings.Contains(screen, `"partitions"`) {
			t.Errorf("JSON at a terminal: %s", screen)
		}
		if moves := k.Moving(); len(moves) > 0 {
			t.Errorf("it ended while moving %v", moves)
		}
		restored()
	}, sandbox.Kafka4)
}

// Brokers before 2.5 mask the rates, so without ZooKeeper they could never be undone.
func TestNoThrottleThatCannotBeReadBack(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		k.CreateTopic("orders", harness.Assignment{{3, 1}})
		k.Pipe("kafka-assign-gen --broker 3 | KAFKA_ZOOKEEPER= kafka-assign-apply --catch-up --throttle 1MB --execute").Exits(1).StderrHas("--throttle", "give --zookeeper")
	}, sandbox.Kafka2)
}
