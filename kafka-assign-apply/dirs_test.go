package main

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// towardsB is a replica on broker 9 that lies in /a.
func towardsB(partition int32, size int64, started bool) misplacement {
	replica := cluster.Replica{TopicPartition: assign.TopicPartition{Topic: "orders", Partition: partition}, Broker: 9}
	return misplacement{Placement: cluster.Placement{Replica: replica, Dir: "/b"}, now: storedCopy{"/a", size}, started: started}
}

func TestADirMoveThatDoesNotFitLetsOthersPass(t *testing.T) {
	misplaced := []misplacement{towardsB(0, 20*gb, true), towardsB(1, 50*gb, false), towardsB(2, 30*gb, false), towardsB(3, gb, false)}
	room := newLedger(brokerWith(dirWith("/a", 1000*gb, 500*gb), dirWith("/b", 100*gb, 61*gb)), []claim{misplaced[0].claim()})
	next, held := nextDirMoves(misplaced, 2, room)
	if len(next) != 1 || next[0] != misplaced[2] {
		t.Errorf("starts %v", next)
	}
	want := obstacles{"log directory /b of broker 9 has too little room; free some space there": {misplaced[1].TopicPartition}}
	if diff := cmp.Diff(want, held); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyACopyThatStaysAwayWasCancelled(t *testing.T) {
	working, offline := brokerWith(dirWith("/b", gb, gb)), brokerWith(cluster.LogDir{Path: "/b", Err: errors.New("storage")})
	begun := dirFlights{}
	for second, step := range []struct {
		copying, missing, cancelled bool
		stored                      disks
	}{
		{stored: working}, // not yet started
		{stored: working, copying: true},
		{stored: offline},
		{stored: working}, // mended, so it may start again
		{stored: working, copying: true},
		{stored: working, missing: true},
		{stored: working, missing: true},
		{stored: working, cancelled: true},
	} {
		missing, cancelled := begun.review(time.Unix(int64(second), 0), []misplacement{towardsB(0, 1, step.copying)}, step.stored)
		if missing != step.missing || (cancelled[orders] != nil) != step.cancelled {
			t.Errorf("second %d: missing %v, cancelled %v", second, missing, cancelled)
		}
	}
}

func TestAReplicaLostWithItsDiskHasNotArrived(t *testing.T) {
	earlier, seen := []misplacement{towardsB(0, 1, true)}, sighting{obstacles: obstacles{}}
	if lost := seen.addLost(earlier, brokerWith(dirWith("/a", gb, gb))); len(lost) > 0 {
		t.Errorf("a deleted replica is awaited: %v", lost)
	}
	lost := seen.addLost(earlier, brokerWith(cluster.LogDir{Path: "/a", Err: errors.New("storage")}))
	if len(lost) != 1 || len(seen.obstacles[offlineDir(9, "/a").Error()]) != 1 {
		t.Errorf("lost %v, obstacles %v", lost, seen.obstacles)
	}
}

func TestMeterCountsCopiesBetweenDirectories(t *testing.T) {
	var m meter
	var got reading
	for second := range int64(3) {
		copying := towardsB(0, 5000, true)
		copying.copied = 500 * second
		got = m.read(time.Unix(second, 0), sighting{misplaced: []misplacement{copying, towardsB(1, 3000, false)}}, disks{})
	}
	if want := (reading{left: 7000, total: 8000, rate: 500, grew: true}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestStockCountsEachPartitionOnce(t *testing.T) {
	state := stateWith(cluster.Partition{})
	state.Partitions = nil
	a, b := dirWith("/a", gb, gb), dirWith("/b", gb, gb)
	var plan []assign.Partition
	var names []assign.TopicPartition
	for i := range int32(4) {
		tp := assign.TopicPartition{Topic: "orders", Partition: i}
		names, plan = append(names, tp), append(plan, assign.Partition{TopicPartition: tp, Replicas: ids{9}, LogDirs: []string{"/b"}})
		state.Partitions = append(state.Partitions, cluster.Partition{TopicPartition: tp, Replicas: ids{9}, ISR: ids{9}, Leader: 9})
	}
	state.Partitions[3].Replicas = ids{9, 1} // unstarted as well as misplaced
	a.Replicas = []cluster.StoredReplica{{TopicPartition: names[1]}, {TopicPartition: names[2]}, {TopicPartition: names[3]}}
	b.Replicas = []cluster.StoredReplica{{TopicPartition: names[0]}, {TopicPartition: names[1], Future: true}}
	s := takeStock(plan, state)
	s.addMisplaced(plan, brokerWith(a, b))
	diff := cmp.Diff([][]assign.TopicPartition{names[1:2], names[2:3], names[3:]}, [][]assign.TopicPartition{s.changingDirectory, s.wrongDirectory, s.unstarted})
	if diff != "" || s.inSync != 1 || s.sighting.left != 3 {
		t.Errorf("%d in sync, %d left\n%s", s.inSync, s.sighting.left, diff)
	}
}
