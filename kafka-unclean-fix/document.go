package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// document is the diagnosis for programs: an assignment with the evidence in
// extra keys. Its replica lists are the present ones, so applying it changes nothing.
type document struct {
	clusterID string
	brokers   []brokerEntry
	entries   []entry
}

type brokerEntry struct {
	ID   assign.BrokerID `json:"id"`
	Rack string          `json:"rack,omitempty"`
	Down bool            `json:"down,omitempty"`
}

// entry leaves out what is unknown.
type entry struct {
	assign.TopicPartition
	Replicas    []assign.BrokerID `json:"replicas"`
	Leader      assign.BrokerID   `json:"leader"`
	ISR         []assign.BrokerID `json:"isr"`
	ELR         []assign.BrokerID `json:"elr,omitempty"`
	State       string            `json:"state"`
	LosslessIf  []assign.BrokerID `json:"lossless_if,omitempty"`
	Survivors   []survivorEntry   `json:"survivors"`
	RankedBy    string            `json:"ranked_by,omitempty"`
	KafkaElects *assign.BrokerID  `json:"kafka_elects,omitempty"`
	WeElect     *assign.BrokerID  `json:"we_elect,omitempty"`
	Difference  *int64            `json:"difference,omitempty"`
	LostAtLeast *int64            `json:"lost_at_least,omitempty"`
}

type survivorEntry struct {
	Broker    assign.BrokerID `json:"broker"`
	LogEnd    *int64          `json:"log_end,omitempty"`
	LastEpoch *int32          `json:"last_epoch,omitempty"`
	Error     string          `json:"error,omitempty"`
}

// preview is the report of --execute --dry-run.
type preview struct {
	Leaderless []entry           `json:"leaderless"`
	LeftOut    []cluster.LeftOut `json:"left_out"`
	Refused    []cluster.LeftOut `json:"refused"`
}

func newDocument(clusterID string, state *cluster.State, rows []row) *document {
	d := &document{clusterID: clusterID, entries: make([]entry, 0, len(rows))}
	known := map[assign.BrokerID]brokerEntry{}
	for _, r := range rows {
		d.entries = append(d.entries, entryOf(r.outage, r.chosen))
		for _, id := range r.Replicas {
			known[id] = brokerEntry{ID: id, Down: true}
		}
	}
	for _, broker := range state.Brokers {
		known[broker.ID] = brokerEntry{ID: broker.ID, Rack: broker.Rack}
	}
	d.brokers = slices.AppendSeq([]brokerEntry{}, maps.Values(known))
	slices.SortFunc(d.brokers, func(a, b brokerEntry) int { return cmp.Compare(a.ID, b.ID) })
	return d
}

func entryOf(o *outage, chosen *survivor) entry {
	e := entry{
		TopicPartition: o.TopicPartition, Replicas: o.Target(), Leader: assign.NoLeader,
		ISR: append([]assign.BrokerID{}, o.ISR...), ELR: o.eligible.Replicas,
		State: o.prospect().String(), LosslessIf: o.complete(), Survivors: make([]survivorEntry, 0, len(o.survivors)),
		Difference: o.difference(chosen).OrNil(), LostAtLeast: o.lostAtLeast(chosen).OrNil(),
	}
	for i := range o.survivors {
		s := &o.survivors[i]
		described := survivorEntry{Broker: s.broker, LogEnd: &s.End, LastEpoch: &s.Epoch}
		if s.unmeasured != nil {
			described = survivorEntry{Broker: s.broker, Error: s.unmeasured.Error()}
		} else if s.NoEpoch != nil {
			described.LastEpoch = nil
		}
		e.Survivors = append(e.Survivors, described)
	}
	if theirs := o.kafkaChoice(); theirs != nil {
		e.KafkaElects = &theirs.broker
	}
	if chosen != nil {
		e.WeElect, e.RankedBy = &chosen.broker, "epoch"
		if chosen != o.best() {
			e.RankedBy = "user"
		} else if o.withoutEpochs() != nil {
			e.RankedBy = "log_end"
		}
	}
	return e
}

// Write puts one partition on a line, so that grep can narrow the document.
func (d *document) Write(w io.Writer) error {
	head, err := json.Marshal(struct {
		Version   int           `json:"version"`
		ClusterID string        `json:"cluster_id,omitempty"`
		Brokers   []brokerEntry `json:"brokers"`
	}{1, d.clusterID, d.brokers})
	if err != nil {
		return err
	}
	text := bufio.NewWriterSize(w, 64<<10)
	fmt.Fprintf(text, `%s,"partitions":[`, head[:len(head)-1])
	separator := "\n"
	for i := range d.entries {
		line, err := json.Marshal(&d.entries[i])
		if err != nil {
			return err
		}
		fmt.Fprintf(text, "%s%s", separator, line)
		separator = ",\n"
	}
	fmt.Fprint(text, "\n]}\n")
	return text.Flush()
}
