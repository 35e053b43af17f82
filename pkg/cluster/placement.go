package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/assign"
)

// Placement is a replica and a log directory of its broker.
type Placement struct {
	Replica
	Dir string
}

// PlacementsOf lists the replicas for which a plan's line names a directory.
func PlacementsOf(line *assign.Partition) (placements []Placement) {
	for i, dir := range line.LogDirs {
		if dir != assign.AnyLogDir {
			placements = append(placements, Placement{Replica{line.TopicPartition, line.Replicas[i]}, path.Clean(dir)})
		}
	}
	return placements
}

// CheckLogDirs names the lines that ask for a directory which its broker lacks.
// A broker that does not answer is left to the other checks.
func (c *Cluster) CheckLogDirs(ctx context.Context, plan []assign.Partition) Failures[assign.TopicPartition] {
	var wanted []Placement
	brokers := map[assign.BrokerID]bool{}
	for i := range plan {
		for _, placement := range PlacementsOf(&plan[i]) {
			wanted, brokers[placement.Broker] = append(wanted, placement), true
		}
	}
	dirs, _ := c.LogDirs(ctx, slices.Collect(maps.Keys(brokers)), []assign.TopicPartition{})
	failures := Failures[assign.TopicPartition]{}
	for _, placement := range wanted {
		var working []string
		for _, dir := range dirs[placement.Broker] {
			if dir.Err == nil {
				working = append(working, dir.Path)
			}
		}
		if dirs[placement.Broker] != nil && !slices.Contains(working, placement.Dir) {
			failures[placement.TopicPartition] = fmt.Errorf("broker %d has no working log directory %s; it has %s", placement.Broker, placement.Dir, strings.Join(working, ", "))
		}
	}
	return failures
}

// PlaceReplicas starts copying replicas to other directories of their brokers;
// naming the present one cancels that. For a replica that it does not yet
// have, a broker remembers where to create it, until it restarts.
func (c *Cluster) PlaceReplicas(ctx context.Context, placements []Placement) Failures[Replica] {
	shares := map[assign.BrokerID]map[string][]assign.TopicPartition{}
	for _, p := range placements {
		if shares[p.Broker] == nil {
			shares[p.Broker] = map[string][]assign.TopicPartition{}
		}
		shares[p.Broker][p.Dir] = append(shares[p.Broker][p.Dir], p.TopicPartition)
	}
	failures := Failures[Replica]{}
	eachBroker(shares, func(broker assign.BrokerID, byDir map[string][]assign.TopicPartition) func() {
		request := placementRequest(byDir)
		reply, err := askBroker[*kmsg.AlterReplicaLogDirsResponse](ctx, c, broker, request)
		return func() {
			if err != nil {
				for _, p := range placements {
					if p.Broker == broker {
						failures[p.Replica] = err
					}
				}
				return
			}
			for _, topic := range reply.Topics {
				for _, p := range topic.Partitions {
					if err := refusal(request, p.ErrorCode, nil); !errors.Is(err, kerr.ReplicaNotAvailable) {
						failures.Add(Replica{assign.TopicPartition{Topic: topic.Topic, Partition: p.Partition}, broker}, err)
					}
				}
			}
		}
	})
	return failures
}

func placementRequest(byDir map[string][]assign.TopicPartition) *kmsg.AlterReplicaLogDirsRequest {
	request := kmsg.NewPtrAlterReplicaLogDirsRequest()
	for name, partitions := range byDir {
		dir := kmsg.AlterReplicaLogDirsRequestDir{Dir: name}
		for _, group := range numbersByTopic(partitions) {
			dir.Topics = append(dir.Topics, kmsg.AlterReplicaLogDirsRequestDirTopic{Topic: group.topic, Partitions: group.items})
		}
		request.Dirs = append(request.Dirs, dir)
	}
	return request
}
