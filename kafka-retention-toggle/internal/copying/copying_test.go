package copying

import (
	"slices"
	"testing"
	"time"

	"example.com/kafka-pipekit/kafka-retention-toggle/internal/nextstage"
	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

type ids = []assign.BrokerID

var (
	first, second = assign.TopicPartition{Topic: "orders"}, assign.TopicPartition{Topic: "orders", Partition: 1}
	plan          = []assign.Partition{{TopicPartition: first, Replicas: ids{1, 9}}, {TopicPartition: second, Replicas: ids{2, 9}}}
	start         = time.Unix(1e9, 0)
)

// state has broker 2 dead, and takes each partition's replicas and ISR.
func state(lists ...ids) *cluster.State {
	return &cluster.State{Brokers: []assign.Broker{{ID: 1}, {ID: 3}, {ID: 9}}, Partitions: []cluster.Partition{
		{TopicPartition: first, Replicas: lists[0], ISR: lists[1]}, {TopicPartition: second, Replicas: lists[2], ISR: lists[3]},
	}}
}

var (
	untouched = state(ids{1, 3}, ids{1, 3}, ids{2, 3}, ids{3})
	halfway   = state(ids{1, 9}, ids{1, 9}, ids{2, 3}, ids{3})
	moving    = state(ids{1, 9}, ids{1, 9}, ids{2, 9, 3}, ids{3})
	copied    = state(ids{1, 9}, ids{1, 9}, ids{2, 9, 3}, ids{3, 9})
)

func TestWork(t *testing.T) {
	for name, c := range map[string]struct {
		from, to      *cluster.State
		started       int
		running, left bool
	}{
		"untouched":                    {untouched, untouched, 0, false, true},
		"too quick to be seen":         {untouched, halfway, 1, false, true},
		"a rerun in mid-move":          {moving, moving, 1, true, true},
		"a dead replica merely stays":  {untouched, copied, 2, false, false},
		"a rerun when all is complete": {copied, copied, 0, false, false},
		"the topic is deleted":         {untouched, &cluster.State{Absent: cluster.Failures[string]{"orders": cluster.ErrUnknownTopic}}, 2, false, false},
	} {
		work := NewWork(plan, c.from)
		if work.Observe(c.to); work.Started() != c.started || work.Running() != c.running || work.Topics()["orders"] != c.left {
			t.Errorf("%s: %+v", name, work)
		}
	}
}

func TestStall(t *testing.T) {
	type moment struct {
		second int
		state  *cluster.State
	}
	for name, c := range map[string]struct {
		next    nextstage.Presence
		moments []moment
		want    Outlook
	}{
		"within grace":         {nextstage.Present, []moment{{119, untouched}}, Proceeding},
		"nothing starts":       {nextstage.Present, []moment{{120, untouched}}, OutOfGrace},
		"pacing":               {nextstage.Present, []moment{{1, halfway}, {999, halfway}}, Proceeding},
		"a person stops":       {nextstage.Unknown, []moment{{1, halfway}, {999, halfway}}, OutOfGrace},
		"exits at once":        {nextstage.Gone, []moment{{0, untouched}, {10, untouched}}, Abandoned},
		"dies, its move runs":  {nextstage.Gone, []moment{{0, moving}, {999, moving}}, Proceeding},
		"dies between batches": {nextstage.Gone, []moment{{0, halfway}, {10, halfway}}, Abandoned},
		"only a filter":        {nextstage.Gone, []moment{{0, untouched}, {2, halfway}, {60, halfway}}, Proceeding},
	} {
		work := NewWork(plan, untouched)
		stall := NewStall(2*time.Minute, work, start)
		var got Outlook
		for _, m := range c.moments {
			work.Observe(m.state)
			got = stall.Observe(work, c.next, start.Add(time.Duration(m.second)*time.Second))
		}
		if got != c.want {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}

func TestShrinkingEndsOnceALeaderHasMadeItsPass(t *testing.T) {
	s := NewShrinking([]Expired{{first, 1, 100}, {second, 1, 100}})
	for _, step := range []struct {
		second, firstStart int64
		waiting            int
	}{{0, 20, 2}, {60, 20, 2}, {61, 100, 1}, {63, 100, 0}} {
		starts := map[assign.TopicPartition]cluster.Offset{second: {}}
		if slices.Contains(s.Waiting(), first) {
			starts[first] = cluster.Offset{Offset: step.firstStart}
		}
		if s.Observe(starts, start.Add(time.Duration(step.second)*time.Second)); len(s.Waiting()) != step.waiting {
			t.Errorf("after %d s: waiting for %v", step.second, s.Waiting())
		}
	}
}
