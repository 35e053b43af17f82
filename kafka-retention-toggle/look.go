package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/kafka-pipekit/kafka-retention-toggle/internal/guard"
	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/groups"
)

var errHiddenGroups = errors.New("ACLs may hide groups; a full list needs " + cluster.SeeAllGroups)

// readTopics reads each topic's retention, and whatever exempts it.
func readTopics(ctx context.Context, c *cluster.Cluster, topics []cluster.Topic) ([]*guard.Topic, cluster.Failures[string]) {
	resources := make([]cluster.Resource, len(topics))
	for i, topic := range topics {
		resources[i] = cluster.TopicResource(topic.Name)
	}
	configs, unread := c.Configs(ctx, resources, guard.ConfigKeys...)
	var read []*guard.Topic
	failures := cluster.Failures[string]{}
	for i, topic := range topics {
		t, err := guard.NewTopic(topic, configs[resources[i]])
		if err = cmp.Or(unread[resources[i]], err); err != nil {
			failures[topic.Name] = err
		} else {
			read = append(read, t)
		}
	}
	return read, failures
}

// look is one reading of where the readers of some topics stand.
type look struct {
	cluster *cluster.Cluster
	at      time.Time
	topics  map[string]*guard.Topic
	state   *cluster.State
	running map[string]bool // the groups that have members
}

// exactly and wellEnough say up to what age a reader's place need not be worked out.
func exactly(*guard.Topic) time.Duration      { return 0 }
func wellEnough(t *guard.Topic) time.Duration { return t.Retention - guard.Lookahead(t.Retention) }

// lookAtReaders fills in each topic's Partitions or, failing that, its Unchecked.
func lookAtReaders(ctx context.Context, c *cluster.Cluster, topics []*guard.Topic, enough func(*guard.Topic) time.Duration) *look {
	l := &look{cluster: c, at: time.Now(), topics: map[string]*guard.Topic{}, running: map[string]bool{}}
	for _, t := range topics {
		l.topics[t.Name] = t
	}
	if len(topics) == 0 {
		return l
	}
	survey, err := groups.Read(ctx, c, cluster.Named(slices.Collect(maps.Keys(l.topics))...))
	if err == nil {
		survey.ReadMembers(ctx, c)
		l.state = survey.State
		l.placeReaders(ctx, survey)
		l.dateReaders(ctx, enough)
		err = cmp.Or(survey.Err(), seesEveryGroup(ctx, c))
	}
	for _, t := range topics {
		t.Unchecked = cmp.Or(err, t.Unchecked)
	}
	return l
}

func seesEveryGroup(ctx context.Context, c *cluster.Cluster) error {
	hidden, err := c.MayHideGroups(ctx)
	if err == nil && hidden {
		return errHiddenGroups
	}
	return err
}

// placeReaders reads the logs' ends after the commits, so that no commit is beyond its end.
func (l *look) placeReaders(ctx context.Context, survey *groups.Survey) {
	positions := survey.Positions()
	readers := l.groupsByTopic(survey, positions)
	names := slices.DeleteFunc(l.state.Names(), func(tp assign.TopicPartition) bool { return l.topics[tp.Topic] == nil })
	starts := l.offsets(ctx, cluster.Everywhere(names, cluster.LogStart))
	ends := l.offsets(ctx, cluster.Everywhere(names, cluster.LogEnd))
	for name, t := range l.topics {
		t.Unchecked = cmp.Or(l.state.Absent[name], t.Unchecked)
		topicGroups := slices.Sorted(maps.Keys(readers[name]))
		for _, p := range l.state.PartitionsOf(name) {
			start, hasStart := starts[p.TopicPartition]
			if end, hasEnd := ends[p.TopicPartition]; hasStart && hasEnd {
				t.Partitions = append(t.Partitions, guard.Partition{
					TopicPartition: p.TopicPartition, Leader: p.Leader, Start: start.Offset, End: end.Offset,
					Behind: guard.Behind(start.Offset, end.Offset, positions[p.TopicPartition], topicGroups),
				})
			}
		}
	}
}

// groupsByTopic counts a group that has joined but not yet committed as a reader too.
func (l *look) groupsByTopic(survey *groups.Survey, positions map[assign.TopicPartition][]groups.Position) map[string]map[string]bool {
	readers := map[string]map[string]bool{}
	for name := range l.topics {
		readers[name] = map[string]bool{}
	}
	add := func(topic, group string) {
		if readers[topic] != nil {
			readers[topic][group] = true
		}
	}
	for tp, found := range positions {
		for _, position := range found {
			add(tp.Topic, position.Group)
		}
	}
	for _, group := range survey.Groups {
		l.running[group.ID] = len(group.Membership.Members)+len(group.ZooKeeperMembers) > 0
		for _, member := range group.Membership.Members {
			for _, topic := range member.Topics {
				add(topic, group.ID)
			}
		}
	}
	return readers
}

// dateReaders runs every partition's search side by side, a request to each leader a round.
func (l *look) dateReaders(ctx context.Context, enough func(*guard.Topic) time.Duration) {
	searches := map[*guard.Partition]*guard.AgeSearch{}
	for _, t := range l.topics {
		for i := range t.Partitions {
			if p := &t.Partitions[i]; len(p.Behind) > 0 {
				searches[p] = guard.NewAgeSearch(p.Behind[0].Offset, l.at, enough(t))
			}
		}
	}
	for len(searches) > 0 {
		wanted := map[assign.TopicPartition]cluster.Position{}
		for p, search := range searches {
			if position, more := search.Next(); more {
				wanted[p.TopicPartition] = position
			}
		}
		answers := l.offsets(ctx, wanted)
		for p, search := range searches {
			if answer, answered := answers[p.TopicPartition]; answered {
				search.Learn(answer)
			} else {
				p.Age = search.Age()
				delete(searches, p)
			}
		}
	}
}

// offsets marks a topic as unchecked if one of its partitions does not answer.
func (l *look) offsets(ctx context.Context, wanted map[assign.TopicPartition]cluster.Position) map[assign.TopicPartition]cluster.Offset {
	offsets, failures := l.cluster.Offsets(ctx, l.state, wanted)
	for _, tp := range slices.SortedFunc(maps.Keys(failures), assign.TopicPartition.Compare) {
		t := l.topics[tp.Topic]
		t.Unchecked = cmp.Or(t.Unchecked, fmt.Errorf("%s: %w", tp, failures[tp]))
	}
	return offsets
}
