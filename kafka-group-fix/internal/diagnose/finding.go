// Package diagnose decides what is wrong with a group and how to mend it. It
// works on what has been read, and asks nothing.
package diagnose

import (
	"fmt"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// Kind names a finding in the JSON report.
type Kind string

// The kinds of finding.
const (
	NoCoordinator      Kind = "coordinator-unavailable"
	BeyondLogEnd       Kind = "commit-beyond-log-end"
	BeforeLogStart     Kind = "commit-before-log-start"
	MovedBackwards     Kind = "commit-moved-backwards"
	MixedSubscriptions Kind = "mixed-subscriptions"
	UnownedPartitions  Kind = "unowned-partitions"
	Rebalances         Kind = "repeated-rebalances"
	OnlyInZooKeeper    Kind = "offsets-only-in-zookeeper"
	ZooKeeperDiffers   Kind = "zookeeper-offsets-differ"
	SurplusMembers     Kind = "more-members-than-partitions"
	Leaderless         Kind = "partition-leaderless"
	NotChecked         Kind = "not-checked"
)

// WorstFirst is the order of a report.
var WorstFirst = []Kind{
	NoCoordinator, BeyondLogEnd, BeforeLogStart, MovedBackwards, MixedSubscriptions, UnownedPartitions,
	Rebalances, OnlyInZooKeeper, ZooKeeperDiffers, SurplusMembers, Leaderless, NotChecked,
}

// Finding is one thing that is wrong, with its evidence.
type Finding struct {
	Kind       Kind                    `json:"kind"`
	Group      string                  `json:"group,omitempty"`
	Summary    string                  `json:"summary"`
	Members    []cluster.Member        `json:"members,omitempty"`
	Partitions []assign.TopicPartition `json:"partitions,omitempty"`
	Offsets    []Offset                `json:"offsets,omitempty"`
}

func found(kind Kind, group, format string, args ...any) Finding {
	return Finding{Kind: kind, Group: group, Summary: fmt.Sprintf("group %q: ", group) + fmt.Sprintf(format, args...)}
}

// Offset is the evidence about one partition. What does not apply is nil.
type Offset struct {
	assign.TopicPartition
	Earlier   *int64 `json:"earlier,omitempty"`
	Commit    *int64 `json:"commit,omitempty"`
	ZooKeeper *int64 `json:"zookeeper,omitempty"`
	LogStart  *int64 `json:"log_start,omitempty"`
	LogEnd    *int64 `json:"log_end,omitempty"`
	Records   *int64 `json:"records,omitempty"` // how far apart the two are
}

// Log is the offsets at which a partition can be read.
type Log struct {
	Start, End int64
	// Written is past End where the leader holds records that are not yet
	// readable. After a change of leader, a sound commit can lie between the two.
	Written int64
}

// Nearest is the valid offset closest to a given one.
func (l Log) Nearest(offset int64) int64 {
	if offset > max(l.End, l.Written) {
		return l.End
	}
	return max(offset, l.Start)
}

// Logs is what is known of the partitions that groups have offsets for. One
// that is in neither map no longer exists.
type Logs struct {
	Measured   map[assign.TopicPartition]Log
	Unmeasured cluster.Failures[assign.TopicPartition]
}

func (l Logs) exists(tp assign.TopicPartition) bool {
	_, measured := l.Measured[tp]
	return measured || l.Unmeasured[tp] != nil
}
