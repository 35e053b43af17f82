//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/override"
	"example.com/kafka-pipekit/test/harness"
)

// journalRun is one process's use of the journal, on a connection of its own.
type journalRun struct {
	*override.Journal
	t *testing.T
}

func openJournalRun(t *testing.T, k *harness.Kafka, options override.Options) journalRun {
	t.Helper()
	c, err := cluster.Open(t.Context(), cluster.Config{
		Bootstrap: strings.Split(k.Getenv("KAFKA_BOOTSTRAP_SERVER"), ","), ZooKeeper: k.Sandbox.ZooKeeper(), Timeout: time.Minute, Warnf: t.Logf,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return journalRun{override.Open(c, options), t}
}

func (r journalRun) set(changes ...override.Change) {
	r.t.Helper()
	if failures, err := r.Set(r.t.Context(), changes); err != nil || len(failures) > 0 {
		r.t.Errorf("Set: %v, %v", err, failures.Err())
	}
}

func (r journalRun) pending() []override.Record {
	r.t.Helper()
	pending, err := r.Pending(r.t.Context())
	if err != nil {
		r.t.Errorf("Pending: %v", err)
	}
	return pending
}

func (r journalRun) restore(records []override.Record, allowed ...override.Outcome) {
	r.t.Helper()
	results, err := r.Restore(r.t.Context(), records, false)
	if err != nil || len(results) == 0 || slices.ContainsFunc(results, func(r override.Result) bool { return !slices.Contains(allowed, r.Outcome) }) {
		r.t.Errorf("Restore: %+v, %v; want %v", results, err, allowed)
	}
}

func journalRetention(topic, value string) override.Change {
	target := override.Target{Resource: cluster.TopicResource(topic), Key: override.Retention}
	return override.Change{Target: target, Value: value, Deadline: time.Now().Add(time.Hour)}
}

func journalThrottle(rate string, entries ...string) []override.Change {
	return []override.Change{
		{Target: override.Target{Resource: cluster.BrokerResource(1), Key: override.LeaderRate}, Value: rate},
		{Target: override.Target{Resource: cluster.BrokerResource(1), Key: override.FollowerRate}, Value: rate},
		{Target: override.Target{Resource: cluster.TopicResource("orders"), Key: override.LeaderReplicas}, Entries: entries},
	}
}

func awaitTopicConfig(t *testing.T, k *harness.Kafka, topic string, want harness.Config) {
	t.Helper()
	harness.Eventually(t, func() error {
		if got := k.TopicConfig(topic); !maps.Equal(got, want) {
			return fmt.Errorf("%s has %v, want %v", topic, got, want)
		}
		return nil
	})
}

func TestJournal(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		k.CreateTopic("orders", harness.Assignment{{1, 2}, {2, 1}}, "retention.ms=86400000", "segment.ms=7200000", override.LeaderReplicas+"=1:2")
		k.CreateTopic("plain", harness.Assignment{{1}})
		anyBroker := k.For(t)
		askOneBroker(k)
		t.Run("round trip in the topic", func(t *testing.T) {
			journalRoundTrip(t, k.For(t), override.Options{Plan: []assign.Partition{{TopicPartition: assign.TopicPartition{Topic: cluster.GroupsTopic}, Replicas: []int32{2, 3, 9}}}})
			if p := k.For(t).Partition(override.JournalTopic, 0); !slices.Equal(p.Replicas, []int32{2, 3, 9}) {
				t.Errorf("the journal is on %v", p.Replicas)
			}
		})
		t.Run("round trip in files", func(t *testing.T) { journalRoundTrip(t, k.For(t), override.Options{StateDir: t.TempDir()}) })
		t.Run("shared throttle", func(t *testing.T) { journalSharedThrottle(t, k.For(t)) })
		t.Run("throttle closed under its owner", func(t *testing.T) { journalClosedThrottle(t, k.For(t)) })
		if k.Generation.HasZooKeeper() {
			t.Run("changes that no broker has heard of", func(t *testing.T) { journalUnheardChanges(t, k.For(t)) })
		}
		t.Run("races", func(t *testing.T) { journalRaces(t, anyBroker.For(t)) })
	})
}

