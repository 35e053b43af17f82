package main

import (
	"context"
	"slices"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
	"example.com/kafka-pipekit/pkg/connect"
)

const description = `Without --execute it only reads. It reports mixed subscriptions, idle members, partitions that nobody owns, commits outside the log, offsets left in ZooKeeper and unavailable coordinators, each with its evidence and its remedy, and exits 3 if there are any. It covers every group unless given --group, --topic or a plan; standard input is read only for "-".

With --execute it mends one group that has no live members: it copies ZooKeeper's offsets to Kafka where Kafka has none, and moves a commit outside the log to the nearest valid offset. The earlier commits go to standard output, as the CSV that kafka-consumer-groups.sh --reset-offsets --from-file takes.`

const examples = `kafka-group-fix
kafka-group-fix plan.json
kafka-group-fix --group billing --watch 2m
kafka-group-fix --zookeeper zk1:2181 --group flume --execute > earlier.csv`

// request is the command line.
type request struct {
	connection connect.Options
	groups     []string
	topics     []string
	watch      time.Duration
	execute    bool
	dryRun     bool
	stateDir   string
}

func (r *request) flags() []command.Flag {
	return append([]command.Flag{
		// A group id may hold commas and spaces, so it is taken as it is.
		command.List(&r.groups, "group", "ID", "only this group; repeatable", func(id string) ([]string, error) { return []string{id}, nil }),
		command.Topics(&r.topics, "only the groups that read this topic or, with --execute, only its offsets; repeatable"),
		command.Duration(&r.watch, "watch", "look this long for repeated rebalances and commits that move backwards"),
		command.Switch(&r.execute, "execute", "mend the offsets of one --group"),
		command.DryRun(&r.dryRun),
		command.Text(&r.stateDir, "state-dir", "DIR", "where --execute saves the earlier offsets (default ~/.local/state/kafka-pipekit)"),
	}, r.connection.Flags()...)
}

// mends reports whether the run is a mend or the preview of one.
func (r *request) mends() bool { return r.execute || r.dryRun && len(r.groups) == 1 && r.watch == 0 }

func (r *request) check(session *command.Session) error {
	r.groups = slices.Compact(slices.Sorted(slices.Values(r.groups)))
	switch {
	case r.execute && len(r.groups) != 1:
		return command.Usagef("--execute mends one group; give --group once")
	case r.execute && r.watch > 0:
		return command.Usagef("--watch only reports; leave out --execute or --watch")
	case len(r.topics) > 0 && session.InputFile() != "":
		return command.Usagef("give --topic or a plan, not both")
	}
	return nil
}

// run is a request on its cluster.
type run struct {
	*request
	session *command.Session
	cluster *cluster.Cluster
	scope   *cluster.State // just the topics that were named; nil for all
}

func (r *request) start(ctx context.Context, session *command.Session) (*run, error) {
	err := r.check(session)
	if err != nil {
		return nil, err
	}
	var named *assign.Scope
	if file := session.InputFile(); file != "" {
		if named, err = session.ReadScope(ctx, file); err != nil {
			return nil, err
		}
	} else if len(r.topics) > 0 {
		named = &assign.Scope{Topics: r.topics}
	}
	started := &run{request: r, session: session}
	if started.cluster, err = r.connection.Open(ctx, session); err != nil {
		return nil, err
	}
	if named != nil {
		if started.scope, err = describeScope(ctx, started.cluster, named); err != nil {
			started.cluster.Close()
			return nil, err
		}
	}
	if started.cluster.RunsOnZooKeeper() && !started.cluster.HasZooKeeper() {
		session.Printf("Offsets and consumers in ZooKeeper are not checked; give --zookeeper for that.")
	}
	if hidden, err := started.cluster.MayHideTopics(ctx); err != nil {
		started.cluster.Close()
		return nil, err
	} else if hidden {
		session.Warnf("ACLs may hide topics, and with them their offsets; a full check needs %s", cluster.SeeAllTopics)
	}
	return started, nil
}

func describeScope(ctx context.Context, c *cluster.Cluster, named *assign.Scope) (*cluster.State, error) {
	if err := c.CheckID(named.ClusterID); err != nil {
		return nil, err
	}
	topics := cluster.TopicsOf(named.Partitions)
	if named.Topics != nil {
		topics = cluster.Named(named.Topics...)
	}
	state, err := c.Metadata(ctx, topics)
	if err != nil {
		return nil, err
	}
	return state, state.Absent.Err()
}
