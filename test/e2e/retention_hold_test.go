//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/proxy"
)

// The parts mostly wait, each on topics of its own, so they run side by side.
func TestRetentionHold(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		askOneBroker(k)
		awaitRetentionChecks(t, k)
		var parts sync.WaitGroup
		for name, test := range map[string]func(*testing.T, *harness.Kafka){
			"slow consumer":    retentionSlowConsumer,
			"next stage exits": retentionNextStageExits,
			"failing looks":    retentionFailingLooks,
			"moves": func(t *testing.T, k *harness.Kafka) { // old clusters run one batch at a time
				retentionCopiesLess(t, k)
				retentionResumesMidMove(t, k)
			},
		} {
			parts.Go(func() { t.Run(name, func(t *testing.T) { test(t, k.For(t)) }) })
		}
		parts.Wait()
		toggle(k, "status").OK().StdoutHas(`"records":[]`)
	})
}

// awaitRetentionChecks outwaits the delay of a young broker's first check.
func awaitRetentionChecks(t *testing.T, k *harness.Kafka) {
	k.CreateTopic("canary", harness.Assignment{{1}}, "retention.ms=1")
	k.Produce("canary", 0, 1)
	awaitLogStart(t, k, "canary", 1)
}

func awaitLogStart(t *testing.T, k *harness.Kafka, topic string, least int64) {
	t.Helper()
	harness.Eventually(t, func() error {
		if start, _ := k.Offsets(topic, 0); start < least {
			return fmt.Errorf("%s starts at %d, want %d", topic, start, least)
		}
		return nil
	})
}

type slowConsumer struct {
	read      atomic.Int64
	overtaken atomic.Bool
}

// startSlowConsumer joins a group, and fetches and commits one batch a second.
func startSlowConsumer(t *testing.T, k *harness.Kafka, topic string) *slowConsumer {
	client := k.Client(kgo.ConsumerGroup(topic), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit(),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()), kgo.FetchMaxPartitionBytes(1))
	consumer := new(slowConsumer)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for pace := time.Tick(time.Second); ctx.Err() == nil; <-pace {
			fetches := client.PollRecords(ctx, 1)
			if errors.Is(fetches.Err(), kerr.OffsetOutOfRange) {
				consumer.overtaken.Store(true)
				return
			}
			if fetches.NumRecords() > 0 && client.CommitUncommittedOffsets(ctx) == nil {
				consumer.read.Add(1)
			}
		}
	})
	t.Cleanup(func() { cancel(); running.Wait() })
	return consumer
}

func retentionSlowConsumer(t *testing.T, k *harness.Kafka) {
	const alreadyRead = 50
	k.CreateTopics(map[string]harness.Assignment{"held": {{1}}, "by-hand": {{1}}}, dayRetention, "segment.ms=1000")
	for _, topic := range []string{"held", "by-hand"} {
		k.ProduceRecords(topic, 0, harness.Records{Count: alreadyRead, Time: time.Now().Add(-time.Hour)})
		k.Commit(topic, topic, 0, alreadyRead)
	}
	k.SetTopicConfig("by-hand", "retention.ms=60000")
	guarded, unguarded := startSlowConsumer(t, k, "held"), startSlowConsumer(t, k, "by-hand")
	hold := startToggle(k, "lower --to 1m --topic held --for 1h --execute")
	hold.WaitStderr("Lowered")
	// A minute gives each look time on a busy machine. Records as old as a look still vouches for shorten the wait.
	backlog := harness.Records{Count: 200, Size: 300, BatchBytes: 512, Time: time.Now().Add(-25 * time.Second)}
	k.ProduceRecords("held", 0, backlog)
	k.ProduceRecords("by-hand", 0, backlog)
	awaitLogStart(t, k, "held", alreadyRead)
	harness.Eventually(t, func() error {
		if !unguarded.overtaken.Load() {
			return errors.New("the value set by hand has not overtaken its consumer")
		}
		return nil
	})
	readThen := guarded.read.Load()
	harness.Eventually(t, func() error {
		if guarded.read.Load() < readThen+3 && !guarded.overtaken.Load() {
			return errors.New("the guarded consumer has stopped")
		}
		return nil
	})
	hold.Signal(syscall.SIGINT)
	result := hold.Wait().StderrHas("held: raising retention", "group held", "held: restored to 1d")
	if start, _ := k.Offsets("held", 0); guarded.overtaken.Load() || start != alreadyRead {
		t.Errorf("the consumer was overtaken, or the log starts at %d: %s", start, result)
	}
	awaitRetention(t, k, "held", "86400000")
}

func retentionNextStageExits(t *testing.T, k *harness.Kafka) {
	k.CreateTopic("piped", harness.Assignment{{2}}, dayRetention)
	k.WriteFile("piped.json", harness.PlanJSON(harness.Move{Topic: "piped", Replicas: []int32{9}}))
	const lower = retentionTool + " lower --to 30m --execute piped.json "
	k.Pipe(lower + "| true").Exits(1).StderrHas("next stage")
	// This one reads the whole plan first, so no write can fail.
	k.Pipe(lower+"| cat >/dev/null").Exits(1).StderrHas("Lowered", "next stage", "restored to 1d")
	k.Pipe(lower+"--grace 1s >passed.json").Exits(1).StderrHas("no move started within 1s", "restored to 1d")
	toggleFor(func(limit string) harness.Result { return k.Pipe(lower + limit + " >passed.json") }).Exits(3).StderrHas("has run out", "restored to 1d")
	awaitRetention(t, k, "piped", "86400000")
}

