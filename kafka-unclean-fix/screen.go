package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
)

// The diagnosis fits a console, with a line left for the prompt.
const (
	screenWidth  = 80
	screenHeight = 23
)

// screen is the diagnosis for people. The document holds whatever does not fit.
type screen struct {
	rows        []row
	plan        *plan
	pending     string
	isrUnknown  error
	failedDisks []assign.BrokerID
	commitGap   error
	blindSpot   string
	lead, next  string
}

// row is an outage and whom we would elect, which may be nobody.
type row struct {
	*outage
	chosen *survivor
}

func (s *screen) String() string {
	head := []string{"No partition is without a leader."}
	if len(s.rows) > 0 {
		head = append([]string{command.Plural(len(s.rows), "partition") + " without a leader:"}, s.prospects()...)
	}
	var foot []string
	if s.next != "" {
		foot = []string{s.lead, "  " + s.next}
	}
	const frame, fewestRows = 4, 3 // a blank line on each side, the headings and the count of the rest
	room := screenHeight - height(head) - height(foot) - frame
	notes := s.notes()
	for lines := 3; ; lines-- {
		if clipped := clipAll(notes, lines); height(clipped) <= room-fewestRows || lines == 1 {
			notes = clipped
			break
		}
	}
	if len(s.rows) > 0 {
		head = append(head, "", outageTable(s.rows, max(1, room-height(notes))), "")
	}
	return strings.Join(slices.Concat(head, notes, foot), "\n")
}

// prospects has a line for each kind of outage, worst first.
func (s *screen) prospects() (lines []string) {
	for _, kind := range []prospect{noReplicaAlive, onlyStaleSurvive, losslessIfBack} {
		var holders [][]assign.BrokerID
		for _, r := range s.rows {
			if r.prospect() == kind {
				holders = append(holders, r.complete())
			}
		}
		text := losslessIf(holders)
		switch {
		case len(holders) == 0:
			continue
		case kind == onlyStaleSurvive:
			text = "only stale replicas survive; no broker is known to hold it all"
		case kind == noReplicaAlive:
			text = strings.TrimSuffix("no replica alive; "+text, "; ")
		}
		lines = append(lines, fmt.Sprintf("%7s  %s", command.FormatNumber(len(holders)), text))
	}
	return lines
}

// losslessIf names the brokers to bring back, given for each partition those of which one would do.
func losslessIf(holders [][]assign.BrokerID) string {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(holders...))))
	if len(all) == 0 {
		return ""
	}
	qualifier := ""
	if slices.ContainsFunc(holders, func(ids []assign.BrokerID) bool { return len(ids) == 0 }) {
		qualifier = "some "
	}
	enough := slices.DeleteFunc(slices.Clone(all), func(id assign.BrokerID) bool {
		return slices.ContainsFunc(holders, func(ids []assign.BrokerID) bool { return len(ids) > 0 && !slices.Contains(ids, id) })
	})
	if len(enough) > 0 {
		return fmt.Sprintf("%slossless if broker %s comes back with its disk", qualifier, strings.ReplaceAll(assign.FormatIDs(enough), ",", " or "))
	}
	if len(all) > 4 {
		return fmt.Sprintf("%slossless if %d dead brokers come back with their disks", qualifier, len(all))
	}
	return fmt.Sprintf("%slossless if %s come back with their disks", qualifier, brokers(all))
}

// returned lists the live brokers that hold all of a partition which they do not lead yet.
func (s *screen) returned() (ids []assign.BrokerID) {
	for _, r := range s.rows {
		if back := r.entitled(); back != nil && slices.Contains(r.complete(), back.broker) {
			ids = append(ids, back.broker)
		}
	}
	return ids
}

func (s *screen) notes() (notes []string) {
	if back := s.returned(); len(back) > 0 {
		notes = append(notes, "Already back, and awaiting the controller's own election: "+brokers(back)+". Look again first.")
	}
	if s.pending != "" {
		notes = append(notes, "Pending from an earlier run: "+s.pending+".")
	}
	if len(s.failedDisks) > 0 {
		notes = append(notes, "A log directory is offline on live "+brokers(s.failedDisks)+": mend the disk, then restart.")
	}
	if s.isrUnknown != nil {
		notes = append(notes, fmt.Sprintf("Cannot tell which dead broker holds it all: %v.", s.isrUnknown))
	}
	obstacles := cluster.Failures[assign.TopicPartition]{}
	maps.Copy(obstacles, s.plan.leftOut)
	maps.Copy(obstacles, s.plan.refused)
	maps.DeleteFunc(obstacles, func(_ assign.TopicPartition, why error) bool {
		return errors.Is(why, errNoSurvivor) || errors.Is(why, errNotNamed)
	})
	if len(obstacles) > 0 {
		first := slices.MinFunc(slices.Collect(maps.Keys(obstacles)), assign.TopicPartition.Compare)
		notes = append(notes, fmt.Sprintf("Cannot elect %s, such as %s: %v.", command.Plural(len(obstacles), "partition"), first, obstacles[first]))
	}
	if note := rankingNote(s.rows); note != "" {
		notes = append(notes, note)
	}
	if s.commitGap != nil {
		notes = append(notes, "More may be lost than shown: "+strings.ReplaceAll(s.commitGap.Error(), "\n", "; ")+".")
	}
	if s.blindSpot != "" {
		notes = append(notes, s.blindSpot+".")
	}
	var dropped []assign.BrokerID
	for _, e := range s.plan.elections {
		dropped = append(dropped, e.dropped...)
	}
	if len(dropped) > 0 {
		notes = append(notes, "Electing will drop dead "+brokers(dropped)+" from some replica lists.")
	}
	if internal := s.plan.unnamedTopics(); len(internal) > 0 && len(s.plan.elections) > 0 {
		notes = append(notes, "Internal topics are elected only if named: --topic "+strings.Join(internal, ","))
	}
	return notes
}

func rankingNote(rows []row) string {
	var why error
	count := 0
	for _, r := range rows {
		if err := r.withoutEpochs(); err != nil {
			why, count = cmp.Or(why, err), count+1
		}
	}
	if count == 0 {
		return ""
	}
	return fmt.Sprintf("%s ranked by log end alone, without epochs: %v.", command.Plural(count, "partition"), why)
}

// height counts the lines that texts take on the screen.
func height(texts []string) (lines int) {
	for _, text := range texts {
		for line := range strings.SplitSeq(text, "\n") {
			lines += 1 + (len(line)-1)/screenWidth
		}
	}
	return lines
}

// clipAll wraps each note, and cuts it to so many lines.
func clipAll(notes []string, most int) (clipped []string) {
	for _, note := range notes {
		lines := strings.Split(command.Wrap(note, ""), "\n")
		if len(lines) > most {
			lines = append(lines[:most-1], strings.Join(lines[most-1:], " "))
		}
		for _, line := range lines {
			clipped = append(clipped, clip(line, screenWidth))
		}
	}
	return clipped
}

// clip cuts between words where it can, since half a number would mislead.
func clip(text string, width int) string {
	if len(text) <= width {
		return text
	}
	text = text[:max(0, width-3)]
	return strings.ToValidUTF8(text[:strings.LastIndexByte(text, ' ')+1], "") + "..."
}
