package plan

import (
	"slices"

	"example.com/kafka-pipekit/kafka-swap-plan/internal/layout"
	"example.com/kafka-pipekit/pkg/assign"
)

// Cost is what carrying out a plan takes.
type Cost struct {
	Partitions    int
	Moves         int   // replicas to copy
	Bytes         int64 // of the moves whose size is known
	Unsized       int   // moves whose size is not
	Drops         int   // replicas removed and not replaced
	LeaderChanges int
}

// takeCensus counts what each broker holds, and returns the partitions that
// name a replaced broker or have a "from".
func (p *planner) takeCensus() (touched []int) {
	for _, pair := range p.Replace {
		p.brokers.get(pair.Source).replaced = true
	}
	touched = make([]int, 0, len(p.Document.Partitions)) // takes memory only where it is written
	anyDown := slices.ContainsFunc(p.Document.Brokers, func(b assign.Broker) bool { return b.Down })
	for i := range p.Document.Partitions {
		partition := &p.Document.Partitions[i]
		if partition.ISR != nil && len(partition.ISR) == 0 || anyDown && p.leaderIsDown(partition) {
			partition.Leader = assign.Known(assign.NoLeader)
		}
		for _, id := range departing(partition) {
			p.brokers.get(id).departing++
		}
		replaced := false
		for slot, id := range origin(partition) {
			broker := p.brokers.get(id)
			broker.member = true
			broker.Before.add(1, slot, partition)
			replaced = replaced || broker.replaced
			if partition.Leaderless() {
				broker.leaderless++
			}
		}
		if partition.From != nil {
			for _, id := range partition.Replicas {
				p.brokers.get(id).member = true
			}
		}
		if replaced || partition.From != nil {
			touched = append(touched, i)
		}
		p.showsISR = p.showsISR || partition.ISR != nil
	}
	return touched
}

func (l *Load) add(sign, slot int, partition *assign.Partition) {
	l.Replicas += sign
	l.Bytes += int64(sign) * partition.Size.Value
	if slot == 0 {
		l.Leaders += sign
	}
}

// tally works out the cost and each broker's load afterwards. A partition that
// ended where it began loses its "from".
func (p *planner) tally() {
	for _, broker := range p.brokers.members() {
		broker.After = broker.Before
	}
	var down []assign.BrokerID
	for _, i := range p.changed {
		partition := &p.Document.Partitions[i]
		if !isChange(partition) {
			partition.From = nil
			continue
		}
		p.Cost.add(partition)
		for slot, id := range partition.From {
			p.brokers.get(id).After.add(-1, slot, partition)
		}
		for slot, id := range partition.Replicas {
			broker := p.brokers.get(id)
			broker.After.add(1, slot, partition)
			if broker.Down && !slices.Contains(down, id) {
				down = append(down, id)
			}
		}
	}
	for _, broker := range p.brokers.members() {
		p.Brokers = append(p.Brokers, *broker)
	}
	if len(down) > 0 {
		p.warnf("the plan names %s, marked down.\n"+
			"The stock script refuses such a plan, and a move may never finish.\n"+
			"Start what is down, or replace or drain it in the same run.", layout.NameBrokers(down))
	}
}

func (c *Cost) add(partition *assign.Partition) {
	c.Partitions++
	c.Drops += max(0, len(partition.From)-len(partition.Replicas))
	if partition.From[0] != partition.Replicas[0] {
		c.LeaderChanges++
	}
	for _, id := range partition.Replicas {
		if slices.Contains(partition.From, id) {
			continue
		}
		c.Moves++
		c.Bytes += partition.Size.Value
		if !partition.Size.Known {
			c.Unsized++
		}
	}
}
