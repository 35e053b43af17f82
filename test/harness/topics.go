package harness

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/test/sandbox"
)

// Assignment is a topic's replica lists, by partition.
type Assignment [][]int32

// Spread lays partitions round-robin over brokers.
func Spread(partitions, factor int, brokers ...int32) Assignment {
	assignment := make(Assignment, partitions)
	for p := range assignment {
		for r := range factor {
			assignment[p] = append(assignment[p], brokers[(p+r)%len(brokers)])
		}
	}
	return assignment
}

// CreateTopic creates a topic with key=value configs, and waits until its leaders serve.
func (k *Kafka) CreateTopic(topic string, assignment Assignment, configs ...string) {
	k.t.Helper()
	k.CreateTopics(map[string]Assignment{topic: assignment}, configs...)
}

// CreateTopics is CreateTopic for many, in one request.
func (k *Kafka) CreateTopics(topics map[string]Assignment, configs ...string) {
	k.t.Helper()
	request := kmsg.NewPtrCreateTopicsRequest()
	for name, assignment := range topics {
		topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: -1, ReplicationFactor: -1}
		for p, replicas := range assignment {
			topic.ReplicaAssignment = append(topic.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(p), Replicas: replicas})
		}
		for key, value := range parseSettings(configs) {
			topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
		}
		request.Topics = append(request.Topics, topic)
	}
	client, err := k.newClient()
	must(k.t, err)
	defer client.Close()
	response, err := request.RequestWith(context.Background(), client)
	must(k.t, err)
	for _, topic := range response.Topics {
		if err := kerr.ErrorForCode(topic.ErrorCode); err != nil && !errors.Is(err, kerr.RequestTimedOut) {
			k.t.Fatalf("creating %s: %v %s", topic.Topic, err, text(topic.ErrorMessage))
		}
	}
	names := slices.Collect(maps.Keys(topics))
	k.waitEverywhere(names, func(p Partition) bool { return p.Leader >= 0 })
	k.insist(func(ctx context.Context, admin *kadm.Client) error {
		ends, err := admin.ListEndOffsets(ctx, names...)
		return errors.Join(err, ends.Error())
	})
}

// Topics lists every topic, internal ones too, in order.
func (k *Kafka) Topics() []string {
	k.t.Helper()
	var names []string
	Eventually(k.t, func() error {
		topics, err := k.agreedView(nil)
		names = slices.Sorted(maps.Keys(topics))
		return err
	})
	return names
}

// DeleteTopics deletes topics, and waits until their names are free.
func (k *Kafka) DeleteTopics(topics ...string) {
	k.t.Helper()
	Eventually(k.t, func() error { return k.deleteTopics(func(name string) bool { return slices.Contains(topics, name) }) })
}

// deleteTopics is to be polled: it passes once no doomed topic is left.
func (k *Kafka) deleteTopics(doomed func(string) bool) error {
	topics, err := k.agreedView(nil)
	if err != nil {
		return err
	}
	names := slices.Collect(maps.Keys(topics))
	if k.Generation.HasZooKeeper() {
		// There a topic leaves Metadata before its name is free.
		if names, err = k.children("/brokers/topics"); err != nil {
			return err
		}
		names = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(names, maps.Keys(topics)))))
	}
	if names = slices.DeleteFunc(names, func(name string) bool { return !doomed(name) }); len(names) == 0 {
		return nil
	}
	return errors.Join(fmt.Errorf("topics %v exist", names), k.administer(func(ctx context.Context, admin *kadm.Client) error {
		admin.SetTimeoutMillis(2000)
		if k.Generation == sandbox.Kafka4 {
			// A broker that replays its metadata log can give a deleted topic's configs to the next of that name.
			if _, err := admin.AlterTopicConfigsState(ctx, nil, names...); err != nil {
				return err
			}
		}
		deleted, err := admin.DeleteTopics(ctx, names...)
		return errors.Join(err, deleted.Error())
	}))
}

func text(nullable *string) string {
	if nullable == nil {
		return ""
	}
	return *nullable
}
