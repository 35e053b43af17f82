package layout

import (
	"cmp"
	"slices"
)

// fairShares is, for each rack, what each of its open brokers would hold if
// partitions could be split: the mean that the racks allow. A rack holds only
// so many copies of a partition, so the brokers of a large one may get less.
func (c *cluster) fairShares(weight func(*partition) int64) []float64 {
	type shape struct{ replicas, spare int } // spare replicas may share a rack
	type class struct {
		shape
		weight int64
	}
	var classes []class
	kept := make([]int64, len(c.racks)) // on brokers that are not open
	for i := range c.partitions {
		p := &c.partitions[i]
		s := shape{spare: len(p.replicas) - p.racks}
		for _, b := range p.replicas {
			if broker := &c.brokers[b]; len(c.racks[broker.rack]) > 0 {
				if s.replicas++; !broker.open {
					kept[broker.rack] += weight(p)
				}
			}
		}
		k := slices.IndexFunc(classes, func(k class) bool { return k.shape == s })
		if k < 0 {
			k, classes = len(classes), append(classes, class{shape: s})
		}
		classes[k].weight += weight(p)
	}
	room := func(racks int) (total int64) {
		for _, k := range classes {
			if racks > 0 {
				total += k.weight * int64(min(k.replicas, racks+k.spare))
			}
		}
		return total
	}

	var pending []int
	for rack, members := range c.racks {
		if len(members) > 0 {
			pending = append(pending, rack)
		}
	}
	alone := func(rack int) float64 { return float64(room(1)-kept[rack]) / float64(len(c.racks[rack])) }
	slices.SortStableFunc(pending, func(a, b int) int { return cmp.Compare(alone(a), alone(b)) })
	shares := make([]float64, len(c.racks))
	for done := 0; done < len(pending); { // fill the most crowded racks first
		tightest, lowest, brokers, used := 0, 0.0, 0, room(done)
		for n := done; n < len(pending); n++ {
			brokers, used = brokers+len(c.racks[pending[n]]), used+kept[pending[n]]
			if share := float64(room(n+1)-used) / float64(brokers); n == done || share <= lowest {
				tightest, lowest = n, share
			}
		}
		for ; done <= tightest; done++ {
			shares[pending[done]] = max(0, lowest)
		}
	}
	return shares
}

func byCount(*partition) int64 { return 1 }

func bySize(p *partition) int64 { return p.size }
