package synthetic

import (
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/kafka-pipekit/pkg/assign"
)

func replicaCounts(doc *assign.Document) map[assign.BrokerID]int {
	counts := make(map[assign.BrokerID]int)
	for _, p := range doc.Partitions {
		for _, id := range p.Replicas {
			counts[id]++
		}
	}
	return counts
}

func TestClustersAreValidRackSafeAndRepeatable(t *testing.T) {
	for _, scenario := range []Scenario{Even, Grown, ScaleOut} {
		for _, racks := range []Racks{ThreeRacks, UnevenRacks, NoRacks} {
			spec := Spec{Scenario: scenario, Racks: racks, Brokers: 12, Partitions: 500, Seed: 7}
			doc := Cluster(spec)
			if err := doc.Check(); err != nil || len(doc.Partitions) != spec.Partitions {
				t.Errorf("%s: %d partitions, %v", spec, len(doc.Partitions), err)
			}
			if !cmp.Equal(doc, Cluster(spec)) {
				t.Errorf("%s differs from run to run", spec)
			}
			for _, p := range doc.Partitions {
				used := make(map[string]bool)
				for _, id := range p.Replicas {
					used[racks.of(id)] = true
				}
				if racks != NoRacks && len(used) != len(p.Replicas) {
					t.Errorf("%s: %s has two replicas on one rack", spec, p)
				}
			}
		}
	}
}

func TestScenariosHaveTheirShapes(t *testing.T) {
	spec := Spec{Scenario: ScaleOut, Brokers: 12, Partitions: 2000}
	doc := Cluster(spec)
	counts := slices.Sorted(maps.Values(replicaCounts(doc)))
	if len(doc.Brokers) != 15 || len(counts) != 12 || counts[11]-counts[0] > 2 {
		t.Errorf("scale-out has %d brokers and the counts %v, want 15, with 12 level ones in use", len(doc.Brokers), counts)
	}
	spec.Scenario = Grown
	if grown := replicaCounts(Cluster(spec)); grown[1] < 3*grown[12] {
		t.Errorf("grown has the counts %v, want far more on old brokers", grown)
	}
}

func TestDescriptionReadsBack(t *testing.T) {
	doc := Cluster(Spec{Brokers: 6, Partitions: 300})
	MakeHealthy(doc)
	read, notes, err := assign.Parse(Describe(doc))
	if err != nil || len(notes) > 0 {
		t.Fatal(err, notes)
	}
	for i := range doc.Partitions {
		doc.Partitions[i].Size = assign.Optional[int64]{}
	}
	if diff := cmp.Diff(doc.Partitions, read.Partitions); diff != "" {
		t.Error(diff)
	}
}
