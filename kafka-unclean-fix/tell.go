package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
)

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
		r.say("Nothing to elect: no partition is without a leader.")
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
		r.say("Still below min.insync.replicas, and so rejecting acks=all: %s.", assign.Some(after.BelowMinISR))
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
	r.say("Groups with commits beyond the new log end, which will reset or skip records: %s.", assign.Some(slices.Compact(slices.Sorted(slices.Values(names)))))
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
	r.say("Dead %s had to be dropped from %s. Once a broker with that id is up, this plan brings the replication factor back:", brokers(dropped), assign.Some(partitions))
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
