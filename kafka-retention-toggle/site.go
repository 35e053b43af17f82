package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
	"example.com/kafka-pipekit/pkg/connect"
	"example.com/kafka-pipekit/pkg/override"
)

var (
	errNoSuchTopic = errors.New("no such topic")
	errNoMatch     = errors.New("--topic-regex matches no topic; it has to match the whole name")
)

// site is where the cluster and its journal are.
type site struct {
	connection connect.Options
	stateDir   string
}

func (s *site) flags() []command.Flag {
	return append([]command.Flag{command.StateDir(&s.stateDir)}, s.connection.Flags()...)
}

func (s *site) journal(c *cluster.Cluster, plan ...assign.Partition) *override.Journal {
	return override.Open(c, override.Options{StateDir: s.stateDir, Plan: plan})
}

// restoreArguments repeats the site for a restore that will run in another directory.
func (s *site) restoreArguments(scope string, connection []string) []string {
	arguments := append([]string{"restore", scope}, connection...)
	if s.stateDir == "" {
		return arguments
	}
	absolute, _ := filepath.Abs(s.stateDir) // empty if the working directory is gone
	return append(arguments, "--state-dir", cmp.Or(absolute, s.stateDir))
}

// selection is the topics that a command is about.
type selection struct {
	names   []string
	pattern *regexp.Regexp
	all     bool
	input   *assign.Scope // nil if flags give the topics
}

func (s *selection) flags() []command.Flag {
	return []command.Flag{
		command.Topics(&s.names, "this topic, instead of those of the input; repeatable"),
		command.TopicRegex(&s.pattern, "topics whose whole name matches, instead of those of the input"),
	}
}

func (s *selection) byFlags() bool { return s.all || len(s.names) > 0 || s.pattern != nil }

// read takes the topics from the input, unless flags give them.
func (s *selection) read(ctx context.Context, session *command.Session) (err error) {
	switch {
	case s.all && (len(s.names) > 0 || s.pattern != nil):
		return command.Usagef("--all means every topic; leave out --topic and --topic-regex")
	case s.byFlags() && session.InputFile() != "":
		return command.Usagef("both flags and %s give the topics; leave one out", session.InputFile())
	case s.byFlags():
		slices.Sort(s.names)
		return nil
	}
	if s.input, err = session.ReadScope(ctx, session.InputFile()); err != nil {
		return err
	}
	s.names = slices.Clone(s.input.Topics)
	for _, tp := range s.input.Partitions {
		s.names = append(s.names, tp.Topic)
	}
	s.names = slices.Compact(s.names)
	return nil
}

// open connects, and refuses an input that was made for another cluster.
func (s *selection) open(ctx context.Context, session *command.Session, at *site) (*cluster.Cluster, error) {
	c, err := at.connection.Open(ctx, session)
	if err != nil || s.input == nil {
		return c, err
	}
	if err := c.CheckID(s.input.ClusterID); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// plan is nil unless the input gives replica lists.
func (s *selection) plan() *assign.Document {
	if s.input == nil {
		return nil
	}
	return s.input.Document
}

func (s *selection) named(topic string) bool {
	_, found := slices.BinarySearch(s.names, topic)
	return found
}

func (s *selection) includes(topic string) bool {
	return s.all || s.named(topic) || s.pattern != nil && s.pattern.MatchString(topic)
}

// resolve finds the selected topics in the cluster.
func (s *selection) resolve(ctx context.Context, c *cluster.Cluster) ([]cluster.Topic, error) {
	scope := cluster.Named(s.names...)
	if s.all || s.pattern != nil {
		scope = cluster.AllTopics
	}
	state, err := c.Metadata(ctx, scope)
	if err != nil {
		return nil, err
	}
	missing := cluster.Failures[string]{}
	for _, name := range s.names {
		if state.Topic(name) == nil {
			missing[name] = cmp.Or(state.Absent[name], errNoSuchTopic)
		}
	}
	if err := missing.Err(); err != nil {
		return nil, fmt.Errorf("topic %w", err)
	}
	topics := slices.DeleteFunc(state.Topics, func(topic cluster.Topic) bool { return !s.includes(topic.Name) })
	if len(topics) == 0 && s.pattern != nil {
		return nil, errNoMatch
	}
	return topics, nil
}

// finish writes standard output: the input that was acted on, or else a report.
func (s *selection) finish(session *command.Session, kind string, report any) error {
	if s.input != nil {
		return session.PassOn(s.input)
	}
	return session.Report(kind, report)
}
