package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// briefly bounds the clearing up that stands between the user and a leader, or an exit.
const briefly = 2 * time.Second

// revive finishes what an earlier run left, elects the best survivors, and puts everything else back.
func (r *run) revive(ctx context.Context) error {
	if err := r.openRecords(); err != nil {
		return err
	}
	unlock, err := r.book.lock()
	if err != nil {
		return err
	}
	defer unlock() //nolint:errcheck // exiting unlocks it too
	if err := r.finishPending(ctx); err != nil {
		return err
	}
	found, err := r.examine(ctx)
	if err != nil {
		return err
	}
	p := makePlan(found, &r.scope, r.leader)
	electErr := r.elect(ctx, found, p)
	restoreErr := r.restoreOrders(ctx, r.cluster.Timeout())
	if err := errors.Join(electErr, restoreErr); err != nil {
		return fmt.Errorf("%w\nrun the same command again to finish", err)
	}
	return r.conclude(ctx, found, p)
}

func (r *run) finishPending(ctx context.Context) error {
	switches, err := r.pendingSwitches(ctx)
	if err = errors.Join(err, r.restoreSwitches(ctx, switches), r.book.load()); err != nil {
		return err
	}
	if pending := pendingWork(len(r.book.records), len(switches)); pending != "" {
		r.session.Printf("Finishing what an earlier run left pending: %s.", pending)
	}
	return r.restoreOrders(ctx, briefly)
}

// elect leaves in the plan only the elections that metadata confirms.
func (r *run) elect(ctx context.Context, found *findings, p *plan) (err error) {
	if len(p.elections) == 0 {
		return nil
	}
	if err := r.checkBeforeReordering(ctx, p); err != nil || len(p.elections) == 0 {
		return err
	}
	if err := r.putChosenFirst(ctx, found.state, p, found.limits); err != nil {
		return err
	}
	if err := r.checkAgain(ctx, p, found.limits); err != nil || len(p.elections) == 0 {
		return err
	}
	if r.cluster.HasUncleanElectionAPI() {
		p.refuse("cannot elect", r.cluster.ElectUnclean(context.WithoutCancel(ctx), p.partitions()))
	} else {
		defer func() { err = errors.Join(err, r.restoreSwitches(ctx, r.switches.Held())) }()
		if err := r.switchOn(ctx, p); err != nil {
			return err
		}
	}
	return r.confirmLeaders(ctx, p)
}

// checkBeforeReordering spares a partition whose broker came back while the
// logs were measured: the new order could drop that broker.
func (r *run) checkBeforeReordering(ctx context.Context, p *plan) error {
	state, err := r.cluster.Metadata(ctx, cluster.TopicsOf(p.partitions()))
	if err != nil {
		return err
	}
	p.keep(func(e election) bool {
		err := e.stillRight(state)
		return errors.Is(err, errOrderNotShown) || p.admit(e, err)
	})
	return nil
}

// admit takes stillRight's verdict, and accounts for an election that is off.
func (p *plan) admit(e election, verdict error) bool {
	switch {
	case verdict == nil:
		return true
	case errors.Is(verdict, errRecovered):
		p.recovered++
	case errors.Is(verdict, errOrderNotShown):
		p.refused[e.TopicPartition] = verdict
	default:
		p.leftOut[e.TopicPartition] = verdict
	}
	return false
}

// putChosenFirst works because an unclean election takes the first live replica.
func (r *run) putChosenFirst(ctx context.Context, state *cluster.State, p *plan, l limits) error {
	refusals, err := r.recordAndReorder(ctx, state, p.elections)
	if err != nil {
		return err
	}
	// Some controllers tell only by refusing that a dead broker is unregistered.
	var again []election
	for i, e := range p.elections {
		dead := slices.DeleteFunc(slices.Clone(e.Target()), state.Live)
		if errors.Is(refusals[e.TopicPartition], cluster.ErrInvalidAssignment) && len(dead) > len(e.dropped) && !l.wouldStrand(e.without(dead)) {
			p.elections[i] = e.without(dead)
			again = append(again, p.elections[i])
			delete(refusals, e.TopicPartition)
		}
	}
	p.refuse("cannot change the replica order", refusals)
	if len(again) > 0 {
		refusals, err = r.recordAndReorder(ctx, state, again)
		p.refuse("cannot change the replica order", refusals)
	}
	return err
}

