package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	"example.com/kafka-pipekit/pkg/command"
	"example.com/kafka-pipekit/pkg/override"
)

type statusReport struct {
	Records []recordStatus `json:"records"`
}

type recordStatus struct {
	override.Target
	Run      string    `json:"run"`
	Owner    string    `json:"owner"`
	Original *string   `json:"original"`
	Current  *string   `json:"current"`
	Deadline time.Time `json:"deadline"`
	State    string    `json:"state"`
	Overdue  bool      `json:"overdue"`
}

type claim struct {
	override.Target
	run string
}

func (s *site) showStatus(ctx context.Context, session *command.Session) error {
	c, err := s.connection.Open(ctx, session)
	if err != nil {
		return err
	}
	defer c.Close()
	journal := s.journal(c)
	pending, unread := journal.Pending(ctx)
	due, unjudged := journal.Due(ctx, pending)
	overdue, standing := map[claim]bool{}, map[override.Target]override.Result{}
	for _, record := range due {
		overdue[claim{record.Target, record.Run}] = true
	}
	for _, result := range journal.Foresee(ctx, pending) {
		standing[result.Target] = result
	}
	report := statusReport{Records: []recordStatus{}}
	table := command.NewTable("RESOURCE", "CONFIG", "NOW", "WAS", "BY", "UNTIL", "STATE")
	latest := map[claim]string{} // a resumed run has a record from each process
	for _, record := range pending {
		latest[claim{record.Target, record.Run}] = record.Process
	}
	for _, record := range pending {
		if latest[claim{record.Target, record.Run}] != record.Process {
			continue
		}
		result, late := standing[record.Target], overdue[claim{record.Target, record.Run}]
		now, until, state := spell(record.Key, result.Found), formatTime(record.Deadline), stateOf(result, late)
		if result.Outcome != override.Restored && !foreign(result) {
			now = "-"
		}
		if record.IsThrottle() {
			until = "its moves end"
		}
		table.Add(record.Resource.String(), record.Key, now, spell(record.Key, record.Earlier()), record.Owner, until, state)
		report.Records = append(report.Records, recordStatus{record.Target, record.Run, record.Owner, record.Original, result.Found.OrNil(), record.Deadline, state, late})
	}
	if table.Len() > 0 {
		session.PrintTable(table)
	}
	if err := errors.Join(unread, unjudged); err != nil {
		return err
	}
	if len(due) > 0 {
		session.Printf("To restore what is overdue: %s", session.Command(toolName, s.restoreArguments("--expired", s.connection.Arguments())...))
	} else if len(pending) == 0 {
		session.Printf("Nothing is lowered.")
	}
	return cmp.Or(session.Report("retention-status", report), workRemainsIf(len(due) > 0))
}

func stateOf(result override.Result, overdue bool) string {
	state := string(result.Outcome)
	switch {
	case result.Outcome == override.Failed:
		state = "unknown: " + result.Err.Error()
	case result.Outcome == override.Restored && result.Found == result.Original:
		state = "already back"
	case result.Outcome == override.Restored:
		state = "in force"
	}
	if overdue {
		state += ", overdue"
	}
	return state
}
