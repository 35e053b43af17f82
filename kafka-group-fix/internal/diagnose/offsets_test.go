package diagnose

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/groups"
)

const none = -1

func orders(number int32) assign.TopicPartition {
	return assign.TopicPartition{Topic: "orders", Partition: number}
}

func at(kafka, zooKeeper int64) *groups.Group {
	group := &groups.Group{Kafka: cluster.Commits{}, ZooKeeper: map[assign.TopicPartition]int64{}}
	if kafka != none {
		group.Kafka[orders(0)] = cluster.Commit{Offset: kafka}
	}
	if zooKeeper != none {
		group.ZooKeeper[orders(0)] = zooKeeper
	}
	return group
}

func logOf(log Log) Logs { return Logs{Measured: map[assign.TopicPartition]Log{orders(0): log}} }

func wantKinds(t *testing.T, name string, findings []Finding, want ...Kind) {
	t.Helper()
	var got []Kind
	for _, finding := range findings {
		got = append(got, finding.Kind)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s: found %v, want %v", name, got, want)
	}
}

func TestOffsets(t *testing.T) {
	logs := logOf(Log{Start: 10, End: 20, Written: 25})
	for _, c := range []struct {
		name         string
		first, later *groups.Group
		want         []Kind
	}{
		{"at the start", at(10, none), at(10, none), nil},
		{"at the end", at(20, none), at(20, none), nil},
		{"past a lagging watermark", at(25, none), at(25, none), nil},
		{"beyond the end", at(26, none), at(30, none), []Kind{BeyondLogEnd}},
		{"overtaken", at(9, none), at(9, none), []Kind{BeforeLogStart}},
		{"purging what it has read", at(9, none), at(10, none), nil},
		{"the same in both stores", at(15, 15), at(15, 15), nil},
		{"committing to both stores", at(15, 14), at(17, 16), nil},
		{"between two commits", at(15, 14), at(15, 15), nil},
		{"moving on from a stale node", at(15, 12), at(17, 12), []Kind{ZooKeeperDiffers}},
		{"an old consumer", at(none, 12), at(none, 14), []Kind{OnlyInZooKeeper}},
		{"Kafka's side unread", &groups.Group{ZooKeeper: at(none, 12).ZooKeeper}, at(none, 12), nil},
	} {
		wantKinds(t, c.name, Offsets(c.first, c.later, logs), c.want...)
	}
	wantKinds(t, "a deleted topic", Offsets(at(5, 6), at(5, 6), Logs{}))
	leaderless := Logs{Unmeasured: cluster.Failures[assign.TopicPartition]{orders(0): cluster.ErrNoLeader}}
	wantKinds(t, "no leader", Offsets(at(5, none), at(5, none), leaderless), Leaderless)
}

func TestMendIsMinimalAndFinal(t *testing.T) {
	property := rapid.Custom(func(t *rapid.T) [4]int64 {
		start := rapid.Int64Range(0, 5).Draw(t, "start")
		offset := rapid.Int64Range(none, 12)
		return [4]int64{start, start + rapid.Int64Range(0, 5).Draw(t, "length"), offset.Draw(t, "kafka"), offset.Draw(t, "zookeeper")}
	})
	for seed := range 1000 {
		drawn := property.Example(seed)
		start, end, kafka, zooKeeper := drawn[0], drawn[1], drawn[2], drawn[3]
		logs, want := logOf(Log{Start: start, End: end}), kafka
		if kafka == none {
			want = zooKeeper
		}
		if want != none {
			want = min(max(want, start), end)
		}
		mend, got := PlanMend(at(kafka, zooKeeper), logs), kafka
		for _, change := range mend.Changes {
			got = change.To
		}
		if got != want || (len(mend.Changes) > 0) != (want != kafka) || (len(mend.CSV()) > 0) != (kafka != none) {
			t.Fatalf("%v: %+v, want %d", drawn, mend, want)
		}
		if again := PlanMend(at(got, zooKeeper), logs); len(again.Changes) > 0 {
			t.Fatalf("%v: a second run does %+v", drawn, again.Changes)
		}
	}
}
