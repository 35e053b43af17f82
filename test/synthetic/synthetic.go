// Package synthetic makes up clusters for benchmarks and property tests. The
// same Spec always gives the same cluster.
package synthetic

import (
	"fmt"
	"math"
	"math/rand/v2"

	"example.com/kafka-pipekit/pkg/assign"
)

// Scenario is how a cluster came to be as it is.
type Scenario string

const (
	// Even has replica counts as level as the racks allow; its bytes are not.
	Even Scenario = "even"
	// Grown made half of its partitions on half of the brokers, and the next
	// quarter on three quarters of them.
	Grown Scenario = "grown"
	// ScaleOut is Even with a quarter more brokers, which are empty.
	ScaleOut Scenario = "scaleout"
)

// Racks is how brokers are spread over racks.
type Racks string

const (
	ThreeRacks  Racks = "three"
	UnevenRacks Racks = "uneven"
	NoRacks     Racks = "none"
)

// Spec describes a cluster. Its zero Scenario is Even, and its zero Racks ThreeRacks.
type Spec struct {
	Scenario   Scenario
	Racks      Racks
	Brokers    int // at least 3; their ids start at 1
	Partitions int
	Seed       uint64
}

// String names the spec in a way that suits a sub-benchmark.
func (s Spec) String() string {
	return fmt.Sprintf("%s-%s-%dx%d", s.Scenario, s.Racks, s.Partitions, s.Brokers)
}

func (r Racks) of(id assign.BrokerID) string {
	pattern := "abc"
	switch r {
	case NoRacks:
		return ""
	case UnevenRacks:
		pattern = "abcdabacabda"
	}
	return string(pattern[int(id-1)%len(pattern)])
}

// Cluster returns a sorted document with brokers, racks, replicas and sizes.
func Cluster(spec Spec) *assign.Document {
	if spec.Brokers < 3 {
		panic("synthetic: a cluster needs at least 3 brokers")
	}
	doc := &assign.Document{Partitions: make([]assign.Partition, 0, spec.Partitions)}
	listed := spec.Brokers
	if spec.Scenario == ScaleOut {
		listed += spec.Brokers / 4
	}
	for id := assign.BrokerID(1); int(id) <= listed; id++ {
		doc.Brokers = append(doc.Brokers, assign.Broker{ID: id, Rack: spec.Racks.of(id)})
	}

	random := rand.New(rand.NewPCG(spec.Seed, 0))
	placer := newPlacer(random, listed)
	for number := 1; len(doc.Partitions) < spec.Partitions; number++ {
		brokers := doc.Brokers[:spec.Brokers]
		if spec.Scenario == Grown {
			quarters := max(2, 4*len(doc.Partitions)/spec.Partitions+1)
			brokers = brokers[:max(3, spec.Brokers*quarters/4)]
			placer = newPlacer(random, listed) // Like Kafka, ignore where earlier topics went.
		}
		count := min(partitionCount(random), max(1, spec.Partitions/10), spec.Partitions-len(doc.Partitions))
		factor := 3
		if random.Float64() < 0.15 {
			factor = 2
		}
		name, typicalSize := fmt.Sprintf("t%d", number), logNormal(random, 1<<30, 1.5)
		for index, replicas := range placer.place(brokers, factor, count) {
			doc.Partitions = append(doc.Partitions, assign.Partition{
				TopicPartition: assign.TopicPartition{Topic: name, Partition: int32(index)},
				Replicas:       replicas,
				Size:           assign.Known(int64(logNormal(random, typicalSize, 0.15))),
			})
		}
	}
	doc.Sort()
	return doc
}

// partitionCount is heavy-tailed: most topics are small, and a few hold much of the cluster.
func partitionCount(random *rand.Rand) int {
	if random.Float64() < 0.15 {
		return 1
	}
	return int(min(512, 4*math.Exp(random.ExpFloat64()/1.1)))
}

func logNormal(random *rand.Rand, median, sigma float64) float64 {
	return median * math.Exp(sigma*random.NormFloat64())
}
