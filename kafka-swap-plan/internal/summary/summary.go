// Package summary describes a plan for people, within 80 columns.
package summary

import (
	"fmt"
	"strings"

	"example.com/kafka-pipekit/kafka-swap-plan/internal/plan"
	"example.com/kafka-pipekit/pkg/command"
)

// Of says what a plan costs and what it does to each broker.
func Of(result *plan.Result) string {
	switch empty := result.Cost.Partitions == 0; {
	case empty && (result.WorkRemains || result.Unmet):
		return "The plan is empty, although the goals are not met."
	case empty:
		return "Nothing to move: the plan is empty."
	}
	text := describeCost(result.Cost) + describeBound(result)
	return command.Wrap(text, "") + "\n\n" + chart(result.Brokers, result.FewestBytes.Known)
}

func describeBound(result *plan.Result) string {
	moves, bytes, cost := result.FewestMoves.Value, result.FewestBytes.Value, result.Cost
	short := result.WorkRemains || result.Unmet
	switch {
	case bytes > 0 && (short || cost.Bytes < bytes):
		return fmt.Sprintf("\nMeeting the goals would take at least %s.", command.FormatSize(bytes))
	case moves > 0 && short:
		return fmt.Sprintf("\nMeeting the goals would take at least %s.", command.Plural(moves, "move"))
	case bytes > 0:
		return fmt.Sprintf("\nLower bound for the goals: %s. This plan moves %.3f times that.",
			command.FormatSize(bytes), float64(cost.Bytes)/float64(bytes))
	case moves > 0:
		return fmt.Sprintf("\nLower bound for the goals: %s. This plan makes %s.",
			command.Plural(moves, "move"), command.FormatNumber(cost.Moves))
	}
	return ""
}

func describeCost(cost plan.Cost) string {
	moves := command.Plural(cost.Moves, "replica") + " to move"
	switch {
	case cost.Moves == 0:
		moves = "no data to move"
	case cost.Unsized == cost.Moves:
		moves += " (size unknown)"
	case cost.Unsized > 0:
		moves += fmt.Sprintf(" (%s, and %s of unknown size)", command.FormatSize(cost.Bytes), command.FormatNumber(cost.Unsized))
	default:
		moves += " (" + command.FormatSize(cost.Bytes) + ")"
	}
	parts := []string{moves}
	if cost.Drops > 0 {
		parts = append(parts, command.Plural(cost.Drops, "replica")+" to drop")
	}
	if cost.LeaderChanges > 0 {
		parts = append(parts, command.Plural(cost.LeaderChanges, "new preferred leader"))
	}
	return fmt.Sprintf("Plan for %s: %s.", command.Plural(cost.Partitions, "partition"), strings.Join(parts, ", "))
}
