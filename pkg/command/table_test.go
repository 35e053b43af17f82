package command

import (
	"strings"
	"testing"
)

func TestATableFitsItsTerminal(t *testing.T) {
	table := NewTable("TOPIC", "RETENTION", "TO", "VERDICT")
	table.Limit = 2
	table.Add("orders", "1d (override)", "30m", "lower")
	table.Add("audit", "infinite", "-", "exempt")
	table.Add("clicks", "7d", "30m", "lower")
	for width, want := range map[int]string{
		80: "TOPIC   RETENTION      TO   VERDICT\norders  1d (override)  30m  lower\naudit   infinite       -    exempt\n... and 1 more",
		30: "orders\n  retention: 1d (override)\n  to: 30m | verdict: lower\naudit\n  retention: infinite\n  verdict: exempt\n... and 1 more",
	} {
		if got := table.fitted(width); got != want {
			t.Errorf("at %d columns:\n%s\nwant:\n%s", width, got, want)
		}
	}
}

func TestOnlyProseIsFolded(t *testing.T) {
	long := strings.Repeat("word ", 16) + "end"
	isSentence := func(line string) bool { return strings.HasSuffix(line, ".") }
	spared := long + "\n  " + long + "."
	if got, want := foldProse(long+".\n"+spared, 80, isSentence), long[:79]+"\nend.\n"+spared; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
