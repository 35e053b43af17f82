package main

import (
	"errors"
	"fmt"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// limits is what the controller allows.
type limits struct {
	oldController bool // before Kafka 2.4
	kraft         bool
	cannotReorder error // why no replica list can be changed now
	unlistable    func(*cluster.Partition) []assign.BrokerID
}

// longestOrderedList is the most replicas whose order survives an old
// controller, which passes them through a set.
const longestOrderedList = 4

// election is the way to make one survivor the leader.
type election struct {
	*outage
	chosen *survivor
	// order has the chosen broker first; it is nil if Kafka would choose it anyway.
	order   []assign.BrokerID
	dropped []assign.BrokerID // dead brokers that order has to leave out
}

// plan is what an executing run would do.
type plan struct {
	elections []election
	leftOut   cluster.Failures[assign.TopicPartition] // work that remains
	refused   cluster.Failures[assign.TopicPartition] // what was asked for cannot be done
	recovered int                                     // found a leader by themselves while we worked
}

var (
	errNoSurvivor = errors.New("no replica is alive")
	errNotNamed   = errors.New("an internal topic is elected only if --topic names it")
)

func makePlan(f *findings, s *scope, forced assign.Optional[assign.BrokerID]) *plan {
	p := &plan{leftOut: cluster.Failures[assign.TopicPartition]{}, refused: cluster.Failures[assign.TopicPartition]{}}
	for i := range f.outages {
		o := &f.outages[i]
		if err := reasonToWait(o, f.state, s, forced.Known); err != nil {
			p.leftOut[o.TopicPartition] = err
		} else if e, err := planElection(o, forced, f.limits); err != nil {
			p.refused[o.TopicPartition] = err
		} else {
			p.elections = append(p.elections, e)
		}
	}
	if f.limits.oldController {
		p.refuseWiderSwitches(f.state)
	}
	return p
}

func reasonToWait(o *outage, state *cluster.State, s *scope, forced bool) error {
	switch blind := o.firstUnmeasured(); {
	case len(o.survivors) == 0:
		return errNoSurvivor
	case !s.allows(state.Topic(o.Topic)):
		return errNotNamed
	case forced:
		return nil
	case blind != nil:
		return fmt.Errorf("broker %d is alive but could not be measured (%w); try again, or choose with --leader", blind.broker, blind.unmeasured)
	}
	for _, id := range s.reviewedSurvivors(o.TopicPartition) {
		if slices.Contains(o.Replicas, id) && !state.Live(id) {
			return fmt.Errorf("broker %d has died since the document was made, so more may be lost than it shows; make it again", id)
		}
	}
	return nil
}

func planElection(o *outage, forced assign.Optional[assign.BrokerID], l limits) (election, error) {
	e := election{outage: o, chosen: o.choice(forced)}
	theirs := o.kafkaChoice()
	switch {
	case e.chosen == nil:
		return e, fmt.Errorf("broker %d has no live copy of it; the survivors are %s", forced.Value, assign.FormatIDs(o.survivorIDs()))
	case e.chosen == theirs:
		return e, nil
	case o.entitled() != nil:
		return e, fmt.Errorf("the controller will elect broker %d, which was in sync and is back", theirs.broker)
	}
	e = e.without(l.unlistable(o.Partition))
	why := l.cannotReorder
	switch {
	case l.oldController && len(o.Replicas) > longestOrderedList:
		why = fmt.Errorf("before Kafka 2.4 the controller shuffles a list of over %d replicas", longestOrderedList)
	case l.oldController && len(assign.Without(e.order, o.survivorIDs())) > 0:
		why = errors.New("a live broker's disk has failed, and before Kafka 2.4 that would block every move")
	case l.wouldStrand(e):
		why = errors.New("a move is adding an unregistered broker, and could then never end")
	}
	if why != nil {
		ahead := o.survivorIDs()[:slices.Index(o.survivorIDs(), e.chosen.broker)]
		return e, fmt.Errorf("cannot put broker %d first: %w; stop %s and run this again, or settle for --leader %d", e.chosen.broker, why, brokers(ahead), theirs.broker)
	}
	return e, nil
}

// wouldStrand reports whether the order leaves out a broker that a move is
// adding. KRaft would have it both arrive and leave.
func (l limits) wouldStrand(e election) bool {
	return l.kraft && e.Move != nil && overlap(e.dropped, e.Move.Adding)
}

// without builds the order from a move's target, never from the union that
// Metadata shows, so that the move goes on. A departing replica that is chosen
// joins the target until it has been elected.
func (e election) without(dead []assign.BrokerID) election {
	first := []assign.BrokerID{e.chosen.broker}
	e.order, e.dropped = slices.Concat(first, assign.Without(e.Target(), slices.Concat(first, dead))), dead
	return e
}

// refuseWiderSwitches gives up each topic whose switch would also elect a
// partition that is not being elected on purpose.
func (p *plan) refuseWiderSwitches(state *cluster.State) {
	intended, verdicts := map[assign.TopicPartition]bool{}, map[string]error{}
	for _, e := range p.elections {
		intended[e.TopicPartition], verdicts[e.Topic] = true, nil
	}
	for topic := range verdicts {
		var others []assign.TopicPartition
		for _, other := range state.PartitionsOf(topic) {
			if other.Leader == assign.NoLeader && !intended[other.TopicPartition] && len(survivorsOf(state, &other)) > 0 {
				others = append(others, other.TopicPartition)
			}
		}
		if len(others) > 0 {
			verdicts[topic] = fmt.Errorf("before Kafka 2.4 a whole topic is switched, which would also elect %s; give --topic %s once all can be elected", assign.Some(others), topic)
		}
	}
	p.keep(func(e election) bool {
		p.refused.Add(e.TopicPartition, verdicts[e.Topic])
		return verdicts[e.Topic] == nil
	})
}

func (p *plan) keep(wanted func(election) bool) {
	p.elections = slices.DeleteFunc(p.elections, func(e election) bool { return !wanted(e) })
}

// refuse takes the failed partitions out of the elections.
func (p *plan) refuse(doing string, failures cluster.Failures[assign.TopicPartition]) {
	p.keep(func(e election) bool {
		if err := failures[e.TopicPartition]; err != nil {
			p.refused[e.TopicPartition] = fmt.Errorf("%s: %w", doing, err)
		}
		return failures[e.TopicPartition] == nil
	})
}

func (p *plan) partitions() []assign.TopicPartition {
	partitions := make([]assign.TopicPartition, len(p.elections))
	for i, e := range p.elections {
		partitions[i] = e.TopicPartition
	}
	return partitions
}

// brokers spells a set for people: "broker 1", "brokers 1,4".
func brokers(ids []assign.BrokerID) string {
	if ids = slices.Compact(slices.Sorted(slices.Values(ids))); len(ids) == 1 {
		return "broker " + assign.FormatIDs(ids)
	}
	return "brokers " + assign.FormatIDs(ids)
}
