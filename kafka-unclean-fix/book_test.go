package main

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// Files like this one are on users' disks, so it must never be edited.
const version1 = `{"version":1,"cluster_id":"c","elections":[{"topic":"orders","partition":4,"topic_id":"x","original":[1,2,3],"orders":[[2,3],[3,2]],"dropped":[1],"leader":3,"complete":[1]}]}` + "\n"

func bookWith(t *testing.T, text string) *book {
	b := &book{dir: t.TempDir(), clusterID: "c", records: map[assign.TopicPartition]*record{}}
	if err := os.WriteFile(b.path(), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return b
}

func TestStoredRecordsOpenWhole(t *testing.T) {
	b := bookWith(t, version1)
	if err := b.load(); err != nil {
		t.Fatal(err)
	}
	if err := b.save(); err != nil {
		t.Fatal(err)
	}
	saved, _ := os.ReadFile(b.path())
	if diff := cmp.Diff(version1, string(saved)); diff != "" {
		t.Error(diff)
	}
}

func TestDamagedRecordsAreAnError(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "unexpected end",
		version1[:60]:                        "unexpected end",
		`{"version":2,"elections":{}}`:       "newer kafka-pipekit",
		`{"version":1,"cluster_id":"other"}`: "not this cluster's",
		`{"version":1,"cluster_id":"c","elections":[null]}`: "record 1",
	} {
		if err := bookWith(t, text).load(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestOneRunAtATime(t *testing.T) {
	b := bookWith(t, version1)
	unlock, err := b.lock()
	if err != nil {
		t.Fatal(err)
	}
	defer unlock() //nolint:errcheck // the directory is removed
	if _, err := b.lock(); err == nil {
		t.Error("two runs hold the lock")
	}
}

func TestSecondAttemptKeepsTheFirstOriginal(t *testing.T) {
	b := bookWith(t, version1)
	if err := b.load(); err != nil {
		t.Fatal(err)
	}
	o := outageOf("orders", 4, holding(3, 200, 0), holding(2, 100, 0))
	o.Move = &cluster.Move{Target: ids{3, 2}}
	b.note(election{outage: &o, chosen: o.best()}, "x")
	if rec := b.records[o.TopicPartition]; !slices.Equal(rec.Original, ids{1, 2, 3}) || !slices.Equal(rec.Dropped, ids{1}) {
		t.Errorf("%+v", rec)
	}
}

func TestOthersChangesAreLeftAlone(t *testing.T) {
	resting := record{Original: ids{1, 2, 3}, Orders: []ids{{3, 1, 2}}}
	moving := record{Original: ids{1, 2, 9}, Orders: []ids{{3, 1, 2, 9}}}
	for name, explained := range map[string]bool{
		"another order":  resting.explains(ids{2, 1, 3}),
		"a replacement":  resting.explains(ids{3, 9, 2}),
		"a lower factor": resting.explains(ids{3, 2}),
		"a cancellation": moving.explains(ids{3, 1, 2}),
	} {
		if explained {
			t.Errorf("%s would be undone", name)
		}
	}
}

func TestEveryStageOfOurOwnIsRecognised(t *testing.T) {
	o := outageOf("t", 0, holding(2, 100, 0), holding(3, 200, 0), holding(4, 300, 0))
	b := &book{dir: t.TempDir(), clusterID: "c", records: map[assign.TopicPartition]*record{}}
	for _, chosen := range (ids{4, 3}) {
		b.note(election{outage: &o, chosen: o.survivor(chosen)}.without(ids{1}), "")
	}
	if err := errors.Join(b.save(), b.load()); err != nil {
		t.Fatal(err)
	}
	for stage, list := range map[string]ids{
		"the first attempt":              {4, 2, 3},
		"the second attempt":             {3, 2, 4},
		"the second, cancelled":          {3, 2, 4, 1},
		"put back without the dead":      {2, 3, 4},
		"put back, and a drop cancelled": {2, 3, 4, 1},
	} {
		if !b.records[o.TopicPartition].explains(list) {
			t.Errorf("%s, %v, passes for someone else's change", stage, list)
		}
	}
}

func TestOnlyOurOwnDropIsCancelled(t *testing.T) {
	rec := record{Dropped: ids{1}}
	for _, c := range []struct {
		move cluster.Move
		ours bool
	}{{cluster.Move{Removing: ids{1}}, true}, {cluster.Move{Removing: ids{1, 4}}, false}, {cluster.Move{Removing: ids{1}, Adding: ids{9}}, false}} {
		if rec.onlyDrops(&c.move) != c.ours {
			t.Errorf("%+v: want %v", c.move, c.ours)
		}
	}
}
