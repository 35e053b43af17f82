package main

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

const gb = 1_000_000_000

// dirWith holds one replica of each size. A disk of 100 GB or more keeps 1 GB in reserve.
func dirWith(path string, total, free int64, sizes ...int64) cluster.LogDir {
	dir := cluster.LogDir{Path: path, Total: total, Usable: assign.Known(free)}
	for i, size := range sizes {
		dir.Replicas = append(dir.Replicas, cluster.StoredReplica{TopicPartition: assign.TopicPartition{Topic: path, Partition: int32(i)}, Size: size})
	}
	return dir
}

// brokerWith is broker 9, which has listed all that it stores.
func brokerWith(dirs ...cluster.LogDir) disks {
	stored := indexDisks(map[assign.BrokerID][]cluster.LogDir{9: dirs})
	stored.whole[9] = true
	return stored
}

func claimOn(dir string, bytes int64) claim {
	return claim{Placement: cluster.Placement{Replica: cluster.Replica{TopicPartition: orders, Broker: 9}, Dir: dir}, bytes: bytes}
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func TestDirectoriesCountOnceOnlyIfShownToShareAVolume(t *testing.T) {
	for name, test := range map[string]struct {
		a, b cluster.LogDir
		free int64
	}{
		"identical empty disks":            {dirWith("/a", 1000*gb, 940*gb), dirWith("/b", 1000*gb, 940*gb), 1880 * gb},
		"and a few records on one":         {dirWith("/a", 1000*gb, 940*gb, 3000), dirWith("/b", 1000*gb, 940*gb, 10), 1880 * gb},
		"and a little data on one":         {dirWith("/a", 1000*gb, 940*gb-5e6, 5e6), dirWith("/b", 1000*gb, 940*gb), 1880*gb - 5e6},
		"identical disks, evenly filled":   {dirWith("/a", 1000*gb, 340*gb, 600*gb), dirWith("/b", 1000*gb, 340*gb, 600*gb), 680 * gb},
		"other sizes":                      {dirWith("/a", 1000*gb, 300*gb), dirWith("/b", 900*gb, 300*gb), 600 * gb},
		"one volume, data in one":          {dirWith("/a", 1000*gb, 930*gb, 10*gb), dirWith("/b", 1000*gb, 930*gb), 930 * gb},
		"one volume, written to meanwhile": {dirWith("/a", 1000*gb, 930*gb+2e6, 10*gb), dirWith("/b", 1000*gb, 930*gb), 930 * gb},
		"one volume, evenly filled":        {dirWith("/a", 1000*gb, 340*gb, 300*gb), dirWith("/b", 1000*gb, 340*gb, 300*gb), 340 * gb},
		"empty, on a used system disk":     {dirWith("/a", 250*gb, 71*gb), dirWith("/b", 250*gb, 71*gb), 71 * gb},
	} {
		if got := brokerWith(test.a, test.b).free(9); got != assign.Known(test.free) {
			t.Errorf("%s: %v free, want %d", name, got, test.free)
		}
	}
	partial := indexDisks(map[assign.BrokerID][]cluster.LogDir{9: {dirWith("/a", 1000*gb, 340*gb), dirWith("/b", 1000*gb, 340*gb)}})
	if got := partial.free(9).Value; got != 680*gb {
		t.Errorf("a partial listing shows nothing, but %d is free", got)
	}
}

func TestAPlanIsCheckedAgainstTheDisksThatReceiveIt(t *testing.T) {
	uneven := brokerWith(dirWith("/big", 1000*gb, 501*gb), dirWith("/small", 100*gb, 61*gb))
	fresh := brokerWith(dirWith("/a", 100*gb, 95*gb), dirWith("/b", 100*gb, 95*gb))
	shared := brokerWith(dirWith("/a", 200*gb, 61*gb, 100*gb), dirWith("/b", 200*gb, 61*gb))
	cordoned := dirWith("/closed", 1000*gb, 900*gb)
	cordoned.Cordoned = true
	between := func(from, to string, size int64) claim {
		return misplacement{Placement: claimOn(to, 0).Placement, now: storedCopy{from, size}}.claim()
	}
	for name, test := range map[string]struct {
		stored disks
		claims []claim
		want   string
	}{
		"a named directory fits": {uneven, []claim{claimOn("/small", 60*gb), claimOn("", 500*gb)}, ""},
		"a named directory is too small": {uneven, []claim{claimOn("/small", 40*gb), claimOn("/small", 40*gb)},
			"broker 9, /small: it would receive 80 GB but has room for 60 GB"},
		"a move between disks": {uneven, []claim{between("/big", "/small", 40*gb), between("/big", "/small", 40*gb)},
			"broker 9, /small: it would receive 80 GB but has room for 60 GB"},
		"named bytes leave less for the rest": {uneven, []claim{claimOn("/big", 400*gb), claimOn("", 90*gb), claimOn("", 90*gb)},
			"broker 9: it would receive 180 GB but has room for 160 GB"},
		"a fresh broker takes more than one disk's worth": {fresh, []claim{claimOn("", 90*gb), claimOn("", 90*gb)}, ""},
		"but not in one partition": {fresh, []claim{claimOn("", 120*gb)},
			"broker 9: orders-0 needs 120 GB in one log directory, but none has room for more than 94 GB"},
		"one volume": {shared, []claim{claimOn("", 40*gb), claimOn("", 40*gb)},
			"broker 9: it would receive 80 GB but has room for 60 GB"},
		"one volume by two names": {shared, []claim{claimOn("/a", 40*gb), claimOn("/b", 40*gb)},
			"broker 9, /a, /b: it would receive 80 GB but has room for 60 GB"},
		"moves within a volume give their room back": {shared, []claim{between("/a", "/b", 50*gb), between("/a", "/b", 50*gb)}, ""},
		"a cordoned directory": {brokerWith(cordoned, dirWith("/small", 100*gb, 61*gb)), []claim{claimOn("", 80*gb)},
			"broker 9: it would receive 80 GB but has room for 60 GB"},
		"an empty partition on a full disk": {brokerWith(dirWith("/a", 100*gb, 0)), []claim{claimOn("", 0), claimOn("/a", 0)}, ""},
		"before Kafka 3.3":                  {brokerWith(cluster.LogDir{Path: "/a"}), []claim{claimOn("", gb), claimOn("/a", gb)}, ""},
	} {
		if got, _, _ := strings.Cut(errorText(checkRoom(test.claims, test.stored).Err()), ";"); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestEachMoveIsBookedAgainstWhatIsLeft(t *testing.T) {
	type step struct {
		claim claim
		want  string // the directories asked for, or the cause
	}
	for name, test := range map[string]struct {
		stored disks
		steps  []step
	}{
		"uneven disks": {brokerWith(dirWith("/small", 100*gb, 61*gb), dirWith("/big", 1000*gb, 201*gb)), []step{
			{claimOn("", 10*gb), "[]"}, // either will do
			{claimOn("/small", 55*gb), "log directory /small of broker 9 has too little room"},
			{claimOn("/small", 40*gb), "[/small]"},
			{claimOn("", 100*gb), "[/big]"}, // the broker might choose the small one
			{claimOn("", 100*gb), "no log directory of broker 9 has enough room"},
			{claimOn("", 0), "[]"},
		}},
		"disks that may be one": {brokerWith(dirWith("/a", 100*gb, 95*gb), dirWith("/b", 100*gb, 95*gb)), []step{
			{claimOn("/a", 90*gb), "[/a]"},
			{claimOn("/b", 90*gb), "log directory /b of broker 9 has too little room"},
		}},
		"once data has told them apart": {brokerWith(dirWith("/a", 100*gb, 94*gb, gb), dirWith("/b", 100*gb, 95*gb)), []step{
			{claimOn("/a", 89*gb), "[/a]"},
			{claimOn("/b", 90*gb), "[/b]"},
		}},
		"an offline directory": {brokerWith(cluster.LogDir{Path: "/dead", Err: errors.New("storage")}, dirWith("/b", 100*gb, 95*gb)), []step{
			{claimOn("/dead", 0), "log directory /dead of broker 9 is offline, as after a full or failed disk"},
			{claimOn("", gb), "[]"},
		}},
	} {
		room := newLedger(test.stored, nil)
		for i, step := range test.steps {
			placements, err := room.book(step.claim)
			var dirs []string
			for _, placement := range placements {
				dirs = append(dirs, placement.Dir)
			}
			got := fmt.Sprint(dirs)
			if err != nil {
				got, _, _ = strings.Cut(err.Error(), ";")
			}
			if got != step.want {
				t.Errorf("%s, step %d: got %q, want %q", name, i, got, step.want)
			}
		}
	}
}

func TestRoomIsLessWhatCopiesInFlightStillLack(t *testing.T) {
	other := assign.TopicPartition{Topic: "other"}
	a, b, source := dirWith("/a", 1000*gb, 501*gb), dirWith("/b", 1000*gb, 301*gb), dirWith("/data", 1000*gb, gb)
	source.Replicas = []cluster.StoredReplica{{TopicPartition: orders, Size: 100 * gb}}
	a.Replicas = []cluster.StoredReplica{{TopicPartition: orders, Size: 30 * gb}, {TopicPartition: other, Size: 50 * gb}}
	b.Replicas = []cluster.StoredReplica{{TopicPartition: other, Size: 10 * gb, Future: true}}
	stored := indexDisks(map[assign.BrokerID][]cluster.LogDir{1: {source}, 9: {a, b}})
	room := newLedger(stored, stored.inFlight(map[assign.TopicPartition]cluster.Move{orders: {Target: ids{9}, Adding: ids{9}, Removing: ids{1}}}))
	if diff := cmp.Diff([]int64{430 * gb, 260 * gb}, []int64{room.volumes[9][0].room, room.volumes[9][1].room}); diff != "" {
		t.Error(diff)
	}
}

func TestAnOfflineDirectoryExplainsAWait(t *testing.T) {
	state, moving := replacing3With9()
	dead, working := cluster.LogDir{Path: "/dead", Err: errors.New("storage")}, dirWith("/b", 100*gb, 95*gb)
	seen := sighting{state: state, transfers: []transfer{moving}, obstacles: obstacles{}}
	seen.addOfflineDirs(brokerWith(dead, working))
	if diff := cmp.Diff(obstacles{offlineDir(9, "/dead").Error(): {orders}}, seen.obstacles); diff != "" {
		t.Error(diff)
	}
	working.Replicas, seen.obstacles = []cluster.StoredReplica{{TopicPartition: orders}}, obstacles{}
	if seen.addOfflineDirs(brokerWith(dead, working)); len(seen.obstacles) > 0 {
		t.Errorf("the copy is on a working disk, but got %v", seen.obstacles)
	}
}
