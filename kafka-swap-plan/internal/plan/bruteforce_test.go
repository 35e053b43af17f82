package plan

import (
	"math"
	"math/bits"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"example.com/kafka-pipekit/kafka-swap-plan/internal/layout"
	"example.com/kafka-pipekit/pkg/assign"
)

// choice is one way to place a partition: the brokers it loads, and its cost.
type choice struct {
	brokers []assign.BrokerID
	cost    int
}

// bruteForce tries every combination of choices, merging those that load the
// brokers alike. It returns the least sum of squares and its least cost.
func bruteForce(choices [][]choice) (squares, cost int) {
	cheapest := map[[8]int8]int{{}: 0}
	for _, options := range choices {
		next := map[[8]int8]int{}
		for loads, cost := range cheapest {
			for _, option := range options {
				grown := loads
				for _, id := range option.brokers {
					grown[id]++
				}
				if known, seen := next[grown]; !seen || cost+option.cost < known {
					next[grown] = cost + option.cost
				}
			}
		}
		cheapest = next
	}
	best := []int{math.MaxInt, 0}
	for loads, cost := range cheapest {
		found := []int{0, cost}
		for _, load := range loads {
			found[0] += int(load) * int(load)
		}
		if slices.Compare(found, best) < 0 {
			best = found
		}
	}
	return best[0], best[1]
}

// placements lists every list of brokers that the request allows a partition.
func placements(doc *assign.Document, request *Request, p *assign.Partition) []choice {
	var usable []assign.BrokerID
	for _, broker := range doc.Brokers {
		if !request.empties(broker.ID) {
			usable = append(usable, broker.ID)
		}
	}
	factor, racks := len(p.Replicas), spread(doc, p.Replicas)
	if request.ReplicationFactor > factor {
		factor, racks = request.ReplicationFactor, min(spread(doc, usable), racks+request.ReplicationFactor-factor)
	}
	if request.Replicas || request.FixRacks {
		racks = min(factor, spread(doc, usable))
	}
	var options []choice
	fewest := math.MaxInt
	for set := range uint(1) << len(usable) {
		var brokers []assign.BrokerID
		for rest := set; rest != 0; rest &= rest - 1 {
			brokers = append(brokers, usable[bits.TrailingZeros(rest)])
		}
		if len(brokers) == factor && spread(doc, brokers) >= racks {
			moves := len(assign.Without(brokers, p.Replicas))
			options, fewest = append(options, choice{brokers, moves}), min(fewest, moves)
		}
	}
	return slices.DeleteFunc(options, func(c choice) bool { return !request.Replicas && c.cost > fewest })
}

var knownRacks = rapid.StringMatching(`-{3,6}|[ab]{3,6}|[abc]{4,6}|[a-d]{5,6}`)

func TestCountsAgreeWithBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		doc := drawCluster(t, knownRacks.Draw(t, "racks"), 6)
		request := Request{Goals: rapid.SampledFrom([]layout.Goals{{Replicas: true}, {}, {FixRacks: true}}).Draw(t, "goals")}
		if !request.hasClusterGoal() || chance(t, 3, "drain") {
			request.Drain = []assign.BrokerID{1}
		}
		if len(request.Drain) == 0 && chance(t, 4, "grow") {
			request.ReplicationFactor = 4
		}
		var choices [][]choice
		for i := range doc.Partitions {
			choices = append(choices, placements(doc, &request, &doc.Partitions[i]))
		}
		result, err := Make(reread(t, doc), request)
		if err != nil {
			if !fairRefusal.MatchString(err.Error()) || !losesARackOrLacksBrokers(doc, choices) {
				t.Fatal(err)
			}
			return
		}
		wantSquares, wantMoves := bruteForce(choices)
		if got := squares(result.Brokers, replicasOf); got != wantSquares || result.Cost.Moves != wantMoves {
			t.Fatalf("squares %d in %d moves, want %d in %d:\n%s", got, result.Cost.Moves, wantSquares, wantMoves, text(t, result.Document))
		}
	})
}

func losesARackOrLacksBrokers(doc *assign.Document, choices [][]choice) bool {
	for i, options := range choices {
		if len(options) == 0 || spread(doc, options[0].brokers) < spread(doc, doc.Partitions[i].Replicas) {
			return true
		}
	}
	return false
}

func TestLeadersAgreeWithBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		doc := drawCluster(t, knownRacks.Draw(t, "racks"), 12)
		choices := make([][]choice, len(doc.Partitions))
		for i, p := range doc.Partitions {
			for slot := range p.Replicas {
				choices[i] = append(choices[i], choice{p.Replicas[slot : slot+1], min(slot, 1)})
			}
		}
		result := mustMake(t, doc, Request{Goals: layout.Goals{Leaders: true}})
		wantSquares, wantChanges := bruteForce(choices)
		if got := squares(result.Brokers, leadersOf); got != wantSquares || result.Cost.Partitions != wantChanges || result.Cost.Moves > 0 {
			t.Fatalf("squares %d at %+v, want %d in %d changes", got, result.Cost, wantSquares, wantChanges)
		}
	})
}
