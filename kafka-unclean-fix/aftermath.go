package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
)

// catchUpPatience is how long the other survivors get to join the ISR before a partition is called short of it.
const catchUpPatience = 3 * time.Second

// aftermath is what the elections have left for the operator, this run's and an interrupted one's alike.
type aftermath struct {
	Elected      []entry                 `json:"elected"`
	BeyondLogEnd []strandedCommit        `json:"commits_beyond_log_end"`
	BelowMinISR  []assign.TopicPartition `json:"below_min_isr"`
	LeftOut      []cluster.LeftOut       `json:"left_out"`

	revived    []*record
	unreadable error
}

type strandedCommit struct {
	Group string `json:"group"`
	assign.TopicPartition
	Offset int64 `json:"offset"`
	LogEnd int64 `json:"log_end"`
}

// conclude closes the records last, so that a run killed before it has spoken is spoken for by the next.
func (r *run) conclude(ctx context.Context, found *findings, p *plan) error {
	found.weighCommits()
	after := r.lookBack(ctx, found, p)
	r.tellOutcome(p, after)
	refill, err := r.tellDropped()
	if err != nil {
		return err
	}
	if err := r.book.closeFinished(); err != nil {
		return fmt.Errorf("cannot close the undo records: %w", err)
	}
	r.tellRemaining(p)
	if blind := r.blindSpot(ctx); blind != "" {
		r.session.Warnf("%s", blind)
	}
	switch {
	case len(p.refused) > 0:
		return fmt.Errorf("not elected: %w", p.refused.Err())
	case len(refill.Partitions) > 0:
		err = r.session.PassOn(refill)
	case r.scope.input != nil && len(p.leftOut) == 0:
		err = r.session.PassOn(r.scope.input)
	default:
		err = r.session.Report("unclean-fix", after)
	}
	if err == nil && len(p.leftOut)+len(refill.Partitions)+len(r.book.records) > 0 {
		return command.ErrWorkRemains
	}
	return err
}

func (r *run) lookBack(ctx context.Context, found *findings, p *plan) *aftermath {
	after := &aftermath{Elected: []entry{}, BeyondLogEnd: []strandedCommit{}, BelowMinISR: []assign.TopicPartition{}, LeftOut: cluster.ListLeftOut(p.leftOut)}
	ends := map[assign.TopicPartition]int64{}
	for _, e := range p.elections {
		if after.Elected = append(after.Elected, entryOf(e.outage, e.chosen)); e.chosen.unmeasured == nil {
			ends[e.TopicPartition] = e.chosen.End
		}
	}
	partitions := partitionsOf(r.book.sorted())
	if len(partitions) == 0 {
		return after
	}
	minimums, configErr := r.cluster.MinISR(ctx, partitions)
	state, err := r.cluster.Await(ctx, partitions, catchUpPatience, func(state *cluster.State, now *cluster.Partition) bool {
		return now.Leader == assign.NoLeader || len(now.ISR) >= minimums[now.Topic] || len(survivorsOf(state, now)) < minimums[now.Topic]
	})
	if after.unreadable = errors.Join(configErr, err); err != nil {
		return after
	}
	for _, rec := range r.book.sorted() {
		if now := state.Partition(rec.TopicPartition); now != nil && now.Leader == rec.Leader {
			if after.revived = append(after.revived, rec); len(now.ISR) < minimums[rec.Topic] {
				after.BelowMinISR = append(after.BelowMinISR, rec.TopicPartition)
			}
		}
	}
	r.findStrandedCommits(ctx, after, found.commits(), ends)
	return after
}

// findStrandedCommits prefers commits read before the election, since a consumer may since have reset.
func (r *run) findStrandedCommits(ctx context.Context, after *aftermath, seen commits, ends map[assign.TopicPartition]int64) {
	if len(after.revived) == 0 {
		return
	}
	unknownEnds := map[assign.BrokerID][]assign.TopicPartition{}
	for _, rec := range after.revived {
		if _, known := ends[rec.TopicPartition]; !known {
			unknownEnds[rec.Leader] = append(unknownEnds[rec.Leader], rec.TopicPartition)
		}
	}
	measured, failures := r.cluster.ReplicaOffsets(ctx, unknownEnds, cluster.LogEnd)
	for replica, end := range measured {
		ends[replica.TopicPartition] = end
	}
	if seen.gap != nil || len(unknownEnds) > 0 { // the coordinators may be among the revived
		seen = seen.completedBy(r.readCommits(ctx, cluster.TopicsOf(partitionsOf(after.revived))))
	}
	after.unreadable = errors.Join(after.unreadable, seen.gap, failures.Err())
	for _, rec := range after.revived {
		for _, position := range seen.positions[rec.TopicPartition] {
			if end, known := ends[rec.TopicPartition]; known && position.Offset > end {
				after.BeyondLogEnd = append(after.BeyondLogEnd, strandedCommit{position.Group, rec.TopicPartition, position.Offset, end})
			}
		}
	}
}
