package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
	"example.com/kafka-pipekit/pkg/groups"
)

// A consumer's restart makes two rebalances, and Streams probes with one every ten minutes.
const (
	tooManyRebalances = 3
	rebalanceWindow   = 5 * time.Minute
	tooLongRebalance  = time.Minute
)

// History is what a watch has seen of one group. Brokers keep no count of
// rebalances for clients to read, so these are a lower bound.
type History struct {
	settled        *cluster.Membership // as last seen between rebalances
	unsettledSince time.Time
	lastSeen       time.Time
	rebalances     []time.Time
	cameOrWent     map[string]cluster.Member
	commits        cluster.Commits
	stored         map[assign.TopicPartition]int64
	backwards      map[assign.TopicPartition]Offset // the longest step of each
}

// NewHistory starts one.
func NewHistory() *History {
	return &History{cameOrWent: map[string]cluster.Member{}, backwards: map[assign.TopicPartition]Offset{}}
}

// Observe adds a look at the group. One that a gap spoiled is ignored.
func (h *History) Observe(group *groups.Group, now time.Time) {
	if group.Kafka == nil || group.Shares() {
		return
	}
	for tp, commit := range group.Kafka {
		if earlier, known := h.commits[tp]; known {
			h.step(Offset{TopicPartition: tp, Commit: new(commit.Offset)}, earlier.Offset, commit.Offset)
		}
	}
	for tp, offset := range group.ZooKeeper {
		if earlier, known := h.stored[tp]; known {
			h.step(Offset{TopicPartition: tp, ZooKeeper: new(offset)}, earlier, offset)
		}
	}
	h.commits, h.stored = group.Kafka, group.ZooKeeper
	if membership := group.Membership; membership.State != "" && !membership.Opaque {
		h.observeMembers(membership, now)
	}
}

func (h *History) step(evidence Offset, from, to int64) {
	if longest, seen := h.backwards[evidence.TopicPartition]; to < from && (!seen || from-to > *longest.Records) {
		evidence.Earlier, evidence.Records = new(from), new(from-to)
		h.backwards[evidence.TopicPartition] = evidence
	}
}

func (h *History) observeMembers(membership cluster.Membership, now time.Time) {
	h.lastSeen = now
	if membership.Rebalancing() {
		h.unsettledSince = cmp.Or(h.unsettledSince, now)
		return
	}
	before, interrupted := h.settled, !h.unsettledSince.IsZero()
	h.settled, h.unsettledSince = &membership, time.Time{}
	if before == nil {
		return
	}
	changes := slices.Concat(absentFrom(before.Members, membership.Members), absentFrom(membership.Members, before.Members))
	for _, member := range changes {
		member.Owned = nil
		h.cameOrWent[member.ClientID+" "+member.Host] = member
	}
	if len(changes) == 0 && ownedCount(membership) > ownedCount(*before) {
		return // the second half of a cooperative rebalance
	}
	unchanged := len(changes) == 0 && before.Epoch == membership.Epoch && slices.EqualFunc(before.Members, membership.Members, sameTurn)
	if interrupted || !unchanged {
		h.rebalances = append(h.rebalances, now)
	}
}

// identity lets a static member restart, which causes no rebalance.
func identity(member cluster.Member) string { return cmp.Or(member.InstanceID, member.ID) }

func sameTurn(a, b cluster.Member) bool {
	return slices.Equal(a.Owned, b.Owned) && (a.ID != b.ID || a.Generation == b.Generation)
}

func absentFrom(these, others []cluster.Member) []cluster.Member {
	present := map[string]bool{}
	for _, member := range others {
		present[identity(member)] = true
	}
	return slices.DeleteFunc(slices.Clone(these), func(member cluster.Member) bool { return present[identity(member)] })
}

func ownedCount(membership cluster.Membership) (count int) {
	for _, member := range membership.Members {
		count += len(member.Owned)
	}
	return count
}

// Settled is the membership as last seen between rebalances, or nil.
func (h *History) Settled() *cluster.Membership { return h.settled }

// Findings judges what has been seen so far.
func (h *History) Findings(group string) (findings []Finding) {
	if len(h.backwards) > 0 {
		offsets := slices.SortedFunc(maps.Values(h.backwards), func(a, b Offset) int { return a.Compare(b.TopicPartition) })
		findings = append(findings, aboutOffsets(MovedBackwards, group, offsets))
	}
	var finding Finding
	switch stuck := h.lastSeen.Sub(h.unsettledSince); {
	case h.rebalancesOften():
		finding = found(Rebalances, group, "it rebalanced at least %d times while watched", len(h.rebalances))
	case !h.unsettledSince.IsZero() && stuck >= tooLongRebalance:
		finding = found(Rebalances, group, "it has been rebalancing for %s without settling", command.FormatDuration(stuck.Round(time.Second)))
	default:
		return findings
	}
	for _, client := range slices.Sorted(maps.Keys(h.cameOrWent)) {
		finding.Members = append(finding.Members, h.cameOrWent[client])
	}
	return append(findings, finding)
}

func (h *History) rebalancesOften() bool {
	for last := tooManyRebalances - 1; last < len(h.rebalances); last++ {
		if h.rebalances[last].Sub(h.rebalances[last+1-tooManyRebalances]) <= rebalanceWindow {
			return true
		}
	}
	return false
}
