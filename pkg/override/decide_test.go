package override

import (
	"errors"
	"flag"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

var (
	retention = Target{cluster.TopicResource("orders"), Retention}
	rate      = Target{cluster.BrokerResource(3), LeaderRate}
	list      = Target{cluster.TopicResource("orders"), FollowerReplicas}
	noon      = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
)

func init() { _ = flag.Set("rapid.seed", "1") }

func record(run string, target Target, original *string, values ...string) Record {
	return Record{Version: formatVersion, Run: run, Target: target, TopicID: "first", Original: original, Values: values, Deadline: noon}
}

// ledger applies the decisions to one value and its records.
type ledger struct {
	current value
	records history
}

func (l *ledger) store(records ...Record) {
	for _, stored := range records {
		l.records = append(l.records.where(func(r Record) bool { return !r.sameWriter(stored) }), stored)
	}
}

func (l *ledger) undo(run string, killed bool, now time.Time) Outcome {
	ending := l.records.open().where(func(r Record) bool { return r.Run == run })
	if len(ending) == 0 {
		return Restored
	}
	undo := planUndo(ending, l.records, l.current, "first", false, now)
	l.current = undo.value
	for _, closed := range undo.closing {
		if closed.Closed = now; !killed {
			l.store(closed)
		}
	}
	return undo.outcome
}

// Runs set and restore in any order, and die between the journal and the config.
func TestOriginalSurvivesAnyHistory(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		target := rapid.SampledFrom([]Target{retention, rate, list}).Draw(t, "target")
		originals := []value{{}, assign.Known("9"), assign.Known("1")}
		if target.isList() {
			originals = []value{{}, assign.Known(""), assign.Known("*"), assign.Known("0:2, 0:1"), assign.Known("7:7")}
		}
		original := rapid.SampledFrom(originals).Draw(t, "original")
		l, now, runs := ledger{current: original}, noon, []string{"a", "b", "c"}
		needs := map[string][]string{}
		for range rapid.IntRange(1, 20).Draw(t, "steps") {
			now = now.Add(rapid.SampledFrom([]time.Duration{time.Second, time.Hour}).Draw(t, "pause"))
			run, killed := rapid.SampledFrom(runs).Draw(t, "run"), rapid.Bool().Draw(t, "killed")
			delete(needs, run)
			if rapid.Bool().Draw(t, "restore") {
				if outcome := l.undo(run, killed, now); outcome != Restored && outcome != Shared {
					t.Fatalf("our own value counts as %q", outcome)
				}
			} else {
				change := Change{Target: target, Value: rapid.SampledFrom([]string{"1", "2", "3"}).Draw(t, "value"), Deadline: now.Add(time.Hour)}
				change.Entries = rapid.SliceOfDistinct(rapid.SampledFrom([]string{"0:1", "0:2", "1:1", "1:9"}), rapid.ID).Draw(t, "entries")
				planned, err := planChange(change, record(run, target, nil), l.current, l.records, false, now)
				if err != nil || planned.claim.Earlier() != original {
					t.Fatalf("the original became %s (%v)", Describe(planned.claim.Earlier()), err)
				}
				if l.store(append(planned.superseded, planned.claim)...); !killed {
					l.current, needs[run] = planned.value, change.Entries
				}
			}
			for run, entries := range needs {
				if missing := except(entries, entriesOf(l.current)); target.isList() && l.current.Value != everyReplica && len(missing) > 0 {
					t.Fatalf("run %s lost its entries %v", run, missing)
				}
			}
		}
		for _, run := range rapid.Permutation(runs).Draw(t, "order") {
			l.undo(run, false, now)
		}
		if l.current != original || len(l.records.open()) > 0 {
			t.Fatalf("ended with %s and %v", Describe(l.current), l.records.open())
		}
	})
}

// Both read before either writes, as two runs of one plan do that start together.
func TestProcessesOfOneRunKeepEachOthersWork(t *testing.T) {
	for _, c := range []struct {
		target   Target
		original value
	}{{rate, assign.Known("77")}, {list, value{}}} {
		l := ledger{current: c.original}
		set := func(process string, seen ledger, change Change, now time.Time) {
			claim := record("plan", c.target, nil)
			claim.Process, change.Target = process, c.target
			planned, err := planChange(change, claim, seen.current, seen.records, false, now)
			if err != nil || planned.claim.Earlier() != c.original {
				t.Fatalf("%s: the original became %s (%v)", c.target, Describe(planned.claim.Earlier()), err)
			}
			l.store(append(planned.superseded, planned.claim)...)
			l.current = planned.value
		}
		start := l
		set("a", start, Change{Value: "5", Entries: []string{"0:9"}}, noon)
		first := l.current
		set("b", start, Change{Value: "8", Entries: []string{"1:9"}}, noon)
		l.current = first // the first write lands last
		set("b", l, Change{Value: "8", Entries: []string{"1:9"}}, noon)
		if c.target.isList() && l.current.Value != "0:9,1:9" {
			t.Errorf("the other's move is about to start, but the list is %s", l.current.Value)
		}
		set("b", l, Change{Value: "8", Entries: []string{"2:9"}}, noon.Add(time.Minute))
		if c.target.isList() && l.current.Value != "2:9" {
			t.Errorf("the other has long been silent, but the list is %s", l.current.Value)
		}
		if l.undo("plan", false, noon.Add(time.Hour)); l.current != c.original || len(l.records.open()) > 0 {
			t.Errorf("%s ended as %s, with %v", c.target, Describe(l.current), l.records.open())
		}
	}
}

