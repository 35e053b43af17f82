package main

import (
	"fmt"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
)

type result struct {
	changes    []change // made or, in a dry run, due
	alreadyLed int
	blocked    cluster.Failures[assign.TopicPartition]
	failed     cluster.Failures[assign.TopicPartition]
}

type change struct {
	assign.TopicPartition
	From assign.BrokerID `json:"from"`
	To   assign.BrokerID `json:"to"`
}

type report struct {
	Executed         bool              `json:"executed"`
	AlreadyPreferred int               `json:"already_preferred"`
	Elections        []change          `json:"elections"`
	LeftOut          []cluster.LeftOut `json:"left_out"`
}

func (r *result) add(before, after *cluster.State, c candidate) {
	r.changes = append(r.changes, change{c.TopicPartition, before.Partition(c.TopicPartition).Leader, after.Partition(c.TopicPartition).Replicas[0]})
}

// publish tells people and the next program what happened, and sets the exit code.
func (r *result) publish(session *command.Session, o *options) (err error) {
	r.explain(session, o)
	if err := r.failed.Err(); err != nil {
		return fmt.Errorf("cannot elect %w", err)
	}
	if o.scope.input != nil && !o.dryRun {
		err = session.PassOn(o.scope.input)
	} else {
		err = session.Report("elect", r.report(o.dryRun))
	}
	if err == nil && (len(r.blocked) > 0 || o.dryRun && len(r.changes) > 0) {
		return command.ErrWorkRemains
	}
	return err
}

func (r *result) explain(session *command.Session, o *options) {
	count, already := command.Plural(len(r.changes), "preferred leader"), command.FormatNumber(r.alreadyLed)
	switch {
	case len(r.changes)+len(r.blocked)+len(r.failed) == 0:
		session.Printf("Nothing to elect; %s already led by the preferred replica.", command.Plural(r.alreadyLed, "partition"))
	case o.dryRun && len(r.changes) > 0:
		table := command.NewTable("PARTITION", "LEADER", "PREFERRED")
		table.Limit = 15
		for _, c := range r.changes {
			table.Add(c.String(), fmt.Sprint(c.From), fmt.Sprint(c.To))
		}
		session.Printf("%s\nWould elect %s; %s already in place. Nothing was changed.", table, count, already)
	default:
		session.Printf("Elected %s; %s already in place.", count, already)
	}
	if len(r.blocked) > 0 {
		session.Printf("Left out %s:\n%v", command.Plural(len(r.blocked), "partition"), r.blocked.Err())
		if next := o.waitArguments(session.InputFile()); next != nil {
			session.Printf("To elect them once they can lead:\n  %s", session.Command("kafka-elect", next...))
		} else {
			session.Printf("To elect them once they can lead, give the same input again with --wait.")
		}
	}
}

// waitArguments repeats the command with --wait. It is nil if the input came down a pipe.
func (o *options) waitArguments(file string) []string {
	arguments := append(o.connection.Arguments(), "--wait")
	if o.batchSize != cluster.MaxBatch {
		arguments = append(arguments, "--batch-size", fmt.Sprint(o.batchSize))
	}
	if o.pause > 0 {
		arguments = append(arguments, "--pause", command.FormatDuration(o.pause))
	}
	if o.scope.input != nil {
		if file == "" || file == command.StandardInput {
			return nil
		}
		return append(arguments, file)
	}
	for _, topic := range o.scope.topics {
		arguments = append(arguments, "--topic", topic)
	}
	if len(o.scope.brokers) > 0 {
		arguments = append(arguments, "--broker", assign.FormatIDs(o.scope.brokers))
	}
	if o.scope.all {
		arguments = append(arguments, "--all")
	}
	return arguments
}

func (r *result) report(dryRun bool) report {
	body := report{Executed: !dryRun, AlreadyPreferred: r.alreadyLed, Elections: append([]change{}, r.changes...), LeftOut: cluster.ListLeftOut(r.blocked)}
	slices.SortFunc(body.Elections, func(a, b change) int { return a.Compare(b.TopicPartition) })
	return body
}
