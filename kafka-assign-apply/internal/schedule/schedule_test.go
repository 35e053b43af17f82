package schedule

import (
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "5"); err != nil { // the command line can still give another
		panic(err)
	}
	os.Exit(m.Run())
}

func drawMoves(t *rapid.T) []Move {
	ids := []assign.BrokerID{0, 1, 2, 3, 4, 5, 6}[:rapid.IntRange(3, 7).Draw(t, "brokers")]
	moves := make([]Move, rapid.IntRange(0, 60).Draw(t, "moves"))
	for i := range moves {
		order := rapid.Permutation(ids).Draw(t, "order")
		targets := rapid.IntRange(0, 2).Draw(t, "targets")
		moves[i] = Move{Line: i, Source: order[0], Targets: order[1 : 1+targets], Size: rapid.Int64Range(0, 1<<32).Draw(t, "size")}
		moves[i].Standbys = order[1+targets:][:rapid.IntRange(0, len(order)-1-targets).Draw(t, "standbys")]
	}
	return moves
}

func brokersOf(m Move) []assign.BrokerID { return append([]assign.BrokerID{m.Source}, m.Targets...) }

func countByBroker(moves []Move) map[assign.BrokerID]int {
	counts := map[assign.BrokerID]int{}
	for _, m := range moves {
		for _, id := range brokersOf(m) {
			counts[id]++
		}
	}
	return counts
}

func TestEveryMoveStartsOnceWithinTheLimitAndNoRoomIsWasted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		waiting := drawMoves(t)
		limits := Limits{PerBroker: rapid.IntRange(1, 5).Draw(t, "limit"), Batch: 1000, Down: rapid.SliceOfN(rapid.Int32Range(0, 9), 0, 1).Draw(t, "down")}
		canStart := func(m Move) bool { return len(assign.Without(m.Targets, limits.Down)) == len(m.Targets) }
		var queue Queue
		queue.Add(waiting...)
		for running := []Move(nil); ; {
			chosen := Next(&queue, running, limits)
			if diff := cmp.Diff(chosen, Next(&queue, running, limits)); diff != "" {
				t.Fatalf("a second call differs: %s", diff)
			}
			queue.Remove(chosen)
			for _, m := range chosen {
				i := slices.IndexFunc(waiting, func(w Move) bool { return w.Line == m.Line })
				if i < 0 || !canStart(m) {
					t.Fatalf("chose %+v", m)
				}
				waiting, running = slices.Delete(waiting, i, i+1), append(running, m)
			}
			counts := countByBroker(running)
			for id, count := range counts {
				if count > limits.PerBroker {
					t.Fatalf("broker %d has %d moves", id, count)
				}
			}
			for _, m := range waiting {
				if canStart(m) && !slices.ContainsFunc(brokersOf(m), func(id assign.BrokerID) bool { return counts[id] == limits.PerBroker }) {
					t.Fatalf("there was room for %+v", m)
				}
			}
			if queue.Len() != len(waiting) {
				t.Fatalf("the queue has %d moves, want %d", queue.Len(), len(waiting))
			}
			if len(running) == 0 {
				return
			}
			ending := rapid.IntRange(0, len(running)-1).Draw(t, "ending")
			running = slices.Delete(running, ending, ending+1)
		}
	})
}

func TestTheBusiestBrokerChoosesFirst(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		moves := drawMoves(t)
		for i := range moves {
			moves[i].Size <<= 24 // so that the weight of an empty move decides nothing
		}
		var queue Queue
		queue.Add(moves...)
		loads, most := LoadsOf(moves), int64(0)
		for id := range countByBroker(Next(&queue, nil, Limits{PerBroker: 1, Batch: 1})) {
			most = max(most, loads[id].Sends, loads[id].Receives)
		}
		if busiest, bytes := loads.Bottleneck(); most != bytes {
			t.Fatalf("broker %d, with %d bytes, is idle", busiest, bytes)
		}
	})
}

func TestRelieveNeverLengthensTheJob(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		moves := drawMoves(t)
		_, before := LoadsOf(moves).Bottleneck()
		relieved := Relieve(moves, nil)
		if _, after := LoadsOf(relieved).Bottleneck(); after > before {
			t.Fatalf("the bottleneck grew from %d to %d", before, after)
		}
		for i, m := range relieved {
			if m.Source != moves[i].Source && !slices.Contains(m.Standbys, m.Source) {
				t.Fatalf("%+v became %+v", moves[i], m)
			}
		}
	})
}

