package main

import (
	"errors"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

type ids = []assign.BrokerID

var nobody assign.Optional[assign.BrokerID]

func holding(broker assign.BrokerID, end int64, epoch int32) survivor {
	return survivor{broker: broker, Tail: cluster.Tail{End: end, Empty: end == 0, Epoch: epoch}}
}

func epochless(broker assign.BrokerID, end int64) survivor {
	return survivor{broker: broker, Tail: cluster.Tail{End: end, Empty: end == 0, NoEpoch: errors.New("old format")}}
}

func emptied(broker assign.BrokerID, end int64) survivor {
	return survivor{broker: broker, Tail: cluster.Tail{End: end, Empty: true, NoEpoch: errors.New("no records")}}
}

// outageOf has dead broker 1 as its only in-sync replica, ahead of the survivors.
func outageOf(topic string, number int32, survivors ...survivor) outage {
	o := outage{survivors: survivors}
	o.Partition = &cluster.Partition{
		TopicPartition: assign.TopicPartition{Topic: topic, Partition: number},
		Replicas:       append(ids{1}, o.survivorIDs()...), ISR: ids{1}, Leader: assign.NoLeader,
	}
	return o
}

func stateWith(live ...assign.BrokerID) *cluster.State {
	state := &cluster.State{}
	for _, id := range slices.Sorted(slices.Values(live)) {
		state.Brokers = append(state.Brokers, assign.Broker{ID: id})
	}
	return state
}

// findingsOf takes outages in order. Every broker but 1 is alive.
func findingsOf(oldController bool, outages ...outage) *findings {
	f := &findings{state: stateWith(2, 3, 4, 5, 6, 9), outages: outages}
	f.limits = limits{oldController: oldController, unlistable: func(*cluster.Partition) ids {
		if oldController {
			return ids{1}
		}
		return nil
	}}
	for _, o := range outages {
		if f.state.Partitions = append(f.state.Partitions, *o.Partition); f.state.Topic(o.Topic) == nil {
			f.state.Topics = append(f.state.Topics, cluster.Topic{Name: o.Topic, Internal: o.Topic == cluster.GroupsTopic})
		}
	}
	return f
}
