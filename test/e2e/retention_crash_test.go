//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/override"
	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/proxy"
)

func startToggle(shell interface {
	Start(string, ...string) *harness.Process
}, arguments string,
) *harness.Process {
	return shell.Start(retentionTool, strings.Fields(arguments)...)
}

// Each step ends by requiring both originals, an override and none, and an empty journal.
func TestRetentionNeverLosesTheOriginal(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		askOneBroker(k)
		k.CreateTopic("own", harness.Assignment{{1}}, dayRetention, "segment.ms=7200000")
		k.CreateTopic("inherits", harness.Assignment{{2}})
		// On one broker, so that stopping it takes the journal away.
		k.CreateTopic(override.JournalTopic, harness.Assignment{{9}}, "cleanup.policy=compact", "segment.ms=200", "min.cleanable.dirty.ratio=0.01")
		for _, step := range []struct {
			name string
			test func(*testing.T, *harness.Kafka)
		}{
			{"concurrent runs", retentionConcurrentRuns},
			{"kill -9 after each step", retentionKills},
			{"a value that lands late", retentionLateValue},
			{"compacted journal", retentionCompactedJournal},
			{"unavailable journal", retentionWithoutJournal},
		} {
			t.Run(step.name, func(t *testing.T) {
				step.test(t, k.For(t))
				requireOriginals(t, k.For(t))
			})
		}
	})
}

const lowerBoth = "lower --topic own,inherits --execute "

func requireOriginals(t *testing.T, k *harness.Kafka) {
	t.Helper()
	awaitTopicConfig(t, k, "own", harness.Config{override.Retention: "86400000", "segment.ms": "7200000"})
	awaitTopicConfig(t, k, "inherits", nil)
	toggle(k, "status").OK().StdoutHas(`"records":[]`)
}

func retentionConcurrentRuns(t *testing.T, k *harness.Kafka) {
	for range 2 {
		a, b := startToggle(k, lowerBoth+"--to 30m --for 1h --detach"), startToggle(k.WithNewHome(), lowerBoth+"--to 20m --for 1h --detach")
		a.Wait().OK()
		b.Wait().OK()
		toggle(k.WithNewHome(), "restore --all").OK()
		requireOriginals(t, k)
	}
	// The first to end has never heard of the second's value.
	a := startToggle(k, lowerBoth+"--to 30m --for 1h")
	a.WaitStderr("Lowered")
	b := startToggle(k.WithNewHome(), lowerBoth+"--to 20m --for 1h")
	b.WaitStderr("Lowered")
	a.Signal(syscall.SIGHUP)
	a.Wait().Exits(1).StderrHas("own: restored to 1d")
	b.Signal(syscall.SIGINT)
	b.Wait().StderrHas("own: restored to 1d")
}

func retentionKills(t *testing.T, k *harness.Kafka) {
	for _, rerun := range []bool{false, true} {
		k.KillAfterEachStep(harness.Steps{
			// A hold whose plan nobody runs takes every step at once: record, lower, restore, close.
			Start: func(shell *harness.Shell) *harness.Process {
				plan := harness.PlanJSON(harness.Move{Topic: "own", Replicas: []int32{3}}, harness.Move{Topic: "inherits", Replicas: []int32{3}})
				return startToggle(shell.WithStdin(plan), "lower --to 30m --execute --grace 1ms")
			},
			Killed: func(int) {
				if rerun {
					toggle(k.WithNewHome(), lowerBoth+"--to 20m --for 1h --detach").OK()
				}
				toggle(k.WithNewHome(), "restore --all").OK()
				requireOriginals(t, k)
			},
		}).Exits(1).StderrHas("--grace")
	}
}

// A killed run's write can take effect, or reach a broker, after the restore's own.
func retentionLateValue(t *testing.T, k *harness.Kafka) {
	toggle(k, lowerBoth+"--to 30m --for 1h --detach").OK()
	p := proxy.Start(t, k.Sandbox)
	closed, landed := make(chan struct{}), make(chan struct{})
	land := sync.OnceFunc(func() { close(landed) })
	defer land()
	p.AfterReply(1, func() { close(closed); <-landed }, kmsg.Produce)
	restore := startToggle(k.WithEnv(p.Env()), "restore --all --timeout 5m")
	select {
	case <-closed:
	case <-time.After(harness.Patience):
		t.Fatalf("no record was closed: %s", restore.Kill())
	}
	k.SetTopicConfig("own", "retention.ms=1800000")
	land()
	restore.Wait().OK().StderrHas("own: restored to 1d")
}

func retentionCompactedJournal(t *testing.T, k *harness.Kafka) {
	toggle(k, lowerBoth+"--to 30m --for 1h --detach").OK()
	toggle(k, lowerBoth+"--to 20m --for 1h --detach").OK()
	_, end := k.Offsets(override.JournalTopic, 0)
	k.CreateTopic("filler", harness.Assignment{{1}})
	harness.Eventually(t, func() error {
		// Later records roll the segment, which is never compacted while it is the last.
		toggle(k, "lower --topic filler --execute --to 30m --for 1h --detach").OK()
		toggle(k, "restore --topic filler").OK()
		keys := map[string]bool{}
		for _, record := range k.Consume(override.JournalTopic, 0) {
			if keys[string(record.Key)] && record.Offset <= end+1 {
				return fmt.Errorf("%s is not compacted", record.Key)
			}
			keys[string(record.Key)] = true
		}
		return nil
	})
	toggle(k.WithNewHome(), "restore --all").OK().StderrHas("own: restored to 1d")
}

func retentionWithoutJournal(t *testing.T, k *harness.Kafka) {
	hold := startToggle(k, "lower --topic own --execute --to 30m --for 1h --timeout 8s")
	hold.WaitStderr("Lowered")
	k.Stop(9)
	hold.Signal(syscall.SIGTERM)
	refused, cron := startToggle(k, "lower --topic inherits --execute --to 30m --for 1h --timeout 8s"), startToggle(k, "restore --expired --timeout 8s")
	awaitRetention(t, k, "own", "86400000")
	hold.Wait().Exits(1).StderrHas("own: restored to 1d", "records stay open")
	refused.Wait().Exits(1).StderrHas("nothing was lowered", "--state-dir")
	cron.Wait().Exits(1).StderrHas("cannot read the journal")
	awaitRetention(t, k, "inherits", "")

	_, line, _ := strings.Cut(toggle(k, "lower --topic inherits --execute --to 30m --for 1h --detach --state-dir 100%").OK().Stderr, "* * * * * ")
	if !strings.Contains(line, `/100\%'`) {
		t.Errorf("the crontab line is %s", line)
	}
	awaitRetention(t, k, "inherits", "1800000")
	toggle(k, "restore --all --state-dir 100%").OK()

	k.StartBrokers(9)
	k.WaitLeader(override.JournalTopic, 0, 9)
	toggle(k, "status").OK().StderrHas("already back")
	toggle(k, "restore --all").OK()
}
