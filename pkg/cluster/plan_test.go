package cluster

import (
	"fmt"
	"strings"
	"testing"

	"example.com/kafka-pipekit/pkg/assign"
)

func TestPlanProgressAndCheck(t *testing.T) {
	type ids = []assign.BrokerID
	name := assign.TopicPartition{Topic: "orders"}
	resting := func(replicas ...assign.BrokerID) Partition {
		return Partition{TopicPartition: name, Replicas: replicas, ISR: replicas, Leader: 1}
	}
	moving := resting(1, 9, 3)
	moving.ISR, moving.Move = ids{1, 3}, &Move{Target: ids{1, 9}, Adding: ids{9}, Removing: ids{3}}
	leaderless := resting(3, 7)
	leaderless.Leader = assign.NoLeader

	for _, test := range []struct {
		name     string
		now      Partition
		from, to ids
		want     Progress
		cause    string
	}{
		{"on from", resting(1, 3), ids{1, 3}, ids{1, 9}, Unstarted, ""},
		{"on from in another order", resting(3, 1), ids{1, 3}, ids{1, 9}, Unstarted, ""},
		{"only the order is left", resting(9, 1), ids{1, 3}, ids{1, 9}, Unstarted, ""},
		{"hand-written", resting(1, 2), nil, ids{1, 9}, Unstarted, ""},
		{"moving", moving, ids{1, 3}, ids{1, 9}, OnItsWay, ""},
		{"rollback in mid-move", moving, ids{1, 9}, ids{3, 1}, Unstarted, ""},
		{"hand-written rollback in mid-move", moving, nil, ids{3, 1}, Unstarted, ""},
		{"done", resting(1, 9), ids{1, 3}, ids{1, 9}, InSync, ""},
		{"a dead broker stays in the ISR", resting(1, 7), ids{3, 7}, ids{1, 7}, AtTarget, ""},
		{"stale", resting(1, 2), ids{1, 3}, ids{1, 9}, Elsewhere, "it is on 1,2, not 1,3"},
		{"foreign move", moving, ids{1, 3}, ids{1, 2}, Elsewhere, "moving it to 1,9"},
		{"missing", Partition{}, ids{1, 3}, ids{1, 9}, Elsewhere, "no such topic"},
		{"adds a dead broker", resting(1, 3), ids{1, 3}, ids{1, 7}, Unstarted, "adds broker 7"},
		{"keeps a dead broker", resting(1, 3, 7), nil, ids{1, 9, 7}, Unstarted, ""},
		{"leaderless", leaderless, ids{3, 7}, ids{3, 9}, Unstarted, "kafka-unclean-fix"},
	} {
		state := &State{Brokers: []assign.Broker{{ID: 1}, {ID: 2}, {ID: 3}, {ID: 9}}, Partitions: []Partition{test.now}}
		plan := []assign.Partition{{TopicPartition: name, From: test.from, Replicas: test.to}}
		got, err := state.Progress(&plan[0]), state.CheckPlan(plan).Err()
		if got != test.want || (err == nil) != (test.cause == "") || !strings.Contains(fmt.Sprint(err), test.cause) {
			t.Errorf("%s: got %q and %v, want %q and %q", test.name, got, err, test.want, test.cause)
		}
	}
}
