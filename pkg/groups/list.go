package groups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// list finds the wanted groups, and notes each reason why there may be more.
func (r *reader) list(ctx context.Context, state *cluster.State) []cluster.ListedGroup {
	homes := state.PartitionsOf(cluster.GroupsTopic)
	var listed []cluster.ListedGroup
	if len(homes) > 0 {
		listed = r.listAtLeaders(ctx, homes)
	} else {
		listed = r.listEverywhere(ctx, state)
	}
	listed = slices.DeleteFunc(listed, func(group cluster.ListedGroup) bool { return !r.wanted(group.ID) })
	missing := r.missing(listed)
	if len(r.only) == 0 || len(missing) > 0 {
		if err := r.c.SeesEveryGroup(ctx); err != nil {
			r.gaps = append(r.gaps, Gap{Store: Kafka, Groups: missing, Cause: err})
		}
	}
	return listed
}

// missing is the named groups that are not in the list.
func (r *reader) missing(listed []cluster.ListedGroup) []string {
	present := map[string]bool{}
	for _, group := range listed {
		present[group.ID] = true
	}
	return slices.DeleteFunc(slices.Clone(r.only), func(id string) bool { return present[id] })
}

func (r *reader) listAtLeaders(ctx context.Context, homes []cluster.Partition) []cluster.ListedGroup {
	home := func(id string) cluster.Partition { return homes[cluster.GroupPartition(id, len(homes))] }
	needed := homes
	if len(r.only) > 0 {
		needed = nil
		for _, id := range r.only {
			needed = append(needed, home(id))
		}
	}
	r.unserved = r.c.IdleCoordinators(ctx, needed, len(homes))
	var brokers []assign.BrokerID
	for _, p := range needed {
		if r.unserved[p.Partition] == nil {
			brokers = append(brokers, p.Leader)
		}
	}
	listed, failures := r.c.ListGroups(ctx, brokers)
	for _, p := range needed {
		r.unserved.Add(p.Partition, cmp.Or(r.unserved[p.Partition], failures[p.Leader]))
	}
	// A broker that is handing a partition over may still list its groups.
	atHome := map[string]bool{}
	for _, group := range listed {
		atHome[group.ID] = atHome[group.ID] || group.Coordinator == home(group.ID).Leader
	}
	listed = slices.DeleteFunc(listed, func(group cluster.ListedGroup) bool {
		return atHome[group.ID] && group.Coordinator != home(group.ID).Leader
	})
	missing := r.missing(listed)
	byCause(r.unserved, func(numbers []int32, cause error) {
		affected := slices.DeleteFunc(slices.Clone(missing), func(id string) bool { return !slices.Contains(numbers, home(id).Partition) })
		if len(r.only) == 0 || len(affected) > 0 {
			r.gaps = append(r.gaps, Gap{Store: Kafka, Groups: affected, Partitions: numbers, Cause: cause})
		}
	})
	return listed
}

// listEverywhere is for when __consumer_offsets does not show. Either no group
// has ever used the cluster, or an ACL hides the topic and its health with it.
func (r *reader) listEverywhere(ctx context.Context, state *cluster.State) []cluster.ListedGroup {
	listed, failures := r.c.ListGroups(ctx, state.LiveIDs())
	absent := state.Absent[cluster.GroupsTopic]
	var cause error
	switch {
	case len(r.only) > 0 && len(r.missing(listed)) == 0:
	case absent != nil && !errors.Is(absent, cluster.ErrUnknownTopic):
		cause = fmt.Errorf("%s: %w", cluster.GroupsTopic, absent)
	case len(listed) > 0:
		cause = fmt.Errorf("%s: %w: this needs Describe on the topic", cluster.GroupsTopic, cluster.ErrDenied)
	default:
		cause = failures.Err()
	}
	if cause != nil {
		r.gaps = append(r.gaps, Gap{Store: Kafka, Groups: r.missing(listed), Cause: cause})
	}
	return listed
}
