// Command kafka-elect gives leadership back to preferred replicas.
package main

import (
	"context"
	"os"
	"slices"
	"time"

	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
	"example.com/kafka-pipekit/pkg/connect"
)

type options struct {
	scope      scope
	batchSize  int
	pause      time.Duration
	wait       bool
	dryRun     bool
	connection connect.Options
}

func main() { os.Exit(command.Main(tool())) }

func tool() command.Tool {
	o := options{batchSize: cluster.MaxBatch}
	return command.Tool{
		Name:     "kafka-elect",
		Summary:  "give leadership back to preferred replicas",
		Synopsis: []string{"[flags] [FILE]", "[flags] --topic NAME | --broker IDS | --all"},
		Description: `Makes the first replica of each partition its leader, at once, and confirms it from metadata. No data can be lost: a replica that is out of sync is named and left alone, with exit code 3.

FILE, or standard input, is a plan, an assignment, an election file or a topics-to-move file. It is passed on to standard output. An empty plan elects nothing.`,
		Examples: `# End a move
kafka-assign-apply --execute plan.json | kafka-elect

# After restarting broker 3, hand its partitions back as it catches up
kafka-elect --broker 3 --wait

# The whole cluster, gently
kafka-elect --all --batch-size 100 --pause 5s`,
		Flags: slices.Concat([]command.Flag{
			command.Topics(&o.scope.topics, "elect in these topics; repeatable"),
			command.BrokerIDs(&o.scope.brokers, "broker", "elect the partitions that prefer these brokers"),
			command.Switch(&o.scope.all, "all", "elect in every topic, internal ones included"),
			command.Count(&o.batchSize, "batch-size", "partitions in one election (default 5000)"),
			command.Duration(&o.pause, "pause", "rest between batches (default none)"),
			command.Switch(&o.wait, "wait", "wait for preferred replicas that are out of sync"),
			command.DryRun(&o.dryRun),
		}, o.connection.Flags()),
		TakesInput: true,
		Action:     func(ctx context.Context, session *command.Session) error { return run(ctx, session, &o) },
	}
}

func run(ctx context.Context, session *command.Session, o *options) error {
	if err := o.scope.read(ctx, session); err != nil {
		return err
	}
	c, err := o.connection.Open(ctx, session)
	if err != nil {
		return err
	}
	defer c.Close()
	result, err := (&election{options: o, cluster: c, session: session}).hold(ctx)
	if err != nil {
		return err
	}
	return result.publish(session, o)
}
