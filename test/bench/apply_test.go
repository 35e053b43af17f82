//go:build bench

package bench

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/sandbox"
)

const (
	applyRate     = 1_000_000 // bytes a second, for every throttle here
	applyPeerName = "kafka-reassign-partitions.sh"
	applyPeer     = applyPeerName + " --bootstrap-server $KAFKA_BOOTSTRAP_SERVER --reassignment-json-file "
)

func applyFill(k *harness.Kafka, topic string, partition int, bytes int) {
	const recordSize = 10_000
	k.ProduceRecords(topic, int32(partition), harness.Records{Count: max(1, bytes/recordSize), Size: recordSize, BatchBytes: 100_000})
}

func applyMoves(topic string, lists harness.Assignment) []harness.Move {
	moves := make([]harness.Move, len(lists))
	for p, list := range lists {
		moves[p] = harness.Move{Topic: topic, Partition: int32(p), Replicas: list}
	}
	return moves
}

// BenchmarkApplyCommands times the commands whose cost is not the copying.
func BenchmarkApplyCommands(b *testing.B) {
	k := harness.Large(b)
	k.Pipe("kafka-assign-gen >now.json && kafka-swap-plan --replace 3=9 <now.json >plan.json").OK()
	compare := func(name string, ours, peer harness.Job) {
		ours.Runs, peer.Runs = 21, 3
		harness.Faster(b, name, k.Measure(ours), applyPeerName, k.Measure(peer), 20)
	}
	// The stock script has no preview; --verify is its one way to look at a plan without acting.
	compare("preview, 1,500 moves (peer: --verify)",
		harness.Job{Pipeline: []string{"kafka-assign-apply --throttle 50MB plan.json"}, Exit: 3},
		harness.Job{Pipeline: []string{applyPeer + "plan.json --verify --preserve-throttles"}})
	compare("verify, 3,000 partitions",
		harness.Job{Pipeline: []string{"kafka-assign-apply --verify now.json"}},
		harness.Job{Pipeline: []string{applyPeer + "now.json --verify"}})

	k.CreateTopic("single", harness.Assignment{{0, 1}})
	k.WriteFile("one.json", harness.PlanJSON(applyMoves("single", harness.Assignment{{0, 9}})...))
	reset := func() {
		k.Reassign(applyMoves("single", harness.Assignment{{0, 1}})...)
		k.WaitReplicas("single", 0, 0, 1)
		time.Sleep(2200 * time.Millisecond) // until the fetches of that move have ended, which would hold up the next
	}
	compare("execute and confirm one move",
		harness.Job{Pipeline: []string{"kafka-assign-apply --execute one.json"}, Before: reset},
		harness.Job{Pipeline: []string{"{ " + applyPeer + "one.json --execute && " + applyPeer + "one.json --verify; }"}, Before: reset})
	k.WaitReplicas("single", 0, 0, 9)
}

// BenchmarkApplyThrottle checks that a move takes bytes ÷ rate, through many refills of the window.
func BenchmarkApplyThrottle(b *testing.B) {
	k := harness.Shared(b, sandbox.Kafka4)
	const partitions, each = 15, 7_500_000
	from, to := make(harness.Assignment, partitions), make(harness.Assignment, partitions)
	for p := range from {
		from[p], to[p] = []int32{int32(p % 3)}, []int32{9}
	}
	k.CreateTopic("paced", from)
	for p := range from {
		applyFill(k, "paced", p, each)
	}
	k.WriteFile("plan.json", harness.PlanJSON(applyMoves("paced", to)...))
	took := k.Run("kafka-assign-apply", "--execute", "--throttle", fmt.Sprint(applyRate), "plan.json").OK().Took
	ideal := harness.Cost{Wall: partitions * each * time.Second / applyRate}
	row := harness.Row{Case: "throttled move: not too fast", Ours: harness.Cost{Wall: took}.Time(), Peer: "bytes / rate " + ideal.Time(), Ratio: float64(took) / float64(ideal.Wall), Target: 0.9}
	harness.Report(b, row)
	row.Case, row.Target, row.AtMost = "throttled move: not too slow", 1.25, true
	harness.Report(b, row)
}

