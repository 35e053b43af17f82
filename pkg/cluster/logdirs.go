package cluster

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/assign"
)

// LogDir is one of a broker's data directories.
type LogDir struct {
	Path     string
	Err      error                  // set for a dead disk
	Usable   assign.Optional[int64] // free bytes of its volume, from Kafka 3.3
	Total    int64                  // size of its volume, where Usable is known
	Cordoned bool
	Replicas []StoredReplica
}

// StoredReplica is a partition's copy in a LogDir.
type StoredReplica struct {
	assign.TopicPartition
	Size   int64
	Future bool // still being copied from another of the broker's directories
}

// LogDirs asks each broker what it stores of these partitions, or with nil of all.
func (c *Cluster) LogDirs(ctx context.Context, brokers []assign.BrokerID, partitions []assign.TopicPartition) (map[assign.BrokerID][]LogDir, Failures[assign.BrokerID]) {
	shares := map[assign.BrokerID][]assign.TopicPartition{}
	for _, broker := range brokers {
		shares[broker] = partitions
	}
	return c.LogDirsByShare(ctx, shares)
}

// LogDirsByShare is LogDirs with other partitions for each broker. One whose
// share is empty, but not nil, tells only its directories and their free space.
func (c *Cluster) LogDirsByShare(ctx context.Context, shares map[assign.BrokerID][]assign.TopicPartition) (map[assign.BrokerID][]LogDir, Failures[assign.BrokerID]) {
	dirs, failures := map[assign.BrokerID][]LogDir{}, Failures[assign.BrokerID]{}
	eachBroker(shares, func(broker assign.BrokerID, share []assign.TopicPartition) func() {
		found, err := c.logDirsOf(ctx, broker, share)
		return func() {
			if failures.Add(broker, err); err == nil {
				dirs[broker] = found
			}
		}
	})
	return dirs, failures
}

func (c *Cluster) logDirsOf(ctx context.Context, broker assign.BrokerID, partitions []assign.TopicPartition) ([]LogDir, error) {
	request := kmsg.NewPtrDescribeLogDirsRequest()
	if partitions != nil {
		request.Topics = []kmsg.DescribeLogDirsRequestTopic{}
	}
	for _, group := range numbersByTopic(partitions) {
		request.Topics = append(request.Topics, kmsg.DescribeLogDirsRequestTopic{Topic: group.topic, Partitions: group.items})
	}
	reply, err := askBroker[*kmsg.DescribeLogDirsResponse](ctx, c, broker, request)
	if err != nil {
		return nil, err
	}
	if reply.ErrorCode == 0 && len(reply.Dirs) == 0 { // how brokers before 3.2 deny it
		reply.ErrorCode = kerr.ClusterAuthorizationFailed.Code
	}
	if err := refusal(request, reply.ErrorCode, nil); err != nil {
		return nil, err
	}
	dirs := make([]LogDir, len(reply.Dirs))
	for i, dir := range reply.Dirs {
		dirs[i] = LogDir{Path: dir.Dir, Err: refusal(request, dir.ErrorCode, nil), Cordoned: dir.IsCordoned}
		if reply.Version >= 4 && dir.TotalBytes >= 0 {
			dirs[i].Usable, dirs[i].Total = assign.Known(dir.UsableBytes), dir.TotalBytes
		}
		for _, topic := range dir.Topics {
			for _, p := range topic.Partitions {
				tp := assign.TopicPartition{Topic: topic.Topic, Partition: p.Partition}
				dirs[i].Replicas = append(dirs[i].Replicas, StoredReplica{TopicPartition: tp, Size: p.Size, Future: p.IsFuture})
			}
		}
	}
	return dirs, nil
}

// Sizes gives each partition of a state, by position, the bytes that a new
// replica would copy: the leader's, or else the largest copy among its replicas.
func (s *State) Sizes(dirs map[assign.BrokerID][]LogDir) []assign.Optional[int64] {
	sizes, fromLeader := make([]assign.Optional[int64], len(s.Partitions)), make([]bool, len(s.Partitions))
	for broker, brokerDirs := range dirs {
		for _, dir := range brokerDirs {
			for _, replica := range dir.Replicas {
				i := s.position(replica.TopicPartition)
				if replica.Future || i == len(s.Partitions) || s.Partitions[i].TopicPartition != replica.TopicPartition || fromLeader[i] {
					continue
				}
				p := &s.Partitions[i]
				if fromLeader[i] = p.Leader == broker; fromLeader[i] || slices.Contains(p.Replicas, broker) && replica.Size >= sizes[i].Value {
					sizes[i] = assign.Known(replica.Size)
				}
			}
		}
	}
	return sizes
}
