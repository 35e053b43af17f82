package main

import (
	"fmt"
	"slices"
	"strconv"

	"example.com/kafka-pipekit/kafka-retention-toggle/internal/guard"
	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
	"example.com/kafka-pipekit/pkg/override"
)

// outcomes is what became of the configs in a restore.
type outcomes []override.Result

func foreign(result override.Result) bool {
	return result.Outcome == override.Changed || result.Outcome == override.Recreated
}

// leftAlone reports whether a record now waits for a person's decision.
func (o outcomes) leftAlone() bool {
	return slices.ContainsFunc(o, func(result override.Result) bool { return foreign(result) && !result.IsThrottle() })
}

func (o outcomes) failure() error {
	failures := cluster.Failures[override.Target]{}
	for _, result := range o {
		failures.Add(result.Target, result.Err)
	}
	if err := failures.Err(); err != nil {
		return fmt.Errorf("cannot restore %w", err)
	}
	return nil
}

// print leaves failures to the error that they become.
func (o outcomes) print(session *command.Session) {
	for _, result := range o {
		original := spell(result.Key, result.Original)
		switch {
		case result.Outcome == override.Restored:
			session.Printf("%s: restored to %s", result.Target, original)
		case foreign(result):
			session.Printf("%s: left alone: %s; it has %s, and had %s", result.Target, result.Outcome, spell(result.Key, result.Found), original)
		case result.Outcome != override.Failed:
			session.Printf("%s: %s", result.Target, result.Outcome)
		}
	}
	if o.leftAlone() {
		session.Printf("'restore --force' restores anyway; 'restore --forget' drops the record.")
	}
}

// spell writes an override for people.
func spell(key string, value assign.Optional[string]) string {
	const longest = 40 // a replica list can fill a screen
	if millis, err := strconv.ParseInt(value.Value, 10, 64); err == nil && key == override.Retention {
		return guard.Format(guard.FromMillis(millis))
	}
	if len(value.Value) > longest {
		value.Value = value.Value[:longest] + "..."
	}
	return override.Describe(value)
}

type outcomesReport struct {
	Executed bool            `json:"executed"`
	Configs  []outcomeReport `json:"configs"`
}

type outcomeReport struct {
	override.Target
	Outcome  override.Outcome `json:"outcome"`
	Original *string          `json:"original"`
	Found    *string          `json:"found"`
}

func (o outcomes) report(executed bool) outcomesReport {
	report := outcomesReport{Executed: executed}
	for _, result := range o {
		report.Configs = append(report.Configs, outcomeReport{result.Target, result.Outcome, result.Original.OrNil(), result.Found.OrNil()})
	}
	return report
}
