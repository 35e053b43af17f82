package cluster

import (
	"context"
	"maps"
	"slices"
	"strings"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster/internal/keeper"
)

// stateFromZooKeeper stands in for Metadata when no broker can be asked.
func (c *Cluster) stateFromZooKeeper(ctx context.Context, wanted Topics) (*State, error) {
	session, err := c.zooKeeper(ctx)
	if err != nil {
		return nil, err
	}
	brokers, err := session.Brokers(ctx)
	if err != nil {
		return nil, err
	}
	state := &State{Absent: Failures[string]{}}
	for _, broker := range brokers {
		state.Brokers = append(state.Brokers, assign.Broker{ID: broker.ID, Rack: broker.Rack})
	}
	sortBrokers(state.Brokers)
	names := wanted.names
	if wanted.all {
		if names, err = session.TopicNames(ctx); err != nil {
			return nil, err
		}
		slices.Sort(names)
	}
	topics := make([]*keeper.Topic, len(names))
	err = keeper.Each(len(names), func(i int) (err error) {
		topics[i], err = session.Topic(ctx, names[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, topic := range topics {
		if topic != nil {
			state.addStoredTopic(names[i], topic)
		}
	}
	state.noteMissing(wanted.names)
	return state, keeper.Each(len(state.Partitions), func(i int) error {
		p := &state.Partitions[i]
		stored, err := session.Leadership(ctx, p.TopicPartition)
		p.Leader, p.LeaderEpoch, p.ISR = stored.Leader, stored.Epoch, stored.ISR
		if !state.Live(p.Leader) { // the last controller cannot record its own death
			p.Leader = assign.NoLeader
		}
		return err
	})
}

func (s *State) addStoredTopic(name string, topic *keeper.Topic) {
	s.Topics = append(s.Topics, Topic{Name: name, ID: topic.ID, Internal: internalName(name)})
	for _, number := range slices.Sorted(maps.Keys(topic.Replicas)) {
		p := Partition{TopicPartition: assign.TopicPartition{Topic: name, Partition: number}, Replicas: topic.Replicas[number]}
		if adding, removing := topic.Adding[number], topic.Removing[number]; len(adding)+len(removing) > 0 {
			p.Move = &Move{Target: assign.Without(p.Replicas, removing), Adding: adding, Removing: removing}
		}
		s.Partitions = append(s.Partitions, p)
	}
}

// Incarnations tells each topic from an earlier one of the same name: by its
// id, or on old clusters by its ZooKeeper node. Where neither is known, or
// there is no such topic, the value is empty.
func (c *Cluster) Incarnations(ctx context.Context, state *State, topics []string) (map[string]string, error) {
	found := make([]string, len(topics))
	err := keeper.Each(len(topics), func(i int) error {
		topic := state.Topic(topics[i])
		if topic == nil {
			return nil
		}
		if found[i] = topic.ID; topic.ID != "" || !c.HasZooKeeper() || !c.RunsOnZooKeeper() {
			return nil
		}
		session, err := c.zooKeeper(ctx)
		if err == nil {
			found[i], err = session.Incarnation(ctx, topics[i])
		}
		return err
	})
	incarnations := make(map[string]string, len(topics))
	for i, topic := range topics {
		incarnations[topic] = found[i]
	}
	return incarnations, err
}

// Recreated reports whether two of Incarnations' values prove that a topic was
// made anew. Values of different kinds, as across an upgrade, prove nothing.
func Recreated(earlier, now string) bool {
	return earlier != "" && now != "" && earlier != now && strings.Contains(earlier, ":") == strings.Contains(now, ":")
}
