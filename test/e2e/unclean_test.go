//go:build e2e

package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/proxy"
	"example.com/kafka-pipekit/test/sandbox"
)

type outageCase struct {
	name string
	run  func(*testing.T, *harness.Kafka)
	only []sandbox.Generation
}

// The cases share one outage, a topic or two each, and run in this order.
var outageCases = []outageCase{
	{name: "diagnosis without coordinators", run: diagnoseWithoutCoordinators},
	{name: "previews change nothing", run: previewsChangeNothing},
	{name: "keeps 200 where Kafka keeps 100", run: keepMoreThanKafka},
	{name: "internal topics need naming", run: reviveOffsetsTopic},
	{name: "commits beyond the log end", run: reportStrandedCommits},
	{name: "newer epoch beats longer log", run: preferNewerEpoch},
	{name: "no epochs", run: rankByLogEnd, only: []sandbox.Generation{sandbox.Kafka2}},
	{name: "eligible leader replicas", run: reviveBesideEligibleReplicas, only: []sandbox.Generation{sandbox.Kafka4}},
	{name: "unmeasured survivor", run: spareUnmeasured},
	{name: "document", run: reviveFromDocument},
	{name: "requests grow with brokers", run: countReviveRequests},
	{name: "killed after each step", run: killAfterEachStep},
	{name: "interrupted", run: interruptRevival},
	{name: "mid-move", run: reviveInMidMove, only: []sandbox.Generation{sandbox.Kafka3, sandbox.Kafka4}},
	{name: "unregistered broker", run: reviveWithoutRegistration, only: []sandbox.Generation{sandbox.Kafka4}},
	{name: "mid-move on an old controller", run: reviveInOldMove, only: []sandbox.Generation{sandbox.Kafka2}},
	{name: "recovered meanwhile", run: leaveRecoveredAlone},
}

func TestUncleanFix(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		stageOutage(t, k)
		for _, c := range outageCases {
			if c.only == nil || slices.Contains(c.only, k.Generation) {
				t.Run(c.name, func(t *testing.T) { c.run(t, k.For(t)) })
			}
		}
	})
}

func stageOutage(t *testing.T, k *harness.Kafka) {
	usual := []int32{1, 2, 3}
	script := outageScript{topics: map[string]harness.Assignment{
		"reviewed": {usual, usual}, "many": slices.Repeat(harness.Assignment{usual}, 30), "lonely": {{1}}, "first-is-best": {{1, 3, 2}},
	}}
	for _, topic := range append(killTopics(), "ours", "stock", "billed", "blind", "interrupted", "departing", "last") {
		script.topics[topic] = harness.Assignment{usual}
	}
	switch k.Generation {
	case sandbox.Kafka3:
		script.topics["arriving"] = harness.Assignment{{1, 2}}
	case sandbox.Kafka4:
		script.topics["arriving"], script.topics["unregistered"] = harness.Assignment{{1}}, harness.Assignment{usual}
		script.topics["dropped"], script.topics["being-dropped"] = harness.Assignment{usual}, harness.Assignment{{1, 2, 3, 9}}
	}
	k.CreateTopics(script.topics, "retention.ms=86400000")
	stageEmptiedLog(t, k)
	for _, topic := range divergingTopics {
		k.CreateTopic(topic, harness.Assignment{{2}})
		k.Produce(topic, 0, 500)
	}
	deleteRecords(t, k, "expired", 500)
	switch k.Generation {
	case sandbox.Kafka4:
		script.topics["eligible"] = harness.Assignment{{1, 2, 3, 9}}
		k.CreateTopic("eligible", script.topics["eligible"], "min.insync.replicas=2")
	case sandbox.Kafka2: // later brokers ignore the format
		script.topics["ancient"] = harness.Assignment{usual}
		k.CreateTopic("ancient", script.topics["ancient"], "message.format.version=0.10.2")
	}
	k.Reassign(harness.Move{Topic: offsetsTopicName, Replicas: usual})
	k.WaitMoves()
	k.WaitInSync()
	k.Run("kafka-unclean-fix").OK().StderrHas("No partition is without a leader")

	script.without2 = func() {
		k.Commit("billing", "billed", 0, 250)
		divergeEpochs(t, k)
		if k.Generation != sandbox.Kafka2 {
			k.Reassign(harness.Move{Topic: "arriving", Replicas: usual})
			k.WaitISR("arriving", 0, 1, 3)
		}
	}
	if k.Generation == sandbox.Kafka4 {
		script.beforeLast = func() { k.Stop(9) }
	}
	script.play(t, k)
	k.WaitLeader(offsetsTopicName, 0, -1)
}

