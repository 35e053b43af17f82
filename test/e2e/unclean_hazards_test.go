//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/proxy"
	"example.com/kafka-pipekit/test/sandbox"
)

// revivalProgress is what a run has done when a reply is about to reach it.
type revivalProgress struct {
	request  proxy.Request
	changes  int
	recorded bool
}

// With the admin API the changes are reorder, elect and restore. Before it they
// are the switch going on and off, and the order goes through ZooKeeper.
var revivalSteps = []func(revivalProgress) bool{
	func(p revivalProgress) bool { return p.request.Is(kmsg.Fetch) },
	func(p revivalProgress) bool { return p.recorded },
	func(p revivalProgress) bool { return p.recorded && p.request.Is(kmsg.Metadata) },
	func(p revivalProgress) bool { return p.changes == 1 },
	func(p revivalProgress) bool { return p.changes == 2 },
	func(p revivalProgress) bool { return p.changes == 2 && p.request.Is(kmsg.Metadata) },
	func(p revivalProgress) bool {
		return p.changes == 3 || p.changes == 2 && p.request.Is(kmsg.DescribeConfigs)
	},
}

func killTopics() (topics []string) {
	for i := range revivalSteps {
		topics = append(topics, fmt.Sprint("killed-", i))
	}
	return topics
}

func electionRecords(k *harness.Kafka) []string {
	files, _ := filepath.Glob(filepath.Join(k.Home, ".local/state/kafka-pipekit/elections-*.json"))
	return files
}

// signalRevival signals a run once it has reached a step.
func signalRevival(t *testing.T, k *harness.Kafka, topic string, signal syscall.Signal, reached func(revivalProgress) bool) harness.Result {
	p, started := proxy.Start(t, k.Sandbox), make(chan *harness.Process, 1)
	var once sync.Once
	p.OnReply(func(request proxy.Request) proxy.Fault {
		if reached(revivalProgress{request, p.Count(proxy.Changes...), len(electionRecords(k)) > 0}) {
			once.Do(func() { (<-started).Signal(signal) })
			if signal == syscall.SIGKILL {
				return proxy.Silence
			}
			return proxy.Reset
		}
		return proxy.Pass
	})
	process := k.WithEnv(p.Env()).Start("kafka-unclean-fix", reviveArguments("--topic", topic)...)
	started <- process
	return process.Wait()
}

func killAfterEachStep(t *testing.T, k *harness.Kafka) {
	for i, topic := range killTopics() {
		config := harness.Config{"retention.ms": "86400000"}
		if i%2 == 1 { // an override must come back as one, and an inherited value as inherited
			config[uncleanSwitch] = "false"
			k.SetTopicConfig(topic, uncleanSwitch+"=false")
		}
		signalRevival(t, k, topic, syscall.SIGKILL, revivalSteps[i]).Exits(128 + 9)
		if i > 0 {
			k.Run("kafka-unclean-fix", "--topic", topic).Exits(3).StderrHas("Pending from an earlier run")
			k.Run("kafka-unclean-fix", reviveArguments("--topic", topic, "--dry-run")...).Exits(3).StderrHas("Pending from an earlier run")
		}
		reviveByReordering(k, "--topic", topic).StderrHas("will truncate")
		requireRevived(t, k, topic, config)
		k.Run("kafka-unclean-fix", "--topic", topic).OK()
	}
}

// interruptRevival signals after the reordering or, on an old cluster, with the switch on.
func interruptRevival(t *testing.T, k *harness.Kafka) {
	var first sync.Once
	result := signalRevival(t, k, "interrupted", syscall.SIGTERM, func(p revivalProgress) (now bool) {
		if p.changes == 1 {
			first.Do(func() { now = true })
		}
		return now
	})
	if result.Exits(1); result.Stdout != "" || k.TopicConfig("interrupted")[uncleanSwitch] != "" {
		t.Errorf("config %v\n%s", k.TopicConfig("interrupted"), result)
	}
	if k.Generation != sandbox.Kafka2 {
		k.WaitReplicas("interrupted", 0, 1, 2, 3)
		requireUntouched(t, k, "interrupted")
	}
	reviveByReordering(k, "--topic", "interrupted")
	requireRevived(t, k, "interrupted", usualConfig)
}

