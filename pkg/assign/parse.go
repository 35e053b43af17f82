package assign

import (
	"errors"
	"fmt"
	"slices"
)

// Parse reads an assignment or a plan in any accepted format, and returns it
// sorted and checked. The notes are remarks for standard error.
func Parse(data []byte) (doc *Document, notes []string, err error) {
	return new(input).parseDocument(data)
}

// Consume is Parse in less memory, for a caller with no further use for data:
// it blanks the parts that it has read.
func Consume(data []byte) (doc *Document, notes []string, err error) {
	return (&input{ownsText: true}).parseDocument(data)
}

// ConsumeUnsorted is Consume for a caller that may need only a few partitions
// in order: it may leave them as the input has them.
func ConsumeUnsorted(data []byte) (doc *Document, notes []string, err error) {
	return (&input{ownsText: true, anyOrder: true}).parseDocument(data)
}

func (in *input) parseDocument(data []byte) (*Document, []string, error) {
	switch err := in.parse(data); {
	case err != nil:
		return nil, nil, err
	case in.topics != nil:
		return nil, nil, errors.New("the input lists topics to move, not their replicas; kafka-assign-gen --topics-to-move-json-file FILE prints their assignment")
	case in.namesOnly():
		return nil, nil, fmt.Errorf(`the input names partitions, as an election file does, but gives no "replicas" for %s or any other`, excerpt(in.doc.Partitions[0].String(), 260))
	}
	if err := in.check(true); err != nil {
		return nil, nil, err
	}
	return &in.doc, in.notes, nil
}

// input is what a file says, before it is checked. It shares no memory with the file.
type input struct {
	doc      Document
	topics   []string // not nil for a topics-to-move file
	notes    []string
	valid    bool // each partition is known to pass its check
	ordered  bool // the partitions are known to be sorted, with no repeats
	distinct bool // the partitions are known to have no repeats
	anyOrder bool // the caller does not need them sorted
	ownsText bool // so that what has been read may be discarded
}

func (in *input) notef(format string, args ...any) {
	in.notes = append(in.notes, fmt.Sprintf(format, args...))
}

// namesOnly reports whether the input is an election file.
func (in *input) namesOnly() bool {
	return len(in.doc.Partitions) > 0 &&
		!slices.ContainsFunc(in.doc.Partitions, func(p Partition) bool { return p.Replicas != nil })
}

func (in *input) parse(data []byte) error {
	text, err := decode(data)
	if err != nil {
		return err
	}
	// Strict JSON is the common case, and needs no search or repair.
	if err = in.readJSON(passage{text, 1}); errors.Is(err, errNotStrictJSON) {
		err = in.readTerminalText(text)
	}
	if err != nil {
		return err
	}
	in.distinct = in.ordered || in.anyOrder && in.valid && !mayRepeat(in.doc.Partitions)
	if slices.SortFunc(in.doc.Brokers, compareBrokers); !in.distinct {
		in.sort()
	}
	return nil
}

func (in *input) sort() {
	if !in.ordered {
		in.doc.Sort()
	}
}

func (in *input) check(needReplicas bool) error {
	var found problems
	in.doc.checkCluster(&found)
	for _, topic := range in.topics {
		if err := CheckTopicName(topic); err != nil {
			found.addf("%v", err)
		}
	}
	if !in.valid || !in.distinct && !inOrder(in.doc.Partitions) {
		checkPartitions(in.doc.Partitions, needReplicas, &found)
	}
	return found.err()
}

func (in *input) readTerminalText(text string) error {
	var rows describeReader
	saved, err := in.scanTranscript(text, &rows)
	if err != nil {
		return err
	}
	if rows.found() {
		if len(saved.documents) > 0 {
			return fmt.Errorf("the input has both a topic description and, at line %d, JSON; keep one", saved.documents[0].line)
		}
		return rows.finish(in)
	}
	return in.readSavedJSON(saved)
}
