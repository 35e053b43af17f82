// Command kafka-retention-toggle lowers the retention of topics for a while,
// and puts back exactly what was there.
package main

import (
	"os"

	"example.com/kafka-pipekit/pkg/command"
)

const toolName = "kafka-retention-toggle"

func main() {
	var (
		lower   lowerRequest
		restore restoreRequest
		set     setRequest
		status  site
	)
	os.Exit(command.Main(command.Tool{
		Name:        toolName,
		Summary:     "lower retention for a while, then put back exactly what was there",
		Synopsis:    []string{"lower|restore|set|status [flags]"},
		Description: description,
		Examples:    examples,
		Commands: []command.Tool{{
			Name:    "lower",
			Summary: "lower retention until a plan's replicas are copied, or for a time",
			Synopsis: []string{
				"--to DURATION|auto [--execute] [flags] [PLAN]",
				"--to DURATION|auto --topic NAME --for DURATION [--execute] [flags]",
			},
			Description: lowerDescription, Examples: lowerExamples,
			Flags: lower.flags(), TakesInput: true, CleansUp: true, Action: lower.run,
		}, {
			Name:        "restore",
			Summary:     "put back what was there before",
			Synopsis:    []string{"--topic NAME | --all | --expired | PLAN [flags]"},
			Description: restoreDescription, Examples: restoreExamples,
			Flags: restore.flags(), TakesInput: true, CleansUp: true, Action: restore.run,
		}, {
			Name:        "set",
			Summary:     "give topics a retention for good",
			Synopsis:    []string{"--to DURATION|infinite|default --topic NAME [--execute] [flags]"},
			Description: setDescription, Examples: setExamples,
			Flags: set.flags(), TakesInput: true, CleansUp: true, Action: set.run,
		}, {
			Name:        "status",
			Summary:     "list what is lowered, by whom and until when",
			Synopsis:    []string{"[flags]"},
			Description: statusDescription,
			Flags:       status.flags(), Action: status.showStatus,
		}},
	}))
}
