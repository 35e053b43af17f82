package cluster

import "testing"

func TestGroupPartitionIsJavas(t *testing.T) {
	// The hashes are 99162322, the least int32, and that of a surrogate pair, 1772899.
	for group, want := range map[string]int32{"hello": 22, "polygenelubricants": 0, "😀": 49, "": 0} {
		if got := GroupPartition(group, 50); got != want {
			t.Errorf("%q is in partition %d, want %d", group, got, want)
		}
	}
}
