package main

import (
	"fmt"
	"io"
	"strings"

	"example.com/kafka-pipekit/pkg/assign"
)

const formatReplicaAssignment = "replica-assignment"

// writeReplicaAssignment prints the value of kafka-topics --replica-assignment,
// in which only its place says which partition a list is for.
func writeReplicaAssignment(w io.Writer, doc *assign.Document) error {
	if doc.ChangesOnly {
		return fmt.Errorf("--format %s needs a whole topic, but the input is a plan, which lists only what changes", formatReplicaAssignment)
	}
	if topics := doc.Topics(); len(topics) != 1 {
		return fmt.Errorf("--format %s describes one topic, but there are %d; choose one with --topic", formatReplicaAssignment, len(topics))
	}
	lists := make([]string, len(doc.Partitions))
	for i, p := range doc.Partitions {
		if int(p.Partition) != i {
			return fmt.Errorf("--format %s needs every partition, but %s-%d is missing", formatReplicaAssignment, p.Topic, i)
		}
		lists[i] = strings.ReplaceAll(assign.FormatIDs(p.Replicas), ",", ":")
	}
	_, err := fmt.Fprintln(w, strings.Join(lists, ","))
	return err
}
