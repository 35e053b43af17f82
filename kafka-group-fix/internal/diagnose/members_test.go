package diagnose

import (
	"testing"
	"time"

	"example.com/kafka-pipekit/pkg/cluster"
)

func member(id string, owned ...int32) cluster.Member {
	m := cluster.Member{ID: id, ClientID: id, Topics: []string{"orders"}}
	for _, number := range owned {
		m.Owned = append(m.Owned, orders(number))
	}
	return m
}

func stable(members ...cluster.Member) cluster.Membership {
	return cluster.Membership{State: "Stable", Members: members}
}

func rebalancing() cluster.Membership {
	return cluster.Membership{State: "PreparingRebalance", Members: []cluster.Member{{ID: "a"}}}
}

func TestMembers(t *testing.T) {
	state := &cluster.State{Topics: []cluster.Topic{{Name: "orders"}}, Partitions: []cluster.Partition{{TopicPartition: orders(0)}, {TopicPartition: orders(1)}}}
	check := func(name string, membership cluster.Membership, want ...Kind) {
		t.Helper()
		wantKinds(t, name, Members("g", membership, state), want...)
	}
	byPattern, hidden := member("b", 1), cluster.Member{Topics: []string{"hidden", "orders"}}
	byPattern.Topics, byPattern.Pattern = nil, "ord.*"
	streams := stable(member("a", 0), member("b"), member("c"))
	streams.Assignor = streamsAssignor

	check("healthy", stable(member("a", 0), member("b", 1)))
	check("in mid-rebalance", rebalancing())
	check("a pattern for the same topics", stable(member("a", 0), byPattern))
	check("a pattern that the broker has yet to match", stable(cluster.Member{Pattern: "ord.*"}))
	check("Streams standbys", streams)
	check("unowned", stable(member("a", 0)), UnownedPartitions)
	check("surplus", stable(member("a", 0), member("b", 1), member("c")), SurplusMembers)
	check("a topic of unknown size", stable(member("a", 0), member("b", 1), hidden), MixedSubscriptions)
	inferred := func(members ...cluster.Member) cluster.Membership {
		return cluster.Membership{State: "Stable", Assignor: "range", Inferred: true, Members: members}
	}
	check("subscriptions untold", inferred(member("a", 0), member("b", 1), cluster.Member{}), SurplusMembers)
	check("untold, but passed over", inferred(member("a", 0, 1), cluster.Member{}), MixedSubscriptions)
	streams.Members[2] = hidden
	check("two Streams jobs", streams, MixedSubscriptions)
}

func TestHistory(t *testing.T) {
	check := func(name string, every time.Duration, looks []cluster.Membership, want ...Kind) {
		t.Helper()
		history, now := NewHistory(), time.Unix(1, 0)
		for _, membership := range looks {
			group := at(none, none)
			group.Membership, now = membership, now.Add(every)
			history.Observe(group, now)
		}
		wantKinds(t, name, history.Findings("g"), want...)
	}
	static := func(id string) cluster.Membership {
		m := member(id, 0, 1)
		m.InstanceID = "pod-0"
		return stable(m)
	}
	alone, pair, busy := stable(member("a", 0, 1)), stable(member("a", 0), member("b", 1)), rebalancing()
	halfway := stable(member("a", 0), member("b"))
	type looks = []cluster.Membership

	check("a cooperative restart", time.Second, looks{pair, busy, alone, busy, halfway, busy, pair})
	check("static restarts", time.Second, looks{static("1"), static("2"), static("3"), static("4")})
	check("now and then", 10*time.Minute, looks{pair, alone, pair, alone})
	check("flapping between looks", time.Second, looks{pair, alone, pair, alone}, Rebalances)
	check("the same members again and again", time.Second, looks{pair, busy, pair, busy, pair, busy, pair}, Rebalances)
	check("never settling", 30*time.Second, looks{busy, busy, busy}, Rebalances)
}

func TestHistoryKeepsTheLongestStepBack(t *testing.T) {
	history := NewHistory()
	for _, offset := range []int64{10, 8, 40, 15, 50, 49, none, 3} {
		history.Observe(at(offset, none), time.Now())
	}
	findings := history.Findings("g")
	wantKinds(t, "steps", findings, MovedBackwards)
	if step := findings[0].Offsets[0]; *step.Earlier != 40 || *step.Commit != 15 {
		t.Errorf("from %d to %d", *step.Earlier, *step.Commit)
	}
}
