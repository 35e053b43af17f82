//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/override"
	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/proxy"
	"example.com/kafka-pipekit/test/sandbox"
)

const (
	retentionTool = "kafka-retention-toggle"
	dayRetention  = "retention.ms=86400000"
)

// toggle runs the tool with arguments that hold no spaces.
func toggle(shell interface {
	Run(string, ...string) harness.Result
}, arguments string,
) harness.Result {
	return shell.Run(retentionTool, strings.Fields(arguments)...)
}

// awaitRetention waits for a topic's override; "" is none.
func awaitRetention(t *testing.T, k *harness.Kafka, topic, want string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if got := k.TopicConfig(topic)[override.Retention]; got != want {
			return fmt.Errorf("%s has retention.ms %q, want %q", topic, got, want)
		}
		return nil
	})
}

// toggleFor adds a short --for, and a longer one while the machine is too slow to lower in that time.
func toggleFor(run func(flag string) harness.Result) harness.Result {
	for limit := 2 * time.Second; ; limit *= 2 {
		result := run(fmt.Sprintf("--for %.0fs", limit.Seconds()))
		if !strings.Contains(result.Stderr, override.ErrPastDeadline.Error()) || limit > harness.Patience/4 {
			return result
		}
	}
}

func requireSilence(t *testing.T, result harness.Result) {
	t.Helper()
	if result.OK(); result.Stdout+result.Stderr != "" {
		t.Errorf("want silence from %s", result)
	}
}

func TestRetentionCommands(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		askOneBroker(k)
		for _, step := range []struct {
			name string
			test func(*testing.T, *harness.Kafka)
		}{
			{"previews create nothing", retentionPreviews},
			{"guard", retentionGuard},
			{"cron restores from another home", retentionRoundTrip},
			{"other people's changes", retentionForeignChanges},
			{"set", retentionSet},
			{"throttles", retentionThrottles},
		} {
			t.Run(step.name, func(t *testing.T) { step.test(t, k.For(t)) })
		}
	})
}

// Before Kafka 2.3 the only request that changes a config erases the topic's others.
func TestRetentionOnOldRelease(t *testing.T) {
	options := sandbox.Options{Release: sandbox.OldRelease, Brokers: sandbox.Brokers(1)}
	harness.EachPrivate(t, options, func(t *testing.T, k *harness.Kafka) {
		retentionRoundTrip(t, k)
		toggle(k.WithEnv("KAFKA_ZOOKEEPER="), "lower --to 30m --topic beside --for 1h --execute").Exits(1).StderrHas("--zookeeper")
		awaitRetention(t, k, "beside", "86400000")
	}, sandbox.Kafka2)
}

func retentionPreviews(t *testing.T, k *harness.Kafka) {
	k.CreateTopic("idle", harness.Assignment{{1}}, dayRetention)
	p := proxy.Start(t, k.Sandbox)
	watched := k.WithEnv(p.Env())
	toggle(watched, "lower --to 30m --topic idle").Exits(3).StderrHas("1d (override)", "Spark", "--execute").StdoutHas(`"report":"retention-lower"`)
	toggle(watched, "lower --to 30m --topic idle --for 1h --execute --dry-run --state-dir state").Exits(3)
	toggle(watched, "lower --to 2d --topic idle").OK().StderrHas("that low already")
	toggle(watched, "set --to 1h --topic idle --execute --dry-run").Exits(3)
	toggle(watched, "status").OK().StdoutHas(`"records":[]`)
	requireSilence(t, toggle(watched, "restore --expired"))
	requireSilence(t, toggle(watched, "restore --all --state-dir state"))
	toggle(watched, "lower --to 30m --topic idle,typo --for 1h --execute").Exits(1).StderrHas("typo", "no such topic")
	toggle(watched, "restore --topic typo").Exits(1).StderrHas("typo", "no such topic")
	for plan, cause := range map[string]string{
		`{"cluster_id":"other","partitions":[{"topic":"idle","partition":0,"replicas":[9]}]}`: "cluster other",
		`{"partitions":[{"topic":"idle","partition":0,"replicas":[9],"from":[2]}]}`:           "stale",
		`{"partitions":[{"topic":"idle","partition":0,"replicas":[77]}]}`:                     "broker 77",
	} {
		if result := toggle(watched.WithStdin(plan), "lower --to 30m --execute").Exits(1).StderrHas(cause); result.Stdout != "" {
			t.Errorf("a refused plan was passed on: %s", result)
		}
	}
	toggle(watched.WithStdin(`{"changes_only":true,"partitions":[]}`), "lower --to 30m --execute").OK().StdoutHas(`"partitions":[`)
	toggle(watched.WithStdin(`{"partitions":[{"topic":"idle","partition":0,"replicas":[1],"from":[2]}]}`), "lower --to 30m --execute").OK().StdoutHas(`"idle"`)
	if _, err := os.Stat(k.Path("state")); err == nil || p.Count(proxy.Changes...) > 0 || slices.Contains(k.Topics(), override.JournalTopic) {
		t.Errorf("something was created: %v", p.Requests())
	}
}

