//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"golang.org/x/sync/errgroup"

	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/sandbox"
)

func BenchmarkGroups(b *testing.B) {
	const groups, topics, partitions = 500, 20, 6
	k := harness.Private(b, sandbox.Options{
		Generation: sandbox.Kafka4, Brokers: sandbox.Brokers(1, 2, 3),
		Properties: sandbox.Properties{"offsets.topic.num.partitions": "50", "offsets.topic.replication.factor": "1"},
	})
	layout := map[string]harness.Assignment{}
	for i := range topics {
		layout[fmt.Sprint("topic-", i)] = harness.Spread(partitions, 1, 1, 2, 3)
	}
	k.CreateTopics(layout)
	k.Commit("group-0", "topic-0", 0, 0)
	admin := k.Admin()
	var commits errgroup.Group
	commits.SetLimit(16)
	for i := range groups {
		var offsets kadm.Offsets
		for p := range int32(partitions) {
			offsets.AddOffset(fmt.Sprint("topic-", i%topics), p, 0, -1)
		}
		commits.Go(func() error { return admin.CommitAllOffsets(b.Context(), fmt.Sprint("group-", i), offsets) })
	}
	if err := commits.Wait(); err != nil {
		b.Fatal(err)
	}
	traced := k.Run("kafka-group-fix", "--trace").OK().StderrHas("Checked 500 groups")
	b.Logf("%d requests for %d groups on 3 brokers", strings.Count(traced.Stderr, "trace: "), groups)

	const stock = "kafka-consumer-groups.sh --bootstrap-server $KAFKA_BOOTSTRAP_SERVER "
	compare := func(name, ours, theirs string, target float64, before func()) {
		cost := k.Measure(harness.Job{Pipeline: []string{"kafka-group-fix " + ours}, Before: before})
		peer := k.Measure(harness.Job{Pipeline: []string{stock + theirs + " > stock.txt"}, Before: before, Runs: 1})
		harness.Faster(b, name, cost, "stock script", peer, target)
	}
	compare("group report, 500 groups", "", "--describe --all-groups", 10, nil)
	if rows := strings.Count(k.ReadFile("stock.txt"), " topic-"); rows != groups*partitions {
		b.Fatalf("the stock script described %d commits", rows)
	}
	compare("group report, one group", "--group group-7", "--describe --group group-7", 10, nil)
	compare("mend one group", "--group group-7 --execute", "--group group-7 --reset-offsets --all-topics --shift-by 0 --execute", 10,
		func() { k.Commit("group-7", "topic-7", 0, 99) })
	if offset := k.Committed("group-7", "topic-7", 0); offset != 0 {
		b.Fatalf("the stock script left the commit at %d", offset)
	}
}