const offsetsTopicName = "__consumer_offsets"

var usualConfig = harness.Config{"retention.ms": "86400000"}

var divergingTopics = []string{"epochs", "expired"}

// divergeEpochs leaves stopped broker 2 with 500 offsets of the first epoch,
// and gives 3 and 1 a new history of 150.
func divergeEpochs(t *testing.T, k *harness.Kafka) {
	k.Reassign(harness.Move{Topic: "epochs", Replicas: []int32{2, 3, 1}}, harness.Move{Topic: "expired", Replicas: []int32{2, 3, 1}})
	if k.Generation == sandbox.Kafka2 { // the move would wait for broker 2, and block all others
		if err := k.ZooKeeper().Delete("/admin/reassign_partitions", -1); err != nil {
			t.Fatal(err)
		}
		k.ChangeController()
	}
	for _, topic := range divergingTopics {
		kafkaElectsUncleanly(t, k, topic)
	}
	for _, topic := range divergingTopics {
		k.WaitISR(topic, 0, 1, 3)
		k.Produce(topic, 0, 150)
	}
}

func diagnoseWithoutCoordinators(t *testing.T, k *harness.Kafka) {
	result := k.Run("kafka-unclean-fix", "--bootstrap-server", k.Sandbox.Address(0)).Exits(3).StderrHas(
		"no replica alive", "lossless if broker 1 comes back with its disk", "unknown", "--topic "+offsetsTopicName)
	t.Log("\n" + result.Stderr)
	requireOneScreen(t, result)
	if next := "kafka-unclean-fix --bootstrap-server " + k.Sandbox.Address(0) + " --all --execute --accept-data-loss\n"; !strings.HasSuffix(result.Stderr, next) {
		t.Errorf("the screen does not end with %q", next)
	}
	ours := diagnosisOf(t, result, "ours")
	if len(ours.Survivors) != 2 || ours.Survivors[0].LogEnd != 100 || ours.Survivors[1].LogEnd != 200 || ours.RankedBy != "epoch" ||
		ours.KafkaElects != 2 || ours.WeElect != 3 || ours.Difference != 100 || ours.LostAtLeast != nil || !slices.Equal(ours.LosslessIf, []int32{1}) {
		t.Errorf("%+v", ours)
	}
	if lonely := diagnosisOf(t, result, "lonely"); lonely.State != "no_replica_alive" {
		t.Errorf("%+v", lonely)
	}
	emptied := diagnosisOf(t, result, "emptied")
	for _, survivor := range emptied.Survivors {
		if survivor.LogEnd != 50 || survivor.LastEpoch != nil || emptied.WeElect != 2 {
			t.Errorf("%+v", emptied)
		}
	}
	k.WriteFile("outage.json", result.Stdout)
}

func previewsChangeNothing(t *testing.T, k *harness.Kafka) {
	p := proxy.Start(t, k.Sandbox)
	shell := k.WithEnv(p.Env()).WithNewHome()
	shell.Run("kafka-unclean-fix", "outage.json").Exits(3)
	shell.Run("kafka-unclean-fix", reviveArguments("--all", "--dry-run")...).Exits(3).StdoutHas(`{"report":`)
	shell.Run("kafka-unclean-fix", "--all", "--execute").Exits(2).StderrHas("--accept-data-loss")
	if files, _ := os.ReadDir(shell.Getenv("XDG_STATE_HOME")); len(files) > 0 {
		t.Errorf("previews left %v", files)
	}
	shell.WithStdin(`{"version":1,"partitions":[]}`).Run("kafka-unclean-fix", reviveArguments()...).OK()
	shell.WithStdin(`{"cluster_id":"other","partitions":[{"topic":"ours","partition":0}]}`).Run("kafka-unclean-fix", reviveArguments()...).Exits(1).StderrHas("cluster other")
	shell.Run("kafka-unclean-fix", reviveArguments("--topic", "ours,typo")...).Exits(1).StderrHas("typo")
	shell.Run("kafka-unclean-fix", reviveArguments("--topic", "lonely")...).Exits(3).StderrHas("no replica is alive")
	shell.Run("kafka-unclean-fix", reviveArguments("--topic", "ours", "--leader", "1")...).Exits(1).StderrHas("broker 1 has no live copy")
	if n := p.Count(proxy.Changes...); n > 0 {
		t.Errorf("%d requests for a change", n)
	}
	requireUntouched(t, k, "ours")
}

