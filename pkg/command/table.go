package command

import (
	"slices"
	"strings"
	"text/tabwriter"
	"unicode/utf8"
)

// Table is aligned columns for people. Headings are in capitals.
type Table struct {
	// Limit, if above zero, is how many rows are shown; the rest are counted.
	Limit int
	rows  [][]string
}

// NewTable starts a table with its headings.
func NewTable(headings ...string) *Table { return &Table{rows: [][]string{headings}} }

// Add appends a row.
func (t *Table) Add(cells ...string) { t.rows = append(t.rows, cells) }

// Len is the number of rows, shown or not.
func (t *Table) Len() int { return len(t.rows) - 1 }

// String renders the table, without a final newline.
func (t *Table) String() string {
	shown, rest := t.shown()
	var out strings.Builder
	columns := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	oneCell := strings.NewReplacer("\t", " ", "\n", " ")
	for _, row := range shown {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = oneCell.Replace(cell)
		}
		_, _ = columns.Write([]byte(strings.Join(cells, "\t") + "\n")) // a Builder cannot fail
	}
	_ = columns.Flush()
	var lines []string
	for line := range strings.Lines(out.String()) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	return strings.Join(append(lines, rest...), "\n")
}

// PrintTable prints a table. On a terminal too narrow for it, each row becomes
// a short paragraph, since folded columns cannot be read.
func (s *Session) PrintTable(t *Table) { s.Printf("%s", t.fitted(terminalWidth())) }

func (t *Table) fitted(width int) string {
	text := t.String()
	if !slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool { return utf8.RuneCountInString(line) > width }) {
		return text
	}
	shown, rest := t.shown()
	var lines []string
	for _, row := range shown[1:] {
		lines = append(lines, row[0], " ")
		for i := 1; i < len(row); i++ {
			field := strings.ToLower(shown[0][i]) + ": " + row[i]
			switch last := &lines[len(lines)-1]; {
			case row[i] == "" || row[i] == "-":
			case *last == " ":
				*last += " " + field
			case len(*last)+len(field)+3 > width:
				lines = append(lines, "  "+field)
			default:
				*last += " | " + field
			}
		}
	}
	return strings.Join(append(lines, rest...), "\n")
}

// shown is the headings and the rows within the limit, and a line that counts any others.
func (t *Table) shown() (rows [][]string, rest []string) {
	if t.Limit == 0 || t.Len() <= t.Limit {
		return t.rows, nil
	}
	return t.rows[:t.Limit+1], []string{"... and " + FormatNumber(t.Len()-t.Limit) + " more"}
}

// Wrap folds prose at spaces to fit 80 columns, starting each line with
// indent. Line breaks in the text stay.
func Wrap(text, indent string) string {
	const width = 79
	var lines []string
	for paragraph := range strings.SplitSeq(text, "\n") {
		line := ""
		for word := range strings.FieldsSeq(paragraph) {
			switch {
			case line == "":
				line = indent + word
			case len(line)+1+len(word) > width:
				lines = append(lines, line)
				line = indent + word
			default:
				line += " " + word
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
