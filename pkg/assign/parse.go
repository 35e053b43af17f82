package assign

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unsafe"
)

// Parse reads an assignment or a plan in any accepted format, and returns it
// sorted and checked. The notes are remarks for standard error.
func Parse(data []byte) (doc *Document, notes []string, err error) {
	in, err := parse(data)
	switch {
	case err != nil:
		return nil, nil, err
	case in.topics != nil:
		return nil, nil, errors.New("the input lists topics to move, not their replicas; kafka-assign-gen --topics-to-move-json-file FILE prints their assignment")
	case in.namesOnly():
		return nil, nil, fmt.Errorf(`the input names partitions, as an election file does, but gives no "replicas" for %s or any other`, excerpt(in.doc.Partitions[0].String(), 260))
	}
	if err := in.doc.Check(); err != nil {
		return nil, nil, err
	}
	return &in.doc, in.notes, nil
}

// input is what a file says, before it is checked.
type input struct {
	doc    Document
	topics []string // not nil for a topics-to-move file
	notes  []string
}

func (in *input) notef(format string, args ...any) {
	in.notes = append(in.notes, fmt.Sprintf(format, args...))
}

// namesOnly reports whether the input is an election file.
func (in *input) namesOnly() bool {
	return len(in.doc.Partitions) > 0 &&
		!slices.ContainsFunc(in.doc.Partitions, func(p Partition) bool { return p.Replicas != nil })
}

func parse(data []byte) (*input, error) {
	if len(data) > MaxInputBytes {
		return nil, errTooLarge
	}
	text := unsafe.String(unsafe.SliceData(data), len(data))
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("the input is empty")
	}
	in := new(input)
	if err := in.readJSON(text); err != nil {
		return nil, err
	}
	in.doc.Sort()
	return in, nil
}
