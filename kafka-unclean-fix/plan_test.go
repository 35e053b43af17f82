package main

import (
	"errors"
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/groups"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func TestBestSurvivor(t *testing.T) {
	for name, c := range map[string]struct {
		survivors []survivor
		want      assign.BrokerID
		byLogEnd  bool
	}{
		"longer log":                     {[]survivor{holding(2, 100, 0), holding(3, 200, 0)}, 3, false},
		"newer epoch":                    {[]survivor{holding(2, 500, 0), holding(3, 150, 2)}, 3, false},
		"a tie needs no reordering":      {[]survivor{holding(3, 7, 1), holding(2, 7, 1)}, 3, false},
		"an empty log hides no epochs":   {[]survivor{epochless(9, 0), holding(2, 500, 0), holding(3, 150, 2)}, 3, false},
		"nor does an expired one":        {[]survivor{emptied(9, 120), holding(2, 500, 0), holding(3, 150, 2)}, 3, false},
		"expired, but furthest":          {[]survivor{emptied(9, 500), holding(2, 150, 3)}, 2, false},
		"all expired":                    {[]survivor{emptied(9, 150), emptied(2, 500)}, 2, false},
		"expired, and not furthest":      {[]survivor{emptied(9, 200), holding(2, 500, 0), holding(3, 150, 2)}, 3, false},
		"one log without epochs":         {[]survivor{holding(2, 100, 4), epochless(3, 200)}, 3, true},
		"a lone contender needs no rank": {[]survivor{epochless(2, 0), epochless(3, 200)}, 3, false},
	} {
		o := outageOf("t", 0, c.survivors...)
		if got := o.best().broker; got != c.want || (o.withoutEpochs() != nil) != c.byLogEnd {
			t.Errorf("%s: broker %d, without epochs: %v", name, got, o.withoutEpochs())
		}
	}
}

func TestLossIsNeverCalledZero(t *testing.T) {
	o := outageOf("t", 0, holding(2, 200, 0))
	for commit, want := range map[int64]assign.Optional[int64]{150: {}, 200: {}, 250: assign.Known[int64](50)} {
		if o.furthestCommit = assign.Known(commit); o.lostAtLeast(o.best()) != want {
			t.Errorf("commit %d: %v", commit, o.lostAtLeast(o.best()))
		}
	}
}

func TestWhatIsNotElected(t *testing.T) {
	usual := func(topic string, number int32) outage {
		return outageOf(topic, number, holding(2, 100, 0), holding(3, 200, 0))
	}
	blind, returning, failedDisk := usual("t", 1), usual("t", 0), usual("t", 0)
	blind.survivors[0].unmeasured = errors.New("silent")
	returning.eligible.Replicas = ids{2}
	failedDisk.Replicas, failedDisk.Offline = ids{1, 2, 3, 4}, ids{4}
	arriving := usual("t", 0)
	arriving.Move = &cluster.Move{Target: arriving.Replicas, Adding: ids{1}}
	unregistered := findingsOf(false, arriving)
	unregistered.limits = limits{kraft: true, unlistable: func(*cluster.Partition) ids { return ids{1} }}
	reviewed := &assign.Scope{Partitions: []assign.TopicPartition{{Topic: "t"}}, Document: &assign.Document{
		Brokers: []assign.Broker{{ID: 1}}, Partitions: []assign.Partition{{Leader: assign.Known(assign.NoLeader)}},
	}}
	for want, p := range map[string]*plan{
		"could not be measured":       makePlan(findingsOf(false, blind), &scope{}, nobody),
		"only if --topic names it":    makePlan(findingsOf(false, usual(cluster.GroupsTopic, 0)), &scope{all: true}, nobody),
		"broker 4 has no live copy":   makePlan(findingsOf(false, usual("t", 0)), &scope{}, assign.Known[int32](4)),
		"will elect broker 2":         makePlan(findingsOf(false, returning), &scope{}, assign.Known[int32](3)),
		"has died since the document": makePlan(findingsOf(false, usual("t", 0)), &scope{input: reviewed}, nobody),
		"would also elect t-1":        makePlan(findingsOf(true, usual("t", 0), blind), &scope{}, nobody),
		"could then never end":        makePlan(unregistered, &scope{}, nobody),
		"disk has failed":             makePlan(findingsOf(true, failedDisk), &scope{}, nobody),
		"stop brokers 2,3,4":          makePlan(findingsOf(true, outageOf("t", 0, holding(2, 1, 0), holding(3, 1, 0), holding(4, 1, 0), holding(5, 2, 0))), &scope{}, nobody),
	} {
		if err := errors.Join(p.leftOut.Err(), p.refused.Err()); len(p.elections) > 0 || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %d elections and %v", want, len(p.elections), err)
		}
	}
}

// Whatever the logs and the move, the chosen broker comes first, no live broker
// leaves the target, and the record leads back to where the partition was going.
func TestTemporaryOrderCanBeUndone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var survivors []survivor
		for _, id := range rapid.Permutation(ids{2, 3, 4}).Draw(t, "order") {
			survivors = append(survivors, holding(id, rapid.Int64Range(0, 3).Draw(t, "end"), rapid.Int32Range(0, 2).Draw(t, "epoch")))
		}
		o, old := outageOf("t", 0, survivors...), rapid.Bool().Draw(t, "old")
		if !old && rapid.Bool().Draw(t, "moving") {
			o.Move = &cluster.Move{Target: o.Replicas[:3], Removing: o.Replicas[3:]}
		}
		f := findingsOf(old, o)
		e := makePlan(f, &scope{}, nobody).elections[0]
		for _, s := range survivors {
			if s.End > 0 && (e.chosen.End == 0 || s.Epoch > e.chosen.Epoch || s.Epoch == e.chosen.Epoch && s.End > e.chosen.End) {
				t.Fatalf("chose %+v over %+v", e.chosen, s)
			}
		}
		if e.order == nil {
			if e.chosen.broker != survivors[0].broker {
				t.Fatalf("broker %d is not first", e.chosen.broker)
			}
			return
		}
		b := book{records: map[assign.TopicPartition]*record{}}
		b.note(e, "")
		rec, now := b.records[o.TopicPartition], &cluster.Partition{Replicas: e.order}
		if e.order[0] != e.chosen.broker || slices.ContainsFunc(assign.Without(o.Target(), e.order), f.state.Live) || !rec.explains(e.order) || !rec.explains(o.Target()) {
			t.Fatalf("order %v for %+v", e.order, rec)
		}
		if back := rec.wayBack(f.state, now); !slices.Equal(back, assign.Without(o.Target(), e.dropped)) {
			t.Fatalf("back to %v from %+v", back, rec)
		}
		if back := rec.wayBack(stateWith(1, 2, 3, 4), now); !slices.Equal(back, o.Target()) {
			t.Fatalf("a broker that has returned stays out of %v", back)
		}
	})
}

func TestAConsumerThatHasResetStaysInTheAccount(t *testing.T) {
	tp := assign.TopicPartition{Topic: "t"}
	before := commits{map[assign.TopicPartition][]groups.Position{tp: {{Group: "live", Offset: 250}}}, errors.New("a coordinator is down")}
	after := commits{positions: map[assign.TopicPartition][]groups.Position{tp: {{Group: "hidden", Offset: 300}, {Group: "live", Offset: 200}}}}
	want := []groups.Position{{Group: "live", Offset: 250}, {Group: "hidden", Offset: 300}}
	if got := before.completedBy(after); !slices.Equal(got.positions[tp], want) || got.gap != nil {
		t.Errorf("got %+v", got)
	}
}
