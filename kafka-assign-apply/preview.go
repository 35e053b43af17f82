package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/kafka-pipekit/kafka-assign-apply/internal/schedule"
	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/command"
)

// shownRows is the most rows of a table about partitions.
const shownRows = 20

// assumedRate stands in for a throttle in an estimate: about a gigabit link.
const assumedRate = 100_000_000

type previewReport struct {
	Moves           int            `json:"moves"`
	Running         int            `json:"running"`
	Reorders        int            `json:"reorders"`
	Cancels         int            `json:"cancels"`
	DirectoryMoves  int            `json:"directory_moves"`
	Done            int            `json:"done"`
	Elections       int            `json:"elections"`
	Bytes           int64          `json:"bytes"`
	DirectoryBytes  int64          `json:"directory_bytes"` // the part of Bytes that stays on its broker
	UnknownSizes    int            `json:"unknown_sizes"`
	ExpectedSeconds *int64         `json:"expected_seconds,omitempty"`
	Brokers         []brokerReport `json:"brokers"`
}

type brokerReport struct {
	ID       assign.BrokerID `json:"id"`
	Sends    int64           `json:"sends"`
	Receives int64           `json:"receives"`
}

func (j *job) previewPlan(ctx context.Context) error {
	s, err := j.surveyPlan(ctx)
	if err != nil {
		return err
	}
	if err := j.throttle.resume(ctx, false); err != nil {
		return err
	}
	if s.unfinished() > 0 {
		j.session.PrintTable(j.movesTable(s))
		j.session.Printf("")
	}
	report := j.summarize(s)
	if j.lacksFrom(s) {
		j.session.Printf(`The plan has no "from" lists, so its staleness cannot be checked. --execute first saves the current lists in %s.`, j.rollbackPath())
	}
	return j.endPreview("preview", report, s.unfinished()+len(s.misplaced) > 0)
}

func (j *job) endPreview(kind string, report previewReport, workRemains bool) error {
	if err := j.session.Report(kind, report); err != nil || !workRemains {
		return err
	}
	if j.execute {
		j.session.Printf("Nothing was changed. Leave out --dry-run to start.")
	} else {
		j.session.Printf("Nothing was changed. Add --execute to start.")
	}
	return command.ErrWorkRemains
}

func (j *job) movesTable(s *survey) *command.Table {
	table := command.NewTable("PARTITION", "FROM", "TO", "TO COPY", "NOTE")
	table.Limit = shownRows
	largestFirst := slices.SortedStableFunc(slices.Values(s.waiting), func(a, b schedule.Move) int { return cmp.Compare(b.Bytes(), a.Bytes()) })
	for _, move := range slices.Concat(s.running, largestFirst, s.reorders) {
		if table.Len() >= shownRows {
			table.Add() // only counted
			continue
		}
		line := &j.plan.Partitions[move.Line]
		p, size, note := s.state.Partition(line.TopicPartition), "unknown", ""
		if len(move.Targets) == 0 || s.disks.sizeOf(p, line.Size).Known {
			size = command.FormatSize(move.Bytes())
		}
		switch {
		case p.UndoneBy(line):
			note = "cancels the move to " + assign.FormatIDs(p.Move.Target)
		case p.Move != nil:
			note = "running"
		case assign.SameBrokers(p.Replicas, line.Replicas):
			note = "order only"
		case move.Source != p.Leader:
			note = fmt.Sprintf("broker %d leads first", move.Source)
		}
		table.Add(line.String(), assign.FormatIDs(p.Origin()), assign.FormatIDs(line.Replicas), size, note)
	}
	return table
}

// summarize prints the totals that a preview and a run both begin with.
func (j *job) summarize(s *survey) previewReport {
	report := previewReport{
		Moves: len(s.waiting), Running: len(s.running), Reorders: len(s.reorders), Cancels: len(s.undone),
		DirectoryMoves: len(s.misplaced), Done: s.arrived, UnknownSizes: s.unsized, Brokers: []brokerReport{},
	}
	if s.unfinished()+len(s.misplaced) == 0 {
		j.session.Printf("Nothing to do: %s already as planned.", command.Plural(s.arrived, "partition"))
		return report
	}
	var changingDirectory int // and nothing else, so that each partition counts once
	for _, tp := range partitionsOf(s.misplaced) {
		if line, _ := j.lineOf(tp); arrived(s.state, &j.plan.Partitions[line]) {
			changingDirectory++
		}
	}
	report.Done -= changingDirectory
	for _, move := range s.waiting {
		if move.Source != s.state.Partition(j.plan.Partitions[move.Line].TopicPartition).Leader {
			report.Elections++
		}
	}
	j.session.Printf("%s: %s.", command.Plural(len(j.plan.Partitions), "partition"), counts(
		count{report.Moves, "to move"}, count{report.Running, "moving"}, count{report.Reorders - report.Cancels, "to reorder"},
		count{report.Cancels, "to cancel"}, count{changingDirectory, "to change log directory"}, count{report.Done, "already as planned"}))
	j.summarizeLoads(&report, schedule.LoadsOf(s.moves()), s.disks)
	j.summarizeDirs(&report, s)
	if report.Elections > 0 {
		j.session.Printf("To spread the sending, %s will first get a leader that stays.", command.Plural(report.Elections, "partition"))
	}
	j.warnOfDeadStayers(s)
	return report
}

