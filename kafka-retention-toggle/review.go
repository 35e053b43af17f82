package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"example.com/kafka-pipekit/kafka-retention-toggle/internal/guard"
	"example.com/kafka-pipekit/pkg/command"
)

const notChecked = "Readers that keep their offsets elsewhere, such as Spark and Flink, were not checked."

// review is what lower or set has decided, topic by topic.
type review struct {
	decisions []guard.Decision
	losses    map[string]loss
}

func (r review) topics(verdicts ...guard.Verdict) (names []string) {
	for _, d := range r.decisions {
		if slices.Contains(verdicts, d.Verdict) {
			names = append(names, d.Name)
		}
	}
	return names
}

// leavesWork is true if the guard stopped a topic, or one asked for by name is exempt.
func (r review) leavesWork(s *selection) bool {
	return len(r.topics(guard.Unsafe)) > 0 || s.input == nil && slices.ContainsFunc(r.topics(guard.Exempt), s.named)
}

func (r review) print(session *command.Session) {
	if len(r.decisions) == 0 {
		return
	}
	table := command.NewTable("TOPIC", "RETENTION", "TO", "WOULD GO", "SLOWEST GROUP", "SMALLEST SAFE", "VERDICT")
	var notes []string
	topicsOf := map[string][]string{}
	for _, d := range r.decisions {
		source, to, safe := string(d.Source), "-", "-"
		if d.Temporary {
			source = "temporary"
		}
		if d.To != d.Retention || d.Verdict == guard.Set {
			to = guard.Format(d.To)
		}
		if checked(d) {
			safe = guard.Format(guard.Rounded(d.Need.Retention))
		}
		table.Add(d.Name, guard.Format(d.Retention)+" ("+source+")", to, r.losses[d.Name].String(), slowest(d), safe, string(d.Verdict))
		if note := noteOf(d); note != "" {
			if topicsOf[note] == nil {
				notes = append(notes, note)
			}
			topicsOf[note] = append(topicsOf[note], d.Name)
		}
	}
	session.PrintTable(table)
	for _, note := range notes {
		session.Printf("%s: %s", strings.Join(topicsOf[note], ", "), note)
	}
	session.Printf(notChecked)
	if len(r.topics(guard.Unsafe)) > 0 {
		session.Printf("For an unsafe topic, choose a higher --to, let its readers catch up, or give --accept-data-loss.")
	}
}

func checked(d guard.Decision) bool { return d.Partitions != nil && d.Unchecked == nil }

func noteOf(d guard.Decision) string {
	switch {
	case d.Reason == "":
		return ""
	case d.Verdict == guard.Lower || d.Verdict == guard.Keep || d.Verdict == guard.Set:
		return "data loss accepted: " + d.Reason
	}
	return "left alone: " + d.Reason
}

func slowest(d guard.Decision) string {
	switch need := d.Need; {
	case !checked(d):
		return "-"
	case need.Partition == nil:
		return "none behind"
	case !need.Reader.Committed:
		return strings.TrimSpace(need.Reader.Group + " (no commit)")
	default:
		return fmt.Sprintf("%s (%s behind)", need.Reader.Group, guard.Format(guard.Rounded(need.Partition.Age)))
	}
}

func (l loss) String() string {
	switch {
	case !l.records.Known:
		return "-"
	case l.records.Value == 0:
		return "nothing"
	case !l.bytes.Known:
		return "~" + command.Plural(l.records.Value, "record")
	}
	return "~" + command.Plural(l.records.Value, "record") + ", " + command.FormatSize(l.bytes.Value)
}

// reviewReport is the JSON form. Retentions are as Kafka spells them: -1 is infinite.
type reviewReport struct {
	Executed   bool          `json:"executed"`
	Topics     []topicReport `json:"topics"`
	NotChecked string        `json:"not_checked"`
	Crontab    string        `json:"crontab,omitempty"`
}

type topicReport struct {
	Topic        string        `json:"topic"`
	Retention    json.Number   `json:"retention_ms"`
	Source       string        `json:"source"`
	To           json.Number   `json:"to_ms"`
	Verdict      guard.Verdict `json:"verdict"`
	Reason       string        `json:"reason,omitempty"`
	Records      *int64        `json:"records,omitempty"`
	Bytes        *int64        `json:"bytes,omitempty"`
	SlowestGroup string        `json:"slowest_group,omitempty"`
	SmallestSafe json.Number   `json:"smallest_safe_ms,omitempty"`
}

func (r review) report(executed bool) reviewReport {
	report := reviewReport{Executed: executed, Topics: []topicReport{}, NotChecked: notChecked}
	for _, d := range r.decisions {
		topic := topicReport{
			Topic: d.Name, Retention: json.Number(guard.Millis(d.Retention)), Source: string(d.Source),
			To: json.Number(guard.Millis(d.To)), Verdict: d.Verdict, Reason: d.Reason,
			Records: r.losses[d.Name].records.OrNil(), Bytes: r.losses[d.Name].bytes.OrNil(), SlowestGroup: d.Need.Reader.Group,
		}
		if checked(d) {
			topic.SmallestSafe = json.Number(guard.Millis(guard.Rounded(d.Need.Retention)))
		}
		report.Topics = append(report.Topics, topic)
	}
	return report
}

// preview ends a run that changes nothing.
func (r review) preview(session *command.Session, kind string, s *selection, dryRun bool) error {
	work := r.topics(guard.Lower, guard.Keep, guard.Set)
	switch {
	case len(work) == 0:
		session.Printf("Nothing to change.")
	case dryRun:
		session.Printf("Nothing was changed. Leave out --dry-run to change %s.", command.Plural(len(work), "topic"))
	default:
		session.Printf("Nothing was changed. Add --execute to change %s.", command.Plural(len(work), "topic"))
	}
	return cmp.Or(session.Report(kind, r.report(false)), workRemainsIf(len(work) > 0 || r.leavesWork(s)))
}

func workRemainsIf(remains bool) error {
	if remains {
		return command.ErrWorkRemains
	}
	return nil
}
