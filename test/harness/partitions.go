package harness

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Partition is what Metadata says of one. In mid-move Replicas has old and new.
type Partition struct {
	Topic       string
	Partition   int32
	Leader      int32 // -1 if there is none
	LeaderEpoch int32
	Replicas    []int32
	ISR         []int32 // sorted
}

// InSync reports whether there is a leader and every replica is in the ISR.
func (p Partition) InSync() bool { return p.Leader >= 0 && sameSet(p.ISR, p.Replicas) }

// Partition reads one partition's state, once all live brokers agree on it.
func (k *Kafka) Partition(topic string, partition int32) Partition {
	k.t.Helper()
	return k.WaitPartition(topic, partition, "to exist", func(Partition) bool { return true })
}

// Partitions is Partition for a whole topic, in order.
func (k *Kafka) Partitions(topic string) []Partition {
	k.t.Helper()
	return k.waitEverywhere([]string{topic}, func(Partition) bool { return true })[topic]
}

// WaitPartition waits until every live broker's view of a partition passes.
// The goal, such as "to lose broker 3", is for the failure message.
func (k *Kafka) WaitPartition(topic string, partition int32, goal string, passes func(Partition) bool) (state Partition) {
	k.t.Helper()
	Eventually(k.t, func() error {
		topics, err := k.agreedView([]string{topic})
		if err != nil {
			return err
		}
		if int(partition) >= len(topics[topic]) {
			return fmt.Errorf("%s has no partition %d", topic, partition)
		}
		if state = topics[topic][partition]; !passes(state) {
			return fmt.Errorf("waiting for %+v %s", state, goal)
		}
		return nil
	})
	return state
}

// WaitLeader waits for a partition to have this leader; -1 is none.
func (k *Kafka) WaitLeader(topic string, partition, leader int32) {
	k.t.Helper()
	k.WaitPartition(topic, partition, fmt.Sprint("to have leader ", leader), func(p Partition) bool { return p.Leader == leader })
}

// WaitISR waits for the ISR to be exactly these brokers, in any order.
func (k *Kafka) WaitISR(topic string, partition int32, isr ...int32) {
	k.t.Helper()
	k.WaitPartition(topic, partition, fmt.Sprint("to have ISR ", isr), func(p Partition) bool { return sameSet(p.ISR, isr) })
}

// WaitReplicas waits for exactly this replica list, in this order.
func (k *Kafka) WaitReplicas(topic string, partition int32, replicas ...int32) {
	k.t.Helper()
	k.WaitPartition(topic, partition, fmt.Sprint("to have replicas ", replicas), func(p Partition) bool { return slices.Equal(p.Replicas, replicas) })
}

// WaitInSync waits until every replica of these topics, or of all, is in sync.
func (k *Kafka) WaitInSync(topics ...string) {
	k.t.Helper()
	k.waitEverywhere(topics, Partition.InSync)
}

// WaitElections waits until the only leaderless partitions are those with no live broker in sync.
// A controller announces a broker that has started before it elects it.
func (k *Kafka) WaitElections() {
	k.t.Helper()
	live := k.Sandbox.Live()
	k.waitEverywhere(nil, func(p Partition) bool {
		return p.Leader >= 0 || !slices.ContainsFunc(p.ISR, func(id int32) bool { return slices.Contains(live, id) })
	})
}

func (k *Kafka) waitEverywhere(names []string, passes func(Partition) bool) (topics map[string][]Partition) {
	k.t.Helper()
	Eventually(k.t, func() (err error) {
		topics, err = k.checkEverywhere(names, passes)
		return err
	})
	return topics
}

func (k *Kafka) checkEverywhere(names []string, passes func(Partition) bool) (map[string][]Partition, error) {
	topics, err := k.agreedView(names)
	for _, partitions := range topics {
		for _, p := range partitions {
			if !passes(p) {
				return nil, fmt.Errorf("waiting on %+v", p)
			}
		}
	}
	return topics, err
}

// agreedView asks every live broker, since a tool may ask any of them next.
func (k *Kafka) agreedView(names []string) (agreed map[string][]Partition, err error) {
	live := k.Sandbox.Live()
	if len(live) == 0 {
		return nil, errNoBroker
	}
	for _, id := range live {
		view, err := k.view(id, names)
		if err != nil {
			return nil, err
		}
		if agreed != nil && !reflect.DeepEqual(view, agreed) {
			return nil, fmt.Errorf("brokers %d and %d disagree: %s", live[0], id, abridge(fmt.Sprintf("%+v and %+v", agreed, view)))
		}
		agreed = view
	}
	return agreed, nil
}

func (k *Kafka) view(broker int32, names []string) (map[string][]Partition, error) {
	request := &kmsg.MetadataRequest{Version: 7}
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	response, err := k.Sandbox.Ask(context.Background(), broker, request)
	if err != nil {
		return nil, err
	}
	view := map[string][]Partition{}
	for _, topic := range response.(*kmsg.MetadataResponse).Topics {
		if err := kerr.ErrorForCode(topic.ErrorCode); err != nil {
			return nil, fmt.Errorf("topic %s on broker %d: %w", *topic.Topic, broker, err)
		}
		var partitions []Partition
		for _, p := range topic.Partitions {
			slices.Sort(p.ISR)
			partitions = append(partitions, Partition{*topic.Topic, p.Partition, p.Leader, p.LeaderEpoch, p.Replicas, p.ISR})
		}
		slices.SortFunc(partitions, func(a, b Partition) int { return int(a.Partition - b.Partition) })
		view[*topic.Topic] = partitions
	}
	return view, nil
}

func sameSet(a, b []int32) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}
