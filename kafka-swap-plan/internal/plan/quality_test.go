package plan

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"example.com/kafka-pipekit/kafka-swap-plan/internal/layout"
	"example.com/kafka-pipekit/pkg/assign"
)

const (
	threeRacks  = "abcabcabcabcabc"
	unevenRacks = "abcdabacabdaaab"
	noRacks     = "---------------"
)

var everything = layout.Goals{Replicas: true, Leaders: true, Bytes: true, Topics: true}

// The figures come from a general minimum-cost flow solver, run on a network
// with nodes for every partition, and from a linear program for the bytes.
var solved = []struct {
	racks           string
	seed            uint64
	moves, squares  int
	drainSquares    int
	fewestGigabytes float64
}{
	{threeRacks, 21, 527, 1204170, 1365638, 569.427},
	{threeRacks, 22, 534, 1202469, 1357111, 467.988},
	{unevenRacks, 21, 585, 1283316, 1497568, 472.182},
	{unevenRacks, 22, 541, 1287482, 1520316, 509.494},
	{noRacks, 21, 485, 1256868, 1369836, 387.352},
	{noRacks, 22, 494, 1210409, 1319405, 483.614},
}

func TestPlansMatchTheExactSolvers(t *testing.T) {
	for _, want := range solved {
		t.Run(fmt.Sprint(want.racks, want.seed), func(t *testing.T) {
			doc := lopsided(want.racks, 1500, want.seed)
			counted := mustMake(t, doc, Request{Goals: layout.Goals{Replicas: true, Leaders: true}})
			if got := squares(counted.Brokers, replicasOf); counted.Cost.Moves != want.moves || got != want.squares {
				t.Errorf("replicas: squares %d in %d moves, want %d in %d", got, counted.Cost.Moves, want.squares, want.moves)
			}
			if got := spreadOf(counted.Brokers, leadersOf); got > 1 {
				t.Errorf("replicas: leader spread %d", got)
			}
			drained := mustMake(t, doc, Request{Drain: []assign.BrokerID{2}})
			if got := squares(drained.Brokers, replicasOf); drained.Cost.Moves != drained.Brokers[1].Before.Replicas || got != want.drainSquares {
				t.Errorf("drain: squares %d in %d moves, want %d", got, drained.Cost.Moves, want.drainSquares)
			}

			checkBytes(t, mustMake(t, doc, Request{Goals: layout.Goals{Bytes: true}}), want.fewestGigabytes*1e9, 1.01)
		})
	}
}

func TestBalanceAllMeetsEveryGoalAtOnce(t *testing.T) {
	for _, racks := range []string{threeRacks, noRacks} {
		for seed := range uint64(2) {
			doc := grown(racks, 3000, seed)
			result := mustMake(t, doc, Request{Goals: everything})
			checkBytes(t, result, float64(result.FewestBytes.Value), 1.12)
			counts, leaders := spreadOf(result.Brokers, replicasOf), spreadOf(result.Brokers, leadersOf)
			if topics := topicSpread(applied(t, doc, result.Document)); counts > 1 || leaders > 1 || topics > 2 {
				t.Errorf("racks %s, seed %d: spreads of %d replicas, %d leaders and %d in a topic", racks, seed, counts, leaders, topics)
			}
		}
	}
}

// Where a few topics hold most of the bytes, evening them decides the cost, which
// the printed bound does not see. These bounds come from a linear program for
// counts, topics and bytes together.
func TestBalanceAllCopiesLittleMoreThanAllItsGoalsNeed(t *testing.T) {
	for _, want := range []struct {
		racks           string
		seed            uint64
		added           int
		drain           []assign.BrokerID
		fewestGigabytes float64
	}{
		{threeRacks, 1, 3, nil, 536.184},
		{threeRacks, 5, 0, []assign.BrokerID{2}, 457.946},
		{noRacks, 5, 3, nil, 761.760},
	} {
		const brokers = 12
		request := Request{Goals: everything, Drain: want.drain, Add: brokersIn(want.racks)[brokers : brokers+want.added]}
		doc := skewed(want.racks[:brokers], 400, want.seed)
		result := mustMake(t, doc, request)
		if ratio := float64(result.Cost.Bytes) / 1e9 / want.fewestGigabytes; ratio > 1.025 || result.Unmet {
			t.Errorf("racks %s, seed %d: moves %.3f times the bound, with warnings %q", want.racks, want.seed, ratio, result.Warnings)
		}
		if strings.Contains(strings.Join(result.Warnings, ""), "will differ") {
			t.Errorf("racks %s, seed %d: %q", want.racks, want.seed, result.Warnings)
		}
	}
}

// A plan may reorder a list, so the draws of the search must not depend on the
// order, or planning again would find something new.
func TestTheOrderOfReplicasDoesNotSteerTheSearchByBytes(t *testing.T) {
	placed := func(doc *assign.Document) (lists [][]assign.BrokerID) {
		for _, p := range applied(t, doc, mustMake(t, doc, Request{Goals: everything}).Document).Partitions {
			lists = append(lists, slices.Sorted(slices.Values(p.Replicas)))
		}
		return lists
	}
	doc := skewed(noRacks[:12], 100, 0)
	want := placed(doc)
	for _, p := range doc.Partitions {
		slices.Reverse(p.Replicas)
	}
	if got := placed(doc); !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("reversed lists give %v, want %v", got, want)
	}
}

