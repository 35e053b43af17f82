package override

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// The fixture is what released tools have stored. It must never be edited.
func TestVersion1OpensWhole(t *testing.T) {
	want := []Record{{
		Version: 1, ClusterID: "q1Sh", Run: "K7MPZ2QH4XWA", Target: retention, TopicID: "Zk3vQ0n5TQO1c9sWm2b7dA",
		Original: new("86400000"), Values: []string{"1800000", "3600000"},
		Deadline: time.Date(2027, 1, 2, 15, 0, 0, 0, time.UTC), Owner: "ops@bastion",
	}, {
		Version: 1, ClusterID: "q1Sh", Run: "plan-9f2c41d07be3", Process: "Q4TZ7B", Target: rate, Values: []string{"50000000"},
		Deadline: time.Date(2027, 1, 2, 9, 0, 10, 0, time.UTC), Owner: "ops@bastion", Closed: time.Date(2027, 1, 2, 9, 30, 0, 5e8, time.UTC),
	}}
	keys := []string{"K7MPZ2QH4XWA/topic/orders/retention.ms", "plan-9f2c41d07be3.Q4TZ7B/broker/3/leader.replication.throttled.rate"}
	entries, _, err := fileStore{"testdata/version-1.jsonl"}.read(t.Context())
	if err != nil || len(entries) != len(want) {
		t.Fatalf("%d entries, %v", len(entries), err)
	}
	for i, stored := range entries {
		got, err := decodeRecord(stored.value)
		if diff := cmp.Diff(want[i], got); diff != "" || err != nil || stored.key != keys[i] {
			t.Errorf("%s: %v %s", stored.key, err, diff)
		}
		if written, _ := json.Marshal(got); string(written) != string(stored.value) {
			t.Errorf("written back as %s", written)
		}
	}
}

func TestDoubtfulRecordsAreRefused(t *testing.T) {
	const rest = `"run":"a","resource":{"kind":"topic","name":"t"},"key":"retention.ms"`
	for text, cause := range map[string]string{
		`{"version":2,"run":{}}`:                    "needs a newer",
		`{"version":1,` + rest + `}`:                "not an undo record", // must not pass for "inherited"
		`{"original":null,` + rest + `}`:            "not an undo record",
		`{"version":1,"original":5,` + rest + `}`:   "original",
		`{"version":1,"original":null,` + rest[:20]: "unexpected end",
		`{"version":1,"original":null,` + strings.Replace(rest, Retention, "cleanup.policy", 1) + `}`: "never changes",
	} {
		if _, err := decodeRecord([]byte(text)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: %v, want %q", text, err, cause)
		}
	}
}

func fileJournal(dir, run string) *Journal {
	return Open(new(cluster.Cluster), Options{StateDir: dir, Run: run})
}

func TestConcurrentWritersKeepEveryRecord(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	if pending, err := fileJournal(dir, "").Pending(t.Context()); err != nil || len(pending) > 0 {
		t.Fatalf("%v, %v", pending, err)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("reading created the directory")
	}
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			if err := fileJournal(dir, "").write(t.Context(), []Record{record(fmt.Sprint(i), retention, nil, "1")}); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if pending, err := fileJournal(dir, "").Pending(t.Context()); err != nil || len(pending) != 8 {
		t.Errorf("%d records, %v", len(pending), err)
	}
}

func TestDamageIsKeptAndReported(t *testing.T) {
	j := fileJournal(t.TempDir(), "")
	if err := os.WriteFile(j.store.String(), []byte("{half a rec\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	foreign := record("b", retention, nil, "2")
	foreign.ClusterID = "mirrored"
	if err := j.write(t.Context(), []Record{record("a", retention, nil, "1"), foreign}); err != nil {
		t.Fatal(err)
	}
	if pending, err := j.Pending(t.Context()); len(pending) != 1 || err == nil || !strings.Contains(err.Error(), "line 1") {
		t.Errorf("%v, %v", pending, err)
	}
}

func TestAnOldViewRemovesNoReopenedRecord(t *testing.T) {
	dir := t.TempDir()
	holder, resumed := fileJournal(dir, "holder"), fileJournal(dir, "plan")
	reopened := record("plan", rate, nil, "1")
	ended := reopened
	ended.Closed = time.Now().Add(-2 * keepClosed)
	for _, err := range []error{
		resumed.write(t.Context(), []Record{ended}),
		holder.refresh(t.Context()),
		resumed.write(t.Context(), []Record{reopened}, resumed.sweep()...),
		holder.Forget(t.Context(), []Record{record("holder", retention, nil, "1")}),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if pending, err := holder.Pending(t.Context()); err != nil || len(pending) != 1 || pending[0].Run != "plan" {
		t.Errorf("%v, %v", pending, err)
	}
}

// A restore that read a record before its owner raised the value writes that old version back.
func TestAnOldVersionLosesNoValue(t *testing.T) {
	dir := t.TempDir()
	old, raised := record("a", retention, new("9"), "1"), record("a", retention, new("9"), "1", "2")
	for _, version := range []Record{raised, old} {
		if err := fileJournal(dir, "").write(t.Context(), []Record{version}); err != nil {
			t.Fatal(err)
		}
	}
	pending, err := fileJournal(dir, "").Pending(t.Context())
	if _, explained := history(pending).explaining(assign.Known("2")); !explained || err != nil {
		t.Errorf("%v, %v", pending, err)
	}
	if undo := planUndo(history{raised}, history{old}, assign.Known("2"), "first", false, noon); undo.outcome != Restored {
		t.Errorf("its owner finds it %s", undo.outcome)
	}
}

func TestJournalBrokers(t *testing.T) {
	live := []assign.Broker{{ID: 1, Rack: "a"}, {ID: 2, Rack: "a"}, {ID: 3, Rack: "b"}, {ID: 4, Rack: "c"}}
	for _, c := range []struct{ avoid, want []assign.BrokerID }{
		{nil, []int32{1, 3, 4}}, {[]int32{3}, []int32{1, 4, 2}}, {[]int32{1, 2, 3}, []int32{4}}, {[]int32{1, 2, 3, 4}, []int32{1, 3, 4}},
	} {
		if got := journalBrokers(live, c.avoid); !cmp.Equal(got, c.want) {
			t.Errorf("avoiding %v: %v, want %v", c.avoid, got, c.want)
		}
	}
}

func TestATrialPlanDoesNotLeaveTheJournalOneCopy(t *testing.T) {
	on := func(topic string, replicas ...assign.BrokerID) cluster.Partition {
		return cluster.Partition{TopicPartition: assign.TopicPartition{Topic: topic}, Replicas: replicas}
	}
	state := &cluster.State{Brokers: []assign.Broker{{ID: 1}, {ID: 2}, {ID: 3}}, Partitions: []cluster.Partition{on("other", 1), on("trial", 1, 2)}}
	for _, c := range []struct{ target, want []assign.BrokerID }{{[]int32{3}, []int32{2}}, {[]int32{3, 2}, []int32{1}}} {
		plan := []assign.Partition{{TopicPartition: assign.TopicPartition{Topic: "trial"}, Replicas: c.target}}
		if got := brokersToSpare(plan, state); !cmp.Equal(got, c.want) {
			t.Errorf("moving to %v spares %v, want %v", c.target, got, c.want)
		}
	}
}
