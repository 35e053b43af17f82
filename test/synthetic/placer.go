package synthetic

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
)

// placer puts replicas on distinct racks, lightest brokers first.
type placer struct {
	random      *rand.Rand
	held, leads []int // by broker id
}

func newPlacer(random *rand.Rand, brokers int) *placer {
	return &placer{random: random, held: make([]int, brokers+1), leads: make([]int, brokers+1)}
}

// rack hands out its brokers in turn.
type rack struct {
	brokers []assign.BrokerID
	turn    int
}

func (r *rack) next() assign.BrokerID { return r.brokers[r.turn%len(r.brokers)] }

// racks groups the brokers. One without a rack counts as a rack of its own.
func (p *placer) racks(brokers []assign.Broker) []*rack {
	brokers = slices.Clone(brokers)
	p.random.Shuffle(len(brokers), func(i, j int) { brokers[i], brokers[j] = brokers[j], brokers[i] })
	slices.SortStableFunc(brokers, func(a, b assign.Broker) int { return cmp.Compare(p.held[a.ID], p.held[b.ID]) })
	var racks []*rack
	byName := make(map[string]*rack)
	for _, broker := range brokers {
		if broker.Rack == "" || byName[broker.Rack] == nil {
			byName[broker.Rack] = new(rack)
			racks = append(racks, byName[broker.Rack])
		}
		byName[broker.Rack].brokers = append(byName[broker.Rack].brokers, broker.ID)
	}
	return racks
}

// place returns the replica lists of one topic.
func (p *placer) place(brokers []assign.Broker, factor, count int) [][]assign.BrokerID {
	racks := p.racks(brokers)
	lists := make([][]assign.BrokerID, count)
	for i := range lists {
		slices.SortStableFunc(racks, func(a, b *rack) int { return cmp.Compare(p.held[a.next()], p.held[b.next()]) })
		replicas := make([]assign.BrokerID, factor)
		for slot := range replicas {
			replicas[slot] = racks[slot].next()
			racks[slot].turn++
			p.held[replicas[slot]]++
		}
		p.random.Shuffle(factor, func(i, j int) { replicas[i], replicas[j] = replicas[j], replicas[i] })
		leader := slices.MinFunc(replicas, func(a, b assign.BrokerID) int { return cmp.Compare(p.leads[a], p.leads[b]) })
		replicas[slices.Index(replicas, leader)], replicas[0] = replicas[0], leader
		p.leads[leader]++
		lists[i] = replicas
	}
	return lists
}
