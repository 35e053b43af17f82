package diagnose

import (
	"errors"
	"maps"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
	"example.com/kafka-pipekit/pkg/groups"
)

// Positioned lists the partitions whose logs it takes to judge a group. A
// share group needs none: its broker keeps it within the log.
func Positioned(group *groups.Group) []assign.TopicPartition {
	if group.Shares() || group.Kafka == nil {
		return nil
	}
	partitions := slices.AppendSeq(slices.Collect(maps.Keys(group.Kafka)), maps.Keys(group.ZooKeeper))
	slices.SortFunc(partitions, assign.TopicPartition.Compare)
	return slices.Compact(partitions)
}

// Offsets judges a group's offsets against logs that were measured after them,
// so a commit beyond the end is certain. A running consumer can merely seem to
// be behind the start, or to differ from ZooKeeper, between two reads: later is
// the group read once more, after the logs, and must bear those out.
func Offsets(group, later *groups.Group, logs Logs) []Finding {
	evidence := map[Kind][]Offset{}
	unmeasured := cluster.Failures[assign.TopicPartition]{}
	for _, tp := range Positioned(group) {
		commit, committed := group.Kafka[tp]
		stored, inZooKeeper := group.ZooKeeper[tp]
		log, measured := logs.Measured[tp]
		add := func(kind Kind, offset Offset) {
			offset.TopicPartition = tp
			evidence[kind] = append(evidence[kind], offset)
		}
		switch {
		case !inZooKeeper || !logs.exists(tp):
		case !committed:
			add(OnlyInZooKeeper, Offset{ZooKeeper: new(stored)})
		case stored != commit.Offset && stillDiffer(group, later, tp):
			add(ZooKeeperDiffers, Offset{Commit: new(commit.Offset), ZooKeeper: new(stored), Records: new(max(stored-commit.Offset, commit.Offset-stored))})
		}
		switch nearest := log.Nearest(commit.Offset); {
		case !committed:
		case !measured:
			unmeasured.Add(tp, logs.Unmeasured[tp])
		case nearest < commit.Offset:
			add(BeyondLogEnd, Offset{Commit: new(commit.Offset), LogEnd: new(log.End), Records: new(commit.Offset - log.End)})
		case nearest > commit.Offset && later.Kafka[tp].Offset < log.Start:
			add(BeforeLogStart, Offset{Commit: new(commit.Offset), LogStart: new(log.Start), Records: new(log.Start - commit.Offset)})
		}
	}
	var findings []Finding
	for _, kind := range WorstFirst {
		if offsets := evidence[kind]; len(offsets) > 0 {
			findings = append(findings, aboutOffsets(kind, group.ID, offsets))
		}
	}
	return append(findings, notMeasured(group.ID, unmeasured)...)
}

// stillDiffer excuses a consumer that commits to both stores, one after the other.
func stillDiffer(group, later *groups.Group, tp assign.TopicPartition) bool {
	oneStoodStill := later.Kafka[tp].Offset == group.Kafka[tp].Offset || later.ZooKeeper[tp] == group.ZooKeeper[tp]
	return oneStoodStill && later.Kafka[tp].Offset != later.ZooKeeper[tp]
}

func aboutOffsets(kind Kind, group string, offsets []Offset) Finding {
	var total int64
	for _, offset := range offsets {
		if offset.Records != nil {
			total += *offset.Records
		}
	}
	partitions, records := command.Plural(len(offsets), "partition"), command.Plural(total, "record")
	var finding Finding
	switch kind {
	case BeyondLogEnd:
		finding = found(kind, group, "commits lie beyond the log end in %s, by %s", partitions, records)
	case BeforeLogStart:
		finding = found(kind, group, "commits lie before the log start in %s: %s deleted unread", partitions, records)
	case OnlyInZooKeeper:
		finding = found(kind, group, "ZooKeeper has offsets that Kafka lacks, for %s", partitions)
	case ZooKeeperDiffers:
		finding = found(kind, group, "ZooKeeper's offsets differ from Kafka's in %s, by %s", partitions, records)
	default:
		finding = found(kind, group, "commits moved backwards in %s, by %s", partitions, records)
	}
	finding.Offsets = offsets
	return finding
}

func notMeasured(group string, failures cluster.Failures[assign.TopicPartition]) (findings []Finding) {
	var leaderless []assign.TopicPartition
	for _, tp := range slices.SortedFunc(maps.Keys(failures), assign.TopicPartition.Compare) {
		if errors.Is(failures[tp], cluster.ErrNoLeader) {
			leaderless = append(leaderless, tp)
			delete(failures, tp)
		}
	}
	if len(leaderless) > 0 {
		finding := found(Leaderless, group, "cannot check its commits in %s without a leader", command.Plural(len(leaderless), "partition"))
		finding.Partitions = leaderless
		findings = append(findings, finding)
	}
	if len(failures) > 0 {
		findings = append(findings, found(NotChecked, group, "cannot check its commits in %v", failures.Err()))
	}
	return findings
}

// Gaps turns what could not be read into findings, one for each group whose name is known.
func Gaps(gaps []groups.Gap) (findings []Finding) {
	for _, gap := range gaps {
		kind, problem := NotChecked, "cannot read it from "+string(gap.Store)
		if gap.NoCoordinator() {
			kind, problem = NoCoordinator, "its coordinator is unavailable"
		}
		for _, id := range gap.Groups {
			findings = append(findings, found(kind, id, "%s: %v", problem, gap.Cause))
		}
		if len(gap.Groups) > 0 {
			continue
		}
		finding := Finding{Kind: kind, Summary: gap.Error()}
		if kind == NoCoordinator {
			finding.Summary = "the coordinator of " + gap.Subject() + " is unavailable: " + gap.Cause.Error()
		}
		for _, number := range gap.Partitions {
			finding.Partitions = append(finding.Partitions, assign.TopicPartition{Topic: cluster.GroupsTopic, Partition: number})
		}
		findings = append(findings, finding)
	}
	return findings
}
