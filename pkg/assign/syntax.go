package assign

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/tidwall/jsonc"
)

// strictJSON checks the depth first because gjson's check recurses without limit.
func strictJSON(text string) bool {
	return !tooDeep(text) && gjson.Valid(text)
}

func tooDeep(text string) bool {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = closingQuote(text, i)
		case '{', '[':
			if depth++; depth > maxDepth {
				return true
			}
		case '}', ']':
			depth--
		}
	}
	return false
}

// closingQuote finds the end of the string that opens at i, or of the text.
func closingQuote(text string, i int) int {
	for i++; i < len(text) && text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i
}

// uncomment blanks comments and trailing commas, so that all else keeps its place.
func uncomment(text string) string {
	data := []byte(text)
	for line := range bytes.Lines(data) {
		if bytes.IndexByte(line, '#') >= 0 {
			blankHashComment(bytes.TrimSuffix(line, []byte("\n")))
		}
	}
	return asString(jsonc.ToJSONInPlace(data))
}

func blankHashComment(line []byte) {
	for i := 0; i < len(line); i++ {
		switch line[i] {
		case '"':
			i = closingQuote(asString(line), i)
		case '#':
			if !bytes.Contains(line[i:], []byte("*/")) {
				copy(line[i:], bytes.Repeat([]byte(" "), len(line)-i))
			}
			return
		}
	}
}

// takeJSON returns the object that rest starts with as strict JSON, and its
// length in rest. The stock scripts print JSON on one line, so in their output
// a line break is the terminal's.
func (in *input) takeJSON(rest passage, stock bool) (strict passage, length int, err error) {
	if line, _, _ := strings.Cut(rest.text, "\n"); strictJSON(line) {
		return passage{line, rest.line}, len(line), nil
	}
	text := uncomment(rest.text)
	gjson.ForEachLine(text, func(first gjson.Result) bool {
		text = first.Raw
		return false
	})
	length = min(len(text), len(rest.text))
	if strictJSON(text) {
		if text != rest.text[:length] {
			in.notef("ignored comments or trailing commas, which the stock scripts would refuse")
		}
		return passage{text, rest.line}, length, nil
	}
	if joined := strings.NewReplacer("\r", "", "\n", "").Replace(text); stock && strictJSON(joined) {
		in.notef("joined the wrapped lines of the JSON at line %d", rest.line)
		return passage{joined, rest.line}, length, nil
	}
	return passage{}, 0, explainSyntax(passage{text, rest.line})
}

// explainSyntax gives the place and cause of a fault, which gjson cannot.
func explainSyntax(bad passage) error {
	text := strings.TrimRight(bad.text, " \t\r\n")
	var fault *json.SyntaxError
	err := json.NewDecoder(strings.NewReader(text)).Decode(new(struct{}))
	at := len(text)
	if errors.As(err, &fault) {
		at = min(max(int(fault.Offset)-1, 0), len(text))
	}
	if tooDeep(text[:at]) {
		return fmt.Errorf("the JSON at line %d is nested deeper than the limit of %d levels", bad.line, maxDepth)
	}
	lineStart := strings.LastIndexByte(text[:at], '\n') + 1
	place := fmt.Sprintf("line %d, column %d, after `%s`", bad.line+strings.Count(text[:at], "\n"),
		utf8.RuneCountInString(text[lineStart:at])+1, excerpt(strings.ToValidUTF8(text[max(at-40, 0):at], ""), 40))
	if fault == nil {
		return fmt.Errorf("the JSON is truncated: it ends at %s with brackets still open; copy or generate it again", place)
	}
	cause := fault.Error()
	switch r, _ := utf8.DecodeRuneInString(text[at:]); {
	case r == '\'' || r == '‘' || r == '’':
		cause = "JSON takes double quotes, not single ones"
	case r == '\n' || r == '\r':
		cause = "the line ends inside a value; it was wrapped or cut, or a quote is missing"
	case r >= utf8.RuneSelf:
		cause = fmt.Sprintf("unexpected character %+q", r)
	}
	return fmt.Errorf("invalid JSON at %s: %s", place, cause)
}
