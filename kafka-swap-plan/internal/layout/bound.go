package layout

import (
	"math"
	"slices"
)

// fewestBytes is a lower bound on the bytes that any plan within the bands
// copies: what the emptier brokers lack, what cannot stay where it is, or what
// had to move anyway. Only forced moves may have been made so far.
func (b *byteBalancer) fewestBytes() int64 {
	has := make([]float64, len(b.brokers))
	incoming := make([]float64, len(b.racks)) // copies that no other rack can take
	openRacks := len(slices.DeleteFunc(slices.Clone(b.racks), func(members []int) bool { return len(members) == 0 }))
	var lacking, displaced, forced float64
	for i := range b.partitions {
		p := &b.partitions[i]
		for _, broker := range p.home {
			has[broker] += float64(p.size)
		}
		copies := missing(p.replicas, p.home)
		forced += float64(p.size) * float64(copies)
		if copies > 0 && len(p.replicas) == openRacks && p.racks == openRacks && !slices.ContainsFunc(p.replicas, b.isClosed) {
			staying := slices.DeleteFunc(slices.Clone(p.home), b.isClosed)
			for _, broker := range p.replicas {
				if rack := b.brokers[broker].rack; !b.covers(staying, nobody, rack) {
					incoming[rack] += float64(p.size)
				}
			}
		}
	}
	for rack, members := range b.racks {
		band, stays := b.bands[rack], 0.0
		for _, broker := range members {
			lacking += max(0, band.low-has[broker])
			displaced += float64(b.bytes[broker])
			stays += min(has[broker], band.high)
		}
		displaced -= min(stays, band.high*float64(len(members))-incoming[rack])
	}
	return int64(math.Round(max(lacking, displaced, forced)))
}

func (c *cluster) isClosed(b int) bool { return !c.brokers[b].open }
