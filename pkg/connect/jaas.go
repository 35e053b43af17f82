package connect

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// parseJAAS reads the options of `Module required name="value" ...;` by the
// rules of Java's StreamTokenizer. Its errors quote nothing, since a stray
// quote turns the rest of a password into what looks like a name.
func parseJAAS(text string) (settings, error) {
	scanner := jaasScanner{text}
	module, flag := scanner.word(), strings.ToLower(scanner.word())
	if module == "" || !slices.Contains([]string{"required", "requisite", "sufficient", "optional"}, flag) {
		return nil, errors.New(`it must begin with a login module and "required", with no quotes around the whole`)
	}
	options := settings{}
	for number := 1; !scanner.accept(";") && scanner.rest != ""; number++ {
		name := scanner.word()
		if name == "" || !scanner.accept("=") {
			return nil, fmt.Errorf(`option %d is not name="value"; check the quotes before it`, number)
		}
		value, err := scanner.value()
		if err != nil {
			return nil, fmt.Errorf("option %d: %w", number, err)
		}
		options[name] = value
	}
	if scanner.skipBlanks(); scanner.rest != "" {
		return nil, errors.New("text follows the semicolon; give one login module, with its values in quotes")
	}
	return options, nil
}

type jaasScanner struct{ rest string }

func (s *jaasScanner) skipBlanks() {
	for {
		s.rest = strings.TrimLeftFunc(s.rest, func(r rune) bool { return r <= ' ' })
		switch {
		case strings.HasPrefix(s.rest, "//"):
			_, s.rest, _ = strings.Cut(s.rest, "\n")
		case strings.HasPrefix(s.rest, "/*"):
			_, s.rest, _ = strings.Cut(s.rest[2:], "*/")
		default:
			return
		}
	}
}

func (s *jaasScanner) accept(symbol string) (found bool) {
	s.skipBlanks()
	s.rest, found = strings.CutPrefix(s.rest, symbol)
	return found
}

func (s *jaasScanner) word() string {
	s.skipBlanks()
	start := s.rest
	s.rest = strings.TrimLeft(s.rest, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._$-")
	return start[:len(start)-len(s.rest)]
}

func (s *jaasScanner) value() (string, error) {
	for _, quote := range []string{`"`, `'`} {
		if s.accept(quote) {
			return s.quoted(quote[0])
		}
	}
	word := s.word()
	if word == "" || s.rest != "" && s.rest[0] > ' ' && s.rest[0] != ';' {
		return "", errors.New(`its value needs straight quotes (") around it`)
	}
	return word, nil
}

func (s *jaasScanner) quoted(quote byte) (string, error) {
	var value strings.Builder
	for s.rest != "" && s.rest[0] != '\n' && s.rest[0] != '\r' {
		next := s.rest[0]
		s.rest = s.rest[1:]
		switch {
		case next == quote:
			return value.String(), nil
		case next == '\\' && s.rest != "":
			value.WriteString(s.escape())
		default:
			value.WriteByte(next)
		}
	}
	return "", errors.New("its closing quote is missing")
}

// escape reads what follows a backslash.
func (s *jaasScanner) escape() string {
	digits := len(s.rest) - len(strings.TrimLeft(s.rest, "01234567"))
	for size := min(digits, 3); size > 0; size-- {
		if code, err := strconv.ParseUint(s.rest[:size], 8, 8); err == nil {
			s.rest = s.rest[size:]
			return string(rune(code))
		}
	}
	letter := s.rest[:1]
	s.rest = s.rest[1:]
	if i := strings.Index("abfnrtv", letter); i >= 0 {
		return "\a\b\f\n\r\t\v"[i : i+1]
	}
	return letter
}
