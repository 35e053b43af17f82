package main

import (
	"slices"

	"example.com/kafka-pipekit/pkg/cluster"
)

// volume is some log directories of one broker that draw on the same free space.
type volume struct {
	dirs []cluster.LogDir
	free int64
	room int64 // free, less a reserve and what is promised to copies
}

// volumesOf groups the working directories that tell their free space, as they do from Kafka 3.3.
func volumesOf(dirs []cluster.LogDir, share func(a, b cluster.LogDir) bool) (volumes []*volume) {
	for _, dir := range dirs {
		if dir.Err != nil || !dir.Usable.Known {
			continue
		}
		i := slices.IndexFunc(volumes, func(v *volume) bool {
			return slices.ContainsFunc(v.dirs, func(other cluster.LogDir) bool { return share(dir, other) })
		})
		if i < 0 {
			i, volumes = len(volumes), append(volumes, &volume{free: dir.Usable.Value})
		}
		v := volumes[i]
		v.dirs, v.free = append(v.dirs, dir), min(v.free, dir.Usable.Value)
		v.room = v.free - reserveOf(dir.Total)
	}
	return volumes
}

// reserveOf is for indexes and new writes: Kafka takes a full disk offline.
func reserveOf(total int64) int64 { return min(total/100, 1_000_000_000) }

func (v *volume) has(path string) bool {
	return slices.ContainsFunc(v.dirs, func(dir cluster.LogDir) bool { return dir.Path == path })
}

// openDir is a directory that takes new replicas, or "" if all are cordoned.
func (v *volume) openDir() string {
	if i := slices.IndexFunc(v.dirs, func(dir cluster.LogDir) bool { return !dir.Cordoned }); i >= 0 {
		return v.dirs[i].Path
	}
	return ""
}

func apart(_, _ cluster.LogDir) bool { return false }

// mayShare is true of one volume, which is measured once for each directory
// while writes go on, but also of identical disks that are empty.
func mayShare(a, b cluster.LogDir) bool {
	return a.Total == b.Total && distance(a.Usable.Value, b.Usable.Value) <= a.Total/1000
}

// shownToShare needs complete listings. Separate disks have the same free space
// only if they hold the same, and then it is their replicas that take up the rest.
func shownToShare(a, b cluster.LogDir) bool {
	const roundingPerReplica, leastEvidence = 16 << 10, 1 << 20
	drift := distance(a.Usable.Value, b.Usable.Value)
	if a.Total != b.Total || drift > a.Total/100_000 {
		return false
	}
	heldA, heldB := heldIn(a), heldIn(b)
	noise := 10*drift + leastEvidence + roundingPerReplica*int64(len(a.Replicas)+len(b.Replicas))
	unexplained := a.Total - a.Usable.Value - max(heldA, heldB)
	return distance(heldA, heldB) > noise || unexplained > a.Total/4 // far more than a file system keeps for itself
}

func heldIn(dir cluster.LogDir) (bytes int64) {
	for _, replica := range dir.Replicas {
		bytes += replica.Size
	}
	return bytes
}

func distance(a, b int64) int64 { return max(a-b, b-a) }
