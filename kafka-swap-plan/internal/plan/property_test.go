package plan

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"example.com/kafka-pipekit/pkg/assign"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func chance(t *rapid.T, oneIn int, label string) bool {
	return rapid.SampledFrom(append(make([]bool, oneIn-1), true)).Draw(t, label)
}

// drawCluster places replicas with no regard for racks.
func drawCluster(t *rapid.T, racks string, maxPartitions int) *assign.Document {
	doc := &assign.Document{Brokers: brokersIn(racks)}
	var ids []assign.BrokerID
	for _, broker := range doc.Brokers[:rapid.IntRange(2, len(racks)).Draw(t, "used brokers")] {
		ids = append(ids, broker.ID)
	}
	for i := range rapid.IntRange(1, maxPartitions).Draw(t, "partitions") {
		doc.Partitions = append(doc.Partitions, assign.Partition{
			TopicPartition: assign.TopicPartition{Topic: fmt.Sprint("t", i/8), Partition: int32(i % 8)},
			Replicas:       rapid.Permutation(ids).Draw(t, "replicas")[:rapid.IntRange(1, min(4, len(ids))).Draw(t, "factor")],
			Size:           assign.Known(rapid.Int64Range(0, 1000).Draw(t, "size")),
		})
	}
	return doc
}

// drawTroubledCluster adds a dead broker, lagging replicas and lost leaders.
func drawTroubledCluster(t *rapid.T) *assign.Document {
	doc := drawCluster(t, rapid.StringMatching(`-{3,7}|[abc]{3,8}|[a-e]{4,8}|[abc-]{4,8}`).Draw(t, "racks"), 30)
	if chance(t, 3, "dead broker") {
		doc.Brokers[1].Down = true
	}
	for i := range doc.Partitions {
		if p := &doc.Partitions[i]; chance(t, 4, "unhealthy") {
			p.ISR = rapid.Permutation(p.Replicas).Draw(t, "isr")[:rapid.IntRange(1, len(p.Replicas)).Draw(t, "in sync")]
			if p.Leader = assign.Known(p.ISR[0]); chance(t, 4, "leaderless") {
				p.Leader = assign.Known(assign.NoLeader)
			}
		}
	}
	return doc
}

func drawRequest(t *rapid.T, doc *assign.Document) Request {
	broker := rapid.Int32Range(1, int32(len(doc.Brokers)))
	var r Request
	r.Replicas, r.Leaders, r.Bytes = chance(t, 3, "replicas"), chance(t, 3, "leaders"), chance(t, 3, "bytes")
	r.Topics, r.FixRacks = r.Replicas && r.Bytes, chance(t, 4, "fix racks")
	if chance(t, 3, "drain") {
		r.Drain = rapid.SliceOfN(broker, 1, 2).Draw(t, "drained")
	}
	if chance(t, 4, "demote") {
		r.Demote = []assign.BrokerID{broker.Draw(t, "demoted")}
	}
	if chance(t, 4, "replace") {
		r.Replace = []Replacement{{broker.Draw(t, "source"), broker.Draw(t, "target")}}
		r.Drain = append(r.Drain, r.Replace[0].Source)
	}
	if chance(t, 4, "factor") {
		r.ReplicationFactor = rapid.IntRange(1, 4).Draw(t, "new factor")
	}
	if chance(t, 5, "scope") {
		r.OnlyTopics = []string{"t0"}
	}
	if chance(t, 5, "max moves") {
		r.MaxMoves = rapid.IntRange(1, 10).Draw(t, "moves")
	}
	if chance(t, 5, "max bytes") {
		r.MaxBytes = rapid.Int64Range(1, 3000).Draw(t, "budget")
	}
	if r.Validate() != nil {
		return Request{Drain: []assign.BrokerID{1}}
	}
	return r
}

var fairRefusal = regexp.MustCompile(`too few brokers|fewer racks|marked down|no replica that is in sync`)