func (r *run) recordAndReorder(ctx context.Context, state *cluster.State, elections []election) (cluster.Failures[assign.TopicPartition], error) {
	var topics []string
	var orders []assign.Partition
	for _, e := range elections {
		if topics = append(topics, e.Topic); e.order != nil {
			orders = append(orders, assign.Partition{TopicPartition: e.TopicPartition, Replicas: e.order})
		}
	}
	topicIDs, err := r.cluster.Incarnations(ctx, state, slices.Compact(topics))
	if err != nil {
		return nil, err
	}
	for _, e := range elections {
		r.book.note(e, topicIDs[e.Topic])
	}
	if err := r.book.save(); err != nil {
		clear(r.book.records) // what is not on disk was not begun, and the next run will find the rest
		return nil, fmt.Errorf("cannot record the replica order: %w; give another --state-dir", err)
	}
	// An interrupted request could land after the clean-up.
	return r.cluster.Reassign(context.WithoutCancel(ctx), orders), nil
}

// checkAgain is the last look before the step that cannot be undone.
func (r *run) checkAgain(ctx context.Context, p *plan, l limits) error {
	byName := map[assign.TopicPartition]election{}
	for _, e := range p.elections {
		byName[e.TopicPartition] = e
	}
	state, err := r.cluster.Await(ctx, p.partitions(), r.cluster.Timeout(), func(state *cluster.State, now *cluster.Partition) bool {
		return !errors.Is(byName[now.TopicPartition].stillRight(state), errOrderNotShown)
	})
	if err != nil {
		return err
	}
	p.keep(func(e election) bool { return p.admit(e, e.stillRight(state)) })
	if l.oldController {
		p.refuseWiderSwitches(state)
	}
	return ctx.Err()
}

var (
	errRecovered     = errors.New("it has a leader again")
	errOrderNotShown = errors.New("the controller did not apply the new replica order in time (--timeout)")
	errDeleted       = errors.New("the topic has been deleted")
)

func (e election) stillRight(state *cluster.State) error {
	now := state.Partition(e.TopicPartition)
	if now == nil {
		return errDeleted
	}
	switch alive := survivorsOf(state, now); {
	case now.Leader != assign.NoLeader:
		return errRecovered
	case !assign.SameBrokers(alive, e.survivorIDs()):
		return errors.New("its survivors changed while they were compared; run this again")
	case alive[0] != e.chosen.broker && e.entitled() == nil:
		return errOrderNotShown
	}
	return nil
}

func (r *run) confirmLeaders(ctx context.Context, p *plan) error {
	state, err := r.cluster.Await(ctx, p.partitions(), r.cluster.Timeout(), func(_ *cluster.State, now *cluster.Partition) bool {
		return now.Leader != assign.NoLeader
	})
	if err != nil {
		return fmt.Errorf("cannot confirm the new leaders: %w", err)
	}
	p.keep(func(e election) bool {
		switch now := state.Partition(e.TopicPartition); {
		case now == nil:
			p.leftOut[e.TopicPartition] = errDeleted
		case now.Leader == e.chosen.broker:
			return true
		case slices.Contains(e.complete(), now.Leader):
			p.recovered++
		case now.Leader != assign.NoLeader:
			p.refused[e.TopicPartition] = fmt.Errorf("the controller elected broker %d, not %d", now.Leader, e.chosen.broker)
		case r.cluster.HasUncleanElectionAPI():
			p.refused[e.TopicPartition] = errors.New("the election was accepted, but no leader appeared in time (--timeout)")
		default:
			p.refused[e.TopicPartition] = errors.New("no leader appeared in time; before Kafka 2.1, restart the controller while this waits, with a longer --timeout")
		}
		return false
	})
	return nil
}
