package assign

import (
	"io"
	"slices"
)

// Scope is an input that says which partitions to work on. A topics-to-move
// file sets Topics, an election file Partitions, and an assignment or plan
// both Partitions and Document. The lists are sorted and have no repeats.
type Scope struct {
	ClusterID  string
	Topics     []string
	Partitions []TopicPartition
	Document   *Document
}

// ParseScope reads a topics-to-move file, an election file or anything that
// Parse takes.
func ParseScope(data []byte) (*Scope, []string, error) {
	in := new(input)
	if err := in.parse(data); err != nil {
		return nil, nil, err
	}
	if err := in.check(!in.namesOnly()); err != nil {
		return nil, nil, err
	}
	scope := &Scope{ClusterID: in.doc.ClusterID}
	if in.topics != nil {
		slices.Sort(in.topics)
		scope.Topics = slices.Compact(in.topics)
		return scope, in.notes, nil
	}
	if !in.namesOnly() {
		scope.Document = &in.doc
	}
	scope.Partitions = make([]TopicPartition, len(in.doc.Partitions))
	for i := range in.doc.Partitions {
		scope.Partitions[i] = in.doc.Partitions[i].TopicPartition
	}
	return scope, in.notes, nil
}

// Write passes the scope on in canonical form, as the kind of file it was.
func (s *Scope) Write(w io.Writer) error {
	if s.Document != nil {
		return s.Document.Write(w)
	}
	doc := Document{ClusterID: s.ClusterID}
	if s.Topics != nil {
		topics := slices.Sorted(slices.Values(s.Topics))
		return writeLines(w, doc.appendHead(nil), "topics", len(topics), func(out []byte, i int) []byte {
			return append(appendTopic(out, topics[i]), '}')
		})
	}
	for _, name := range s.Partitions {
		doc.Partitions = append(doc.Partitions, Partition{TopicPartition: name})
	}
	return doc.Write(w)
}
