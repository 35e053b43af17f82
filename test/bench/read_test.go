//go:build bench

package bench

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/synthetic"
)

const million = 1_000_000

// jqReplaceFilter selects and rewrites the partitions that --replace 3=99 does.
const jqReplaceFilter = `{version: 1, partitions: [.partitions[] | select(.replicas | index(3)) | {topic, partition, replicas: (.replicas | map(if . == 3 then 99 else . end)), from: .replicas}]}`

// readCase is a saved cluster, and how often a slow peer can be run on it.
type readCase struct {
	name     string
	bytes    int
	peerRuns int
	large    bool
}

// target applies to the large cases alone.
func (c readCase) target(ratio float64) float64 {
	if c.large {
		return ratio
	}
	return 0
}

// eachSavedCluster writes cluster.json in each shape and size.
func eachSavedCluster(b *testing.B, measure func(*harness.Shell, readCase)) {
	shell := harness.NewShell(b)
	for _, partitions := range []int{100, 10_000, million} {
		doc := synthetic.Cluster(synthetic.Spec{Brokers: 12, Partitions: partitions, Seed: 1})
		synthetic.MakeHealthy(doc)
		snapshot := spellDocument(b, doc)
		doc.Brokers = nil
		for i, p := range doc.Partitions {
			doc.Partitions[i] = assign.Partition{TopicPartition: p.TopicPartition, Replicas: p.Replicas}
		}
		bare := spellDocument(b, doc)
		for _, shape := range [][2]string{{"snapshot", snapshot}, {"bare", bare}, {"shuffled", shuffleEntries(bare)}} {
			shell.WriteFile("cluster.json", shape[1])
			c := readCase{name: humanize.Comma(int64(partitions)) + " " + shape[0], bytes: len(shape[1]), peerRuns: 5}
			if c.large = partitions == million; c.large {
				c.peerRuns = 1
			}
			measure(shell, c)
		}
	}
}

func spellDocument(b *testing.B, doc *assign.Document) string {
	var text strings.Builder
	if err := doc.Write(&text); err != nil {
		b.Fatal(err)
	}
	return text.String()
}

// shuffleEntries gives one line in no order, as older stock scripts print.
func shuffleEntries(canonical string) string {
	head, list, _ := strings.Cut(strings.TrimSuffix(canonical, "\n]}\n"), "\n")
	entries := strings.Split(list, ",\n")
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(entries), func(i, j int) { entries[i], entries[j] = entries[j], entries[i] })
	return head + strings.Join(entries, ",") + "]}\n"
}

// sameMeaning fails unless two files have the same partitions on the same replicas.
func sameMeaning(b *testing.B, shell *harness.Shell, oursFile, peerFile string) {
	var meanings [2]strings.Builder
	for i, file := range []string{oursFile, peerFile} {
		doc, _, err := assign.Parse([]byte(shell.ReadFile(file)))
		if err != nil || len(doc.Partitions) == 0 {
			b.Fatalf("%s has no partitions: %v", file, err)
		}
		for _, p := range doc.Partitions {
			fmt.Fprintln(&meanings[i], p.TopicPartition, p.Replicas, p.From)
		}
	}
	if meanings[0].String() != meanings[1].String() {
		b.Fatalf("%s and %s differ", oursFile, peerFile)
	}
}

func BenchmarkReplaceFromPipe(b *testing.B) {
	eachSavedCluster(b, func(shell *harness.Shell, c readCase) {
		ours := shell.Measure(harness.Job{Pipeline: []string{"cat cluster.json", "kafka-swap-plan --replace 3=99 --rack 99=c >ours.json"}})
		peer := shell.Measure(harness.Job{Pipeline: []string{"cat cluster.json", "jq -c '" + jqReplaceFilter + "' >peer.json"}, Runs: c.peerRuns})
		sameMeaning(b, shell, "ours.json", "peer.json")
		harness.Faster(b, "--replace from a pipe, "+c.name, ours, "jq", peer, c.target(10))
		if c.large {
			harness.Report(b, harness.Row{
				Case: "--replace from a pipe, " + c.name + ": memory", Ours: ours.Memory(), Peer: "input " + humanize.Bytes(uint64(c.bytes)),
				Ratio: float64(ours.PeakRSS) / float64(c.bytes), Target: 4, AtMost: true,
			})
		}
	})
}

func BenchmarkReprintFile(b *testing.B) {
	eachSavedCluster(b, func(shell *harness.Shell, c readCase) {
		ours := shell.Measure(harness.Job{Pipeline: []string{"kafka-assign-gen --from cluster.json >ours.json"}})
		peer := shell.Measure(harness.Job{Pipeline: []string{"jq -c . cluster.json >peer.json"}, Runs: c.peerRuns})
		sameMeaning(b, shell, "ours.json", "peer.json")
		harness.Faster(b, "kafka-assign-gen --from, "+c.name, ours, "jq -c .", peer, c.target(2))
	})
}

func BenchmarkReadDescription(b *testing.B) {
	shell := harness.NewShell(b)
	for _, partitions := range []int{100, 10_000, million} {
		doc := synthetic.Cluster(synthetic.Spec{Brokers: 12, Partitions: partitions, Seed: 1})
		synthetic.MakeHealthy(doc)
		doc.Brokers = nil // A description has neither brokers nor sizes.
		for i := range doc.Partitions {
			doc.Partitions[i].Size = assign.Optional[int64]{}
		}
		shell.WriteFile("cluster.json", spellDocument(b, doc))
		shell.WriteFile("describe.txt", string(synthetic.Describe(doc)))
		text := shell.Measure(harness.Job{Pipeline: []string{"kafka-assign-gen --from describe.txt"}})
		json := shell.Measure(harness.Job{Pipeline: []string{"kafka-assign-gen --from cluster.json"}})
		shell.Pipe("kafka-assign-gen --from describe.txt | cmp - cluster.json").OK()
		harness.Report(b, harness.Row{
			Case: "describe text against JSON, " + humanize.Comma(int64(partitions)), Ours: text.Time(), Peer: "as JSON " + json.Time(),
			Ratio: json.Speedup(text), Target: readCase{large: partitions == million}.target(2), AtMost: true,
		})
	}
}