func TestAReplacementKeepsItsLeaders(t *testing.T) {
	moves := make([]Move, 10)
	for i := range moves {
		moves[i] = Move{Line: i, Source: 3, Targets: []assign.BrokerID{9}, Size: 1 << 30, Standbys: []assign.BrokerID{1, 2}}
	}
	if diff := cmp.Diff(moves, Relieve(moves, nil)); diff != "" {
		t.Errorf("broker 9 is the bottleneck, yet: %s", diff)
	}
}

// drain moves a broker's replicas, a third of which lead, to the others. Sizes are skewed.
func drain(seed uint64, partitions int, others int32) []Move {
	random := rand.New(rand.NewPCG(seed, 0))
	moves := make([]Move, partitions)
	for i := range moves {
		target := random.Int32N(others)
		stayer := (target + 1 + random.Int32N(others-1)) % others
		moves[i] = Move{Line: i, Source: stayer, Targets: []assign.BrokerID{target}, Size: int64(1e8 * math.Exp(random.NormFloat64()))}
		if i%3 == 0 {
			moves[i].Source, moves[i].Standbys = others, []assign.BrokerID{stayer}
		}
	}
	return moves
}

// duration is the time, at one byte a second, if a broker's moves in one direction share its rate equally.
func duration(moves []Move) (elapsed float64) {
	var queue Queue
	queue.Add(moves...)
	var running []Move
	for queue.Len()+len(running) > 0 {
		chosen := Next(&queue, running, Limits{PerBroker: 5, Batch: cluster.MaxBatch})
		queue.Remove(chosen)
		running = append(running, chosen...)
		sending, receiving := map[assign.BrokerID]int64{}, map[assign.BrokerID]int64{}
		for _, m := range running {
			sending[m.Source]++
			receiving[m.Targets[0]]++
		}
		slowness := func(m Move) int64 { return max(sending[m.Source], receiving[m.Targets[0]]) }
		step := int64(math.MaxInt64)
		for _, m := range running {
			step = min(step, m.Size*slowness(m))
		}
		for i, m := range running {
			running[i].Size -= step / slowness(m)
		}
		running, elapsed = slices.DeleteFunc(running, func(m Move) bool { return m.Size == 0 }), elapsed+float64(step)
	}
	return elapsed
}

func TestADrainEndsNearItsLowerBound(t *testing.T) {
	for seed := range uint64(10) {
		moves := Relieve(drain(seed, 300, 6), nil)
		_, bound := LoadsOf(moves).Bottleneck()
		if ratio := duration(moves) / float64(bound); ratio > 1.25 {
			t.Errorf("seed %d: %.2f times what the busiest broker needs", seed, ratio)
		}
	}
}

func TestAHugePlanStartsInBatchesThatTheControllerTakes(t *testing.T) {
	const partitions = 200_000
	for _, perBroker := range []int{100, math.MaxInt32} {
		var queue Queue
		queue.Add(Relieve(drain(1, partitions, 12), nil)...)
		started := make([]bool, partitions)
		for queue.Len() > 0 {
			chosen := Next(&queue, nil, Limits{PerBroker: perBroker, Batch: cluster.MaxBatch})
			if len(chosen) == 0 || len(chosen) > cluster.MaxBatch {
				t.Fatalf("a batch of %d", len(chosen))
			}
			queue.Remove(chosen)
			for _, m := range chosen {
				started[m.Line] = true
			}
		}
		if slices.Contains(started, false) || queue.Bytes() != 0 {
			t.Errorf("line %d never started; %d bytes are left", slices.Index(started, false), queue.Bytes())
		}
	}
}

func BenchmarkRefillOfAHugePlan(b *testing.B) {
	var queue Queue
	queue.Add(drain(1, 200_000, 50)...)
	running := Next(&queue, nil, Limits{PerBroker: 5, Batch: cluster.MaxBatch})
	queue.Remove(running)
	for b.Loop() {
		Next(&queue, running[2:], Limits{PerBroker: 5, Batch: cluster.MaxBatch})
	}
}
