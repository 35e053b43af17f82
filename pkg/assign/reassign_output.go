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

// chooseDocument returns the JSON that a transcript means: the proposal of
// --generate, the rollback of --execute, or else the only one.
func (in *input) chooseDocument(saved *transcript) (passage, error) {
	proposal, generated := saved.headings[proposalHeading]
	rollback, executed := saved.headings[rollbackAdvice]
	switch {
	case generated && executed:
		return passage{}, errors.New("the input has the output of both --generate and --execute; keep one")
	case generated:
		if saved.documents = saved.documents[proposal.documentsBefore:]; len(saved.documents) == 0 {
			return passage{}, fmt.Errorf("the proposed assignment is missing after line %d; the output of --generate was cut short", proposal.line)
		}
		in.notef("the input is output of --generate: took the proposal, not the current assignment")
	case executed:
		if rollback.documentsBefore == 0 {
			return passage{}, fmt.Errorf("the rollback is missing before line %d; the output of --execute was cut short", rollback.line)
		}
		in.notef("the input is output of --execute: took the rollback, which is the assignment from before that move")
	case len(saved.headings) > 0:
		return passage{}, errors.New("the input has the current assignment but neither the proposal of --generate nor the rollback advice of --execute, so it was cut short; to use the current assignment, keep only its JSON")
	}
	return saved.only("an assignment (reassignment JSON, or output of kafka-reassign-partitions, kafka-topics --describe or kcat -L -J)")
}
