package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/command"
)

// outageTable shows the worst rows, no wider than the screen.
func outageTable(rows []row, limit int) string {
	rows = slices.Clone(rows)
	slices.SortStableFunc(rows, func(a, b row) int {
		return cmp.Or(cmp.Compare(a.prospect(), b.prospect()),
			cmp.Compare(b.lostAtLeast(b.chosen).Value, a.lostAtLeast(a.chosen).Value),
			cmp.Compare(b.difference(b.chosen).Value, a.difference(a.chosen).Value),
			cmp.Compare(b.chosenEnd(), a.chosenEnd())) // or empty internal partitions would fill the screen
	})
	hidden := max(0, len(rows)-limit)
	var text string
	// Names and the lesser survivors give way in turn.
	for nameWidth, survivorsWidth := 40, 40; nameWidth >= 10; {
		table := command.NewTable("PARTITION", "BROKER:END@EPOCH", "KAFKA", "OURS", "DIFF", "LOST")
		for _, r := range rows[:len(rows)-hidden] {
			table.Add(shorten(r.String(), nameWidth), clip(r.survivorsCell(), survivorsWidth), brokerCell(r.kafkaChoice()), brokerCell(r.chosen),
				numberCell("%+d", r.difference(r.chosen), "-"), numberCell(">=%d", r.lostAtLeast(r.chosen), "unknown"))
		}
		if text = table.String(); height([]string{text}) == table.Len()+1 {
			break
		}
		if nameWidth > 20 || survivorsWidth <= 22 {
			nameWidth--
		} else {
			survivorsWidth--
		}
	}
	if hidden > 0 {
		text += "\n... and " + command.FormatNumber(hidden) + " more"
	}
	return text
}

func (r row) chosenEnd() int64 {
	if r.chosen == nil {
		return 0
	}
	return r.chosen.End
}

// survivorsCell puts the chosen one first, where clipping spares it.
func (r row) survivorsCell() string {
	var cells []string
	for i := range r.survivors {
		s := &r.survivors[i]
		cell := fmt.Sprintf("%d:%d@%d", s.broker, s.End, s.Epoch)
		if s.unmeasured != nil {
			cell = fmt.Sprintf("%d:?", s.broker)
		} else if s.NoEpoch != nil {
			cell = fmt.Sprintf("%d:%d", s.broker, s.End)
		}
		if s == r.chosen {
			cells = slices.Insert(cells, 0, cell)
		} else {
			cells = append(cells, cell)
		}
	}
	return cmp.Or(strings.Join(cells, " "), "none alive")
}

func brokerCell(s *survivor) string {
	if s == nil {
		return "-"
	}
	return fmt.Sprint(s.broker)
}

func numberCell(format string, number assign.Optional[int64], unknown string) string {
	if !number.Known {
		return unknown
	}
	return fmt.Sprintf(format, number.Value)
}

// shorten takes the middle out of a name, which keeps the partition's number.
func shorten(name string, width int) string {
	if len(name) <= width {
		return name
	}
	return name[:width/2-1] + "~" + name[len(name)-(width-width/2):]
}
