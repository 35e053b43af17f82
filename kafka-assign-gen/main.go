// Command kafka-assign-gen prints an assignment: a cluster's, a file's, or a
// fresh layout. It never changes a cluster.
package main

import (
	"context"
	"os"

	"example.com/kafka-pipekit/pkg/command"
)

func main() {
	var asked request
	os.Exit(command.Main(command.Tool{
		Name:    "kafka-assign-gen",
		Summary: "print an assignment: the live one, a saved one, or a fresh layout",
		Synopsis: []string{
			"[flags]",
			"--from FILE [--log-dirs FILE] [flags]",
			"--topic NAME --partitions N --replication-factor N (--broker-list BROKERS | --group IDS...)",
		},
		Description: description,
		Examples:    examples,
		Flags:       asked.flags(),
		Action: func(ctx context.Context, session *command.Session) error {
			doc, err := asked.assignment(ctx, session)
			if err != nil {
				return err
			}
			if asked.format == formatReplicaAssignment {
				return writeReplicaAssignment(os.Stdout, doc)
			}
			return doc.Write(os.Stdout)
		},
	}))
}
