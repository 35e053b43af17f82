package summary

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"example.com/kafka-pipekit/kafka-swap-plan/internal/plan"
	"example.com/kafka-pipekit/pkg/command"
)

const (
	lineWidth = 79
	maxRows   = 16
	minBar    = 10
	maxBar    = 24
	maxRack   = 12
)

type column struct {
	heading string
	cell    func(plan.Broker) string
}

// chart draws a row for each broker, with a bar of its replicas or its bytes.
func chart(brokers []plan.Broker, inBytes bool) string {
	unit, measure := "replicas", func(l plan.Load) int64 { return int64(l.Replicas) }
	if inBytes {
		unit, measure = "bytes", func(l plan.Load) int64 { return l.Bytes }
	}
	shown := mostChanged(brokers, measure)
	columns := columnsFor(shown)
	for len(columns) > 1 && roomBeside(render(columns, shown)) < minBar {
		columns = columns[:len(columns)-1]
	}
	width, longest := min(maxBar, roomBeside(render(columns, shown))), int64(1)
	for _, broker := range shown {
		longest = max(longest, measure(broker.Before), measure(broker.After))
	}
	columns = append(columns, column{"", func(b plan.Broker) string {
		return bar(measure(b.Before), measure(b.After), float64(width)/float64(longest))
	}})
	text := render(columns, shown)
	if hidden := len(brokers) - len(shown); hidden > 0 {
		text += fmt.Sprintf("\n... and %s", command.Plural(hidden, "more broker"))
	}
	return text + "\nBars show " + unit + ": # stay, - leave, + arrive."
}

// mostChanged picks, on a large cluster, the brokers that lose most and gain most.
func mostChanged(brokers []plan.Broker, measure func(plan.Load) int64) []plan.Broker {
	if len(brokers) <= maxRows {
		return brokers
	}
	changed := slices.DeleteFunc(slices.Clone(brokers), func(b plan.Broker) bool { return b.Before == b.After })
	if len(changed) > maxRows {
		slices.SortStableFunc(changed, func(a, b plan.Broker) int {
			return cmp.Or(cmp.Compare(measure(a.After)-measure(a.Before), measure(b.After)-measure(b.Before)),
				cmp.Compare(a.After.Leaders-a.Before.Leaders, b.After.Leaders-b.Before.Leaders))
		})
		changed = slices.Delete(changed, maxRows/2, len(changed)-maxRows/2)
		slices.SortFunc(changed, func(a, b plan.Broker) int { return cmp.Compare(a.ID, b.ID) })
	}
	return changed
}

// columnsFor lists the columns, the most dispensable last.
func columnsFor(brokers []plan.Broker) []column {
	columns := []column{{"BROKER", func(b plan.Broker) string {
		if b.Down {
			return strconv.Itoa(int(b.ID)) + " down"
		}
		return strconv.Itoa(int(b.ID))
	}}}
	if slices.ContainsFunc(brokers, func(b plan.Broker) bool { return b.Rack != "" }) {
		columns = append(columns, column{"RACK", func(b plan.Broker) string { return ending(cmp.Or(b.Rack, "?")) }})
	}
	columns = append(columns, change("REPLICAS", func(l plan.Load) string { return command.FormatNumber(l.Replicas) }))
	if slices.ContainsFunc(brokers, func(b plan.Broker) bool { return b.Before.Bytes+b.After.Bytes > 0 }) {
		columns = append(columns, change("SIZE", func(l plan.Load) string { return command.FormatSize(l.Bytes) }))
	}
	return append(columns, change("LEADERS", func(l plan.Load) string { return command.FormatNumber(l.Leaders) }))
}

func change(heading string, format func(plan.Load) string) column {
	return column{heading, func(b plan.Broker) string {
		before, after := format(b.Before), format(b.After)
		if before == after {
			return before
		}
		return before + " -> " + after
	}}
}

// ending shortens a rack's name from the front, since zones differ at the end.
func ending(rack string) string {
	if runes := []rune(rack); len(runes) > maxRack {
		return ".." + string(runes[len(runes)-maxRack+2:])
	}
	return rack
}

func render(columns []column, brokers []plan.Broker) string {
	var headings []string
	for _, column := range columns {
		headings = append(headings, column.heading)
	}
	table := command.NewTable(headings...)
	for _, broker := range brokers {
		var cells []string
		for _, column := range columns {
			cells = append(cells, column.cell(broker))
		}
		table.Add(cells...)
	}
	return table.String()
}

func roomBeside(table string) int {
	widest := 0
	for line := range strings.SplitSeq(table, "\n") {
		widest = max(widest, utf8.RuneCountInString(line))
	}
	return lineWidth - widest - len("  ")
}

func bar(before, after int64, scale float64) string {
	whole := int(math.Round(float64(max(before, after)) * scale))
	stays := int(math.Round(float64(min(before, after)) * scale))
	mark := "+"
	if after < before {
		mark = "-"
	}
	return strings.Repeat("#", stays) + strings.Repeat(mark, whole-stays)
}