func journalRoundTrip(t *testing.T, k *harness.Kafka, options override.Options) {
	before := k.TopicConfig("orders")
	first, cron := openJournalRun(t, k, options), openJournalRun(t, k, options)
	if pending := cron.pending(); len(pending) > 0 || slices.Contains(k.Topics(), override.JournalTopic) && options.StateDir == "" {
		t.Fatalf("reading found %v, or created the topic", pending)
	}
	first.set(journalRetention("orders", "5000000"), journalRetention("plain", "5000000"))
	first.set(journalRetention("orders", "6000000"))
	lowered := maps.Clone(before)
	lowered[override.Retention] = "6000000"
	awaitTopicConfig(t, k, "orders", lowered)
	if diff := cmp.Diff(first.Held(), cron.pending()); diff != "" {
		t.Errorf("another run sees other records: %s", diff)
	}
	cron.restore(cron.pending(), override.Restored)
	awaitTopicConfig(t, k, "orders", before)
	awaitTopicConfig(t, k, "plain", nil)
	if pending := first.pending(); len(pending) > 0 {
		t.Errorf("still pending: %v", pending)
	}
}

func journalSharedThrottle(t *testing.T, k *harness.Kafka) {
	k.SetBrokerConfig(1, override.LeaderRate+"=777")
	before := k.TopicConfig("orders")
	a, b := openJournalRun(t, k, override.Options{Run: "a"}), openJournalRun(t, k, override.Options{Run: "b"})
	a.set(journalThrottle("1000", "0:1", "0:2")...)
	b.set(journalThrottle("2000", "0:2", "1:1")...)
	b.restore(b.Held(), override.Shared)
	left := maps.Clone(before)
	left[override.LeaderReplicas] = "1:2,0:1,0:2"
	awaitTopicConfig(t, k, "orders", left)
	if got := k.BrokerConfig(1); got[override.LeaderRate] != "1000" {
		t.Errorf("with one owner left, the broker has %v", got)
	}
	a.restore(a.Held(), override.Restored)
	awaitTopicConfig(t, k, "orders", before)
	if got := k.BrokerConfig(1); !maps.Equal(got, harness.Config{override.LeaderRate: "777"}) {
		t.Errorf("with no owner left, the broker has %v", got)
	}
}

// A cancel can close a run's records just after the run has set its throttle again.
func journalClosedThrottle(t *testing.T, k *harness.Kafka) {
	topic, broker := k.TopicConfig("orders"), k.BrokerConfig(1)
	owner, other := openJournalRun(t, k, override.Options{Run: "plan"}), openJournalRun(t, k, override.Options{Run: "plan"})
	owner.set(journalThrottle("3000", "0:1", "0:2")...)
	if err := other.Forget(t.Context(), other.pending()); err != nil {
		t.Fatal(err)
	}
	owner.set(journalThrottle("3000", "0:1")[2])
	owner.restore(owner.pending(), override.Restored)
	awaitTopicConfig(t, k, "orders", topic)
	if got := k.BrokerConfig(1); !maps.Equal(got, broker) {
		t.Errorf("the broker has %v, want %v", got, broker)
	}
}

// Brokers reload a node only after a notice, which these writes leave out.
func journalUnheardChanges(t *testing.T, k *harness.Kafka) {
	const node = `{"version":1,"config":{%q:%q}}`
	k.SetZNode("/config/brokers/2", fmt.Sprintf(node, override.LeaderRate, "555"))
	k.SetZNode("/config/topics/plain", fmt.Sprintf(node, override.Retention, "7777777"))
	run := openJournalRun(t, k, override.Options{})
	run.set(journalRetention("plain", "5000000"), override.Change{Target: override.Target{Resource: cluster.BrokerResource(2), Key: override.LeaderRate}, Value: "1000"})
	run.restore(run.Held(), override.Restored)
	awaitTopicConfig(t, k, "plain", harness.Config{override.Retention: "7777777"})
	if got := k.BrokerConfig(2); got[override.LeaderRate] != "555" {
		t.Errorf("the broker has %v", got)
	}
}

// Runs that set and restore at the same moment may fail, but none may take another's value for the original.
func journalRaces(t *testing.T, k *harness.Kafka) {
	before := k.TopicConfig("orders")
	var runs sync.WaitGroup
	for i := range 3 {
		run := openJournalRun(t, k, override.Options{})
		runs.Go(func() {
			for round := range 3 {
				_, _ = run.Set(t.Context(), []override.Change{journalRetention("orders", fmt.Sprint(5000000+10*i+round))})
				for _, record := range run.Held() {
					if record.Earlier().Value != before[override.Retention] {
						t.Errorf("run %d took %s for the original", i, override.Describe(record.Earlier()))
					}
				}
				if round < 2 {
					_, _ = run.Restore(t.Context(), run.Held(), false)
				}
			}
		})
	}
	runs.Wait()
	k.TopicConfig("orders") // so that cron's broker has heard of the last change
	if cron := openJournalRun(t, k, override.Options{}); len(cron.pending()) > 0 {
		cron.restore(cron.pending(), override.Restored)
	}
	awaitTopicConfig(t, k, "orders", before)
}
