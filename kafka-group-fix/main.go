// Command kafka-group-fix explains what is wrong with consumer groups, and
// with --execute mends one group's offsets.
package main

import (
	"context"
	"os"

	"example.com/kafka-pipekit/pkg/command"
)

const toolName = "kafka-group-fix"

func main() {
	var asked request
	os.Exit(command.Main(command.Tool{
		Name:    toolName,
		Summary: "explain and repair consumer groups after maintenance",
		Synopsis: []string{
			"[--group ID] [--topic NAME | PLAN] [--watch DURATION]",
			"--group ID --execute [--topic NAME | PLAN]",
		},
		Description: description,
		Examples:    examples,
		Flags:       asked.flags(),
		TakesInput:  true,
		CleansUp:    true,
		Action: func(ctx context.Context, session *command.Session) error {
			run, err := asked.start(ctx, session)
			if err != nil {
				return err
			}
			defer run.cluster.Close()
			if asked.mends() {
				return run.mend(ctx, asked.groups[0])
			}
			return run.report(ctx)
		},
	}))
}
