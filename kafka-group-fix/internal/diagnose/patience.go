package diagnose

import (
	"cmp"
	"slices"
	"time"

	"example.com/kafka-pipekit/pkg/cluster"
)

// settleTime is how long a rebalance in passing is given to end: a consumer's
// usual heartbeat interval, and a little more.
const settleTime = 4 * time.Second

// Verdict says what to make of a look at a group's members.
type Verdict int

// The verdicts.
const (
	Settled   Verdict = iota // its findings stand
	LookAgain                // it is too early to say
	Unsettled                // it has had its time, and is rebalancing
)

// Patience tells what lasts from what passes. Between the two halves of a
// cooperative rebalance a group is stable with partitions unowned, so that
// finding has a clock of its own. No group is waited for beyond twice settleTime.
type Patience struct {
	began        time.Time
	unownedSince map[string]time.Time
}

// NewPatience starts the wait for all groups.
func NewPatience(now time.Time) Patience { return Patience{now, map[string]time.Time{}} }

// Judge takes each look at a group, with what Members found in it.
func (p Patience) Judge(group string, membership cluster.Membership, found []Finding, now time.Time) Verdict {
	if membership.Rebalancing() && !membership.Opaque {
		delete(p.unownedSince, group)
		if now.Sub(p.began) < settleTime {
			return LookAgain
		}
		return Unsettled
	}
	if slices.ContainsFunc(found, func(finding Finding) bool { return finding.Kind == UnownedPartitions }) {
		p.unownedSince[group] = cmp.Or(p.unownedSince[group], now)
		if now.Sub(p.unownedSince[group]) < settleTime {
			return LookAgain
		}
	}
	return Settled
}
