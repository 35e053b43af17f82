package main

import (
	"testing"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

func TestStanding(t *testing.T) {
	type ids = []assign.BrokerID
	for name, c := range map[string]struct {
		partition cluster.Partition
		planned   assign.Optional[assign.BrokerID]
		want      standing
	}{
		"in place":                  {partition: cluster.Partition{Replicas: ids{1, 2}, ISR: ids{1, 2}, Leader: 1}, want: led},
		"in sync":                   {partition: cluster.Partition{Replicas: ids{1, 2}, ISR: ids{2, 1}, Leader: 2}, want: ready},
		"behind":                    {partition: cluster.Partition{Replicas: ids{1, 2}, ISR: ids{2}, Leader: 2}, want: preferredBehind},
		"dead but listed in sync":   {partition: cluster.Partition{Replicas: ids{3, 2}, ISR: ids{3, 2}, Leader: 2}, want: preferredDown},
		"on a failed disk":          {partition: cluster.Partition{Replicas: ids{1, 2}, ISR: ids{1}, Offline: ids{1}, Leader: -1}, want: leaderless},
		"a plan that is not in yet": {partition: cluster.Partition{Replicas: ids{1, 2}, ISR: ids{1, 2}, Leader: 1}, planned: assign.Known[int32](2), want: notAsPlanned},
	} {
		state := &cluster.State{Brokers: []assign.Broker{{ID: 1}, {ID: 2}}, Partitions: []cluster.Partition{c.partition}}
		if got := standingOf(candidate{planned: c.planned}, state); got != c.want {
			t.Errorf("%s: standing %d, want %d", name, got, c.want)
		}
	}
}
