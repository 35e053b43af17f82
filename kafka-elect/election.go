package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
	"example.com/kafka-pipekit/pkg/wait"
)

// metadataLag is how long our broker is given to hear of a move that the
// previous stage saw end on another.
const metadataLag = time.Second

const waitInterval = 500 * time.Millisecond

type election struct {
	*options
	cluster *cluster.Cluster
	session *command.Session
	result  result
	batches int
}

// hold elects what is ready and, with --wait, the rest as it becomes so.
func (e *election) hold(ctx context.Context) (*result, error) {
	state, remaining, err := e.survey(ctx)
	if err != nil {
		return nil, err
	}
	for announced := 0; ; {
		if remaining, err = e.round(ctx, state, remaining); err != nil {
			return nil, err
		}
		if len(remaining) == 0 || !e.wait || e.dryRun {
			return &e.result, nil
		}
		if len(remaining) != announced {
			announced = len(remaining)
			e.session.Printf("Waiting for %s:\n%v", command.Plural(announced, "partition"), e.result.blocked.Err())
		}
		if err := wait.Sleep(ctx, waitInterval); err != nil {
			return nil, err
		}
		if state, err = e.cluster.Metadata(ctx, cluster.TopicsOf(names(remaining))); err != nil {
			return nil, err
		}
	}
}

// survey reads the cluster and finds the partitions in scope.
func (e *election) survey(ctx context.Context) (state *cluster.State, chosen []candidate, err error) {
	if e.scope.input != nil {
		if err := e.cluster.CheckID(e.scope.input.ClusterID); err != nil {
			return nil, nil, err
		}
	}
	if e.scope.wholeCluster() {
		if hidden, err := e.cluster.MayHideTopics(ctx); err != nil {
			return nil, nil, err
		} else if hidden {
			e.session.Warnf("ACLs may hide topics; electing in all needs %s", cluster.SeeAllTopics)
		}
	}
	e.result.failed = cluster.Failures[assign.TopicPartition]{}
	for deadline := time.Now().Add(metadataLag); ; time.Sleep(metadataLag / 20) {
		if state, err = e.cluster.Metadata(ctx, e.scope.topicsToRead()); err != nil {
			return nil, nil, err
		}
		chosen, err = e.scope.choose(state)
		lagging := slices.ContainsFunc(chosen, func(c candidate) bool {
			standing := standingOf(c, state)
			return standing == notAsPlanned || standing == preferredBehind && c.planned.Known
		})
		if err != nil || !lagging || time.Now().After(deadline) {
			return state, chosen, err
		}
	}
}

// round elects the partitions that are ready, and returns those that are blocked.
func (e *election) round(ctx context.Context, state *cluster.State, candidates []candidate) (blocked []candidate, err error) {
	e.result.blocked = cluster.Failures[assign.TopicPartition]{}
	block := func(c candidate, why error) {
		blocked, e.result.blocked[c.TopicPartition] = append(blocked, c), why
	}
	var due []candidate
	for _, c := range candidates {
		switch standingOf(c, state) {
		case led:
			e.result.alreadyLed++
		case ready:
			due = append(due, c)
		case gone:
			e.result.failed[c.TopicPartition] = errDeleted
		default:
			block(c, obstacle(c, state))
		}
	}
	done := 0
	for batch := range slices.Chunk(due, e.batchSize) {
		if e.dryRun {
			for _, c := range batch {
				e.result.add(state, state, c)
			}
			continue
		}
		if err := e.electBatch(ctx, state, batch, block); err != nil {
			return nil, err
		}
		if done += len(batch); done < len(due) {
			e.session.Printf("%s of %s done", command.FormatNumber(done), command.Plural(len(due), "partition"))
		}
	}
	return blocked, nil
}

var errDeleted = errors.New("the topic has been deleted")

// electBatch believes only metadata: a controller's reply can be wrong, and an old one gives none.
func (e *election) electBatch(ctx context.Context, before *cluster.State, batch []candidate, block func(candidate, error)) error {
	if e.batches++; e.batches > 1 {
		if err := wait.Sleep(ctx, e.pause); err != nil {
			return err
		}
	}
	refused := e.cluster.ElectPreferred(ctx, names(batch))
	after, err := e.cluster.Await(ctx, names(batch), e.cluster.Timeout(), func(state *cluster.State, p *cluster.Partition) bool {
		return refused[p.TopicPartition] != nil || standingOf(candidate{TopicPartition: p.TopicPartition}, state) != ready
	})
	if err != nil {
		return fmt.Errorf("cannot confirm the new leaders: %w", err)
	}
	for _, c := range batch {
		switch standing, refusal := standingOf(c, after), refused[c.TopicPartition]; {
		case standing == led:
			e.result.add(before, after, c)
		case standing == gone:
			e.result.failed[c.TopicPartition] = errDeleted
		case standing != ready || errors.Is(refusal, cluster.ErrPreferredUnavailable):
			block(c, obstacle(c, after))
		case refusal != nil:
			e.result.failed[c.TopicPartition] = refusal
		default:
			e.result.failed[c.TopicPartition] = errors.New("the election was accepted, but the leader did not change in time (--timeout)")
		}
	}
	return nil
}
