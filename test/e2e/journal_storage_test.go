//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"example.com/kafka-pipekit/pkg/override"
	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/sandbox"
)

// Brokers rewrite what they store to their own compression.type and message format.
func TestJournalAsBrokersRewriteIt(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		k.CreateTopic("orders", harness.Assignment{{1}}, dayRetention)
		k.CreateTopic("plain", harness.Assignment{{1}})
		k.CreateTopic(override.JournalTopic, harness.Assignment{{1}}, "cleanup.policy=compact")
		var forms []string
		if k.Generation == sandbox.Kafka2 { // later brokers ignore the format
			forms = []string{
				"message.format.version=0.9.0", "compression.type=gzip", "compression.type=snappy",
				"message.format.version=0.10.2", "compression.type=lz4", "compression.type=", "message.format.version=",
			}
		}
		for _, form := range append(forms, "compression.type=gzip", "compression.type=snappy", "compression.type=lz4", "compression.type=zstd") {
			k.SetTopicConfig(override.JournalTopic, form)
			toggle(k, "lower --to 30m --topic orders,plain --for 1h --detach --execute").OK()
			toggle(k, "restore --all").OK().StderrHas("orders: restored to 1d", "plain: restored to no override")
		}
	})
}

func TestJournalMadeAnewUnderARun(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		k.CreateTopic("orders", harness.Assignment{{1}}, dayRetention)
		run := openJournalRun(t, k, override.Options{})
		run.set(journalRetention("orders", "5000000"))
		k.DeleteTopics(override.JournalTopic)
		k.CreateTopic(override.JournalTopic, harness.Assignment{{1}}, "cleanup.policy=compact")
		if _, err := run.Pending(t.Context()); err == nil || !strings.Contains(err.Error(), "made anew") {
			t.Errorf("reading a shorter journal: %v", err)
		}
		_, _ = run.Restore(t.Context(), run.Held(), false) // it may report the journal, but restores from memory
		awaitRetention(t, k, "orders", "86400000")
	}, sandbox.Kafka4)
}
