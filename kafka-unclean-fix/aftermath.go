package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"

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
	LeftOut      []leftOut               `json:"left_out"`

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
	after := &aftermath{Elected: []entry{}, BeyondLogEnd: []strandedCommit{}, BelowMinISR: []assign.TopicPartition{}, LeftOut: leftOutOf(p.leftOut)}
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
	minimums, configErr := r.minISR(ctx, partitions)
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
		if again := r.readCommits(ctx, cluster.TopicsOf(partitionsOf(after.revived))); again.positions != nil || seen.positions == nil {
			seen = again
		}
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

func (r *run) say(format string, args ...any) {
	r.session.Printf("%s", command.Wrap(fmt.Sprintf(format, args...), ""))
}

func (r *run) tellOutcome(p *plan, after *aftermath) {
	const tableRows = 8
	switch {
	case len(p.elections) > 0:
		var rows []row
		for _, e := range p.elections {
			rows = append(rows, row{e.outage, e.chosen})
		}
		r.session.Printf("%s\nElected a leader for %s.", outageTable(rows, tableRows), command.Plural(len(rows), "partition"))
		if note := rankingNote(rows); note != "" && !r.leader.Known {
			r.say("%s", note)
		}
	case len(p.leftOut)+len(p.refused)+p.recovered == 0:
		r.say("Nothing to elect: every partition asked for has a leader.")
	}
	if p.recovered > 0 {
		r.say("Left alone: %s recovered meanwhile.", command.Plural(p.recovered, "partition"))
	}
	if len(after.revived) > 0 {
		r.tellConsequences(after)
	}
	if after.unreadable != nil {
		r.session.Warnf("this account may be incomplete: %v", after.unreadable)
	}
}

func (r *run) tellConsequences(after *aftermath) {
	var holders []assign.BrokerID
	for _, rec := range after.revived {
		holders = append(holders, assign.Without(rec.Complete, []assign.BrokerID{rec.Leader})...)
	}
	who := "The old leader"
	if len(holders) > 0 {
		who += " (" + brokers(holders) + ")"
	}
	r.say("%s will truncate its log when it returns: copy its disk first.", who)
	if len(after.BelowMinISR) > 0 {
		r.say("Still below min.insync.replicas, and so rejecting acks=all: %s.", command.Some(after.BelowMinISR))
	}
	r.say("If read_committed consumers stall, run kafka-transactions.sh find-hanging.")
	if len(after.BeyondLogEnd) == 0 {
		return
	}
	table := command.NewTable("GROUP", "PARTITION", "COMMIT", "LOG END")
	table.Limit = 5
	var names []string
	for _, commit := range after.BeyondLogEnd {
		table.Add(commit.Group, commit.String(), fmt.Sprint(commit.Offset), fmt.Sprint(commit.LogEnd))
		names = append(names, commit.Group)
	}
	r.say("Groups with commits beyond the new log end, which will reset or skip records: %s.", command.Some(slices.Compact(slices.Sorted(slices.Values(names)))))
	r.session.Printf("%s\nTo repair them:\n  %s", table, r.session.Command("kafka-group-fix", r.connection.Arguments()...))
}

// tellDropped also saves the plan, since a terminal is spared standard output.
func (r *run) tellDropped() (*assign.Document, error) {
	refill := &assign.Document{ClusterID: r.cluster.ID(), ChangesOnly: true}
	var dropped []assign.BrokerID
	var partitions []assign.TopicPartition
	for _, rec := range r.book.sorted() {
		if lacks := rec.lacks(); lacks != nil {
			dropped, partitions = append(dropped, lacks...), append(partitions, rec.TopicPartition)
			refill.Partitions = append(refill.Partitions, assign.Partition{TopicPartition: rec.TopicPartition, Replicas: rec.Original, From: rec.final})
		}
	}
	if len(dropped) == 0 {
		return refill, nil
	}
	var text bytes.Buffer
	if err := refill.Write(&text); err != nil {
		return nil, err
	}
	digest := sha256.Sum256(text.Bytes())
	file := filepath.Join(r.book.dir, fmt.Sprintf("refill-%x.json", digest[:4]))
	if err := renameio.WriteFile(file, text.Bytes(), 0o600); err != nil {
		return nil, fmt.Errorf("cannot save the plan that brings the replication factor back: %w", err)
	}
	r.say("Dead %s had to be dropped from %s. Once a broker with that id is up, this plan brings the replication factor back:", brokers(dropped), command.Some(partitions))
	r.session.Printf("  %s", r.session.Command("kafka-assign-apply", append(r.connection.Arguments(), "--execute", file)...))
	return refill, nil
}

func (r *run) tellRemaining(p *plan) {
	unfinished := cluster.Failures[assign.TopicPartition]{}
	for tp, rec := range r.book.records {
		unfinished.Add(tp, rec.unfinished)
	}
	if len(unfinished) > 0 {
		r.session.Printf("The replica order is still pending; run this again later to restore it:\n%v", unfinished.Err())
	}
	if len(p.leftOut) > 0 {
		r.session.Printf("Still without a leader:\n%v", p.leftOut.Err())
	}
	if internal := p.unnamedTopics(); len(internal) > 0 {
		r.session.Printf("To elect in the internal topics too:\n  %s", r.executeCommand(topicFlags(internal)))
	}
}
