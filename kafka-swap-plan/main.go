// Command kafka-swap-plan turns an assignment into a reassignment plan. It
// opens no connection.
package main

import (
	"context"
	"os"

	"example.com/kafka-pipekit/kafka-swap-plan/internal/plan"
	"example.com/kafka-pipekit/kafka-swap-plan/internal/summary"
	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/command"
)

func main() {
	var request plan.Request
	os.Exit(command.Main(command.Tool{
		Name:        "kafka-swap-plan",
		Summary:     "turn an assignment into a plan: replace, drain, balance",
		Synopsis:    []string{"GOAL... [flags] [FILE]", "--rollback [FILE]"},
		Description: description,
		Examples:    examples,
		Flags:       flags(&request),
		TakesInput:  true,
		Action:      func(ctx context.Context, s *command.Session) error { return run(ctx, s, request) },
	}))
}

func run(ctx context.Context, session *command.Session, request plan.Request) error {
	if err := request.Validate(); err != nil {
		return command.Usagef("%w", err)
	}
	assignment, err := command.ReadWith(ctx, session, session.InputFile(), assign.ConsumeUnsorted)
	if err != nil {
		return err
	}
	result, err := plan.Make(assignment, request)
	if err != nil {
		return err
	}
	if err := result.Document.Write(os.Stdout); err != nil {
		return err
	}
	session.Printf("%s", summary.Of(result))
	for _, warning := range result.Warnings {
		session.Warnf("%s", warning)
	}
	if result.WorkRemains {
		return command.ErrWorkRemains
	}
	return nil
}
