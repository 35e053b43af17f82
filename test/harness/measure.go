package harness

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
)

// Job is something to measure.
type Job struct {
	// Pipeline has a bash command for each stage. The last one's standard output
	// is thrown away, unless it redirects it to a file for checking.
	Pipeline []string
	Runs     int    // 5 if zero; use 1 or 3 for a slow peer
	Exit     int    // the exit code that every run must have, as with pipefail
	Before   func() // untimed set-up before each run
}

// Cost is the median of each figure over a job's runs.
type Cost struct {
	Wall    time.Duration
	CPU     time.Duration // user and system, all stages together
	PeakRSS int64         // bytes: the sum of the stages' peaks
}

// Measure runs a job as whole processes, start-up included.
func (s *Shell) Measure(job Job) Cost {
	s.t.Helper()
	var walls, cpus []time.Duration
	var peaks []int64
	for range cmp.Or(job.Runs, 5) {
		if job.Before != nil {
			job.Before()
		}
		var cost Cost
		_, err := fmt.Sscan(s.Run("measure", job.Pipeline...).Exits(job.Exit).Stdout, &cost.Wall, &cost.CPU, &cost.PeakRSS)
		must(s.t, err)
		walls, cpus, peaks = append(walls, cost.Wall), append(cpus, cost.CPU), append(peaks, cost.PeakRSS)
	}
	return Cost{median(walls), median(cpus), median(peaks)}
}

func median[T cmp.Ordered](values []T) T {
	slices.Sort(values)
	return values[len(values)/2]
}

// Row is one comparison. Ratio is usually the peer's figure over ours.
type Row struct {
	Case, Ours, Peer string
	Ratio            float64
	Target           float64 // the least ratio that meets it; 0 if there is none
	AtMost           bool    // the target is the greatest ratio instead
}

// Faster reports whether ours takes at most 1/target of the peer's wall time.
func Faster(b testing.TB, name string, ours Cost, peerName string, peer Cost, target float64) {
	Report(b, Row{Case: name, Ours: ours.Time(), Peer: peerName + " " + peer.Time(), Ratio: ours.Speedup(peer), Target: target})
}

// Leaner reports whether ours takes at most 1/target of the peer's peak memory.
func Leaner(b testing.TB, name string, ours Cost, peerName string, peer Cost, target float64) {
	ratio := float64(peer.PeakRSS) / float64(ours.PeakRSS)
	Report(b, Row{Case: name + ": memory", Ours: ours.Memory(), Peer: peerName + " " + peer.Memory(), Ratio: ratio, Target: target})
}

// Speedup is how many times as fast as the peer this was.
func (c Cost) Speedup(peer Cost) float64 { return float64(peer.Wall) / float64(c.Wall) }

// Time spells the wall and CPU time.
func (c Cost) Time() string {
	if c.CPU == 0 {
		return spell(c.Wall)
	}
	return fmt.Sprintf("%s (cpu %s)", spell(c.Wall), spell(c.CPU))
}

// Memory spells the peak memory.
func (c Cost) Memory() string { return humanize.Bytes(uint64(c.PeakRSS)) }

func spell(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

var printHeading = sync.OnceFunc(func() {
	fmt.Println()
	printRow("case", "ours", "peer", "ratio", "target", "result")
})

// Report prints a row of a Markdown table. A miss is reported, and fails nothing.
func Report(b testing.TB, row Row) {
	target, met := fmt.Sprintf(">= %g", row.Target), row.Ratio >= row.Target
	if row.AtMost {
		target, met = fmt.Sprintf("<= %g", row.Target), row.Ratio <= row.Target
	}
	result := "MISS"
	if row.Target == 0 {
		target, result = "-", "-"
	} else if met {
		result = "met"
	}
	printHeading()
	printRow(row.Case, row.Ours, row.Peer, fmt.Sprintf("%.2f", row.Ratio), target, result)
	if b, ok := b.(*testing.B); ok {
		b.ReportMetric(0, "ns/op") // hides a figure that would count the set-up
	}
}

func printRow(name, ours, peer, ratio, target, result string) {
	fmt.Printf("| %-60s | %-24s | %-36s | %7s | %-6s | %-6s |\n", name, ours, peer, ratio, target, result)
}
