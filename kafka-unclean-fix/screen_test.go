package main

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

func screenOf(f *findings) *screen {
	view := &screen{plan: makePlan(f, &scope{}, nobody), lead: "Next:", next: "kafka-unclean-fix --all --execute --accept-data-loss"}
	for i := range f.outages {
		view.rows = append(view.rows, row{&f.outages[i], f.outages[i].best()})
	}
	return view
}

func TestScreenPutsTheWorstFirst(t *testing.T) {
	billed, stale := outageOf("orders", 1, holding(2, 100, 0), holding(3, 200, 0)), outageOf("stale", 0, holding(2, 500, 0), holding(3, 150, 2))
	billed.furthestCommit, stale.ISR = assign.Known[int64](250), nil
	want := `4 partitions without a leader:
      1  no replica alive; lossless if broker 1 comes back with its disk
      1  only stale replicas survive; no broker is known to hold it all
      2  lossless if broker 1 comes back with its disk

PARTITION  BROKER:END@EPOCH  KAFKA  OURS  DIFF  LOST
zulu-0     none alive        -      -     -     unknown
stale-0    3:150@2 2:500@0   2      3     -350  unknown
orders-1   3:200@0 2:100@0   2      3     +100  >=50
orders-0   2:7@1             2      2     +0    unknown

Next:
  kafka-unclean-fix --all --execute --accept-data-loss`
	got := screenOf(findingsOf(false, outageOf("orders", 0, holding(2, 7, 1)), billed, stale, outageOf("zulu", 0))).String()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAFailedDiskIsNamed(t *testing.T) {
	o := outageOf("t", 0)
	o.Replicas, o.Offline = ids{1, 9}, ids{1, 9}
	found := findingsOf(false, o)
	view := screenOf(found)
	if view.failedDisks = found.failedDisks(); !strings.Contains(view.String(), "offline on live broker 9:") {
		t.Error(view)
	}
}

func TestABrokerThatIsBackButNotYetElectedIsNamed(t *testing.T) {
	o := outageOf("t", 0, holding(2, 5, 0), holding(3, 9, 0))
	o.ISR = ids{3}
	if view := screenOf(findingsOf(false, o)); !strings.Contains(view.String(), "own election: broker 3.") {
		t.Error(view)
	}
}

func TestEverythingAtOnceFitsOneScreen(t *testing.T) {
	const huge = 4_000_000_000
	outages := []outage{outageOf(cluster.GroupsTopic, 0, holding(2, 1, 0))}
	for i := range 1000 {
		o := outageOf(fmt.Sprintf("%s%04d", strings.Repeat("long.", 48), i), 12345, epochless(2, huge), holding(3, 2*huge, 4000), holding(4, huge, 3999))
		switch o.furthestCommit = assign.Known[int64](3 * huge); i {
		case 0:
			o.survivors = nil
		case 1:
			o.ISR = nil
		case 2:
			o.survivors[0].unmeasured = errors.New(strings.Repeat("no answer ", 40))
		default:
			o.ISR = ids{1000 + int32(i%40)}
		}
		outages = append(outages, o)
	}
	view := screenOf(findingsOf(true, outages...))
	view.pending, view.commitGap = pendingWork(1000, 1000), errors.New(strings.Repeat("a gap\n", 30))
	view.next += " --bootstrap-server " + strings.Repeat("broker.example.com:9092,", 3)
	text := view.String()
	if height([]string{text}) > screenHeight || !strings.HasSuffix(text, view.next) {
		t.Errorf("%d lines:\n%s", height([]string{text}), text)
	}
	for _, part := range []string{"Pending", "Cannot elect", "log end alone", "More may be lost", "drop dead broker 1", "Internal topics", "3:8000000000@4000", "-12345"} {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func TestDocumentIsAnAssignmentThatChangesNothing(t *testing.T) {
	moving := outageOf("orders", 0, holding(2, 100, 0), holding(3, 200, 0))
	moving.Move = &cluster.Move{Target: ids{1, 2}, Removing: ids{3}}
	for _, f := range []*findings{findingsOf(false), findingsOf(false, moving, outageOf("zulu", 0))} {
		var text bytes.Buffer
		if err := newDocument("c", f.state, screenOf(f).rows).Write(&text); err != nil {
			t.Fatal(err)
		}
		read, _, err := assign.Parse(text.Bytes())
		if err != nil || read.ClusterID != "c" || len(read.Partitions) != len(f.outages) {
			t.Fatalf("%v\n%s", err, &text)
		}
		for i, p := range read.Partitions {
			if !p.Leaderless() || !slices.Equal(p.Replicas, f.outages[i].Target()) {
				t.Errorf("%+v", p)
			}
		}
	}
}

func TestHarmOfStopping(t *testing.T) {
	state := stateWith(2, 3, 4)
	for _, c := range []struct {
		leader    assign.BrokerID
		isr, down ids
		want      harm
	}{
		{2, ids{2, 3, 4}, ids{2}, ""},
		{2, ids{2, 3, 4}, ids{3, 4}, belowMinISR},
		{2, ids{2, 3}, ids{2, 3}, losesLeader},
		{2, ids{2, 1}, ids{2}, losesLeader}, // a dead broker can stay listed
		{2, ids{2}, ids{4}, ""},
		{assign.NoLeader, ids{1}, ids{4}, losesSurvivor},
		{assign.NoLeader, ids{1}, ids{1}, ""},
	} {
		if got := harmTo(&cluster.Partition{Replicas: ids{1, 2, 3, 4}, Leader: c.leader, ISR: c.isr}, state, c.down, 2); got != c.want {
			t.Errorf("%+v: %q", c, got)
		}
	}
}
