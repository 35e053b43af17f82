package command

import (
	"strings"
	"text/tabwriter"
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
	shown := t.rows
	if t.Limit > 0 && t.Len() > t.Limit {
		shown = t.rows[:t.Limit+1]
	}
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
	if hidden := len(t.rows) - len(shown); hidden > 0 {
		lines = append(lines, "... and "+FormatNumber(hidden)+" more")
	}
	return strings.Join(lines, "\n")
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
