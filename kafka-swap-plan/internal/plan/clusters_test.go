package plan

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
)

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// reread passes a document through its text, as a pipe would.
func reread(t failer, doc *assign.Document) *assign.Document {
	t.Helper()
	parsed, _, err := assign.Parse(text(t, doc))
	if err != nil {
		t.Fatalf("%v", err)
	}
	return parsed
}

func text(t failer, doc *assign.Document) []byte {
	var out bytes.Buffer
	if err := doc.Write(&out); err != nil {
		t.Fatalf("%v", err)
	}
	return out.Bytes()
}

func mustMake(t failer, doc *assign.Document, request Request) *Result {
	t.Helper()
	result, err := Make(reread(t, doc), request)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return result
}

// applied is the snapshot that a cluster would give once a plan is carried out.
func applied(t failer, doc, plan *assign.Document) *assign.Document {
	t.Helper()
	after := reread(t, doc)
	for _, change := range plan.Partitions {
		i, _ := slices.BinarySearchFunc(after.Partitions, change, func(a, b assign.Partition) int { return a.Compare(b.TopicPartition) })
		p := &after.Partitions[i]
		if !slices.Equal(p.Replicas, change.From) {
			t.Fatalf("%s is planned from %v, but has %v", p.TopicPartition, change.From, p.Replicas)
		}
		p.Replicas = change.Replicas
		if p.ISR != nil {
			isLive := func(id assign.BrokerID) bool { // one that is down cannot take the lead
				return !slices.ContainsFunc(after.Brokers, func(b assign.Broker) bool { return b.ID == id && b.Down })
			}
			p.ISR, p.Leader = change.Replicas, assign.Known(change.Replicas[max(0, slices.IndexFunc(change.Replicas, isLive))])
		}
	}
	return after
}

// brokersIn numbers brokers from 1, one for each letter of racks; a dash is no rack.
func brokersIn(racks string) []assign.Broker {
	var brokers []assign.Broker
	for i, rack := range racks {
		brokers = append(brokers, assign.Broker{ID: assign.BrokerID(i + 1)})
		if rack != '-' {
			brokers[i].Rack = string(rack)
		}
	}
	return brokers
}

// spread counts a list's racks. A broker with none is a rack of its own.
func spread(doc *assign.Document, replicas []assign.BrokerID) int {
	racks := map[string]bool{}
	for _, id := range replicas {
		name := fmt.Sprint(id)
		if int(id) <= len(doc.Brokers) && doc.Brokers[id-1].Rack != "" {
			name = doc.Brokers[id-1].Rack
		}
		racks[name] = true
	}
	return len(racks)
}

// lopsided is a cluster that obeys its racks, with most on its first brokers.
func lopsided(racks string, partitions int, seed uint64) *assign.Document {
	random := rand.New(rand.NewPCG(seed, 1))
	doc := &assign.Document{Brokers: brokersIn(racks)}
	for topic := 0; len(doc.Partitions) < partitions; topic++ {
		factor, typical := 2+min(1, random.IntN(6)), math.Exp(20+random.NormFloat64())
		for number := range min(1+random.IntN(24), partitions-len(doc.Partitions)) {
			var replicas []assign.BrokerID
			for len(replicas) < factor {
				id := assign.BrokerID(1 + min(random.IntN(len(racks)), random.IntN(2*len(racks))))
				if wider := append(slices.Clone(replicas), id); spread(doc, wider) == len(wider) {
					replicas = wider
				}
			}
			doc.Partitions = append(doc.Partitions, assign.Partition{
				TopicPartition: assign.TopicPartition{Topic: fmt.Sprintf("t%04d", topic), Partition: int32(number)},
				Replicas:       replicas,
				Size:           assign.Known(int64(typical * (0.8 + 0.4*random.Float64()))),
			})
		}
	}
	return doc
}

// grown laid its older topics round-robin over the brokers that it had then.
// Any three brokers in a row must be in different racks, or in none.
func grown(racks string, partitions int, seed uint64) *assign.Document {
	doc := lopsided(racks, partitions, seed)
	next := 0
	for i := range doc.Partitions {
		p := &doc.Partitions[i]
		brokers := len(racks) - 3*(2-3*(i-int(p.Partition))/partitions)
		for slot := range p.Replicas {
			p.Replicas[slot] = assign.BrokerID(1 + next%brokers)
			next++
		}
	}
	return doc
}

// squares is the sum of the brokers' squared loads, least when they are evenest.
func squares(brokers []Broker, load func(Load) int) int {
	total := 0
	for _, broker := range brokers {
		total += load(broker.After) * load(broker.After)
	}
	return total
}

func replicasOf(l Load) int { return l.Replicas }

func leadersOf(l Load) int { return l.Leaders }

func spreadOf(brokers []Broker, load func(Load) int) int {
	var loads []int
	for _, broker := range brokers {
		loads = append(loads, load(broker.After))
	}
	return slices.Max(loads) - slices.Min(loads)
}

// skewed is a grown cluster in which a few topics hold most of the bytes.
func skewed(racks string, partitions int, seed uint64) *assign.Document {
	doc, random, scale := grown(racks, partitions, seed), rand.New(rand.NewPCG(seed, 2)), 1.0
	for i := range doc.Partitions {
		p := &doc.Partitions[i]
		if p.Partition == 0 {
			scale = math.Exp(1.2 * random.NormFloat64())
		}
		p.Size.Value = int64(float64(p.Size.Value) * scale)
	}
	return doc
}
