package assign

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// passage is a part of the input and the line on which it starts.
type passage struct {
	text string
	line int
}

// decode turns bytes into text. Plain UTF-8 is not copied.
func decode(data []byte) (string, error) {
	if len(data) > MaxInputBytes {
		return "", errTooLarge
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), asString(data))
	if err != nil {
		return "", fmt.Errorf("the input is not text: %w", err)
	}
	if strings.TrimSpace(text) == "" {
		return "", errors.New("the input is empty; if it comes from a pipe, look at the command before this one")
	}
	return text, nil
}

// asString is for bytes that no one changes afterwards.
func asString(data []byte) string {
	return unsafe.String(unsafe.SliceData(data), len(data))
}

// terminalCodes matches colours, cursor moves and window titles.
var terminalCodes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("\x1b(\\[[0-?]*[ -/]*[@-~]|\\][^\a\x1b\n]*\a)")
})

// pasted pairs what web pages and word processors put in text with what was typed.
var pasted = [][2]string{
	{"\u00a0", " "}, {"\u202f", " "}, {"\u200b", ""}, {"\ufeff", ""},
	{"“", `"`}, {"”", `"`}, {"„", `"`},
}

// tidy undoes what terminals and the clipboard do to text, keeping line numbers.
func (in *input) tidy(text string) (string, error) {
	if strings.Contains(text, "\x00") {
		return "", errors.New("the input has NUL bytes: it is binary, compressed, or UTF-16 without a byte-order mark; save it as UTF-8 text")
	}
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	if strings.Contains(text, "\x1b") {
		text = terminalCodes().ReplaceAllLiteralString(text, "")
	}
	before := len(text)
	for _, pair := range pasted {
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	if len(text) != before {
		in.notef("read typographic quotes and spaces as plain ones")
	}
	return text, nil
}