// keepMoreThanKafka runs while __consumer_offsets has no leader either.
func keepMoreThanKafka(t *testing.T, k *harness.Kafka) {
	result := reviveByReordering(k, "--topic", "ours").StderrHas("(broker 1) will truncate", "copy its disk", "find-hanging")
	t.Log("\n" + result.Stderr)
	requireRevived(t, k, "ours", usualConfig)
	requireUntouched(t, k, "stock")

	if k.Generation == sandbox.Kafka2 {
		result.StdoutHas(`{"topic":"ours","partition":0,"replicas":[1,2,3],"from":[2,3]}`)
		k.Stock("kafka-configs.sh", "--alter", "--entity-type", "topics", "--entity-name", "stock", "--add-config", uncleanSwitch+"=true")
	} else {
		k.Stock("kafka-leader-election.sh", "--election-type", "unclean", "--topic", "stock", "--partition", "0")
	}
	k.WaitLeader("stock", 0, 2)
	requireKept(t, k, "stock", 0, 2, 100)
}

func reviveOffsetsTopic(t *testing.T, k *harness.Kafka) {
	k.Pipe("kafka-unclean-fix --topic " + offsetsTopicName + " | kafka-unclean-fix --execute --accept-data-loss").Exits(3).StderrHas("only if --topic names it")
	requireUntouched(t, k, offsetsTopicName)
	reviveByReordering(k, "--topic", offsetsTopicName)
	if commit := k.Committed("billing", "billed", 0); commit != 250 { // broker 2 never had it
		t.Errorf("billing is at %d, want 250", commit)
	}
}

func reportStrandedCommits(t *testing.T, k *harness.Kafka) {
	result := k.Run("kafka-unclean-fix", "--topic", "billed").Exits(3).StderrHas(">=50")
	if lost := diagnosisOf(t, result, "billed").LostAtLeast; lost == nil || *lost != 50 {
		t.Errorf("lost at least %v, want 50", lost)
	}
	k.SetTopicConfig("billed", "min.insync.replicas=3")
	if k.Generation == sandbox.Kafka4 { // that has cleared the eligible leader replicas
		k.Run("kafka-unclean-fix", "--topic", "billed").Exits(3).StderrHas("only stale replicas survive")
	}
	t.Log("\n" + reviveByReordering(k, "--topic", "billed").StderrHas("beyond the new log end", "billing", "kafka-group-fix", "acks=all: billed-0").Stderr)
}

func preferNewerEpoch(t *testing.T, k *harness.Kafka) {
	found := diagnosisOf(t, k.Run("kafka-unclean-fix", "--topic", "epochs").Exits(3), "epochs")
	if old, recent := found.Survivors[0], found.Survivors[1]; old.LogEnd != 500 || *old.LastEpoch != 0 || recent.LogEnd != 150 || *recent.LastEpoch == 0 || found.Difference != -350 {
		t.Fatalf("%+v", found)
	}
	exit := 3 // ZooKeeper's controllers still count the dead broker as arriving, or are too old to keep it
	if k.Generation == sandbox.Kafka4 {
		exit = 0
	}
	k.Run("kafka-unclean-fix", reviveArguments("--topic", "epochs,expired")...).Exits(exit)
	requireKept(t, k, "expired", 0, 3, 150) // broker 2 ends further, but holds nothing
	requireKept(t, k, "epochs", 0, 3, 150)
	if epoch := k.Consume("epochs", 0)[149].LeaderEpoch; epoch != *found.Survivors[1].LastEpoch {
		t.Errorf("the last record has epoch %d, but the diagnosis said %d", epoch, *found.Survivors[1].LastEpoch)
	}
}