type retentionVerdict struct {
	Topic, Verdict, Reason string
	To                     int64 `json:"to_ms"`
	Records, Bytes         int64
	SlowestGroup           string `json:"slowest_group"`
	SmallestSafe           int64  `json:"smallest_safe_ms"`
}

func retentionVerdicts(t *testing.T, result harness.Result) map[string]retentionVerdict {
	t.Helper()
	var report struct{ Topics []retentionVerdict }
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
		t.Fatalf("%v in %s", err, result)
	}
	verdicts := map[string]retentionVerdict{}
	for _, verdict := range report.Topics {
		verdicts[verdict.Topic] = verdict
	}
	return verdicts
}

func retentionGuard(t *testing.T, k *harness.Kafka) {
	topics := map[string]harness.Assignment{"g-read": {{1}}, "g-behind": {{2}}, "g-unseen": {{3}}, "g-half": {{1}, {2}}, "g-edge": {{1}}, "g-old": {{2}}}
	k.CreateTopics(topics, "retention.ms=-1")
	k.CreateTopic("g-compact", harness.Assignment{{1}}, "cleanup.policy=compact,delete")
	for topic, partitions := range topics {
		for partition := range partitions {
			k.ProduceRecords(topic, int32(partition), harness.Records{Count: 10, Time: time.Now().Add(-5 * time.Hour)})
		}
	}
	k.ProduceRecords("g-behind", 0, harness.Records{Count: 10, Time: time.Now().Add(-2 * time.Hour)})
	k.Produce("g-read", 0, 5)
	k.Commit("billing", "g-read", 0, 10)
	k.Commit("billing", "g-behind", 0, 20)
	k.Commit("spark", "g-behind", 0, 13)
	k.Commit("billing", "g-half", 0, 10)
	k.Commit("billing", "g-old", 0, 10)
	k.Commit("billing", "g-edge", 0, 10)
	k.ProduceRecords("g-edge", 0, harness.Records{Count: 1, Time: time.Now().Add(-29 * time.Minute)}) // expires before the next look
	want := map[string]string{
		"g-read": "lower", "g-old": "lower", "g-compact": "exempt", "__consumer_offsets": "exempt",
		"g-behind": "unsafe", "g-unseen": "unsafe", "g-half": "unsafe", "g-edge": "unsafe",
	}
	if k.Generation.HasZooKeeper() {
		k.SetZNode("/consumers/storm/offsets/g-old/0", "4")
		want["g-old"] = "unsafe"
	}
	preview := toggle(k, "lower --to 30m --topic-regex g-.*|__consumer_offsets").Exits(3).StderrHas("group spark", "g-unseen-0 has no visible commit", "no commit on g-half-1")
	verdicts := retentionVerdicts(t, preview)
	if !maps.EqualFunc(verdicts, want, func(v retentionVerdict, verdict string) bool { return v.Verdict == verdict }) {
		t.Errorf("want %v from %s", want, preview)
	}
	behind, read := verdicts["g-behind"], verdicts["g-read"]
	if safe := time.Duration(behind.SmallestSafe) * time.Millisecond; behind.SlowestGroup != "spark" || safe < 2*time.Hour || safe > 135*time.Minute || read.Records != 10 || read.Bytes < 1000 {
		t.Errorf("wrong figures in %s", preview)
	}
	if auto := retentionVerdicts(t, toggle(k, "lower --to auto --topic g-behind").Exits(3))["g-behind"]; auto.Verdict != "lower" || auto.To <= behind.SmallestSafe {
		t.Errorf("auto chose %+v", auto)
	}
	// Its group is stopped, and would be overtaken while nobody looks.
	toggle(k, "lower --to 30m --topic g-read --for 1h --detach --execute").Exits(3).StderrHas("group billing", "--detach")

	p := proxy.Start(t, k.Sandbox)
	p.Break(proxy.Reset, proxy.Always, kmsg.OffsetFetch)
	toggle(k.WithEnv(p.Env()), "lower --to 30m --topic g-read --for 1h --execute").Exits(3).StderrHas("could not be checked")
	awaitRetention(t, k, "g-read", "-1")

	toggleFor(func(limit string) harness.Result {
		return toggle(k, "lower --to 30m --topic g-read,g-behind --execute "+limit)
	}).Exits(3).StderrHas("Lowered 1 topic", "g-read: restored to infinite", "Spark")
	if start, _ := k.Offsets("g-behind", 0); start != 0 {
		t.Errorf("g-behind lost %d records", start)
	}
	toggle(k, "lower --to 30m --topic g-behind,g-compact --for 1h --detach --execute --accept-data-loss").Exits(3).StderrHas("data loss accepted")
	awaitRetention(t, k, "g-behind", "1800000")
	awaitTopicConfig(t, k, "g-compact", harness.Config{"cleanup.policy": "compact,delete"})
	toggle(k, "restore --topic g-behind").OK()
	awaitRetention(t, k, "g-behind", "-1")
}

