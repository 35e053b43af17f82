package main

import (
	"fmt"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// transfer is a partition that some brokers copy from its leader.
type transfer struct {
	cluster.Partition
	receivers []assign.BrokerID
	size      int64 // an estimate, for when the leader does not say
}

func transferOf(p *cluster.Partition, line *assign.Partition, size int64) transfer {
	return transfer{Partition: *p, receivers: assign.Without(line.Replicas, p.Origin()), size: size}
}

// behind lists the receivers that are not yet in sync.
func (t *transfer) behind(state *cluster.State) []assign.BrokerID {
	return assign.Without(t.receivers, state.Healthy(&t.Partition))
}

// awaited adds to behind the live replicas that stay in a move but lag: most
// releases do not end it without them.
func (t *transfer) awaited(state *cluster.State) []assign.BrokerID {
	if t.Move == nil {
		return t.behind(state)
	}
	return slices.DeleteFunc(assign.Without(t.Target(), state.Healthy(&t.Partition)), func(id assign.BrokerID) bool { return !state.Live(id) })
}

// obstacles is the reasons for waiting, each with the partitions that it holds up.
type obstacles map[string][]assign.TopicPartition

func (o obstacles) add(cause string, partitions ...assign.TopicPartition) {
	o[cause] = append(o[cause], partitions...)
}

// addFor adds what keeps a partition's whole target from being in sync.
func (o obstacles) addFor(state *cluster.State, p *cluster.Partition, receivers []assign.BrokerID) {
	if !state.Live(p.Leader) {
		o.add("there is no leader to copy from; start its broker, or run kafka-unclean-fix", p.TopicPartition)
		return
	}
	if p.Move != nil && p.Move.Stranded() != nil {
		o.add(p.Move.Stranded().Error(), p.TopicPartition)
		return
	}
	copied := assign.ContainsAll(state.Healthy(p), receivers)
	for _, id := range p.Target() {
		switch live := state.Live(id); {
		case !live && slices.Contains(receivers, id):
			o.add(fmt.Sprintf("broker %d is down, and is to receive the data; start it", id), p.TopicPartition)
		case !live && copied:
			o.add(deadStayer(id), p.TopicPartition)
		case live && slices.Contains(p.Offline, id):
			o.add(fmt.Sprintf("the replica on broker %d is offline; check that broker's disks", id), p.TopicPartition)
		case copied && p.Move != nil && !slices.Contains(p.ISR, id):
			o.add(fmt.Sprintf("broker %d stays in the list, and is still catching up", id), p.TopicPartition)
		}
	}
}

func deadStayer(id assign.BrokerID) string {
	return fmt.Sprintf("broker %d is down but stays in the list, which must be wholly in sync; start it, or plan to replace it too", id)
}