func reviveInMidMove(t *testing.T, k *harness.Kafka) {
	// Kafka would elect the empty newcomer, and the best copy is the one that is leaving.
	k.Reassign(harness.Move{Topic: "departing", Replicas: []int32{0, 1, 2}})
	result := k.Run("kafka-unclean-fix", "--topic", "departing,arriving").Exits(3)
	if found := diagnosisOf(t, result, "departing"); found.KafkaElects != 0 || found.WeElect != 3 || found.Difference != 200 {
		t.Errorf("%+v", found)
	}
	if len(k.Moving()) < 2 {
		t.Fatalf("moving: %v", k.Moving())
	}
	k.Run("kafka-unclean-fix", reviveArguments("--topic", "departing,arriving")...).OK()
	requireKept(t, k, "arriving", 0, 3, 200)
	if k.Generation == sandbox.Kafka4 {
		k.WaitReplicas("departing", 0, 0, 1, 2)
		k.WaitReplicas("arriving", 0, 1, 2, 3)
	} else { // there a move also waits for the dead broker
		for _, move := range []harness.Move{{Topic: "departing", Replicas: []int32{0, 1, 2}}, {Topic: "arriving", Replicas: []int32{1, 2, 3}}} {
			if !slices.ContainsFunc(k.Moving(), func(m harness.Move) bool { return m.Topic == move.Topic && slices.Equal(m.Replicas, move.Replicas) }) {
				t.Errorf("moving: %v, want %v among them", k.Moving(), move)
			}
		}
	}
	requireKept(t, k, "departing", 0, k.Partition("departing", 0).Leader, 200)
}

func reviveInOldMove(t *testing.T, k *harness.Kafka) {
	k.Reassign(harness.Move{Topic: "departing", Replicas: []int32{0, 2}}, harness.Move{Topic: "first-is-best", Replicas: []int32{3, 2, 0}})
	k.Run("kafka-unclean-fix", reviveArguments("--topic", "departing,first-is-best")...).Exits(1).StderrHas("departing-0: cannot put broker 3 first", "stop brokers 0,2")
	k.WaitReplicas("first-is-best", 0, 3, 2, 0)
	requireKept(t, k, "first-is-best", 0, 3, 200)
	if p := k.Partition("departing", 0); p.Leader != -1 || len(k.Moving()) != 1 {
		t.Errorf("%+v, moving %v", p, k.Moving())
	}
}

func reviveWithoutRegistration(t *testing.T, k *harness.Kafka) {
	reply, err := k.Sandbox.Ask(t.Context(), 0, &kmsg.UnregisterBrokerRequest{BrokerID: 1})
	if err != nil || reply.(*kmsg.UnregisterBrokerResponse).ErrorCode != 0 {
		t.Fatal(reply, err)
	}
	harness.Eventually(t, func() error {
		if result := k.Run("kafka-unclean-fix", "--topic", "unregistered"); !strings.Contains(result.Stderr, "will drop dead broker 1") {
			return fmt.Errorf("%s", result)
		}
		return nil
	})
	signalRevival(t, k, "unregistered", syscall.SIGKILL, func(p revivalProgress) bool { return p.changes == 1 }).Exits(128 + 9)
	result := k.Run("kafka-unclean-fix", reviveArguments("--topic", "unregistered")...).Exits(3).StderrHas("Dead broker 1 had to be dropped", "kafka-assign-apply").
		StdoutHas(`{"topic":"unregistered","partition":0,"replicas":[1,2,3],"from":[2,3]}`)
	t.Log("\n" + result.Stderr)
	k.WaitReplicas("unregistered", 0, 2, 3)
	requireKept(t, k, "unregistered", 0, 3, 200)
}

