package cluster

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster/internal/wire"
)

// Metadata reads brokers, replicas and leaders in one request, and never
// creates a topic. It does not tell which partitions are moving; Describe does.
func (c *Cluster) Metadata(ctx context.Context, topics Topics) (*State, error) {
	if c.noBrokers != nil {
		return c.stateFromZooKeeper(ctx, topics)
	}
	request := kmsg.NewPtrMetadataRequest()
	safeToName := int16(4) // before that version, naming a topic creates it
	if topics.Includes(GroupsTopic) || topics.Includes("__transaction_state") {
		safeToName = 11 // and naming one of these does until Kafka 2.8
	}
	if !topics.all && (len(topics.names) == 0 || c.version(kmsg.Metadata) >= safeToName) {
		request.Topics = make([]kmsg.MetadataRequestTopic, len(topics.names))
		for i := range topics.names {
			request.Topics[i].Topic = &topics.names[i]
		}
	}
	reply, err := askAny(ctx, c, request, c.rememberBrokers)
	if err != nil {
		return nil, err
	}
	return stateOf(request, reply, topics), nil
}

func (c *Cluster) refreshBrokers(ctx context.Context) error {
	if c.noBrokers != nil {
		return wire.MarkPermanent(c.noBrokers)
	}
	_, err := c.Metadata(ctx, Topics{})
	return err
}

func (c *Cluster) rememberBrokers(reply *kmsg.MetadataResponse) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if len(reply.Brokers) == 0 { // it would also claim that there are no topics
		c.seed.Close()
		return errors.New("the broker has not yet heard from the controller")
	}
	id := orEmpty(reply.ClusterID)
	if c.id != "" && id != "" && id != c.id {
		return wire.MarkPermanent(fmt.Errorf("%s belongs to cluster %s, not %s; check the addresses", c.seed.Address, id, c.id))
	}
	c.id, c.controller = cmp.Or(id, c.id), reply.ControllerID
	c.addresses = make(map[assign.BrokerID]string, len(reply.Brokers))
	for _, broker := range reply.Brokers {
		c.addresses[broker.NodeID] = net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port)))
	}
	return nil
}

func stateOf(request kmsg.Request, reply *kmsg.MetadataResponse, wanted Topics) *State {
	state := &State{Absent: Failures[string]{}}
	for _, broker := range reply.Brokers {
		state.Brokers = append(state.Brokers, assign.Broker{ID: broker.NodeID, Rack: orEmpty(broker.Rack)})
	}
	sortBrokers(state.Brokers)
	slices.SortFunc(reply.Topics, func(a, b kmsg.MetadataResponseTopic) int { return cmp.Compare(orEmpty(a.Topic), orEmpty(b.Topic)) })
	total := 0
	for _, topic := range reply.Topics {
		total += len(topic.Partitions)
	}
	state.Partitions = make([]Partition, 0, total)
	for _, topic := range reply.Topics {
		name := orEmpty(topic.Topic)
		if _, named := slices.BinarySearch(wanted.names, name); !wanted.all && !named {
			continue
		}
		if err := cmp.Or(refusal(request, topic.ErrorCode, nil), assign.CheckTopicName(name)); err != nil {
			state.Absent[name] = err
			continue
		}
		state.Topics = append(state.Topics, Topic{Name: name, ID: topicID(topic.TopicID), Internal: topic.IsInternal || internalName(name)})
		first := len(state.Partitions)
		// A partition's own error code only repeats that it has no leader.
		for _, p := range topic.Partitions {
			state.Partitions = append(state.Partitions, Partition{
				TopicPartition: assign.TopicPartition{Topic: name, Partition: p.Partition},
				Replicas:       p.Replicas, ISR: p.ISR, Offline: p.OfflineReplicas,
				Leader: p.Leader, LeaderEpoch: p.LeaderEpoch,
			})
		}
		sortByNumber(state.Partitions[first:])
	}
	state.noteMissing(wanted.names)
	return state
}

// sortByNumber orders one topic's partitions. Numbered from zero without gaps,
// as they nearly always are, each can go straight to its place.
func sortByNumber(partitions []Partition) {
	for i := range partitions {
		for int(partitions[i].Partition) != i {
			home := int(partitions[i].Partition)
			if home < 0 || home >= len(partitions) || int(partitions[home].Partition) == home {
				slices.SortFunc(partitions, func(a, b Partition) int { return cmp.Compare(a.Partition, b.Partition) })
				return
			}
			partitions[i], partitions[home] = partitions[home], partitions[i]
		}
	}
}

func (s *State) noteMissing(names []string) {
	for _, name := range names {
		if s.Topic(name) == nil && s.Absent[name] == nil {
			s.Absent[name] = errNoSuchTopic
		}
	}
}

func sortBrokers(brokers []assign.Broker) {
	slices.SortFunc(brokers, func(a, b assign.Broker) int { return cmp.Compare(a.ID, b.ID) })
}

func topicID(id [16]byte) string {
	if id == [16]byte{} {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(id[:])
}

func orEmpty(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}

// FencedBrokers lists the brokers that are down but still registered, with
// their racks. Only Kafka 4 can tell; elsewhere the error is ErrUnsupported.
func (c *Cluster) FencedBrokers(ctx context.Context) ([]assign.Broker, error) {
	if c.version(kmsg.DescribeCluster) < 2 {
		return nil, ErrUnsupported
	}
	request := kmsg.NewPtrDescribeClusterRequest()
	request.IncludeFencedBrokers = true
	reply, err := askAny(ctx, c, request, func(reply *kmsg.DescribeClusterResponse) error {
		return refusal(request, reply.ErrorCode, reply.ErrorMessage)
	})
	if err != nil {
		return nil, err
	}
	var fenced []assign.Broker
	for _, broker := range reply.Brokers {
		if broker.IsFenced {
			fenced = append(fenced, assign.Broker{ID: broker.NodeID, Rack: orEmpty(broker.Rack), Down: true})
		}
	}
	sortBrokers(fenced)
	return fenced, nil
}
