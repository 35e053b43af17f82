package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
)

// harm is what stopping some brokers would do to a partition.
type harm string

const (
	losesLeader   harm = "loses its leader"
	losesSurvivor harm = "has no leader, loses a survivor"
	belowMinISR   harm = "below min ISR"
)

var worstFirst = []harm{losesLeader, losesSurvivor, belowMinISR}

type casualty struct {
	assign.TopicPartition
	Harm   harm              `json:"harm"`
	ISR    []assign.BrokerID `json:"isr"`
	MinISR int               `json:"min_isr"`
}

type forecast struct {
	IfDown   []assign.BrokerID `json:"if_down"`
	Affected []casualty        `json:"affected"`
}

// forecast answers "may I stop these brokers?".
func (r *run) forecast(ctx context.Context) error {
	state, err := r.cluster.Metadata(ctx, cluster.AllTopics) // a broker's id is checked against all of them
	if err != nil {
		return err
	}
	if err := r.scope.check(state); err != nil {
		return err
	}
	if err := state.CheckBrokers(r.ifDown); err != nil {
		return err
	}
	var touched []assign.TopicPartition
	for _, p := range state.Partitions {
		if (r.scope.wholeCluster() || slices.Contains(r.scope.topics, p.Topic)) && overlap(p.Replicas, r.ifDown) {
			touched = append(touched, p.TopicPartition)
		}
	}
	minimums, err := r.cluster.MinISR(ctx, touched)
	if err != nil {
		return err
	}
	answer := forecast{IfDown: r.ifDown, Affected: []casualty{}}
	for _, tp := range touched {
		p := state.Partition(tp)
		if harm := harmTo(p, state, r.ifDown, minimums[tp.Topic]); harm != "" {
			answer.Affected = append(answer.Affected, casualty{tp, harm, append([]assign.BrokerID{}, p.ISR...), minimums[tp.Topic]})
		}
	}
	if blind := r.blindSpot(ctx); blind != "" && len(answer.Affected) == 0 {
		return fmt.Errorf("no topic in sight would suffer, but %s; or ask about a --topic", blind)
	} else if blind != "" {
		r.session.Warnf("%s", blind)
	}
	r.session.Printf("%s", answer.String())
	if err := r.session.Report("if-down", answer); err != nil || len(answer.Affected) == 0 {
		return err
	}
	return command.ErrWorkRemains
}

func harmTo(p *cluster.Partition, state *cluster.State, down []assign.BrokerID, minISR int) harm {
	if p.Leader == assign.NoLeader {
		if overlap(survivorsOf(state, p), down) {
			return losesSurvivor
		}
		return ""
	}
	left := slices.DeleteFunc(assign.Without(p.ISR, down), func(id assign.BrokerID) bool { return !state.Serves(p, id) })
	switch {
	case !overlap(p.ISR, down):
		return ""
	case len(left) == 0:
		return losesLeader
	case len(left) < minISR:
		return belowMinISR
	}
	return ""
}

func overlap(a, b []assign.BrokerID) bool { return len(assign.Within(a, b)) > 0 }

func (f forecast) String() string {
	if len(f.Affected) == 0 {
		return fmt.Sprintf("Safe to stop %s: no partition would lose its leader or fall below min ISR.", brokers(f.IfDown))
	}
	casualties := slices.Clone(f.Affected)
	slices.SortStableFunc(casualties, func(a, b casualty) int {
		return cmp.Compare(slices.Index(worstFirst, a.Harm), slices.Index(worstFirst, b.Harm))
	})
	table, counts := command.NewTable("PARTITION", "ISR", "MIN ISR", "IF DOWN"), map[harm]int{}
	table.Limit = 15
	for _, c := range casualties {
		table.Add(c.String(), assign.FormatIDs(c.ISR), fmt.Sprint(c.MinISR), string(c.Harm))
		counts[c.Harm]++
	}
	verdict := fmt.Sprintf("Do not stop %s: %s would have no leader, and %s would be below min ISR.",
		brokers(f.IfDown), command.Plural(counts[losesLeader]+counts[losesSurvivor], "partition"), command.FormatNumber(counts[belowMinISR]))
	return table.String() + "\n" + command.Wrap(verdict, "")
}
