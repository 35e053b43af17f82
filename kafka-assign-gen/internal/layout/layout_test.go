package layout

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/kafka-pipekit/pkg/assign"
)

func spell(partitions []assign.Partition) string {
	var lists []string
	for _, p := range partitions {
		lists = append(lists, assign.FormatIDs(p.Replicas))
	}
	return strings.Join(lists, " ")
}

// The first two cases are the results that Kafka's own tests expect.
func TestClassicMatchesKafka(t *testing.T) {
	for _, c := range []struct {
		brokers       string
		factor, first int
		start         int32
		want          string
	}{
		{"0,1,2,3,4", 3, 0, 0, "0,1,2 1,2,3 2,3,4 3,4,0 4,0,1 0,2,3 1,3,4 2,4,0 3,0,1 4,1,2"},
		{"0:rack1,1:rack3,2:rack3,3:rack2,4:rack2,5:rack1", 3, 0, 0, "0,3,1 3,1,5 1,5,4 5,4,2 4,2,0 2,0,3 0,4,2"},
		{"0,1,2,16,17,18", 3, 0, 0, "0,1,2 1,2,16 2,16,17 16,17,18 17,18,0 18,0,1 0,2,16 1,16,17"},
		{"0,1,2,16,17,18", 3, 49, 0, "1,18,0"},
		{"0,1,2,3,4", 3, 0, 2, "2,0,1 3,1,2 4,2,3 0,3,4 1,4,0 2,1,3"},
		{"3,1,2", 2, 0, 0, "3,1 1,2 2,3"},
		{"7", 1, 0, 5, "7 7"},
	} {
		brokers, err := assign.ParseBrokers(c.brokers)
		if err != nil {
			t.Fatal(err)
		}
		spec := Spec{Partitions: c.first + len(strings.Fields(c.want)), Factor: c.factor, Brokers: brokers, Start: assign.Known(c.start)}
		if got := spell(Make("t", spec).Partitions[c.first:]); got != c.want {
			t.Errorf("%s from %d: got %s, want %s", c.brokers, c.start, got, c.want)
		}
	}
}

func TestGroupsRotateAfterEachBlock(t *testing.T) {
	doc := Make("t", Spec{Partitions: 150, Factor: 3, Groups: [][]int32{{0, 1, 2}, {6, 7, 8}, {3, 4, 5}}})
	for number, want := range map[int]string{
		0: "0,1,2", 15: "0,1,2", 16: "1,2,0", 31: "1,2,0", 32: "2,0,1", 47: "2,0,1", 48: "0,1,2", 49: "0,1,2",
		50: "6,7,8", 65: "6,7,8", 66: "7,8,6", 99: "6,7,8", 100: "3,4,5", 147: "5,3,4", 149: "3,4,5",
	} {
		if got := assign.FormatIDs(doc.Partitions[number].Replicas); got != want {
			t.Errorf("partition %d: got %s, want %s", number, got, want)
		}
	}
	doc = Make("t", Spec{Partitions: 5, Factor: 2, Groups: [][]int32{{1, 2, 3, 4}, {5, 6}}})
	if got, want := spell(doc.Partitions), "1,2 2,3 3,4 5,6 6,5"; got != want {
		t.Errorf("short runs: got %s, want %s", got, want)
	}
}

func TestClassicUsesEveryRackItCanAndLevelsLeaders(t *testing.T) {
	property := rapid.Custom(func(t *rapid.T) Spec {
		var spec Spec
		for id, rack := range rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", "d"}), 1, 12).Draw(t, "racks") {
			spec.Brokers = append(spec.Brokers, assign.Broker{ID: int32(id), Rack: rack})
		}
		spec.Partitions = rapid.IntRange(1, 60).Draw(t, "partitions")
		spec.Factor = rapid.IntRange(1, len(spec.Brokers)).Draw(t, "factor")
		spec.Start = assign.Known(rapid.Int32Min(0).Draw(t, "start"))
		return spec
	})
	for seed := range 300 {
		spec := property.Example(seed)
		doc := Make("t", spec)
		if err := doc.Check(); err != nil {
			t.Fatalf("%+v: %v", spec, err)
		}
		_, racks := alternateRacks(spec.Brokers)
		leads := make([]int, len(spec.Brokers))
		for _, p := range doc.Partitions {
			used := make(map[string]bool)
			for _, id := range p.Replicas {
				used[spec.Brokers[id].Rack] = true
			}
			if leads[p.Replicas[0]]++; len(p.Replicas) != spec.Factor || len(used) != min(racks, spec.Factor) {
				t.Fatalf("%+v: %s is on %v", spec, p, p.Replicas)
			}
		}
		if slices.Max(leads)-slices.Min(leads) > 1 {
			t.Fatalf("%+v: brokers lead %v partitions", spec, leads)
		}
	}
}