func checkBytes(t *testing.T, result *Result, bound, factor float64) {
	t.Helper()
	if ratio := float64(result.Cost.Bytes) / bound; ratio > factor || float64(result.FewestBytes.Value) > bound*1.0001 {
		t.Errorf("moves %.4f times the bound of %.0f, and gives the bound as %d", ratio, bound, result.FewestBytes.Value)
	}
	for _, warning := range result.Warnings {
		if strings.Contains(warning, "beyond the tolerance") {
			t.Error(warning)
		}
	}
	byRack := map[string][]float64{}
	for _, broker := range result.Brokers {
		byRack[broker.Rack] = append(byRack[broker.Rack], float64(broker.After.Bytes))
	}
	for rack, loads := range byRack {
		if slices.Max(loads)/slices.Min(loads) > 1.01/0.99 {
			t.Errorf("brokers of rack %q hold %.0f to %.0f bytes", rack, slices.Min(loads), slices.Max(loads))
		}
	}
}

// topicSpread is the widest difference in one topic between brokers of one rack.
func topicSpread(doc *assign.Document) int {
	counts := map[string]map[assign.BrokerID]int{}
	for _, p := range doc.Partitions {
		if counts[p.Topic] == nil {
			counts[p.Topic] = map[assign.BrokerID]int{}
		}
		for _, id := range p.Replicas {
			counts[p.Topic][id]++
		}
	}
	widest := 0
	for _, held := range counts {
		for _, a := range doc.Brokers {
			for _, b := range doc.Brokers {
				if a.Rack == b.Rack {
					widest = max(widest, held[a.ID]-held[b.ID])
				}
			}
		}
	}
	return widest
}

// Six brokers each hold ten replicas of every topic, and two join.
func TestNewBrokersTakeAnEvenPartOfEachTopic(t *testing.T) {
	doc := &assign.Document{Brokers: brokersIn("--------")}
	for i := range int32(20 * 30) {
		doc.Partitions = append(doc.Partitions, assign.Partition{
			TopicPartition: assign.TopicPartition{Topic: fmt.Sprint("t", i/30), Partition: i % 30},
			Replicas:       []assign.BrokerID{1 + i%6, 1 + (i+1)%6},
		})
	}
	result := mustMake(t, doc, Request{Goals: layout.Goals{Replicas: true}})
	if got := topicSpread(applied(t, doc, result.Document)); got != 1 || result.Cost.Moves != 300 {
		t.Errorf("topic spread %d in %d moves, want 1 in 300", got, result.Cost.Moves)
	}
}

func TestBudgetedRunsConverge(t *testing.T) {
	for name, goals := range map[string]layout.Goals{"replicas": {Replicas: true}, "bytes": {Bytes: true}, "all": everything} {
		for _, racks := range []string{threeRacks, noRacks} {
			t.Run(name+" "+racks, func(t *testing.T) {
				doc := grown(racks, 600, 7)
				whole := mustMake(t, doc, Request{Goals: goals}).Cost
				goals := goals
				if goals.Bytes {
					goals.MaxBytes = whole.Bytes/4 + 1
				} else {
					goals.MaxMoves = (whole.Moves + 3) / 4
				}
				var spent Cost
				for night := 1; ; night++ {
					result := mustMake(t, doc, Request{Goals: goals})
					doc = applied(t, doc, result.Document)
					spent.Moves, spent.Bytes = spent.Moves+result.Cost.Moves, spent.Bytes+result.Cost.Bytes
					if !result.WorkRemains {
						break
					}
					if night == 5 {
						t.Fatal("a quarter a night has not finished in five")
					}
				}
				if !goals.Bytes && spent.Moves != whole.Moves || goals.Bytes && float64(spent.Bytes) > 1.1*float64(whole.Bytes) {
					t.Errorf("the nights cost %+v, one run %+v", spent, whole)
				}
				if rest := mustMake(t, doc, Request{Goals: goals}); rest.Cost.Partitions > 0 {
					t.Errorf("still to do: %+v", rest.Cost)
				}
			})
		}
	}
}

// Without racks the best that N moves can do is to go from the fullest to the emptiest N times.
func TestABudgetGoesWhereItHelpsMost(t *testing.T) {
	const budget = 100
	result := mustMake(t, lopsided(noRacks, 900, 3), Request{Goals: layout.Goals{Replicas: true, MaxMoves: budget}})
	ideal := slices.Clone(result.Brokers)
	for i := range ideal {
		ideal[i].After = ideal[i].Before
	}
	before := squares(ideal, replicasOf)
	for range budget {
		slices.SortFunc(ideal, func(a, b Broker) int { return a.After.Replicas - b.After.Replicas })
		ideal[0].After.Replicas++
		ideal[len(ideal)-1].After.Replicas--
	}
	got, best := before-squares(result.Brokers, replicasOf), before-squares(ideal, replicasOf)
	if result.Cost.Moves != budget || math.Abs(float64(best-got)) > 0.02*float64(best) {
		t.Errorf("%d moves gain %d, where %d is possible", result.Cost.Moves, got, best)
	}
}
