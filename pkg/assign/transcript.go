package assign

import (
	"errors"
	"fmt"
	"strings"
)

// transcript is saved terminal text: JSON documents among other lines.
type transcript struct {
	documents  []passage
	headings   map[string]heading
	proseLines int
	inWarning  bool    // the last line was part of a logged warning
	prose      passage // the first line that is nothing else
}

const maxDocuments = 2 // as --generate prints

// scanTranscript sorts the lines of text. Those of a topic description go to rows.
func (in *input) scanTranscript(text string, rows *describeReader) (*transcript, error) {
	text, err := in.tidy(text)
	if err != nil {
		return nil, err
	}
	saved := &transcript{headings: make(map[string]heading)}
	for rest := (passage{text, 1}); rest.text != ""; {
		rest.advance(skipBlanks(rest.text, 0))
		line, _, ended := strings.Cut(rest.text, "\n")
		length := len(line)
		switch {
		case line == "":
		case strings.HasPrefix(line, "Topic:") || strings.HasPrefix(line, "topic:"):
			saved.inWarning = false
			err = rows.read(passage{line, rest.line}, ended, rest.text)
		case line[0] == '#' || strings.HasPrefix(line, "//"):
		case strings.HasPrefix(line, "/*"):
			if length = strings.Index(rest.text, "*/") + len("*/"); length < len("*/") {
				err = fmt.Errorf("the comment at line %d never ends", rest.line)
			}
		case line[0] == '{':
			length, err = in.addDocument(saved, rest)
		default:
			if rows.found() && continuesRow(line, ended) {
				return nil, fmt.Errorf("line %d is only a piece of a topic description, which was wrapped or cut: %s", rest.line, excerpt(line, 40))
			}
			length, err = saved.addProse(passage{line, rest.line})
		}
		if err != nil {
			return nil, err
		}
		rest.advance(length)
	}
	return saved, nil
}

func (p *passage) advance(length int) {
	p.line += strings.Count(p.text[:length], "\n")
	p.text = p.text[length:]
}

func (in *input) addDocument(saved *transcript, rest passage) (length int, err error) {
	if len(saved.documents) == maxDocuments {
		return 0, severalDocuments(saved.documents[0].line, saved.documents[1].line)
	}
	document, length, err := in.takeJSON(rest, len(saved.headings) > 0)
	saved.documents, saved.inWarning = append(saved.documents, document), false
	return length, err
}

func severalDocuments(first, second int) error {
	return fmt.Errorf(`the input has several JSON objects, at lines %d and %d; keep one, with all entries in its "partitions" list`, first, second)
}

// only returns the transcript's one document, which is wanted as a kind of file.
func (t *transcript) only(wanted string) (passage, error) {
	switch {
	case len(t.documents) > 1:
		return passage{}, severalDocuments(t.documents[0].line, t.documents[1].line)
	case len(t.documents) == 1:
		return t.documents[0], nil
	case t.prose.text == "":
		return passage{}, errors.New("the input is empty apart from comments")
	}
	return passage{}, fmt.Errorf("the input is not %s; line %d says: %s", wanted, t.prose.line, excerpt(t.prose.text, 200))
}