// leaveRecoveredAlone brings broker 1 back between the measuring and the election.
func leaveRecoveredAlone(t *testing.T, k *harness.Kafka) {
	p, measured, back := proxy.Start(t, k.Sandbox), make(chan struct{}), make(chan struct{})
	p.AfterReply(1, func() { close(measured); <-back }, kmsg.ListOffsets)
	arguments := reviveArguments("--topic", "last", "--timeout", "5m")
	if k.Generation == sandbox.Kafka2 {
		arguments = append(arguments, "--leader", "2") // the case before has left a move, which rules out reordering
	}
	process := k.WithEnv(p.Env()).Start("kafka-unclean-fix", arguments...)
	<-measured
	if k.Generation == sandbox.Kafka4 { // the last chance to see broker 1 come back
		keepReturningBroker(t, k, "dropped", "being-dropped")
	}
	k.StartBrokers(k.Sandbox.BrokerIDs()...)
	k.WaitLeader("last", 0, 1)
	close(back)
	process.Wait().OK()
	k.WaitReplicas("last", 0, 1, 2, 3)
	requireKept(t, k, "last", 0, 1, 300)

	k.WaitLeader("lonely", 0, 1)
	p.Clear()
	k.WithEnv(p.Env()).Run("kafka-unclean-fix", reviveArguments("outage.json")...).OK().StderrHas("Nothing to elect")
	if n := p.Count(proxy.Changes...); n > 0 {
		t.Errorf("%d requests for a change", n)
	}
	applyRefillPlans(t, k)
}

// keepReturningBroker starts broker 1 just after lists without it were sent. The move
// that drops it ends in one topic; in a second, it waits for another dead broker.
func keepReturningBroker(t *testing.T, k *harness.Kafka, topics ...string) {
	k = k.For(t)
	k.Shell = k.WithNewHome()
	var originals [][]int32
	for _, topic := range topics {
		originals = append(originals, k.Partition(topic, 0).Replicas)
	}
	reordered := func(p revivalProgress) bool { return p.recorded && p.request.Is(kmsg.Metadata) }
	signalRevival(t, k, strings.Join(topics, ","), syscall.SIGKILL, reordered).Exits(128 + 9)
	k.StartBrokers(1)
	k.WaitReplicas(topics[0], 0, 3, 2)
	for _, topic := range topics[1:] {
		k.WaitISR(topic, 0, 1, 2, 3)
		if !slices.ContainsFunc(k.Moving(), func(m harness.Move) bool { return m.Topic == topic && !slices.Contains(m.Replicas, 1) }) {
			t.Fatalf("no move is dropping broker 1 from %s: %v", topic, k.Moving())
		}
	}
	k.Run("kafka-unclean-fix", reviveArguments("--topic", strings.Join(topics, ","))...).OK().StderrHas("left pending")
	for i, topic := range topics {
		k.WaitISR(topic, 0, 1, 2, 3)
		k.WaitReplicas(topic, 0, originals[i]...)
		requireKept(t, k, topic, 0, k.Partition(topic, 0).Leader, 300)
		if slices.ContainsFunc(k.Moving(), func(m harness.Move) bool { return m.Topic == topic }) {
			t.Errorf("%s is still moving: %v", topic, k.Moving())
		}
	}
}

// applyRefillPlans requires each saved plan to bring its partitions back to three replicas.
func applyRefillPlans(t *testing.T, k *harness.Kafka) {
	files, _ := filepath.Glob(filepath.Join(k.Home, ".local/state/kafka-pipekit/refill-*.json"))
	if len(files) == 0 {
		t.Fatal("no plan was saved")
	}
	var plan struct{ Partitions []harness.Move }
	if err := json.Unmarshal([]byte(k.Run("cat", files[0]).OK().Stdout), &plan); err != nil {
		t.Fatal(err)
	}
	k.WaitMoves()
	k.Run("kafka-assign-apply", "--execute", files[0]).OK()
	for _, move := range plan.Partitions {
		k.WaitISR(move.Topic, move.Partition, 1, 2, 3)
	}
}