func (j *job) summarizeLoads(report *previewReport, loads schedule.Loads, stored disks) {
	if len(loads) == 0 {
		return
	}
	table := command.NewTable("BROKER", "SENDS", "RECEIVES", "FREE")
	for _, id := range slices.Sorted(maps.Keys(loads)) {
		if id == assign.NoLeader {
			continue
		}
		load, free := loads[id], "unknown"
		if room := stored.free(id); room.Known {
			free = command.FormatSize(room.Value)
		}
		table.Add(fmt.Sprint(id), command.FormatSize(load.Sends), command.FormatSize(load.Receives), free)
		report.Bytes += load.Receives
		report.Brokers = append(report.Brokers, brokerReport{id, load.Sends, load.Receives})
	}
	j.session.Printf("\n%s\n\n", table)
	busiest, bytes := loads.Bottleneck()
	total := command.FormatSize(report.Bytes)
	switch rate := j.throttle.rate; {
	case report.UnknownSizes > 0:
		j.session.Printf("At least %s to copy; the size of %s is unknown.", total, command.Plural(report.UnknownSizes, "partition"))
	case bytes == 0:
		j.session.Printf("No data to copy between brokers.")
	case rate > 0:
		report.ExpectedSeconds = new((bytes-1)/rate + 1)
		j.session.Printf("%s to copy: about %s at %s, set by broker %d.", total, timeFor(bytes, rate), formatRate(rate), busiest)
	default:
		j.session.Printf("%s to copy, with no throttle: about %s if broker %d manages %s.", total, timeFor(bytes, assumedRate), busiest, formatRate(assumedRate))
	}
}

// summarizeDirs shows what is bound for each directory, where that is known.
func (j *job) summarizeDirs(report *previewReport, s *survey) {
	receives := map[assign.BrokerID]map[string]int64{}
	for _, c := range s.claims {
		if c.leaving != "" {
			report.DirectoryBytes += c.bytes
		}
		if c.Dir != "" && s.disks.hasSeveralDirs(c.Broker) {
			if receives[c.Broker] == nil {
				receives[c.Broker] = map[string]int64{}
			}
			receives[c.Broker][c.Dir] += c.bytes
		}
	}
	table := command.NewTable("BROKER", "LOG DIRECTORY", "RECEIVES", "FREE")
	for _, id := range slices.Sorted(maps.Keys(receives)) {
		for _, dir := range slices.Sorted(maps.Keys(receives[id])) {
			volumes, free := s.disks.volumes(id), "unknown"
			if i := slices.IndexFunc(volumes, func(v *volume) bool { return v.has(dir) }); i >= 0 {
				free = command.FormatSize(volumes[i].free)
			}
			table.Add(fmt.Sprint(id), dir, command.FormatSize(receives[id][dir]), free)
		}
	}
	if table.Len() > 0 {
		j.session.Printf("\n%s\n\n", table)
	}
	if report.Bytes += report.DirectoryBytes; len(s.misplaced) > 0 {
		j.session.Printf("%s to copy between log directories, which --throttle does not cover.", command.FormatSize(report.DirectoryBytes))
	}
}

func formatRate(rate int64) string { return command.FormatSize(rate) + "/s" }

// timeFor spells how long some bytes take, no finer than is worth reading.
func timeFor(bytes, rate int64) string {
	const century = 100 * 365 * 24 * 3600
	took := time.Duration(min(max(1, bytes/rate), century)) * time.Second
	if took > 10*time.Minute {
		took = took.Round(time.Minute)
	}
	return command.FormatDuration(took)
}

type count struct {
	n    int
	what string
}

// counts spells those that are not zero: 3 moving, 1 in sync.
func counts(all ...count) string {
	var parts []string
	for _, c := range all {
		if c.n > 0 {
			parts = append(parts, command.FormatNumber(c.n)+" "+c.what)
		}
	}
	return assign.Some(parts)
}
