package groups

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/wait"
)

// Read finds the positions in these topics of every group, or only of those
// named. ZooKeeper is read if the cluster has an address for it. The error is
// for a cluster that cannot be asked at all; everything else is a gap. A
// coordinator that is loading is given a second or two, a missing one no time.
// A named topic that an ACL hides is a gap; for AllTopics, ask MayHideTopics.
func Read(ctx context.Context, c *cluster.Cluster, topics cluster.Topics, only ...string) (*Survey, error) {
	return read(ctx, c, topics, topics.With(cluster.GroupsTopic), only)
}

// ReadVisible is Read for all topics, or for ones that the caller has just seen.
// It spares a large cluster from describing them: its State holds only __consumer_offsets.
func ReadVisible(ctx context.Context, c *cluster.Cluster, topics cluster.Topics, only ...string) (*Survey, error) {
	return read(ctx, c, topics, cluster.Named(cluster.GroupsTopic), only)
}

func read(ctx context.Context, c *cluster.Cluster, topics, described cluster.Topics, only []string) (*Survey, error) {
	only = slices.Compact(slices.Sorted(slices.Values(only)))
	for pause := (wait.Backoff{Next: 100 * time.Millisecond, Longest: time.Second}); ; {
		r := reader{c: c, topics: topics, only: only, groups: map[string]*Group{}}
		survey, err := r.read(ctx, described)
		if err != nil || pause.Slept > time.Second || !cluster.CoordinatorChanging(survey.Err()) {
			return survey, err
		}
		if err := pause.Sleep(ctx); err != nil {
			return nil, err
		}
	}
}

type reader struct {
	c      *cluster.Cluster
	topics cluster.Topics
	only   []string // sorted
	groups map[string]*Group
	gaps   []Gap
	// unserved holds the partitions of __consumer_offsets whose groups may be missing from the list.
	unserved cluster.Failures[int32]
}

func (r *reader) wanted(id string) bool {
	_, named := slices.BinarySearch(r.only, id)
	return named || len(r.only) == 0
}

func (r *reader) read(ctx context.Context, described cluster.Topics) (*Survey, error) {
	state, err := r.c.Metadata(ctx, described)
	if err != nil {
		return nil, err
	}
	var old []cluster.ZooKeeperGroup
	var oldErr error
	var both sync.WaitGroup
	if r.c.HasZooKeeper() {
		both.Go(func() { old, oldErr = r.c.ZooKeeperGroups(ctx, r.wanted, r.topics) })
	}
	r.readCommits(ctx, r.list(ctx, state))
	both.Wait()
	r.addZooKeeper(old, oldErr, len(state.PartitionsOf(cluster.GroupsTopic)))

	for _, topic := range slices.Sorted(maps.Keys(state.Absent)) {
		// Brokers leave such a topic's commits out without a word.
		if err := state.Absent[topic]; topic != cluster.GroupsTopic && errors.Is(err, cluster.ErrDenied) {
			r.gaps = append(r.gaps, Gap{Store: Kafka, Cause: fmt.Errorf("%s: %w", topic, err)})
		}
	}
	survey := &Survey{Gaps: r.gaps, State: state}
	for _, id := range slices.Sorted(maps.Keys(r.groups)) {
		survey.Groups = append(survey.Groups, *r.groups[id])
	}
	return survey, ctx.Err()
}

func (r *reader) readCommits(ctx context.Context, listed []cluster.ListedGroup) {
	var committing, sharing []cluster.ListedGroup
	for _, entry := range listed {
		group := &Group{ListedGroup: entry, InKafka: true}
		if r.groups[entry.ID] = group; group.Shares() {
			sharing = append(sharing, entry)
		} else {
			committing = append(committing, entry)
		}
	}
	keep := func(store Store, found map[string]cluster.Commits, failures cluster.Failures[string]) {
		for id, commits := range found {
			maps.DeleteFunc(commits, func(tp assign.TopicPartition, _ cluster.Commit) bool { return !r.topics.Includes(tp.Topic) })
			r.groups[id].Kafka = commits
		}
		r.gaps = append(r.gaps, gapsOf(store, failures)...)
	}
	commits, failures := r.c.Commits(ctx, committing)
	keep(Kafka, commits, failures)
	starts, failures := r.c.ShareStarts(ctx, sharing)
	keep(ShareState, starts, failures)
}

func (r *reader) addZooKeeper(old []cluster.ZooKeeperGroup, err error, partitions int) {
	if err != nil {
		r.gaps = append(r.gaps, Gap{Store: ZooKeeper, Groups: r.only, Cause: err})
		return
	}
	failures := cluster.Failures[string]{}
	for _, stored := range old {
		group := r.groups[stored.ID]
		if group == nil {
			group = &Group{ListedGroup: cluster.ListedGroup{ID: stored.ID}}
			if !r.mayBeUnlisted(stored.ID, partitions) {
				group.Kafka = cluster.Commits{}
			}
			r.groups[stored.ID] = group
		}
		group.ZooKeeper, group.ZooKeeperMembers = stored.Offsets, stored.Members
		failures.Add(stored.ID, stored.Err)
	}
	r.gaps = append(r.gaps, gapsOf(ZooKeeper, failures)...)
}

// mayBeUnlisted reports whether a gap could be why no broker listed a group.
func (r *reader) mayBeUnlisted(id string, partitions int) bool {
	return partitions > 0 && r.unserved[cluster.GroupPartition(id, partitions)] != nil ||
		slices.ContainsFunc(r.gaps, func(gap Gap) bool {
			return gap.Store == Kafka && (len(gap.Groups)+len(gap.Partitions) == 0 || slices.Contains(gap.Groups, id))
		})
}
