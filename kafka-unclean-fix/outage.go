package main

import (
	"cmp"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// outage is a partition without a leader, and the evidence about it.
type outage struct {
	*cluster.Partition
	eligible  cluster.Eligible
	survivors []survivor // in the order of the replica list
	// furthestCommit shows that the log once reached at least this far.
	furthestCommit assign.Optional[int64]
}

// survivor is a live copy. Its Tail is valid only if it was measured.
type survivor struct {
	broker assign.BrokerID
	cluster.Tail
	unmeasured error
}

// prospect sorts outages, worst first.
type prospect int

const (
	noReplicaAlive prospect = iota
	onlyStaleSurvive
	losslessIfBack
)

func (p prospect) String() string {
	return [...]string{"no_replica_alive", "only_stale_replicas", "lossless_if_broker_returns"}[p]
}

func (o *outage) prospect() prospect {
	switch {
	case len(o.survivors) == 0:
		return noReplicaAlive
	case len(o.ISR)+len(o.eligible.Replicas) == 0:
		return onlyStaleSurvive
	}
	return losslessIfBack
}

// complete lists the brokers that hold every committed record.
func (o *outage) complete() []assign.BrokerID {
	holders := slices.Concat(o.ISR, o.eligible.Replicas)
	slices.Sort(holders)
	return slices.Compact(holders)
}

func (o *outage) survivor(id assign.BrokerID) *survivor {
	if i := slices.IndexFunc(o.survivors, func(s survivor) bool { return s.broker == id }); i >= 0 {
		return &o.survivors[i]
	}
	return nil
}

func (o *outage) survivorIDs() []assign.BrokerID {
	ids := make([]assign.BrokerID, len(o.survivors))
	for i, s := range o.survivors {
		ids[i] = s.broker
	}
	return ids
}

// entitled is the survivor that the controller elects whatever the order, if there is one.
func (o *outage) entitled() *survivor {
	claims := o.eligible.Replicas
	if len(o.ISR)+len(claims) == 0 {
		claims = o.eligible.LastLeader[:min(1, len(o.eligible.LastLeader))]
	}
	for i := range o.survivors {
		if id := o.survivors[i].broker; slices.Contains(o.ISR, id) || slices.Contains(claims, id) {
			return &o.survivors[i]
		}
	}
	return nil
}

// kafkaChoice is whom an unclean election would choose as things stand.
func (o *outage) kafkaChoice() *survivor {
	if len(o.survivors) == 0 {
		return nil
	}
	return cmp.Or(o.entitled(), &o.survivors[0])
}

// withoutEpochs is why the survivors can be ranked by log end alone, if that is so.
func (o *outage) withoutEpochs() error {
	var why error
	contenders := 0
	for _, s := range o.survivors {
		if s.unmeasured == nil && !s.Empty {
			contenders, why = contenders+1, cmp.Or(why, s.NoEpoch)
		}
	}
	if contenders < 2 {
		return nil
	}
	return why
}

// best is the survivor with the newest epoch and then the longest log: what a
// longer log holds from an older epoch, a later leader has already discarded.
// Ties go to the earlier replica. It is nil unless every survivor was measured.
func (o *outage) best() *survivor {
	if len(o.survivors) == 0 || o.firstUnmeasured() != nil {
		return nil
	}
	byEpoch := o.withoutEpochs() == nil
	best := &o.survivors[0]
	for i := range o.survivors {
		if s := &o.survivors[i]; s.beats(best, byEpoch) {
			best = s
		}
	}
	return cmp.Or(o.entitled(), best)
}

func (s *survivor) beats(other *survivor, byEpoch bool) bool {
	switch {
	case s.Empty != other.Empty: // an emptied log has no epoch, so however far it ends, it may be of an abandoned history
		return other.Empty
	case byEpoch && s.Epoch != other.Epoch:
		return s.Epoch > other.Epoch
	}
	return s.End > other.End
}

func (o *outage) firstUnmeasured() *survivor {
	if i := slices.IndexFunc(o.survivors, func(s survivor) bool { return s.unmeasured != nil }); i >= 0 {
		return &o.survivors[i]
	}
	return nil
}

// choice is whom we would elect, or nil.
func (o *outage) choice(forced assign.Optional[assign.BrokerID]) *survivor {
	if forced.Known {
		return o.survivor(forced.Value)
	}
	return o.best()
}

// difference is how much further the chosen log reaches than Kafka's choice.
func (o *outage) difference(chosen *survivor) assign.Optional[int64] {
	if theirs := o.kafkaChoice(); chosen != nil && chosen.unmeasured == nil && theirs.unmeasured == nil {
		return assign.Known(chosen.End - theirs.End)
	}
	return assign.Optional[int64]{}
}

// lostAtLeast counts the offsets that a consumer has passed and the chosen log
// lacks. Without such a commit the loss is unknown, never zero.
func (o *outage) lostAtLeast(chosen *survivor) assign.Optional[int64] {
	if chosen == nil || chosen.unmeasured != nil || !o.furthestCommit.Known || o.furthestCommit.Value <= chosen.End {
		return assign.Optional[int64]{}
	}
	return assign.Known(o.furthestCommit.Value - chosen.End)
}
