package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/assign"
)

// Describe is Metadata with each partition's move. Callers that must not
// mistake a move for a longer replica list check State.MovesUnknown.
func (c *Cluster) Describe(ctx context.Context, topics Topics) (*State, error) {
	// Listing moves on both sides of Metadata catches one that starts or ends meanwhile.
	before, unknown := c.Moves(ctx)
	if unknown != nil && !errors.Is(unknown, ErrNeedsZooKeeper) && !errors.Is(unknown, ErrDenied) {
		return nil, unknown
	}
	state, err := c.Metadata(ctx, topics)
	if err != nil {
		return nil, err
	}
	if state.MovesUnknown = unknown; unknown != nil {
		return state, nil //nolint:nilerr // the state carries it
	}
	if len(before) == 0 && state.allInSync() { // a move that had just started would show a replica behind
		return state, nil
	}
	if err := c.AddMoves(ctx, state); err != nil {
		return nil, err
	}
	for tp, move := range before {
		if p := state.Partition(tp); p != nil && p.Move == nil && !assign.SameBrokers(p.Replicas, move.Target) && assign.ContainsAll(p.Replicas, move.Target) {
			p.setMove(move) // it ended after Metadata was read
		}
	}
	return state, nil
}

// AddMoves marks the running moves in a state from Metadata. Unlike Describe it
// misses one that has ended since, so it suits partitions that cannot advance.
func (c *Cluster) AddMoves(ctx context.Context, state *State) error {
	moves, err := c.Moves(ctx)
	for tp, move := range moves {
		if p := state.Partition(tp); p != nil && p.Move == nil {
			p.setMove(move)
		}
	}
	return err
}

func (p *Partition) setMove(move Move) {
	if move.Adding == nil && move.Removing == nil { // ZooKeeper's node holds only the target
		move.Adding, move.Removing = assign.Without(move.Target, p.ISR), assign.Without(p.Replicas, move.Target)
	}
	p.Move = &move
	if all := slices.Concat(move.Target, move.Removing); !assign.SameBrokers(p.Replicas, all) {
		p.Replicas = all // the broker has not yet heard of the move
	}
}

// Moves lists every reassignment in the cluster. Before Kafka 2.4 only their
// targets are known.
func (c *Cluster) Moves(ctx context.Context) (map[assign.TopicPartition]Move, error) {
	moves, err := c.listMoves(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot list reassignments: %w", err)
	}
	return moves, nil
}

func (c *Cluster) listMoves(ctx context.Context) (map[assign.TopicPartition]Move, error) {
	moves := map[assign.TopicPartition]Move{}
	if !c.HasReassignmentAPI() {
		session, err := c.zooKeeper(ctx)
		if err != nil {
			return nil, err
		}
		targets, err := session.Reassignments(ctx)
		for _, target := range targets {
			moves[target.TopicPartition] = Move{Target: target.Replicas}
		}
		return moves, err
	}
	request := kmsg.NewPtrListPartitionReassignmentsRequest()
	request.TimeoutMillis = c.timeoutMillis()
	reply, err := askController(ctx, c, request, func(reply *kmsg.ListPartitionReassignmentsResponse) error {
		return refusal(request, reply.ErrorCode, reply.ErrorMessage)
	})
	if err != nil {
		return nil, err
	}
	for _, topic := range reply.Topics {
		for _, p := range topic.Partitions {
			moves[assign.TopicPartition{Topic: topic.Topic, Partition: p.Partition}] = Move{
				Target: assign.Without(p.Replicas, p.RemovingReplicas), Adding: p.AddingReplicas, Removing: p.RemovingReplicas,
			}
		}
	}
	return moves, nil
}

// HasReassignmentAPI is false before Kafka 2.4, where moves run one batch at a
// time and cannot be cancelled.
func (c *Cluster) HasReassignmentAPI() bool { return c.supports(kmsg.AlterPartitionAssignments) }
