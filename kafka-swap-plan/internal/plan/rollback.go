package plan

import (
	"errors"
	"fmt"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/command"
)

// invert turns a plan into the one that undoes it. Racks are not judged: the
// result is what the cluster had.
func (p *planner) invert() error {
	var unknown []assign.TopicPartition
	partitions := p.Document.Partitions
	for i := range partitions {
		partition := &partitions[i]
		if partition.From == nil {
			unknown = append(unknown, partition.TopicPartition)
			continue
		}
		if !p.inScope(partition.Topic) {
			partition.From = nil
			continue
		}
		planned := partition.Replicas
		setReplicas(partition, partition.From)
		partition.From = planned
	}
	switch {
	case len(unknown) == 0:
		return nil
	case len(unknown) == len(partitions):
		return errors.New(`--rollback needs a plan, but no partition in the input has a "from" list`)
	case p.Document.ChangesOnly:
		return fmt.Errorf(`cannot roll back %s with no "from" list: %s`,
			command.Plural(len(unknown), "partition"), assign.Some(unknown))
	}
	return nil // the rest of a --keep-unchanged document
}
