package command

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/term"
)

// Session is one run of a tool: its input, its output and its messages.
type Session struct {
	tool       string // kafka-swap-plan
	name       string // as it was called, perhaps "kubectl kafka swap-plan"
	subcommand string
	inputFile  string

	mutex    sync.Mutex
	messages io.Writer
}

func newSession(tool, program string) *Session {
	s := &Session{tool: tool, name: tool, messages: os.Stderr}
	if strings.HasPrefix(filepath.Base(program), "kubectl-") {
		s.name = pluginName(tool)
	}
	return s
}

func pluginName(tool string) string {
	return "kubectl kafka " + strings.TrimPrefix(tool, "kafka-")
}

func (s *Session) commandName() string { return strings.TrimSpace(s.name + " " + s.subcommand) }

// Printf writes a line for people on standard error. Whatever came from a file
// or a broker cannot control the terminal.
func (s *Session) Printf(format string, args ...any) {
	// Only a line that ends in a full stop counts as prose, so a command to be pasted stays whole.
	s.print(fmt.Sprintf(format, args...), func(line string) bool { return strings.HasSuffix(line, ".") })
}

// complain prints an error or a warning. A command in one has an indented line of its own.
func (s *Session) complain(format string, args ...any) {
	s.print(s.name+": "+fmt.Sprintf(format, args...), func(string) bool { return true })
}

func (s *Session) print(text string, isProse func(line string) bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	fmt.Fprintln(s.messages, foldProse(Printable(strings.TrimSuffix(text, "\n")), terminalWidth(), isProse))
}

// terminalWidth is unlimited unless messages go to a terminal.
func terminalWidth() int {
	width, _, err := term.GetSize(int(os.Stderr.Fd()))
	if err != nil || width == 0 {
		return math.MaxInt
	}
	return width
}

// foldProse breaks long prose between words, and spares indented lines.
func foldProse(text string, width int, isProse func(line string) bool) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if len(line) > width && isProse(line) && !strings.HasPrefix(line, " ") {
			lines[i] = Wrap(line, "")
		}
	}
	return strings.Join(lines, "\n")
}

// Warnf is Printf for something that may need attention.
func (s *Session) Warnf(format string, args ...any) {
	s.complain("warning: %s", fmt.Sprintf(format, args...))
}

// RedirectMessages sends messages to w, such as a progress bar that prints
// them above itself, until restore is called.
func (s *Session) RedirectMessages(w io.Writer) (restore func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	earlier := s.messages
	s.messages = w
	return func() { s.RedirectMessages(earlier) }
}

// Printable replaces the characters that could control a terminal or reorder its text.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// Command spells a command of one of the tools for the user to paste: quoted
// for the shell, and as a kubectl plugin if this run is one.
func (s *Session) Command(tool string, arguments ...string) string {
	if s.name != s.tool {
		tool = pluginName(tool)
	}
	words := []string{tool}
	for _, argument := range arguments {
		words = append(words, Quote(argument))
	}
	return strings.Join(words, " ")
}

var plainWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9_@+=:,./-]+$`) })

// Quote makes text one word for a POSIX shell.
func Quote(text string) string {
	if plainWord().MatchString(text) {
		return text
	}
	if Printable(text) != text || strings.ContainsAny(text, "\t\n") { // these would not survive printing and pasting
		var escaped strings.Builder
		for _, b := range []byte(text) {
			if b < ' ' || b > '~' || b == '\'' || b == '\\' {
				fmt.Fprintf(&escaped, `\%03o`, b)
			} else {
				escaped.WriteByte(b)
			}
		}
		return "$'" + escaped.String() + "'"
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// IsTerminal reports whether a person is at the other end of a stream.
func IsTerminal(stream *os.File) bool { return term.IsTerminal(int(stream.Fd())) }

// Output is something that the next program reads: a document or a scope.
type Output interface{ Write(io.Writer) error }

// PassOn writes output for the next program. A terminal is spared it.
func (s *Session) PassOn(output Output) error {
	if IsTerminal(os.Stdout) {
		return nil
	}
	return output.Write(os.Stdout)
}

// Report writes a JSON report, unless standard output is a terminal. The
// fields of body, a struct, follow a "report" key that holds kind; that key
// keeps every tool from taking it for a plan.
func (s *Session) Report(kind string, body any) error {
	if IsTerminal(os.Stdout) {
		return nil
	}
	fields, err := json.Marshal(body)
	if err != nil {
		return err
	}
	separator := ","
	if string(fields) == "{}" {
		separator = ""
	}
	_, err = fmt.Fprintf(os.Stdout, `{"report":%q%s%s`+"\n", kind, separator, fields[1:])
	return err
}
