//go:build bench

package bench

import (
	"fmt"
	"testing"

	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/synthetic"
)

// planGoals have their targets in units of jq -c . on the same file.
var planGoals = []struct {
	flags  string
	target float64
}{
	{"--drain 2", 0.75},
	{"--balance replicas,leaders", 3},
	{"--balance bytes", 3},
	{"--balance all", 10},
}

func measurePlan(shell *harness.Shell, flags, file string, runs int) harness.Cost {
	return shell.Measure(harness.Job{Pipeline: []string{"kafka-swap-plan " + flags + " " + file}, Runs: runs})
}

func BenchmarkPlan(b *testing.B) {
	const mostMiB = 500
	shell := harness.NewShell(b)
	for _, spec := range []synthetic.Spec{
		{Scenario: synthetic.Grown, Racks: synthetic.ThreeRacks},
		{Scenario: synthetic.Grown, Racks: synthetic.UnevenRacks},
		{Scenario: synthetic.ScaleOut, Racks: synthetic.NoRacks},
		{Scenario: synthetic.Even, Racks: synthetic.ThreeRacks},
	} {
		spec.Brokers, spec.Partitions, spec.Seed = 120, 200_000, 5
		shell.WriteFile("cluster.json", spellDocument(b, synthetic.Cluster(spec)))
		jq := shell.Measure(harness.Job{Pipeline: []string{"jq -c . cluster.json"}, Runs: 3})
		var peak int64
		for _, goal := range planGoals {
			ours := measurePlan(shell, goal.flags, "cluster.json", 3)
			peak = max(peak, ours.PeakRSS)
			harness.Report(b, harness.Row{
				Case: fmt.Sprint(goal.flags, ", ", spec), Ours: ours.Time(), Peer: "jq -c . " + jq.Time(),
				Ratio: jq.Speedup(ours), Target: goal.target, AtMost: true,
			})
		}
		harness.Report(b, harness.Row{
			Case: fmt.Sprint("peak MiB of any goal, ", spec), Ours: harness.Cost{PeakRSS: peak}.Memory(), Peer: "-",
			Ratio: float64(peak) / (1 << 20), Target: mostMiB, AtMost: true,
		})
	}
}

func BenchmarkPlanGrowth(b *testing.B) {
	shell := harness.NewShell(b)
	sizes := []int{20_000, 200_000, 2_000_000}
	for _, partitions := range sizes {
		spec := synthetic.Spec{Scenario: synthetic.Grown, Brokers: 120, Partitions: partitions, Seed: 6}
		shell.WriteFile(fmt.Sprint(partitions, ".json"), spellDocument(b, synthetic.Cluster(spec)))
	}
	for _, goal := range planGoals {
		smaller := measurePlan(shell, goal.flags, fmt.Sprint(sizes[0], ".json"), 3)
		for _, partitions := range sizes[1:] {
			larger := measurePlan(shell, goal.flags, fmt.Sprint(partitions, ".json"), 1)
			harness.Report(b, harness.Row{
				Case: fmt.Sprint(goal.flags, ", ", partitions, " partitions"), Ours: larger.Time(), Peer: "a tenth " + smaller.Time(),
				Ratio: smaller.Speedup(larger), Target: 15, AtMost: true,
			})
			smaller = larger
		}
	}
}
