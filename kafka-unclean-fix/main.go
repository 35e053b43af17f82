// Command kafka-unclean-fix explains leaderless partitions and revives each from its best survivor.
package main

import (
	"context"
	"os"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
	"example.com/kafka-pipekit/pkg/connect"
	"example.com/kafka-pipekit/pkg/override"
)

const toolName = "kafka-unclean-fix"

type options struct {
	scope      scope
	leader     assign.Optional[assign.BrokerID]
	execute    bool
	acceptLoss bool
	dryRun     bool
	ifDown     []assign.BrokerID
	stateDir   string
	connection connect.Options
}

// run is one use of the tool on one cluster.
type run struct {
	*options
	session  *command.Session
	cluster  *cluster.Cluster
	book     *book
	switches *override.Journal
}

func main() { os.Exit(command.Main(tool())) }

func tool() command.Tool {
	var o options
	return command.Tool{
		Name:    toolName,
		Summary: "explain leaderless partitions and revive each from its best survivor",
		Synopsis: []string{
			"[flags] [--topic NAME | FILE]",
			"[flags] --execute --accept-data-loss --topic NAME | --all | [FILE]",
			"[flags] --if-down IDS",
		},
		Description: `With no flags it only reads. It lists the partitions without a leader, the broker whose return would lose nothing, and what each surviving replica holds. Standard output is a document that can be reviewed and fed back in.

With --execute it elects the survivor with the newest epoch and then the longest log, where Kafka would take the first in the list. Records that only the dead brokers hold are lost for good.`,
		Examples: `# What is wrong?
kafka-unclean-fix

# Revive one topic
kafka-unclean-fix --topic orders --execute --accept-data-loss

# Review first
kafka-unclean-fix > outage.json
kafka-unclean-fix --execute --accept-data-loss outage.json

# May I stop brokers 3 and 4?
kafka-unclean-fix --if-down 3,4`,
		Flags: slices.Concat([]command.Flag{
			command.Topics(&o.scope.topics, "only these topics; repeatable; the way to elect in an internal one"),
			command.Switch(&o.scope.all, "all", "every topic, but of the internal ones only those named by --topic"),
			command.Switch(&o.execute, "execute", "elect; needs --accept-data-loss"),
			command.Switch(&o.acceptLoss, "accept-data-loss", "agree to lose what only the dead brokers hold"),
			command.Optional(&o.leader, "leader", "ID", "elect this survivor instead of the best", assign.ParseBrokerID),
			command.BrokerIDs(&o.ifDown, "if-down", "only tell what stopping these brokers would break"),
			command.Text(&o.stateDir, "state-dir", "DIR", "where undo records go (default ~/.local/state/kafka-pipekit)"),
			command.DryRun(&o.dryRun),
		}, o.connection.Flags()),
		TakesInput: true,
		CleansUp:   true,
		Action:     o.start,
	}
}

func (o *options) check(file string) error {
	switch {
	case len(o.ifDown) > 0 && (o.execute || o.leader.Known || file != ""):
		return command.Usagef("--if-down only asks a question; it takes --topic, but no file, --execute or --leader")
	case o.execute && !o.acceptLoss && !o.dryRun:
		return command.Usagef("--execute also needs --accept-data-loss: records that only the dead brokers hold will be lost")
	case file != "" && o.scope.byFlags():
		return command.Usagef("give either a file, or --topic and --all")
	case o.execute && file == "" && !o.scope.byFlags() && command.IsTerminal(os.Stdin):
		return command.Usagef("--execute needs --topic, --all or a document")
	}
	return nil
}

func (o *options) start(ctx context.Context, session *command.Session) (err error) {
	file := session.InputFile()
	if err := o.check(file); err != nil {
		return err
	}
	if file != "" || o.execute && !o.scope.byFlags() {
		if o.scope.input, err = session.ReadScope(ctx, file); err != nil {
			return err
		}
	}
	r := &run{options: o, session: session}
	if r.cluster, err = o.connection.Open(ctx, session); err != nil {
		return err
	}
	defer r.cluster.Close()
	if o.scope.input != nil {
		if err := r.cluster.CheckID(o.scope.input.ClusterID); err != nil {
			return err
		}
	}
	switch {
	case len(o.ifDown) > 0:
		return r.forecast(ctx)
	case o.execute && !o.dryRun:
		return r.revive(ctx)
	}
	return r.diagnose(ctx)
}
