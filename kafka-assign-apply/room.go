package main

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
)

// claim is the bytes that a replica has yet to write to a directory. Without a
// Dir the broker chooses one, by its count of partitions and not by its room.
type claim struct {
	cluster.Placement
	bytes   int64
	leaving string // the directory of a replica that only changes disk
}

// claimsOf lists what the new replicas of a line lack of a partition of this size.
func (d disks) claimsOf(line *assign.Partition, receivers []assign.BrokerID, size int64) []claim {
	claims, named := make([]claim, len(receivers)), cluster.PlacementsOf(line)
	for i, id := range receivers {
		replica := cluster.Replica{TopicPartition: line.TopicPartition, Broker: id}
		begun := d.copies[replica]
		claims[i] = claim{Placement: cluster.Placement{Replica: replica, Dir: begun.dir}, bytes: max(0, size-begun.size)}
		if n := slices.IndexFunc(named, func(p cluster.Placement) bool { return p.Broker == id }); n >= 0 && begun.dir == "" {
			claims[i].Dir = named[n].Dir
		}
	}
	return claims
}

func (m misplacement) claim() claim {
	return claim{Placement: m.Placement, bytes: max(0, m.now.size-m.copied), leaving: m.now.dir}
}

// inFlight lists what running moves, and copies between directories, still lack.
func (d disks) inFlight(moves map[assign.TopicPartition]cluster.Move) (claims []claim) {
	for tp, move := range moves {
		var size int64
		for _, id := range slices.Concat(move.Target, move.Removing) {
			size = max(size, d.copies[cluster.Replica{TopicPartition: tp, Broker: id}].size)
		}
		claims = append(claims, d.claimsOf(&assign.Partition{TopicPartition: tp}, move.Adding, size)...)
	}
	for replica, future := range d.futures {
		claims = append(claims, claim{Placement: cluster.Placement{Replica: replica, Dir: future.dir}, bytes: max(0, d.copies[replica].size-future.size)})
	}
	return claims
}

// checkRoom judges a whole plan. It gives no credit for replicas that will
// leave, since they may leave last.
func checkRoom(claims []claim, stored disks) cluster.Failures[string] {
	byBroker := map[assign.BrokerID][]claim{}
	for _, c := range claims {
		if c.bytes > 0 {
			byBroker[c.Broker] = append(byBroker[c.Broker], c)
		}
	}
	failures := cluster.Failures[string]{}
	for id, share := range byBroker {
		volumes := stored.volumes(id)
		for _, v := range volumes {
			bytes, dirs := v.intake(share)
			if bytes > max(0, v.room) {
				failures[fmt.Sprintf("broker %d, %s", id, assign.Some(dirs))] = tooLittleRoom(bytes, v.room)
			}
			v.room -= bytes
		}
		failures.Add(fmt.Sprint("broker ", id), checkUnplaced(share, openVolumes(volumes)))
	}
	return failures
}

// intake is the most that the claims on a volume's directories take of it at one time.
func (v *volume) intake(claims []claim) (bytes int64, dirs []string) {
	var passing int64 // a copy within the volume gives its room back when it ends
	for _, c := range claims {
		if !v.has(c.Dir) {
			continue
		}
		if v.has(c.leaving) {
			passing = max(passing, c.bytes)
		} else {
			bytes += c.bytes
		}
		if !slices.Contains(dirs, c.Dir) {
			dirs = append(dirs, c.Dir)
		}
	}
	return bytes + passing, dirs
}

// checkUnplaced judges the claims that name no directory.
func checkUnplaced(claims []claim, open []*volume) error {
	var bytes, room int64
	var largest claim
	for _, c := range claims {
		if c.Dir == "" {
			if bytes += c.bytes; c.bytes > largest.bytes {
				largest = c
			}
		}
	}
	for _, v := range open {
		room += max(0, v.room)
	}
	switch {
	case len(open) == 0, bytes == 0:
		return nil
	case bytes > room:
		return tooLittleRoom(bytes, room)
	case largest.bytes > roomiest(open).room:
		return fmt.Errorf("%s needs %s in one log directory, but none has room for more than %s; make room, or choose another broker",
			largest.TopicPartition, command.FormatSize(largest.bytes), command.FormatSize(roomiest(open).room))
	}
	return nil
}

func tooLittleRoom(bytes, room int64) error {
	return fmt.Errorf("it would receive %s but has room for %s; make room, or apply the plan in parts", command.FormatSize(bytes), command.FormatSize(max(0, room)))
}

func openVolumes(volumes []*volume) []*volume {
	return slices.DeleteFunc(slices.Clone(volumes), func(v *volume) bool { return v.openDir() == "" })
}

func roomiest(volumes []*volume) *volume {
	return slices.MaxFunc(volumes, func(a, b *volume) int { return cmp.Compare(a.room, b.room) })
}