func retentionFailingLooks(t *testing.T, k *harness.Kafka) {
	k.CreateTopic("blind", harness.Assignment{{3}}, dayRetention)
	p := proxy.Start(t, k.Sandbox)
	hold := startToggle(k.WithEnv(p.Env()), "lower --to 1m --topic blind --for 1h --execute")
	hold.WaitStderr("Lowered")
	p.Break(proxy.Silence, proxy.Always, kmsg.ListGroups)
	hold.Wait().Exits(3).StderrHas("cannot be checked", "restored to 1d")
	awaitRetention(t, k, "blind", "86400000")
}

func storedOnBroker9(t *testing.T, k *harness.Kafka, topic string) (bytes int64) {
	segments, _ := filepath.Glob(filepath.Join(k.Sandbox.LogDirsOf(9)[0], topic+"-0", "*.log"))
	for _, segment := range segments {
		info, err := os.Stat(segment)
		if err != nil {
			t.Fatal(err)
		}
		bytes += info.Size()
	}
	return bytes
}

// The guard stops the topic "whole", which is as "shrunk" but for its reader; the plan moves both.
func retentionCopiesLess(t *testing.T, k *harness.Kafka) {
	k.CreateTopics(map[string]harness.Assignment{"shrunk": {{1, 3}}, "whole": {{1, 3}}}, dayRetention, "segment.bytes=1048576")
	for _, topic := range []string{"shrunk", "whole"} {
		k.ProduceRecords(topic, 0, harness.Records{Count: 900, Size: 10_000, Time: time.Now().Add(-2 * time.Hour)})
		k.ProduceRecords(topic, 0, harness.Records{Count: 100, Size: 10_000})
	}
	k.Commit("billing", "shrunk", 0, 900)
	k.Commit("billing", "whole", 0, 0)
	k.Pipe("kafka-assign-gen --topic shrunk,whole | kafka-swap-plan --replace 3=9 >swap.json").OK()
	// Sizes afterwards would prove nothing, since broker 9 could have copied records and then deleted them.
	measured := fmt.Sprintf(`{ plan=$(cat); cat %s/shrunk-0/*.log | wc -c >handed-over; kafka-assign-apply --execute <<<"$plan"; }`, k.Sandbox.LogDirsOf(1)[0])
	pipeline := func(mover string) string {
		return retentionTool + " lower --to 30m --execute <swap.json | " + mover + ` | kafka-elect; echo "exits ${PIPESTATUS[*]}"`
	}
	k.Pipe(pipeline(measured)).StdoutHas("exits 3 0 0").StderrHas("whole: left alone", "next retention check", "shrunk: restored to 1d")
	k.WaitReplicas("shrunk", 0, 1, 9)
	k.WaitReplicas("whole", 0, 1, 9)
	awaitRetention(t, k, "shrunk", "86400000")
	with, _ := strconv.ParseInt(strings.TrimSpace(k.ReadFile("handed-over")), 10, 64)
	without := storedOnBroker9(t, k, "whole")
	t.Logf("copied %d bytes with lowered retention, %d without", with, without)
	if start, _ := k.Offsets("shrunk", 0); start > 900 || with < storedOnBroker9(t, k, "shrunk") || with > without/3 {
		t.Errorf("copied too much, or lost unread records: the log starts at %d", start)
	}
	k.Pipe(pipeline("kafka-assign-apply --execute")).StdoutHas("exits 0 0 0").StderrHas("something to copy in 0 of its 2 topics")
}

// Someone else runs the moves here, and the first hold is killed while they run.
func retentionResumesMidMove(t *testing.T, k *harness.Kafka) {
	k.CreateTopics(map[string]harness.Assignment{"quick": {{2}}, "slow": {{2}}})
	k.ProduceRecords("slow", 0, harness.Records{Count: 1500, Size: 10_000})
	moves := []harness.Move{{Topic: "quick", Replicas: []int32{9}}, {Topic: "slow", Replicas: []int32{9}}}
	k.WriteFile("resume.json", harness.PlanJSON(moves...))
	k.Throttle(1, "slow")
	const lower = "lower --to 30m --execute resume.json"
	first := k.StartPipe("exec " + retentionTool + " " + lower + " >resumed.json")
	first.WaitStderr("The moves can start")
	k.Reassign(moves...)
	first.WaitStderr("quick: restored to no override")
	first.Kill()
	awaitRetention(t, k, "quick", "")
	awaitRetention(t, k, "slow", "1800000")

	second := startToggle(k.WithNewHome(), lower)
	second.WaitStdout(`"slow"`)
	awaitRetention(t, k, "quick", "")
	awaitRetention(t, k, "slow", "1800000")
	k.ClearThrottles("slow")
	second.Wait().OK().StderrHas("already lowered", "slow: restored to no override")
	awaitRetention(t, k, "slow", "")
}
