package main

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"example.com/kafka-pipekit/kafka-group-fix/internal/diagnose"
	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
	"example.com/kafka-pipekit/pkg/groups"
)

// rowsShown keeps a finding to a screen; the JSON report has every row.
const rowsShown = 12

type groupsReport struct {
	ClusterID   string    `json:"cluster_id"`
	Groups      int       `json:"groups"`
	Findings    []advised `json:"findings"`
	Rebalancing []string  `json:"rebalancing,omitempty"`
}

type advised struct {
	diagnose.Finding
	Remedy  string `json:"remedy"`
	Command string `json:"command,omitempty"`
}

func (r *run) printReport(survey *groups.Survey, examined int, findings []diagnose.Finding, unsettled []string) error {
	slices.SortStableFunc(findings, func(a, b diagnose.Finding) int {
		return cmp.Or(cmp.Compare(slices.Index(diagnose.WorstFirst, a.Kind), slices.Index(diagnose.WorstFirst, b.Kind)), cmp.Compare(a.Group, b.Group))
	})
	// A later look can meet the same gap again.
	findings = slices.CompactFunc(findings, func(a, b diagnose.Finding) bool { return a.Summary == b.Summary })
	report := groupsReport{ClusterID: r.cluster.ID(), Groups: examined, Findings: []advised{}, Rebalancing: unsettled}
	for _, finding := range findings {
		entry := r.advise(finding, survey.Group(finding.Group))
		report.Findings = append(report.Findings, entry)
		r.session.Printf("%s\n\n", entry)
	}
	if slices.ContainsFunc(survey.Groups, func(group groups.Group) bool { return group.Membership.Inferred && len(group.Membership.Members) > 1 }) {
		r.session.Printf("Kafka 2.3 does not tell subscriptions; they were inferred from what members own.")
	}
	if len(unsettled) > 0 {
		r.session.Printf("Still rebalancing, so members were not checked: %s. --watch 2m tells whether that goes on.", assign.Some(unsettled))
	}
	if len(findings) == 0 {
		r.session.Printf("Checked %s: no findings.", command.Plural(examined, "group"))
		return r.session.Report("groups", report)
	}
	r.session.Printf("Checked %s: %s.", command.Plural(examined, "group"), command.Plural(len(findings), "finding"))
	return cmp.Or(r.session.Report("groups", report), command.ErrWorkRemains)
}

func (a advised) String() string {
	const indent = "  "
	lines := []string{a.Summary + "."} // as a sentence, a terminal gets it folded between words
	for _, table := range []*command.Table{membersTable(a.Members), offsetsTable(a.Offsets)} {
		if table.Limit = rowsShown; table.Len() > 0 {
			lines = append(lines, indent+strings.ReplaceAll(table.String(), "\n", "\n"+indent))
		}
	}
	if len(a.Partitions) > 0 && a.Group != "" {
		lines = append(lines, indent+assign.Some(a.Partitions))
	}
	lines = append(lines, command.Wrap(a.Remedy, indent))
	if a.Command != "" {
		lines = append(lines, indent+indent+a.Command)
	}
	return strings.Join(lines, "\n")
}

// membersTable shows a member of each subscription first, so that the odd one out is never cut off.
func membersTable(members []cluster.Member) *command.Table {
	var firsts, others [][]string
	seen := map[string]bool{}
	for _, member := range members {
		topics := slices.Clone(member.Topics)
		if member.Pattern != "" {
			topics = append(topics, "/"+member.Pattern+"/")
		}
		subscription := strings.Join(topics, ",")
		if row := []string{member.ClientID, diagnose.Host(member), subscription}; seen[subscription] {
			others = append(others, row)
		} else {
			firsts, seen[subscription] = append(firsts, row), true
		}
	}
	table := command.NewTable("CLIENT ID", "HOST", "TOPICS")
	for _, row := range slices.Concat(firsts, others) {
		table.Add(row...)
	}
	return table
}

// offsetsTable leaves out the columns that a finding does not use.
func offsetsTable(offsets []diagnose.Offset) *command.Table {
	values := func(o diagnose.Offset) []*int64 {
		return []*int64{o.Earlier, o.Commit, o.ZooKeeper, o.LogStart, o.LogEnd, o.Records}
	}
	headings := []string{"PARTITION"}
	var columns []int
	for i, heading := range []string{"EARLIER", "COMMIT", "ZOOKEEPER", "LOG START", "LOG END", "RECORDS"} {
		if slices.ContainsFunc(offsets, func(o diagnose.Offset) bool { return values(o)[i] != nil }) {
			headings, columns = append(headings, heading), append(columns, i)
		}
	}
	table := command.NewTable(headings...)
	for _, offset := range offsets {
		row := []string{offset.String()}
		for _, i := range columns {
			row = append(row, formatOffset(values(offset)[i]))
		}
		table.Add(row...)
	}
	return table
}

func formatOffset(offset *int64) string {
	if offset == nil {
		return "none"
	}
	return strconv.FormatInt(*offset, 10)
}