func TestUndoLeavesOtherPeoplesWorkAlone(t *testing.T) {
	lowered, limited := history{record("a", retention, new("9"), "1")}, history{record("a", rate, nil, "1")}
	for name, c := range map[string]struct {
		records          history
		current, topicID string
		force            bool
		outcome          Outcome
		closes           int
	}{
		"ours":            {lowered, "1", "first", false, Restored, 1},
		"already back":    {lowered, "9", "first", false, Restored, 1},
		"no topic id":     {lowered, "1", "", false, Restored, 1},
		"changed":         {lowered, "5", "first", false, Changed, 0},
		"changed, forced": {lowered, "5", "first", true, Restored, 1},
		"recreated":       {lowered, "1", "second", false, Recreated, 0},
		"rate taken over": {limited, "5", "", false, Changed, 1},
	} {
		undo := planUndo(c.records, c.records, assign.Known(c.current), c.topicID, c.force, noon)
		if undo.outcome != c.outcome || len(undo.closing) != c.closes || undo.value != c.records[0].Earlier() {
			t.Errorf("%s: %+v", name, undo)
		}
	}
	listed := history{record("a", list, nil, "0:1")}
	if undo := planUndo(listed, listed, assign.Known("0:1,4:4"), "first", false, noon); undo.value != assign.Known("4:4") {
		t.Errorf("an operator's later entry: %+v", undo)
	}
}

func TestChangeRefusals(t *testing.T) {
	records := history{record("a", retention, new("9"), "1")}
	change := Change{Target: retention, Value: "2", Deadline: noon}
	for current, want := range map[string]error{"1": nil, "5": ErrChanged, "9": ErrChanged} {
		if _, err := planChange(change, record("a", retention, nil), assign.Known(current), records, true, noon); !errors.Is(err, want) {
			t.Errorf("holding, and finding %s: %v", current, err)
		}
	}
	if _, err := planChange(change, record("a", retention, nil), value{}, nil, false, noon.Add(time.Second)); !errors.Is(err, ErrPastDeadline) {
		t.Errorf("late: %v", err)
	}
	planned, _ := planChange(change, record("b", retention, nil), assign.Known("5"), records, false, noon)
	if planned.claim.Earlier() != assign.Known("5") || len(planned.superseded) != 1 {
		t.Errorf("someone else's value is the new original: %+v", planned)
	}
}

func TestJustUndoneValueIsDoubted(t *testing.T) {
	closed := record("a", retention, new("9"), "1")
	closed.Closed = noon
	h := history{closed}
	if !h.mayBeStale(assign.Known("1"), noon) || h.mayBeStale(assign.Known("9"), noon) || h.mayBeStale(assign.Known("1"), noon.Add(time.Hour)) {
		t.Error("only the undone value, and only for a while, may be stale")
	}
}

func TestDue(t *testing.T) {
	extended := record("b", retention, nil, "1")
	extended.Deadline = noon.Add(time.Hour)
	throttle := []Record{record("p", rate, nil, "1"), record("p", list, nil, "0:3")}
	state := func(live assign.BrokerID, isr ...assign.BrokerID) *cluster.State {
		partition := cluster.Partition{TopicPartition: assign.TopicPartition{Topic: "orders"}, Replicas: []int32{1, 3}, ISR: isr}
		return &cluster.State{Brokers: []assign.Broker{{ID: live}}, Partitions: []cluster.Partition{partition}}
	}
	for name, c := range map[string]struct {
		pending []Record
		state   *cluster.State
		want    []Target
	}{
		"expired":     {[]Record{record("a", retention, nil, "1")}, state(3), []Target{retention}},
		"extended":    {[]Record{record("a", retention, nil, "1"), extended}, state(3), nil},
		"copying":     {throttle, state(3, 1), nil},
		"copied":      {throttle, state(3, 1, 3), []Target{rate, list}},
		"dead broker": {throttle, state(1, 1, 3), []Target{list}},
	} {
		got := due(c.pending, c.state, noon.Add(time.Minute))
		if !slices.EqualFunc(got, c.want, func(r Record, target Target) bool { return r.Target == target }) {
			t.Errorf("%s: %v", name, got)
		}
	}
}
