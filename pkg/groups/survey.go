// Package groups reads where consumer groups stand, active or not, in Kafka and
// in ZooKeeper, and accounts for whatever it could not read.
//
// A missing commit is unknown, never zero. Readers that keep their offsets
// elsewhere, as Spark and Flink do, are invisible. Reading changes nothing: in
// particular it never makes the brokers create __consumer_offsets.
package groups

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// Survey is the groups at about one moment. It is complete only if it has no Gaps.
type Survey struct {
	Groups []Group // by id, those without a commit in scope included
	Gaps   []Gap
	// State holds the topics in scope and __consumer_offsets, read just before the groups.
	State *cluster.State
}

// Group is one group id, in whichever stores know it.
type Group struct {
	cluster.ListedGroup
	InKafka bool // false if no broker listed it; then only ID is set above
	// Kafka holds its commits or, for a share group, its start offsets. It is
	// nil, not empty, where a gap hides them.
	Kafka            cluster.Commits
	ZooKeeper        map[assign.TopicPartition]int64
	ZooKeeperMembers []string
	Membership       cluster.Membership // empty until ReadMembers
}

// Shares reports whether it is a share group, whose members take turns at a partition.
func (g *Group) Shares() bool { return g.Type == "share" }

// Store is where a position is kept.
type Store string

// The stores.
const (
	Kafka      Store = "Kafka"
	ZooKeeper  Store = "ZooKeeper"
	ShareState Store = "share state"
)

// Position is the next offset that a group will read from a partition.
type Position struct {
	Group  string
	Store  Store
	Offset int64
}

// Positions lists each partition's readers, by group. A group that has an
// offset in both stores is there twice, since either may be the one in use.
func (s *Survey) Positions() map[assign.TopicPartition][]Position {
	positions := map[assign.TopicPartition][]Position{}
	for i := range s.Groups {
		group, store := &s.Groups[i], Kafka
		if group.Shares() {
			store = ShareState
		}
		for tp, commit := range group.Kafka {
			positions[tp] = append(positions[tp], Position{group.ID, store, commit.Offset})
		}
		for tp, offset := range group.ZooKeeper {
			positions[tp] = append(positions[tp], Position{group.ID, ZooKeeper, offset})
		}
	}
	return positions
}

// Group is nil if no such group was seen.
func (s *Survey) Group(id string) *Group {
	if i, found := slices.BinarySearchFunc(s.Groups, id, func(g Group, id string) int { return strings.Compare(g.ID, id) }); found {
		return &s.Groups[i]
	}
	return nil
}

// Err is nil if everything was read. Otherwise it has a line for each gap.
func (s *Survey) Err() error {
	lines := make([]error, len(s.Gaps))
	for i, gap := range s.Gaps {
		lines[i] = gap
	}
	return errors.Join(lines...)
}

// Gap is something that could not be read, and why. It may hide a reader of any topic.
type Gap struct {
	Store  Store
	Groups []string // those known to be affected
	// Partitions of __consumer_offsets whose groups, of unknown names, no broker serves.
	Partitions []int32
	Cause      error
}

// NoCoordinator reports whether the cause is a coordinator that is down, loading or missing.
func (g Gap) NoCoordinator() bool {
	return g.Store == Kafka && !errors.Is(g.Cause, cluster.ErrDenied) && (len(g.Partitions) > 0 || cluster.Transient(g.Cause))
}

// Subject names what the gap hides.
func (g Gap) Subject() string {
	switch {
	case len(g.Groups) == 1:
		return "group " + strconv.Quote(g.Groups[0])
	case len(g.Groups) > 1:
		return "groups " + assign.Some(g.Groups)
	case len(g.Partitions) > 0:
		var homes []assign.TopicPartition
		for _, number := range g.Partitions {
			homes = append(homes, assign.TopicPartition{Topic: cluster.GroupsTopic, Partition: number})
		}
		return "the groups in " + assign.Some(homes)
	}
	return "some groups"
}

func (g Gap) Error() string {
	return fmt.Sprintf("cannot read %s from %s: %v", g.Subject(), g.Store, g.Cause)
}

func (g Gap) Unwrap() error { return g.Cause }

// byCause calls add once for each distinct cause, with the things that it befell.
func byCause[K cmp.Ordered](failures cluster.Failures[K], add func([]K, error)) {
	things := map[string][]K{}
	for _, key := range slices.Sorted(maps.Keys(failures)) {
		text := failures[key].Error()
		things[text] = append(things[text], key)
	}
	for _, text := range slices.Sorted(maps.Keys(things)) {
		add(things[text], failures[things[text][0]])
	}
}

// gapsOf gathers the groups that failed for the same cause.
func gapsOf(store Store, failures cluster.Failures[string]) (gaps []Gap) {
	byCause(failures, func(ids []string, cause error) { gaps = append(gaps, Gap{Store: store, Groups: ids, Cause: cause}) })
	return gaps
}
