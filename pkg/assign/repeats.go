package assign

import (
	"hash/maphash"
	"math/bits"
	"slices"
)

// mayRepeat is true if a partition is listed twice and, very rarely, if none is.
// It keeps only fingerprints, since a map of the names would cost as much as
// sorting them.
func mayRepeat(partitions []Partition) bool {
	const oddMultiplier = 0x9e3779b97f4a7c15 // spreads consecutive numbers over all bits
	seed := maphash.MakeSeed()
	seen := fingerprints(makeLarge[uint32](2 * len(partitions)))
	defer discard(seen)
	var hashes []uint64
	for batch := range slices.Chunk(partitions, batchSize) {
		hashes = hashes[:0]
		for i := range batch {
			hashes = append(hashes, maphash.String(seed, batch[i].Topic)+uint64(batch[i].Partition)*oddMultiplier)
		}
		for _, hash := range hashes { // in a loop of their own, the waits for memory overlap
			if !seen.add(hash) {
				return true
			}
		}
	}
	return false
}

// fingerprints is a hash set in which 0 is a free slot. It must never fill up.
type fingerprints []uint32

// add reports whether the hash is new.
func (f fingerprints) add(hash uint64) bool {
	fingerprint := max(1, uint32(hash))
	slot, _ := bits.Mul64(hash, uint64(len(f)))
	for ; f[slot] != 0; slot = (slot + 1) % uint64(len(f)) {
		if f[slot] == fingerprint {
			return false
		}
	}
	f[slot] = fingerprint
	return true
}
