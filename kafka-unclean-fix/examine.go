package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/groups"
	"example.com/kafka-pipekit/pkg/wait"
)

// findings is what the cluster says about the leaderless partitions in scope.
type findings struct {
	state   *cluster.State // holds the whole of each topic with an outage
	outages []outage       // by topic and partition
	limits  limits
	// isrUnknown is why an old cluster cannot tell which brokers were last in sync.
	isrUnknown error
	// commits waits for the groups' positions, which are read meanwhile.
	commits func() commits
}

// commits is where groups stand, as far as that could be read.
type commits struct {
	positions map[assign.TopicPartition][]groups.Position
	gap       error
}

// completedBy adds the groups that only a later read has. The earlier offset
// stands, since a consumer that has reset would otherwise vanish from the account.
func (c commits) completedBy(later commits) commits {
	if later.positions == nil {
		return commits{c.positions, cmp.Or(c.gap, later.gap)}
	}
	merged := map[assign.TopicPartition][]groups.Position{}
	maps.Copy(merged, c.positions)
	for tp, positions := range later.positions {
		for _, position := range positions {
			if !slices.ContainsFunc(c.positions[tp], func(p groups.Position) bool { return p.Group == position.Group && p.Store == position.Store }) {
				merged[tp] = append(slices.Clip(merged[tp]), position)
			}
		}
	}
	return commits{merged, later.gap}
}

// commitPatience keeps a coordinator that does not answer from holding up the rest.
const commitPatience = 4 * time.Second

// examine only reads. On a healthy cluster it costs one request.
func (r *run) examine(ctx context.Context) (*findings, error) {
	state, err := r.cluster.Metadata(ctx, r.scope.topicsToRead())
	if err != nil {
		return nil, err
	}
	if err := r.scope.check(state); err != nil {
		return nil, err
	}
	f := &findings{state: state, commits: func() commits { return commits{} }}
	leaderless := r.scope.leaderless(state)
	if len(leaderless) == 0 {
		return f, nil
	}
	topics := cluster.TopicsOf(leaderless)
	f.commits = sync.OnceValue(func() commits { return r.readCommits(ctx, topics) })
	go f.commits()
	state.MovesUnknown = r.cluster.AddMoves(ctx, state) // without a controller the logs can still be compared
	f.isrUnknown = r.cluster.RecallISRs(ctx, state, leaderless)
	f.outages = outagesOf(state, leaderless)

	var eligible map[assign.TopicPartition]cluster.Eligible
	var meanwhile sync.WaitGroup
	meanwhile.Go(func() {
		if eligible, err = r.cluster.EligibleLeaders(ctx, leaderless); err != nil {
			err = fmt.Errorf("cannot read the eligible leader replicas: %w", err)
		} else {
			f.limits, err = r.readLimits(ctx, state)
		}
	})
	r.measure(ctx, f)
	meanwhile.Wait()
	for i := range f.outages {
		f.outages[i].eligible = eligible[f.outages[i].TopicPartition]
	}
	return f, cmp.Or(err, ctx.Err())
}

func outagesOf(state *cluster.State, leaderless []assign.TopicPartition) []outage {
	outages := make([]outage, len(leaderless))
	for i, tp := range leaderless {
		o := &outages[i]
		o.Partition = state.Partition(tp)
		for _, id := range survivorsOf(state, o.Partition) {
			o.survivors = append(o.survivors, survivor{broker: id, unmeasured: errNotAsked})
		}
	}
	return outages
}

// blindSpot is empty unless "the whole cluster" may be only a part of it.
func (r *run) blindSpot(ctx context.Context) string {
	if !r.scope.wholeCluster() {
		return ""
	}
	if hidden, err := r.cluster.MayHideTopics(ctx); !hidden && err == nil {
		return ""
	}
	return "ACLs may hide other topics; seeing all needs " + cluster.SeeAllTopics
}

var errNotAsked = errors.New("not asked")

func survivorsOf(state *cluster.State, p *cluster.Partition) (alive []assign.BrokerID) {
	for _, id := range p.Replicas {
		if state.Serves(p, id) {
			alive = append(alive, id)
		}
	}
	return alive
}

// measure gives a broker that has only just started a moment to open its logs.
func (r *run) measure(ctx context.Context, f *findings) {
	deadline := time.Now().Add(time.Second)
	for {
		replicas, survivors := f.unmeasured()
		tails, failures := r.cluster.Tails(ctx, f.state, replicas)
		for i, s := range survivors {
			s.Tail, s.unmeasured = tails[i], failures[replicas[i]]
		}
		if len(failures) == 0 {
			return
		}
		if now, err := r.cluster.Metadata(ctx, r.scope.topicsToRead()); err == nil {
			f.forgetRecovered(now) // their logs move while they are measured
		}
		if time.Now().After(deadline) || wait.Sleep(ctx, 250*time.Millisecond) != nil {
			return
		}
	}
}

// failedDisks lists the brokers that are up, but whose copy of a leaderless partition is not.
func (f *findings) failedDisks() (ids []assign.BrokerID) {
	for _, o := range f.outages {
		for _, id := range o.Offline {
			if f.state.Live(id) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

func (f *findings) forgetRecovered(now *cluster.State) {
	f.outages = slices.DeleteFunc(f.outages, func(o outage) bool {
		if p := now.Partition(o.TopicPartition); p != nil {
			o.Leader = p.Leader
		}
		return o.Leader != assign.NoLeader
	})
}

func (f *findings) unmeasured() (replicas []cluster.Replica, survivors []*survivor) {
	replicas = make([]cluster.Replica, 0, 2*len(f.outages))
	for _, o := range f.outages {
		for i := range o.survivors {
			if s := &o.survivors[i]; s.unmeasured != nil {
				replicas, survivors = append(replicas, cluster.Replica{TopicPartition: o.TopicPartition, Broker: s.broker}), append(survivors, s)
			}
		}
	}
	return replicas, survivors
}

func (r *run) readLimits(ctx context.Context, state *cluster.State) (l limits, err error) {
	l.oldController, l.kraft = !r.cluster.HasReassignmentAPI(), !r.cluster.RunsOnZooKeeper()
	if l.unlistable, err = r.cluster.Unlistable(ctx, state); err != nil {
		return l, fmt.Errorf("cannot list the registered brokers: %w", err)
	}
	if l.cannotReorder = state.MovesUnknown; l.cannotReorder == nil && l.oldController {
		var moves map[assign.TopicPartition]cluster.Move
		if moves, l.cannotReorder = r.cluster.Moves(ctx); len(moves) > 0 {
			l.cannotReorder = errors.New("a move is under way, and before Kafka 2.4 there is only one at a time")
		}
	}
	return l, nil
}

func (r *run) readCommits(ctx context.Context, topics cluster.Topics) commits {
	ctx, cancel := context.WithTimeout(ctx, commitPatience)
	defer cancel()
	survey, err := groups.ReadVisible(ctx, r.cluster, topics)
	if err != nil {
		return commits{gap: fmt.Errorf("cannot read the groups: %w", err)}
	}
	return commits{survey.Positions(), survey.Err()}
}

// weighCommits notes how far consumers have read in each partition.
func (f *findings) weighCommits() {
	positions := f.commits().positions
	for i := range f.outages {
		o := &f.outages[i]
		for _, position := range positions[o.TopicPartition] {
			o.furthestCommit = assign.Known(max(o.furthestCommit.Value, position.Offset))
		}
	}
}