// applyDrain empties broker 6 onto brokers 0 to 5. With two replicas it leads
// half of its partitions, so the stock script has it send half of the bytes.
type applyDrain struct {
	k        *harness.Kafka
	from, to harness.Assignment
	sizes    []int
}

// BenchmarkApplyDrain gives each way of draining its own copy of the same topic and plan.
func BenchmarkApplyDrain(b *testing.B) {
	const partitions, drained, total = 60, 6, 120_000_000
	d := applyDrain{k: harness.Private(b, sandbox.Options{Generation: sandbox.Kafka4, Brokers: sandbox.Brokers(0, 1, 2, 3, 4, 5, drained)})}
	random := rand.New(rand.NewPCG(5, 5))
	var weights []float64
	var sum float64
	for p := range partitions {
		list := []int32{drained, int32(p / 2 % 6)}
		if p%2 == 1 {
			slices.Reverse(list)
		}
		d.from, weights = append(d.from, list), append(weights, math.Exp(random.NormFloat64()))
		sum += weights[p]
	}
	for _, weight := range weights {
		d.sizes = append(d.sizes, int(total*weight/sum))
	}

	ours := d.measure(b, "ours", func(moves []harness.Move) {
		d.k.WithStdin(harness.PlanJSON(moves...)).Run("kafka-assign-apply", "--execute", "--throttle", fmt.Sprint(applyRate)).OK()
	})
	whole := d.measure(b, "whole", func(moves []harness.Move) { d.stock(moves, moves) })
	batched := d.measure(b, "batched", func(moves []harness.Move) { d.stock(moves, d.batches(moves)...) })
	harness.Faster(b, "drain onto six brokers, throttled", ours, "stock, batches", batched, 2)
	harness.Faster(b, "drain onto six brokers, throttled", ours, "stock, whole plan", whole, 1)
}

func (d *applyDrain) measure(b *testing.B, topic string, drain func([]harness.Move)) harness.Cost {
	d.k.CreateTopic(topic, d.from)
	for p, size := range d.sizes {
		applyFill(d.k, topic, p, size)
	}
	if d.to == nil {
		plan, _, err := assign.Parse([]byte(d.k.Pipe("kafka-assign-gen | kafka-swap-plan --drain 6").OK().Stdout))
		if err != nil {
			b.Fatal(err)
		}
		for _, p := range plan.Partitions {
			d.to = append(d.to, p.Replicas)
		}
	} else {
		time.Sleep(11 * time.Second) // Kafka's quota remembers the last run for this long
	}
	began := time.Now()
	drain(applyMoves(topic, d.to))
	cost := harness.Cost{Wall: time.Since(began)}
	for p, state := range d.k.Partitions(topic) {
		if !slices.Equal(state.Replicas, d.to[p]) {
			b.Fatalf("%+v is not on %v", state, d.to[p])
		}
	}
	return cost
}

// stock spares the script its usual polling with --verify, and runs that once, to clear the throttle.
func (d *applyDrain) stock(all []harness.Move, batches ...[]harness.Move) {
	for _, batch := range batches {
		d.k.Stock(applyPeerName, "--execute", "--throttle", fmt.Sprint(applyRate), "--reassignment-json-file", d.k.WriteFile("batch.json", harness.PlanJSON(batch...)))
		d.k.WaitMoves()
	}
	d.k.Stock(applyPeerName, "--verify", "--reassignment-json-file", d.k.WriteFile("all.json", harness.PlanJSON(all...)))
}

// batches fills each batch as far as our default limit allows: five moves copying to or from a broker.
func (d *applyDrain) batches(moves []harness.Move) (batches [][]harness.Move) {
	for moves = slices.Clone(moves); len(moves) > 0; {
		var batch []harness.Move
		busy := map[int32]int{}
		moves = slices.DeleteFunc(moves, func(move harness.Move) bool {
			from := d.from[move.Partition]
			source, target := from[0], assign.Without(move.Replicas, from)[0]
			if busy[source] == 5 || busy[target] == 5 {
				return false
			}
			busy[source]++
			busy[target]++
			batch = append(batch, move)
			return true
		})
		batches = append(batches, batch)
	}
	return batches
}