// inFixedOrder sorts the lines of kafka-configs.sh and the words of each, since it lists
// topics and settings in the order of hash tables. An indented line keeps its heading.
func inFixedOrder(described string) string {
	var lines []string
	var heading string
	for line := range strings.Lines(described) {
		words := strings.Fields(strings.ReplaceAll(line, ",", " "))
		slices.Sort(words)
		if sorted := strings.Join(words, " "); strings.HasPrefix(line, " ") {
			lines = append(lines, heading+": "+sorted)
		} else {
			lines, heading = append(lines, sorted), sorted
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func retentionRoundTrip(t *testing.T, k *harness.Kafka) {
	k.CreateTopics(map[string]harness.Assignment{"inherits": {{1}}, "later": {{1}}})
	k.CreateTopic("beside", harness.Assignment{{1}}, dayRetention, "segment.ms=7200000", "follower.replication.throttled.replicas=0:1,1:2")
	// This also creates the journal, which the stock script would otherwise list only afterwards.
	toggle(k, "lower --to 30m --topic later --for 1h --detach --execute").OK()
	awaitRetention(t, k, "later", "1800000")
	k.Partition(override.JournalTopic, 0)
	describe := func() string {
		return inFixedOrder(k.Stock("kafka-configs.sh", "--describe", "--entity-type", "topics").StdoutHas("7200000").Stdout)
	}
	before, lowered := describe(), k.TopicConfig("beside")

	toggle(k, "lower --to 2h --topic inherits,beside --for 1h --detach --execute").OK()
	toggle(k, "status").OK().StderrHas("beside", "2h", "1d", "@", "in force")
	requireSilence(t, toggle(k, "restore --expired"))
	second := toggleFor(func(limit string) harness.Result {
		return toggle(k, "lower --to 1h --topic inherits,beside --detach --execute "+limit)
	}).OK()
	lowered[override.Retention] = "3600000"
	awaitTopicConfig(t, k, "beside", lowered)
	harness.Eventually(t, func() error {
		if status := toggle(k, "status"); status.Code != 3 {
			return fmt.Errorf("not overdue: %s", status)
		}
		return nil
	})
	toggle(k, "restore --expired --dry-run").Exits(3).StderrHas("beside")
	awaitTopicConfig(t, k, "beside", lowered)

	_, line, _ := strings.Cut(second.Stderr, "* * * * * ")
	k.Run("env", "-i", "HOME="+k.WithNewHome().Home, "PATH=/usr/bin:/bin", "/bin/sh", "-c", "cd && "+line).OK().StderrHas("inherits: restored to no override")
	awaitRetention(t, k, "inherits", "")
	awaitRetention(t, k, "beside", "86400000")
	if after := describe(); after != before {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
	k.WriteFile("later.json", harness.PlanJSON(harness.Move{Topic: "later", Replicas: []int32{1}}))
	toggle(k, "restore later.json").OK().StdoutHas(`"partitions"`)
	awaitRetention(t, k, "later", "")
}

func retentionForeignChanges(t *testing.T, k *harness.Kafka) {
	k.CreateTopics(map[string]harness.Assignment{"f-changed": {{1}}, "f-anew": {{1}}, "f-deleted": {{1}}}, dayRetention)
	toggle(k, "lower --to 30m --topic-regex f-.* --for 1h --detach --execute").OK()
	k.SetTopicConfig("f-changed", "retention.ms=7200000")
	k.DeleteTopics("f-anew", "f-deleted")
	k.CreateTopic("f-anew", harness.Assignment{{1}}, "retention.ms=1800000") // even with the same value
	toggle(k, "restore --all").Exits(3).StderrHas("f-changed: left alone: changed by someone else", "f-anew: left alone: topic deleted and recreated", "f-deleted: topic deleted")
	awaitRetention(t, k, "f-changed", "7200000")
	toggle(k, "restore --topic f-changed --force").OK()
	awaitRetention(t, k, "f-changed", "86400000")
	toggle(k, "restore --topic f-anew --forget").OK()
	awaitRetention(t, k, "f-anew", "1800000")
	toggle(k, "status").OK().StdoutHas(`"records":[]`)
}

func retentionSet(t *testing.T, k *harness.Kafka) {
	k.CreateTopics(map[string]harness.Assignment{"s-unread": {{1}}, "s-empty": {{1}}}, "retention.ms=-1", "segment.ms=7200000")
	k.ProduceRecords("s-unread", 0, harness.Records{Count: 10, Time: time.Now().AddDate(0, 0, -10)})
	toggle(k, "lower --to 30m --topic s-empty --for 1h --detach --execute").OK()
	toggle(k, "set --to 24h --topic-regex s-.* --execute").Exits(3).StderrHas("s-unread: left alone", "s-empty: ended the temporary value")
	requireSilence(t, toggle(k, "set --to 24h --topic s-empty --execute"))
	requireSilence(t, toggle(k, "restore --all"))
	awaitRetention(t, k, "s-empty", "86400000")
	toggle(k, "set --to default --topic-regex s-.* --execute").Exits(3).StderrHas("7d", "s-unread: left alone")
	awaitTopicConfig(t, k, "s-empty", harness.Config{"segment.ms": "7200000"})
	awaitRetention(t, k, "s-unread", "-1")
	toggle(k, "set --to 30d --topic s-unread --execute").OK()
	awaitRetention(t, k, "s-unread", "2592000000")
}

func retentionThrottles(t *testing.T, k *harness.Kafka) {
	k.CreateTopic("orders", harness.Assignment{{1}})
	openJournalRun(t, k, override.Options{Run: "killed"}).set(journalThrottle("1000", "0:1")...)
	toggle(k, "status").StderrHas("broker 1", "its moves end")
	harness.Eventually(t, func() error {
		toggle(k, "restore --expired").OK()
		if left := k.BrokerConfig(1); len(left) > 0 {
			time.Sleep(time.Second) // cron's pace
			return fmt.Errorf("broker 1 has %v", left)
		}
		return nil
	})
	awaitTopicConfig(t, k, "orders", nil)
}
