package summary

import (
	"math"
	"strings"
	"testing"
	"unicode/utf8"

	"example.com/kafka-pipekit/kafka-swap-plan/internal/plan"
	"example.com/kafka-pipekit/pkg/assign"
)

func TestALargeClusterFitsOneScreen(t *testing.T) {
	result := &plan.Result{
		Cost:        plan.Cost{Partitions: 1_000_000, Moves: 3_000_000, Bytes: 1 << 60, Unsized: 12_345, Drops: 1_000_000, LeaderChanges: 999_999},
		FewestMoves: assign.Known(3_000_000),
	}
	for i := range 120 {
		result.Brokers = append(result.Brokers, plan.Broker{
			Broker: assign.Broker{ID: math.MaxInt32 - 120 + int32(i), Rack: "a-very-long-région-name-1c", Down: i == 0},
			Before: plan.Load{Replicas: 1_000_000, Leaders: 500_000, Bytes: 999e12},
			After:  plan.Load{Replicas: 20_000 * i, Leaders: 400_000, Bytes: 888e12},
		})
	}
	text := Of(result)
	lines := strings.Split(text, "\n")
	if len(lines) > 24 {
		t.Errorf("%d lines", len(lines))
	}
	for _, line := range lines {
		if utf8.RuneCountInString(line) > 80 {
			t.Errorf("too wide: %s", line)
		}
	}
	for _, want := range []string{"1,000,000 -> 0 ", "-> 2,380,000", "name-1c", "#+", "--", "104 more brokers"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}