func rankByLogEnd(t *testing.T, k *harness.Kafka) {
	k.Run("kafka-unclean-fix", "--topic", "ancient").Exits(3).StderrHas("by log end alone")
	reviveByReordering(k, "--topic", "ancient").StderrHas("by log end alone")
	requireKept(t, k, "ancient", 0, 3, 200)
}

func reviveBesideEligibleReplicas(t *testing.T, k *harness.Kafka) {
	result := k.Run("kafka-unclean-fix", "--topic", "eligible").Exits(3).StderrHas("lossless if broker 1 or 9 comes back")
	if found := diagnosisOf(t, result, "eligible"); len(found.ELR) != 2 {
		t.Errorf("%+v", found)
	}
	reviveByReordering(k, "--topic", "eligible")
	k.WaitReplicas("eligible", 0, 1, 2, 3, 9)
	requireKept(t, k, "eligible", 0, 3, 200)
}

func spareUnmeasured(t *testing.T, k *harness.Kafka) {
	p := proxy.Start(t, k.Sandbox)
	for _, api := range []kmsg.Key{kmsg.ListOffsets, kmsg.Fetch} {
		p.OnReply(func(request proxy.Request) proxy.Fault {
			if request.Broker == 3 && request.Is(api) {
				return proxy.Reset
			}
			return proxy.Pass
		})
		k.WithEnv(p.Env()).Run("kafka-unclean-fix", reviveArguments("--topic", "blind")...).Exits(3).StderrHas("broker 3 is alive but could not be measured")
		requireUntouched(t, k, "blind")
	}
	k.WithEnv(p.Env()).Run("kafka-unclean-fix", reviveArguments("--topic", "blind", "--leader", "2")...).OK()
	requireKept(t, k, "blind", 0, 2, 100)
	k.WaitReplicas("blind", 0, 1, 2, 3)
}

func reviveFromDocument(t *testing.T, k *harness.Kafka) {
	document := k.Run("kafka-unclean-fix", "--topic", "reviewed").Exits(3).Stdout
	// Were the document trusted, these edits would elect the wrong broker and lose a replica.
	document = strings.NewReplacer(`"we_elect":3`, `"we_elect":2`, `"replicas":[1,2,3]`, `"replicas":[2,1]`).Replace(document)
	k.WriteFile("both.json", document)
	k.Pipe(`grep -v '"partition":1' both.json >first.json`).OK()
	if k.Generation == sandbox.Kafka2 {
		k.Run("kafka-unclean-fix", reviveArguments("first.json")...).Exits(1).StderrHas("would also elect reviewed-1")
		requireUntouched(t, k, "reviewed")
	} else {
		reviveByReordering(k, "first.json").StdoutHas(`{"topic":"reviewed","partition":0,`)
		k.WaitLeader("reviewed", 1, -1)
	}
	reviveByReordering(k, "both.json")
	requireRevived(t, k, "reviewed", usualConfig)
}

func countReviveRequests(t *testing.T, k *harness.Kafka) {
	p := proxy.Start(t, k.Sandbox)
	count := func(topic string) int {
		p.Clear()
		k.WithEnv(p.Env()).Run("kafka-unclean-fix", "--topic", topic).Exits(3)
		return p.Count(kmsg.ListOffsets, kmsg.Fetch, kmsg.Metadata, kmsg.DescribeTopicPartitions, kmsg.OffsetFetch)
	}
	if one, thirty := count("last"), count("many"); thirty > one+4 { // an epoch more or less can cost a round
		t.Errorf("%d requests for 30 partitions, %d for one", thirty, one)
	}
	p.Clear()
	k.WithEnv(p.Env()).Run("kafka-unclean-fix", reviveArguments("--topic", "many")...).StderrHas("Elected a leader for 30 partitions")
	if n := p.Count(proxy.Changes...); n > 3 {
		t.Errorf("%d requests for a change", n)
	}
	for _, partition := range k.Partitions("many") {
		if partition.Leader != 3 || !slices.IsSorted(partition.Replicas) {
			t.Errorf("%+v", partition)
		}
	}
}
