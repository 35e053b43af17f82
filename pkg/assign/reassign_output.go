package assign

import (
	"errors"
	"fmt"
)

// What kafka-reassign-partitions prints around its JSON, in every release.
const (
	currentHeading  = "Current partition replica assignment"
	proposalHeading = "Proposed partition reassignment configuration"
	rollbackAdvice  = "Save this to use as the --reassignment-json-file option during rollback"
)

// heading is where one of those lines stands.
type heading struct {
	line, documentsBefore int
}

// readSavedJSON reads the JSON that a transcript means: the proposal of
// --generate, the rollback of --execute, or else the only one.
func (in *input) readSavedJSON(saved *transcript) error {
	proposal, generated := saved.headings[proposalHeading]
	rollback, executed := saved.headings[rollbackAdvice]
	var current []passage
	switch {
	case generated && executed:
		return errors.New("the input has the output of both --generate and --execute; keep one")
	case generated:
		current, saved.documents = saved.documents[:proposal.documentsBefore], saved.documents[proposal.documentsBefore:]
		if len(saved.documents) == 0 {
			return fmt.Errorf("the proposed assignment is missing after line %d; the output of --generate was cut short", proposal.line)
		}
		in.notef("the input is output of --generate: took the proposal, not the current assignment")
	case executed:
		if rollback.documentsBefore == 0 {
			return fmt.Errorf("the rollback is missing before line %d; the output of --execute was cut short", rollback.line)
		}
		in.notef("the input is output of --execute: took the rollback, which is the assignment from before that move")
	case len(saved.headings) > 0:
		return errors.New("the input has the current assignment but neither the proposal of --generate nor the rollback advice of --execute, so it was cut short; to use the current assignment, keep only its JSON")
	}
	document, err := saved.only("an assignment (reassignment JSON, or output of kafka-reassign-partitions, kafka-topics --describe or kcat -L -J)")
	if err != nil {
		return err
	}
	if err := in.readJSON(document); err != nil || len(current) == 0 {
		return err
	}
	return in.addOrigins(current[0])
}

// addOrigins fills in "from", so that a proposal is its own rollback like any other plan.
func (in *input) addOrigins(current passage) error {
	before := input{ownsText: in.ownsText}
	err := before.readJSON(current)
	if err == nil {
		before.sort()
		err = before.check(true)
	}
	if err != nil {
		return fmt.Errorf("the current assignment at line %d: %w", current.line, err)
	}
	in.sort()
	origins := before.doc.Partitions
	for i := range in.doc.Partitions {
		p := &in.doc.Partitions[i]
		for len(origins) > 0 && origins[0].Compare(p.TopicPartition) < 0 {
			origins = origins[1:]
		}
		if len(origins) > 0 && origins[0].TopicPartition == p.TopicPartition {
			p.From = origins[0].Replicas
		}
	}
	return nil
}
