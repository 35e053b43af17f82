package main

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/override"
)

type ids = []assign.BrokerID

var orders = assign.TopicPartition{Topic: "orders"}

// stateWith has brokers 1, 2 and 9 alive.
func stateWith(p cluster.Partition) *cluster.State {
	p.TopicPartition = orders
	return &cluster.State{Brokers: []assign.Broker{{ID: 1}, {ID: 2}, {ID: 9}}, Partitions: []cluster.Partition{p}}
}

func replacing3With9() (*cluster.State, transfer) {
	state := stateWith(cluster.Partition{Replicas: ids{1, 9, 2, 3}, ISR: ids{1, 2}, Leader: 1, Move: &cluster.Move{Target: ids{1, 9, 2}, Adding: ids{9}, Removing: ids{3}}})
	return state, transferOf(&state.Partitions[0], &assign.Partition{Replicas: ids{1, 9, 2}}, 0)
}

// Stored undo records are found by this name.
func TestHashDependsOnTheTargetsAlone(t *testing.T) {
	bare := &assign.Document{Partitions: []assign.Partition{{TopicPartition: orders, Replicas: ids{1, 9}}}}
	full := &assign.Document{ClusterID: "c", Partitions: []assign.Partition{{TopicPartition: orders, Replicas: ids{1, 9}, From: ids{1, 3}, Size: assign.Known[int64](7)}}}
	const want = "51f4069dc2ce" // printf 'orders 0 1,9\n' | sha256sum
	if hashOf(bare) != want || hashOf(full) != want {
		t.Errorf("got %s and %s, want %s", hashOf(bare), hashOf(full), want)
	}
}

func TestThrottleLeavesOutDeadBrokers(t *testing.T) {
	state, moving := replacing3With9()
	topic := cluster.TopicResource("orders")
	want := coverage{
		{Resource: topic, Key: override.LeaderReplicas}:                   {"0:1", "0:2", "0:3"},
		{Resource: topic, Key: override.FollowerReplicas}:                 {"0:9"},
		{Resource: cluster.BrokerResource(1), Key: override.LeaderRate}:   nil,
		{Resource: cluster.BrokerResource(2), Key: override.LeaderRate}:   nil,
		{Resource: cluster.BrokerResource(9), Key: override.FollowerRate}: nil,
	}
	if diff := cmp.Diff(want, coverageOf(state, []transfer{moving})); diff != "" {
		t.Error(diff)
	}
}

func TestThrottleListsFitKafkasLimit(t *testing.T) {
	state, moving := replacing3With9()
	transfers := slices.Repeat([]transfer{moving}, 3000)
	for i := range transfers {
		transfers[i].Partition.Partition = int32(i)
	}
	for target, entries := range coverageOf(state, transfers) {
		if length := len(strings.Join(entries, ",")); length > 32767 || target.Key == override.FollowerReplicas && len(entries) != 3000 {
			t.Errorf("%s has %d entries in %d bytes", target, len(entries), length)
		}
	}
}

