// Package plan turns a document and a request into a checked plan.
//
// A partition's "from" is always the list that the cluster really has. An input
// that carries one is an earlier run's output, and its changes are built upon.
package plan

import (
	"errors"
	"fmt"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/command"
)

// Result is a plan and what there is to say about it.
type Result struct {
	Document    *assign.Document
	Brokers     []Broker // by id
	Cost        Cost
	FewestMoves assign.Optional[int] // lower bounds for meeting the goals, whatever the budget
	FewestBytes assign.Optional[int64]
	Warnings    []string
	WorkRemains bool
	Unmet       bool // the plan stops short of a balance of bytes
}

// planner edits the document in place, so that a small change to a huge
// cluster costs no second copy of it.
type planner struct {
	Request
	Result
	brokers   *roster
	racks     rackAudit
	changed   []int // the partitions that have a "from"
	skipped   []assign.TopicPartition
	postponed int  // moves that the budget did not cover
	showsISR  bool // for some partition
	// unjudged holds, by partition, the list from before a replacement whose racks a later goal may repair.
	unjudged map[int][]assign.BrokerID
}

// Make plans what a valid request asks. It consumes doc, whose partitions may be in any order.
func Make(doc *assign.Document, request Request) (*Result, error) {
	p := &planner{Request: request, Result: Result{Document: doc}, brokers: newRoster(doc.Brokers)}
	p.racks.brokers, p.Partial, p.unjudged = p.brokers, doc.Partial, map[int][]assign.BrokerID{}
	if p.needsWhole() {
		doc.Sort()
	}
	if err := errors.Join(p.brokers.supplyRacks(slices.Concat(p.Racks, p.Add)), p.checkScope(doc)); err != nil {
		return nil, err
	}
	if p.Rollback {
		if err := p.invert(); err != nil {
			return nil, err
		}
	}
	touched := p.takeCensus()
	if err := p.admitGoals(); err != nil {
		return nil, err
	}
	p.doubtSilentBrokers()
	p.doubtSuppliedRacks()
	if !p.needsWhole() {
		p.keepOnly(touched)
	}
	if err := p.replace(touched); err != nil {
		return nil, err
	}
	if p.needsLayout() {
		if err := p.meetGoals(); err != nil {
			return nil, err
		}
	}
	if err := p.judgeRacks(); err != nil {
		return nil, err
	}
	p.leaveOutLeaderless()
	if err := p.checkSurvivors(); err != nil {
		return nil, err
	}
	p.tally()
	p.advise()
	p.trimDocument()
	if err := doc.Check(); err != nil {
		return nil, fmt.Errorf("the plan failed its own check: %w", err)
	}
	return &p.Result, nil
}

func (p *planner) warnf(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

// keepOnly drops all other partitions, and so spares sorting them. It renumbers
// the ascending indexes in kept to match.
func (p *planner) keepOnly(kept []int) {
	doc := p.Document
	for n, i := range kept {
		doc.Partitions[n], kept[n] = doc.Partitions[i], n
	}
	doc.Partitions = doc.Partitions[:len(kept)]
	doc.Sort()
}

// origin is the list that the cluster has.
func origin(partition *assign.Partition) []assign.BrokerID {
	if partition.From != nil {
		return partition.From
	}
	return partition.Replicas
}

func isChange(partition *assign.Partition) bool {
	return partition.From != nil && !slices.Equal(partition.From, partition.Replicas)
}

// change gives partition i a new replica list.
func (p *planner) change(i int, replicas []assign.BrokerID) {
	partition := &p.Document.Partitions[i]
	if partition.From == nil {
		partition.From = partition.Replicas
		p.changed = append(p.changed, i)
	}
	setReplicas(partition, replicas)
}

// setReplicas keeps each directory with its broker, as a path means nothing on another.
func setReplicas(partition *assign.Partition, replicas []assign.BrokerID) {
	if partition.LogDirs != nil {
		dirs := make([]string, len(replicas))
		for slot, id := range replicas {
			dirs[slot] = assign.AnyLogDir
			if earlier := slices.Index(partition.Replicas, id); earlier >= 0 {
				dirs[slot] = partition.LogDirs[earlier]
			}
		}
		partition.LogDirs = dirs
	}
	partition.Replicas = replicas
}

// leaveOutLeaderless also takes back what an earlier run planned for them.
func (p *planner) leaveOutLeaderless() {
	for _, i := range p.changed {
		if partition := &p.Document.Partitions[i]; partition.Leaderless() && isChange(partition) {
			setReplicas(partition, partition.From)
			p.skipped = append(p.skipped, partition.TopicPartition)
		}
	}
	if len(p.skipped) == 0 {
		return
	}
	slices.SortFunc(p.skipped, assign.TopicPartition.Compare)
	p.skipped = slices.Compact(p.skipped)
	p.WorkRemains = true
	p.warnf("left out %s with no leader: %s\n"+
		"An empty new replica could win the election and erase the survivors.\n"+
		"Bring a leader back first (kafka-unclean-fix shows how), then plan again.",
		command.Plural(len(p.skipped), "partition"), assign.Some(p.skipped))
}

// checkSurvivors refuses to drop every replica in sync while copying to no new one.
func (p *planner) checkSurvivors() error {
	var bereft []assign.TopicPartition
	for _, i := range p.changed {
		partition := &p.Document.Partitions[i]
		if len(partition.Replicas) >= len(partition.From) || !assign.ContainsAll(partition.From, partition.Replicas) {
			continue
		}
		inSync := func(id assign.BrokerID) bool { return slices.Contains(partition.ISR, id) }
		if slices.ContainsFunc(partition.From, inSync) && !slices.ContainsFunc(partition.Replicas, inSync) {
			bereft = append(bereft, partition.TopicPartition)
		}
	}
	if len(bereft) == 0 {
		return nil
	}
	return fmt.Errorf("%s would keep no replica that is in sync: %s\nlet the others catch up, then take a new snapshot",
		command.Plural(len(bereft), "partition"), assign.Some(bereft))
}

// trimDocument leaves the plan alone in the document or, for another run to
// read, the whole assignment with the brokers as they are now known.
func (p *planner) trimDocument() {
	doc := p.Document
	if p.KeepUnchanged {
		// The next run knows an emptied broker by its place in "from"; one that
		// has none there would be taken for a new broker and filled.
		doc.Brokers = p.brokers.listing(func(b *Broker) bool { return b.Before.Replicas > 0 || !p.empties(b.ID) })
		return
	}
	slices.Sort(p.changed)
	kept := doc.Partitions[:0]
	for _, i := range p.changed {
		if partition := doc.Partitions[i]; partition.From != nil {
			partition.Leader, partition.ISR = assign.Optional[assign.BrokerID]{}, nil
			kept = append(kept, partition)
		}
	}
	doc.Partitions, doc.Brokers, doc.ChangesOnly, doc.Partial = kept, nil, true, false
}
