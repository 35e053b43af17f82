package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/go-zookeeper/zk"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/test/sandbox"
)

const (
	reassignZNode  = "/admin/reassign_partitions"
	leaderRate     = "leader.replication.throttled.rate"
	leaderReplicas = "leader.replication.throttled.replicas"
)

// Move is a partition and its target.
type Move struct {
	Topic     string  `json:"topic"`
	Partition int32   `json:"partition"`
	Replicas  []int32 `json:"replicas"`
}

type reassignment struct {
	Version    int    `json:"version"`
	Partitions []Move `json:"partitions"`
}

// PlanJSON is a hand-written plan: the stock format, with no extra keys.
func PlanJSON(moves ...Move) string {
	plan, _ := json.Marshal(reassignment{Version: 1, Partitions: append([]Move{}, moves...)})
	return string(plan)
}

// Reassign starts moves, and returns once Metadata shows their new replicas.
// On generation 2 it first waits for any earlier batch to end.
func (k *Kafka) Reassign(moves ...Move) {
	k.t.Helper()
	Eventually(k.t, func() error { return k.submit(moves) })
	for _, move := range moves {
		k.WaitPartition(move.Topic, move.Partition, fmt.Sprint("to move to ", move.Replicas), func(p Partition) bool {
			if sameSet(p.Replicas, move.Replicas) {
				return k.Generation == sandbox.Kafka2 && !p.InSync() || slices.Equal(p.Replicas, move.Replicas)
			}
			return !slices.ContainsFunc(move.Replicas, func(id int32) bool { return !slices.Contains(p.Replicas, id) })
		})
	}
}

// submit cancels the moves that have no replicas.
func (k *Kafka) submit(moves []Move) error {
	if k.Generation == sandbox.Kafka2 {
		return k.onZooKeeper(func(conn *zk.Conn, root string) error {
			_, err := conn.Create(root+reassignZNode, []byte(PlanJSON(moves...)), 0, zk.WorldACL(zk.PermAll))
			return err
		})
	}
	var request kadm.AlterPartitionAssignmentsReq
	for _, move := range moves {
		request.Assign(move.Topic, move.Partition, move.Replicas)
	}
	return k.administer(func(ctx context.Context, admin *kadm.Client) error {
		outcomes, err := admin.AlterPartitionAssignments(ctx, request)
		return errors.Join(err, outcomes.Error())
	})
}

// Moving lists the moves in progress.
func (k *Kafka) Moving() (moves []Move) {
	k.t.Helper()
	Eventually(k.t, func() (err error) {
		moves, err = k.moving()
		return err
	})
	return moves
}

// WaitMoves waits until no move is in progress.
func (k *Kafka) WaitMoves() {
	k.t.Helper()
	Eventually(k.t, func() error {
		moves, err := k.moving()
		if len(moves) > 0 {
			return fmt.Errorf("moving: %v", moves)
		}
		return err
	})
}

func (k *Kafka) moving() ([]Move, error) {
	var current reassignment
	if k.Generation == sandbox.Kafka2 {
		err := k.onZooKeeper(func(conn *zk.Conn, root string) error {
			data, _, err := conn.Get(root + reassignZNode)
			if errors.Is(err, zk.ErrNoNode) {
				return nil
			}
			return errors.Join(err, json.Unmarshal(data, &current))
		})
		return current.Partitions, err
	}
	client, err := k.newClient()
	if err != nil {
		return nil, err
	}
	defer client.Close()
	response, err := kmsg.NewPtrListPartitionReassignmentsRequest().RequestWith(context.Background(), client)
	if err != nil {
		return nil, err
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			target := slices.DeleteFunc(p.Replicas, func(id int32) bool { return slices.Contains(p.RemovingReplicas, id) })
			current.Partitions = append(current.Partitions, Move{topic.Topic, p.Partition, target})
		}
	}
	return current.Partitions, kerr.ErrorForCode(response.ErrorCode)
}

// Throttle limits what every live broker sends to these topics' new replicas.
// Even a rate of 1 lets a fetch of 1 MiB through every ten seconds or so: to hold
// a move open, give the partition 10 MB. Only leaders are throttled, since a
// throttle on all followers can stall in-sync ones, and with them acks=all.
func (k *Kafka) Throttle(bytesPerSecond int64, topics ...string) {
	k.t.Helper()
	k.setThrottles(fmt.Sprint(bytesPerSecond), "*", topics)
}

// ClearThrottles undoes Throttle.
func (k *Kafka) ClearThrottles(topics ...string) {
	k.t.Helper()
	k.setThrottles("", "", topics)
}

func (k *Kafka) setThrottles(rate, replicas string, topics []string) {
	k.t.Helper()
	for _, topic := range topics {
		k.setConfig(topicResource(topic), Config{leaderReplicas: replicas})
	}
	for _, id := range k.Sandbox.Live() {
		k.setConfig(brokerResource(id), Config{leaderRate: rate})
	}
}
