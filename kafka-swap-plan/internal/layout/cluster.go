package layout

import (
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
)

const nobody = -1

// cluster is the model that every goal works on. Brokers, racks, topics and
// partitions are known by their index.
type cluster struct {
	goals      Goals
	input      []assign.Partition
	brokers    []broker
	racks      [][]int // the open brokers of each; some racks have none
	topics     []topic
	partitions []partition
	counts     []int // replicas, by broker
	bytes      []int64
	leads      []int
	outcome    Outcome
}

type broker struct {
	Broker
	rack int
	// open brokers give and take replicas. One that is down, or has no rack
	// while others do, keeps what it has unless it is leaving.
	open bool
}

type topic struct {
	first, end int     // its partitions
	counts     []int32 // replicas, by broker
	inScope    bool
}

type partition struct {
	replicas []int // the brokers chosen so far, in no particular order
	home     []int // brokers that it costs nothing to choose
	size     int64
	topic    int
	racks    int // how many it must cover
	pinned   int // a broker that it must keep, or nobody
	leader   int
	movable  bool
	stalls   bool  // it keeps a replica that is down, so a change may not finish
	barred   []int // brokers that it must not move to
	given    []int // the list in the input
	origin   []int // the list that the cluster has, which an earlier step may have changed
}

func newCluster(brokers []Broker, input []assign.Partition, inScope func(string) bool, goals Goals) *cluster {
	c := &cluster{
		goals: goals, input: input, partitions: make([]partition, len(input)),
		counts: make([]int, len(brokers)), bytes: make([]int64, len(brokers)), leads: make([]int, len(brokers)),
	}
	c.addBrokers(brokers)
	index, slots := map[assign.BrokerID]int{}, 0
	for b, broker := range brokers {
		index[broker.ID] = b
	}
	for i := range input {
		slots += 2*len(input[i].Replicas) + len(input[i].From)
	}
	lists := make([]int, 0, slots) // one block keeps a partition's lists together in memory
	listFrom := func(start int) []int { return lists[start:len(lists):len(lists)] }
	indexes := func(ids []assign.BrokerID) []int {
		start := len(lists)
		for _, id := range ids {
			lists = append(lists, index[id])
		}
		return listFrom(start)
	}
	for i := range input {
		in, p := &input[i], &c.partitions[i]
		if i == 0 || in.Topic != input[i-1].Topic {
			c.topics = append(c.topics, topic{first: i, counts: make([]int32, len(brokers)), inScope: inScope(in.Topic)})
		}
		p.topic, p.size, p.pinned = len(c.topics)-1, in.Size.Value, nobody
		c.topics[p.topic].end = i + 1
		p.movable = c.topics[p.topic].inScope && !in.Leaderless()
		p.given = indexes(in.Replicas)
		lists = append(lists, p.given...)
		p.replicas, p.home, p.origin = listFrom(len(lists)-len(p.given)), p.given, p.given
		slices.Sort(p.replicas) // so that a change of leader alone cannot change the next plan
		if in.From != nil {
			p.origin = indexes(in.From)
			if goals.Rebalances() { // what is not copied yet may as well go elsewhere
				p.home = without(p.given, without(p.given, p.origin))
			}
		}
		for _, b := range p.replicas {
			c.count(p, b, 1)
		}
	}
	return c
}

// addBrokers numbers the racks. Without racks all brokers share one. Beside
// known racks an unknown one counts as a rack of its own.
func (c *cluster) addBrokers(brokers []Broker) {
	usable := func(b Broker) bool { return !b.Down && !b.Leaving }
	racked := slices.ContainsFunc(brokers, func(b Broker) bool { return usable(b) && b.Rack != "" })
	numbers := map[string]int{}
	for b, given := range brokers {
		if !racked {
			given.Rack = ""
		}
		unknown := racked && given.Rack == ""
		rack, seen := numbers[given.Rack]
		if !seen || unknown {
			rack, c.racks = len(c.racks), append(c.racks, nil)
			numbers[given.Rack] = rack
		}
		open := usable(given) && !unknown
		if open {
			c.racks[rack] = append(c.racks[rack], b)
		}
		c.brokers = append(c.brokers, broker{given, rack, open})
	}
}

func (c *cluster) count(p *partition, b, sign int) {
	c.counts[b] += sign
	c.bytes[b] += int64(sign) * p.size
	c.topics[p.topic].counts[b] += int32(sign)
}

func (c *cluster) add(p *partition, b int) {
	p.replicas = append(p.replicas, b)
	c.count(p, b, 1)
}

func (c *cluster) remove(p *partition, b int) {
	slot := slices.Index(p.replicas, b)
	p.replicas = slices.Delete(p.replicas, slot, slot+1)
	c.count(p, b, -1)
}

func (c *cluster) move(p *partition, from, to int) {
	p.replicas[slices.Index(p.replicas, from)] = to
	c.count(p, from, -1)
	c.count(p, to, 1)
}

// place gives p exactly these brokers.
func (c *cluster) place(p *partition, replicas []int) {
	for _, b := range p.replicas {
		c.count(p, b, -1)
	}
	p.replicas = p.replicas[:0]
	for _, b := range replicas {
		c.add(p, b)
	}
}

// spread is how many racks a list covers without the broker except.
func (c *cluster) spread(list []int, except int) int {
	racks := 0
	for slot, b := range list {
		if b != except && !c.covers(list[:slot], except, c.brokers[b].rack) {
			racks++
		}
	}
	return racks
}

// covers reports whether a list has a broker in rack besides except.
func (c *cluster) covers(list []int, except, rack int) bool {
	for _, b := range list {
		if b != except && c.brokers[b].rack == rack {
			return true
		}
	}
	return false
}

// canGive reports whether p's replica on from may move at all.
func (c *cluster) canGive(p *partition, from int) bool {
	return p.movable && c.brokers[from].open && from != p.pinned
}

// canTake reports whether an open broker may get a replica of p, racks aside.
func (p *partition) canTake(to int) bool {
	return !slices.Contains(p.replicas, to) && !slices.Contains(p.barred, to)
}

// fitsRack reports whether p covers enough racks once its replica on from is in rack.
func (c *cluster) fitsRack(p *partition, from, rack int) bool {
	return rack == c.brokers[from].rack || !c.covers(p.replicas, from, rack) ||
		p.racks < len(p.replicas) && c.spread(p.replicas, from) >= p.racks
}

func (c *cluster) canMove(p *partition, from, to int) bool {
	return c.canGive(p, from) && c.brokers[to].open && p.canTake(to) && c.fitsRack(p, from, c.brokers[to].rack)
}

// copies is 1 if a replica on b has to be copied there, and else 0.
func (p *partition) copies(b int) int {
	if slices.Contains(p.home, b) {
		return 0
	}
	return 1
}

// relocated reports whether p's brokers differ from those it was given with.
func (p *partition) relocated() bool {
	return len(p.replicas) != len(p.given) || missing(p.replicas, p.given) > 0
}

// missing counts the brokers of list that other lacks.
func missing(list, other []int) int {
	n := 0
	for _, b := range list {
		if !slices.Contains(other, b) {
			n++
		}
	}
	return n
}

func (c *cluster) movesPlanned() int {
	moves := 0
	for i := range c.partitions {
		moves += missing(c.partitions[i].replicas, c.partitions[i].origin)
	}
	return moves
}

func (c *cluster) openBrokers() []int { return slices.Sorted(slices.Values(slices.Concat(c.racks...))) }
