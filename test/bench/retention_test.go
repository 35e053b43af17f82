//go:build bench

package bench

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/proxy"
)

const (
	toggleLower   = "kafka-retention-toggle lower --to 30m --for 1h --detach --execute "
	toggleRestore = "kafka-retention-toggle restore --all"
	everyTopic    = "--topic-regex 'topic-.*'"
)

func BenchmarkRetention(b *testing.B) {
	k := harness.Large(b)
	topics := harness.LargeTopics()
	one := "--topic " + topics[0]
	run := func(line string) func() { return func() { k.Pipe(line).OK() } }
	measure := func(line string, exit int, before func()) harness.Cost {
		return k.Measure(harness.Job{Pipeline: []string{line}, Exit: exit, Before: before, Runs: 11})
	}
	stock := func(arguments string) harness.Cost {
		const script = "kafka-configs.sh --bootstrap-server $KAFKA_BOOTSTRAP_SERVER --entity-type topics --entity-name "
		return k.Measure(harness.Job{Pipeline: []string{script + topics[0] + " " + arguments}, Runs: 3})
	}
	describe, alter := stock("--describe"), stock("--alter --add-config retention.ms=1800000")
	reset := run("kafka-retention-toggle set --to default --execute " + one)
	reset()

	const describer, alterer = "kafka-configs.sh --describe", "kafka-configs.sh --alter"
	harness.Faster(b, "retention: preview, 1 topic", measure("kafka-retention-toggle lower --to 30m "+one, 3, nil), describer, describe, 20)
	harness.Faster(b, "retention: set, 1 topic", measure("kafka-retention-toggle set --to 30m --execute "+one, 0, reset), alterer, alter, 20)
	reset()
	harness.Faster(b, "retention: lower, 1 topic", measure(toggleLower+one, 0, run(toggleRestore)), alterer, alter, 20)
	harness.Faster(b, "retention: status, 1 topic", measure("kafka-retention-toggle status", 0, nil), describer, describe, 20)
	harness.Faster(b, "retention: restore, 1 topic", measure(toggleRestore, 0, run(toggleLower+one)), alterer, alter, 20)

	both := measure(toggleLower+everyTopic+" && "+toggleRestore, 0, nil)
	harness.Faster(b, "retention: lower and restore, 200 topics", both, "--alter, 1 topic", alter, 1)

	// Reading back repeats until a broker shows the change, so the counts vary a little.
	few := busiestBroker(b, k, "--topic "+strings.Join(topics[:2], ","))
	many := busiestBroker(b, k, everyTopic)
	harness.Report(b, harness.Row{
		Case: "retention: most requests to a broker, lower and restore", Ours: fmt.Sprint(many, " for 200 topics"), Peer: fmt.Sprint(few, " for 2 topics"),
		Ratio: float64(many) / float64(few), Target: 1.5, AtMost: true,
	})
	if left := k.TopicConfig(topics[len(topics)-1]); len(left) > 0 {
		b.Errorf("not restored: %v", left)
	}
}

func busiestBroker(b *testing.B, k *harness.Kafka, scope string) int {
	p := proxy.Start(b, k.Sandbox)
	// One address, or the race between several would spread the requests at random.
	through := k.WithEnv(p.Env(), "KAFKA_BOOTSTRAP_SERVER="+k.Sandbox.Address(0))
	through.Pipe(toggleLower + scope + " && " + toggleRestore).OK()
	return slices.Max(slices.Collect(maps.Values(p.CountByBroker())))
}
