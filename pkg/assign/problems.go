package assign

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const screenful = 20

// problems gathers faults, so that one bad partition does not hide the rest.
type problems struct {
	first []string
	count int
}

func (p *problems) addf(format string, args ...any) {
	if p.count++; len(p.first) < screenful {
		p.first = append(p.first, fmt.Sprintf(format, args...))
	}
}

func (p *problems) merge(other problems) {
	p.count += other.count
	p.first = append(p.first, other.first[:min(len(other.first), screenful-len(p.first))]...)
}

func (p *problems) err() error {
	switch p.count {
	case 0:
		return nil
	case 1:
		return errors.New(p.first[0])
	}
	message := fmt.Sprintf("%d problems:\n  %s", p.count, strings.Join(p.first, "\n  "))
	if more := p.count - len(p.first); more > 0 {
		message += fmt.Sprintf("\n  and %d more", more)
	}
	return errors.New(message)
}

// excerpt makes a piece of the input short and harmless enough for a terminal.
func excerpt(text string, limit int) string {
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + "..."
	}
	return strings.Clone(strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unprintable(r):
			return '?'
		}
		return r
	}, strings.TrimSpace(text)))
}

func unprintable(r rune) bool {
	return r == utf8.RuneError || !unicode.IsGraphic(r)
}