func TestEveryPlanKeepsTheRules(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		doc := drawTroubledCluster(t)
		request := drawRequest(t, doc)
		result, err := Make(reread(t, doc), request)
		if err != nil {
			if !fairRefusal.MatchString(err.Error()) || len(request.Drain) == 0 && request.ReplicationFactor == 0 {
				t.Fatal(err)
			}
			return
		}
		if again := mustMake(t, doc, request); !bytes.Equal(text(t, again.Document), text(t, result.Document)) {
			t.Fatal("the same input gave another plan")
		}
		if request.MaxMoves > 0 && result.Cost.Moves > request.MaxMoves || request.MaxBytes > 0 && result.Cost.Bytes > request.MaxBytes {
			t.Fatalf("%+v is over budget", result.Cost)
		}
		after := applied(t, doc, result.Document)
		for i := range doc.Partitions {
			checkSafety(t, doc, &request, &doc.Partitions[i], after.Partitions[i].Replicas)
			if !request.Budgeted() {
				checkGoals(t, doc, &request, &doc.Partitions[i], after.Partitions[i].Replicas)
			}
		}
		undo := mustMake(t, result.Document, Request{Rollback: true})
		for i, p := range applied(t, after, undo.Document).Partitions {
			if !slices.Equal(p.Replicas, doc.Partitions[i].Replicas) {
				t.Fatalf("the rollback leaves %s on %v", p.TopicPartition, p.Replicas)
			}
		}
	})
}

func offline(doc *assign.Document, p *assign.Partition) bool {
	live := func(id assign.BrokerID) bool { return !doc.Brokers[id-1].Down }
	return p.Leaderless() || p.Leader.Known && !live(p.Leader.Value) || !slices.ContainsFunc(p.Replicas, live)
}

func checkSafety(t *rapid.T, doc *assign.Document, request *Request, was *assign.Partition, now []assign.BrokerID) {
	fail := func(fault string) { t.Fatalf("%s, from %v to %v: %s", was.TopicPartition, was.Replicas, now, fault) }
	if (offline(doc, was) || !request.inScope(was.Topic)) && !slices.Equal(now, was.Replicas) {
		fail("it must not change")
	}
	if request.ReplicationFactor == 0 && len(now) != len(was.Replicas) {
		fail("the factor changed")
	}
	for _, id := range assign.Without(now, was.Replicas) {
		if doc.Brokers[id-1].Down || request.empties(id) {
			fail("a broker that is down or leaving receives a replica")
		}
	}
	lost := assign.Without(was.Replicas, now)
	losesUnknown := slices.ContainsFunc(lost, func(id assign.BrokerID) bool { return doc.Brokers[id-1].Rack == "" })
	if spread(doc, now) < min(len(now), spread(doc, was.Replicas)) && !losesUnknown {
		fail("fewer racks")
	}
	// A copy is made from the leader before anything is removed, so only a plain drop can lose the data.
	if was.ISR != nil && assign.ContainsAll(was.Replicas, now) && assign.ContainsAll(lost, was.ISR) {
		fail("no replica in sync is left")
	}
}

func checkGoals(t *rapid.T, doc *assign.Document, request *Request, was *assign.Partition, now []assign.BrokerID) {
	fail := func(fault string) { t.Fatalf("%s, from %v to %v: %s", was.TopicPartition, was.Replicas, now, fault) }
	if offline(doc, was) || !request.inScope(was.Topic) {
		return
	}
	if slices.ContainsFunc(now, request.empties) {
		fail("not drained")
	}
	if request.ReplicationFactor > 0 && len(now) != request.ReplicationFactor {
		fail("wrong factor")
	}
	canLead := func(id assign.BrokerID) bool { return !slices.Contains(request.Demote, id) && !doc.Brokers[id-1].Down }
	if slices.Contains(request.Demote, now[0]) && slices.ContainsFunc(now, canLead) {
		fail("a demoted broker leads")
	}
	onlyDrains := !request.Rebalances() && !request.FixRacks && request.ReplicationFactor == 0
	if onlyDrains && slices.ContainsFunc(assign.Without(was.Replicas, now), func(id assign.BrokerID) bool { return !request.empties(id) }) {
		fail("a replica moved that did not have to")
	}
}

func TestPlanningAgainFindsNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		doc := drawTroubledCluster(t)
		request := drawRequest(t, doc)
		request.MaxMoves, request.MaxBytes = 0, 0
		if request.ReplicationFactor > 0 { // what lags is held in place, until it no longer lags
			for i := range doc.Partitions {
				doc.Partitions[i].ISR, doc.Brokers[1].Down = nil, false
			}
		}
		result, err := Make(reread(t, doc), request)
		if err != nil {
			return
		}
		if again := mustMake(t, applied(t, doc, result.Document), request); again.Cost.Partitions > 0 {
			t.Fatalf("%+v\nfirst:\n%s\nthen:\n%s", request, text(t, result.Document), text(t, again.Document))
		}
	})
}

func TestRunsWithABudgetComeToAnEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		doc := drawCluster(t, rapid.StringMatching(`-{3,7}|[abc]{3,8}|[abc-]{4,8}`).Draw(t, "racks"), 12)
		request := drawRequest(t, doc)
		if chance(t, 2, "plain replacements") {
			request.Replace, request.Drain = []Replacement{{1, 21}, {2, 20}}, nil
		}
		request.MaxMoves = rapid.IntRange(1, 3).Draw(t, "nightly moves")
		if _, err := Make(reread(t, doc), request); err != nil {
			return
		}
		for range 100 {
			result, err := Make(reread(t, doc), request)
			if err != nil {
				t.Fatalf("%+v: a later run is refused: %v\n%s", request, err, text(t, doc))
			}
			if result.Cost.Partitions == 0 {
				return
			}
			doc = applied(t, doc, result.Document)
		}
		t.Fatalf("%+v still finds work in\n%s", request, text(t, doc))
	})
}

func TestChainedRunsStillApplyToTheCluster(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		doc := drawTroubledCluster(t)
		first, second := drawRequest(t, doc), drawRequest(t, doc)
		first.KeepUnchanged = true
		middle, err := Make(reread(t, doc), first)
		if err != nil {
			return
		}
		result, err := Make(reread(t, middle.Document), second)
		if err != nil {
			return
		}
		for i, p := range applied(t, doc, result.Document).Partitions {
			was := &doc.Partitions[i]
			if was.Leaderless() && !slices.Equal(p.Replicas, was.Replicas) {
				t.Fatalf("leaderless %s changed", p.TopicPartition)
			}
			if was.ISR != nil && assign.ContainsAll(was.Replicas, p.Replicas) && len(assign.Without(was.ISR, p.Replicas)) == len(was.ISR) {
				t.Fatalf("%s goes from %v to %v, with only %v in sync", p.TopicPartition, was.Replicas, p.Replicas, was.ISR)
			}
		}
	})
}

func TestTheOrderOfTheInputChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		doc := drawTroubledCluster(t)
		request := drawRequest(t, doc)
		if chance(t, 2, "plain replacement") {
			request = Request{Replace: []Replacement{{1, rapid.Int32Range(2, 9).Draw(t, "replacement")}}}
			if earlier, err := Make(reread(t, doc), Request{Replace: []Replacement{{2, 10}}, KeepUnchanged: true}); err == nil {
				doc = earlier.Document
			}
		}
		outcome := func(input *assign.Document) string {
			result, err := Make(input, request)
			if err != nil {
				return err.Error()
			}
			return fmt.Sprint(string(text(t, result.Document)), result.Brokers, result.Cost, result.Warnings)
		}
		shuffled := reread(t, doc)
		shuffled.Partitions = rapid.Permutation(shuffled.Partitions).Draw(t, "order")
		if got, want := outcome(shuffled), outcome(reread(t, doc)); got != want {
			t.Fatalf("got %s\nwant %s", got, want)
		}
	})
}
