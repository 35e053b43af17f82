package assign

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// transcript is saved terminal text: JSON documents among other lines.
type transcript struct {
	documents []passage
	headings  map[string]heading
	prose     passage // the first line that is nothing else
}

const maxDocuments = 2 // as --generate prints

// failure matches what the stock scripts, kcat, Java and the shell print when
// a command fails or is stopped. Such output is never complete.
var failure = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(Error\b|ERROR\b|error:|% ERROR|\[[^\]]*\] ERROR |Exception in thread|Caused by: |` +
		`([a-z]\w*\.)+\w*(Exception|Error)\b|Partitions reassignment failed|Failed to |Cannot execute|` +
		`There is an existing|Missing required argument|command terminated with exit code|` +
		`\^C|Killed\b|Terminated\b)|: command not found$`)
})

// omission matches what a pager or a person leaves in place of lines.
var omission = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^([\[(<]? ?(\.{3,}|…|snip|truncated) ?[\])>]?$|--More--)`)
})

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
	saved.documents = append(saved.documents, document)
	return length, err
}

func severalDocuments(first, second int) error {
	return fmt.Errorf(`the input has several JSON objects, at lines %d and %d; keep one, with all entries in its "partitions" list`, first, second)
}

// addProse takes a line that is not data, and returns how much of it that was.
// A line that looks like a piece of data is an error: ignoring it would shorten the plan.
func (t *transcript) addProse(line passage) (length int, err error) {
	text := strings.TrimSpace(line.text)
	for _, known := range []string{currentHeading, proposalHeading, rollbackAdvice} {
		if strings.HasPrefix(text, known) {
			if _, seen := t.headings[known]; seen {
				return 0, fmt.Errorf("line %d starts the output of a second run of kafka-reassign-partitions; keep one run", line.line)
			}
			t.headings[known] = heading{line.line, len(t.documents)}
			return strings.Index(line.text, known) + len(known), nil
		}
	}
	cause := ""
	switch {
	case failure().MatchString(text[:min(len(text), 500)]):
		cause = "is an error message, so the command that printed the input did not finish"
	case omission().MatchString(text):
		cause = "shows that lines were left out"
	case strings.HasPrefix(text, "Successfully started"): // Kafka 0.8 repeats the target here.
	case strings.HasPrefix(text, "Metadata for "):
		cause = "starts kcat's listing for people; run kcat -L -J"
	case looksLikeCommand(text):
	case containsAny(text, `"topic"`, `"partition`, `"replicas"`) || text != "" && strings.ContainsAny(text[:1], ",]}"):
		cause = `is a piece of JSON outside {"partitions":[...]}; a bracket is misplaced, or the start is cut off`
	case containsAny(text, "Partition:", "PartitionCount:", "Leader:", "Replicas:", "Isr:") || strings.Contains(text, "isr: ") && strings.Contains(text, "replicas: "):
		cause = `is a piece of a topic description that does not start with "Topic:"; it was wrapped, cut or prefixed`
	}
	if cause != "" {
		return 0, fmt.Errorf("line %d %s: %s", line.line, cause, excerpt(text, 300))
	}
	if t.prose.text == "" {
		t.prose = passage{text, line.line}
	}
	return len(line.text), nil
}

// looksLikeCommand recognises an echoed command line, which may quote anything.
func looksLikeCommand(line string) bool {
	return containsAny(line, " --describe", " --generate", " --execute", "grep ", "jq ")
}

func containsAny(text string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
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