func TestMeterTellsCopyingFromWriting(t *testing.T) {
	state, moving := replacing3With9()
	var m meter
	var got reading
	for second := range int64(11) {
		stored := disks{copies: map[cluster.Replica]storedCopy{
			{TopicPartition: orders, Broker: 1}: {size: 10_000 + 100*second},
			{TopicPartition: orders, Broker: 9}: {size: 500 * second},
		}}
		got = m.read(time.Unix(second, 0), sighting{state: state, transfers: []transfer{moving}, waitingBytes: 2000}, stored)
	}
	// Broker 1 sends each new byte to both 2 and 9.
	if want := (reading{left: 8000, total: 12_000, rate: 400, grew: true, needed: 200, neediest: 1}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got, want := progressLine(1, 3, got), "1 of 3 partitions, 4.0 kB of 12 kB, 400 B/s, 20s left"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMeterKeepsTheLastKnownSizes(t *testing.T) {
	state, moving := replacing3With9()
	holding := func(size int64) []cluster.LogDir {
		return []cluster.LogDir{{Replicas: []cluster.StoredReplica{{TopicPartition: orders, Size: size}}}}
	}
	var m meter
	for second, step := range []struct {
		leader assign.BrokerID
		dirs   map[assign.BrokerID][]cluster.LogDir
		left   int64
	}{
		{1, map[assign.BrokerID][]cluster.LogDir{1: holding(10_000), 9: holding(1000)}, 9000},
		{assign.NoLeader, map[assign.BrokerID][]cluster.LogDir{9: holding(1000)}, 9000},
		{assign.NoLeader, nil, 9000}, // the receiver is silent too
		{2, map[assign.BrokerID][]cluster.LogDir{2: holding(10_000), 9: holding(3000)}, 7000},
		{2, map[assign.BrokerID][]cluster.LogDir{2: holding(10_000), 9: {{}}}, 10_000}, // it has lost its copy
	} {
		moving.Leader = step.leader
		got := m.read(time.Unix(int64(second), 0), sighting{state: state, transfers: []transfer{moving}}, indexDisks(step.dirs))
		if got.left != step.left {
			t.Errorf("second %d: %d left, want %d", second, got.left, step.left)
		}
	}
}

func TestOnlyAFallCountsAgainstHealth(t *testing.T) {
	var h health
	for i, step := range []struct {
		replicas, isr ids
		shrunk        bool
	}{
		{ids{1, 3}, ids{1}, false}, // broker 3 was dead from the start
		{ids{1, 9, 3}, ids{1, 9}, false},
		{ids{1, 9}, ids{1}, true},
		{ids{1, 9}, ids{1}, true},
		{ids{1}, ids{1}, false}, // a lower replication factor
	} {
		if got := h.shrunk(stateWith(cluster.Partition{Replicas: step.replicas, ISR: step.isr})); (len(got) > 0) != step.shrunk {
			t.Errorf("step %d: shrunk %v", i, got)
		}
	}
}

func TestARerunKeepsTheSavedOrigin(t *testing.T) {
	line := &assign.Partition{TopicPartition: orders, Replicas: ids{1, 9, 2}}
	moving, _ := replacing3With9()
	resting := func(replicas ...assign.BrokerID) *cluster.State {
		return stateWith(cluster.Partition{Replicas: replicas})
	}
	for name, test := range map[string]struct {
		state       *cluster.State
		saved, want ids
	}{
		"first run":               {resting(3, 1, 2), nil, ids{3, 1, 2}},
		"leader handed over":      {resting(1, 3, 2), ids{3, 1, 2}, ids{3, 1, 2}},
		"moving":                  {moving, ids{3, 1, 2}, ids{3, 1, 2}},
		"moving, on another host": {moving, nil, ids{1, 2, 3}},
		"done":                    {resting(1, 9, 2), ids{3, 1, 2}, ids{3, 1, 2}},
		"done, on another host":   {resting(1, 9, 2), nil, nil},
		"an outdated file":        {resting(4, 1, 2), ids{3, 1, 2}, ids{4, 1, 2}},
	} {
		if got := originOf(test.state, line, test.saved); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestOnlyBothListsTogetherPassForABrokerThatLags(t *testing.T) {
	line := &assign.Partition{TopicPartition: orders, From: ids{1, 3}, Replicas: ids{1, 9}}
	for _, test := range []struct {
		replicas ids
		lags     bool
	}{{ids{1, 9, 3}, true}, {ids{1, 3}, false}, {ids{1, 9}, false}, {ids{1, 2}, false}, {ids{1, 9, 2}, false}} {
		if got := showsEndedMove(stateWith(cluster.Partition{Replicas: test.replicas}), line); got != test.lags {
			t.Errorf("on %v: got %v", test.replicas, got)
		}
	}
}
