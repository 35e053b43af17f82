package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/kafka-pipekit/kafka-assign-apply/internal/schedule"
	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// survey is what is left of a plan at one moment.
type survey struct {
	at    time.Time
	state *cluster.State
	disks disks

	waiting   []schedule.Move
	running   []schedule.Move
	reorders  []schedule.Move
	undone    []assign.Partition // the lines whose running move the plan rolls back
	misplaced []misplacement
	claims    []claim // of all that is left to copy
	arrived   int
	unsized   int
}

func (s *survey) unfinished() int { return len(s.waiting) + len(s.running) + len(s.reorders) }

func (s *survey) moves() []schedule.Move { return slices.Concat(s.waiting, s.running) }

// surveyPlan reads the cluster and makes every check that comes before a move.
func (j *job) surveyPlan(ctx context.Context) (*survey, error) {
	state, err := j.describe(ctx, j.plan.Partitions)
	if err != nil {
		return nil, err
	}
	stored := j.readDisks(ctx, state, func(line *assign.Partition) bool {
		p := state.Partition(line.TopicPartition)
		return p != nil && (p.Move != nil || line.LogDirs != nil || !assign.SameBrokers(p.Replicas, line.Replicas))
	})
	s := takeSurvey(j.plan.Partitions, state, stored)
	s.at = time.Now()
	if j.cluster.HasReassignmentAPI() { // an old controller would need two more batches for each
		s.waiting = schedule.Relieve(s.waiting, s.running)
	}
	failures := state.CheckPlan(j.plan.Partitions)
	maps.Copy(failures, j.cluster.CheckLogDirs(ctx, j.plan.Partitions))
	maps.Copy(failures, j.checkCancels(ctx, state, s.undone))
	if err := errors.Join(failures.Err(), checkRoom(s.claims, stored).Err()); err != nil {
		return nil, fmt.Errorf("the plan cannot run, and nothing was changed:\n%w", err)
	}
	return s, ctx.Err()
}

func takeSurvey(plan []assign.Partition, state *cluster.State, stored disks) *survey {
	s := &survey{state: state, disks: stored, misplaced: stored.misplaced(plan)}
	for _, m := range s.misplaced {
		s.claims = append(s.claims, m.claim())
	}
	for i := range plan {
		line := &plan[i]
		p, progress := state.Partition(line.TopicPartition), state.Progress(line)
		if progress.Arrived() {
			s.arrived++
		}
		if progress != cluster.Unstarted && progress != cluster.OnItsWay {
			continue
		}
		move := schedule.Move{Line: i, Source: p.Leader, Targets: assign.Without(line.Replicas, p.Origin())}
		size := stored.sizeOf(p, line.Size)
		if move.Size = size.Value; !size.Known && len(move.Targets) > 0 {
			s.unsized++
		}
		s.claims = append(s.claims, stored.claimsOf(line, move.Targets, move.Size)...)
		switch {
		case progress == cluster.OnItsWay:
			move.Size = stored.lag(p.TopicPartition, move.Targets, move.Size) / int64(max(1, len(move.Targets)))
			s.running = append(s.running, move)
		case p.Move != nil:
			s.undone = append(s.undone, *line)
			fallthrough
		case assign.SameBrokers(p.Replicas, line.Replicas):
			s.reorders = append(s.reorders, move)
		default:
			move.Standbys = standbys(state, p, line)
			s.waiting = append(s.waiting, move)
		}
	}
	return s
}

// standbys lists the replicas that could take over from a leader that the plan removes.
func standbys(state *cluster.State, p *cluster.Partition, line *assign.Partition) []assign.BrokerID {
	if slices.Contains(line.Replicas, p.Leader) {
		return nil
	}
	return slices.DeleteFunc(state.Healthy(p), func(id assign.BrokerID) bool { return !slices.Contains(line.Replicas, id) })
}

// ledger is the room that the survey found, less what was running then.
func (s *survey) ledger(plan []assign.Partition) *ledger {
	moves := map[assign.TopicPartition]cluster.Move{}
	for _, move := range s.running {
		tp := plan[move.Line].TopicPartition
		moves[tp] = *s.state.Partition(tp).Move
	}
	return newLedger(s.disks, s.disks.inFlight(moves))
}

// warnOfDeadStayers tells beforehand why some moves may not end.
func (j *job) warnOfDeadStayers(s *survey) {
	byBroker := map[assign.BrokerID][]assign.TopicPartition{}
	for _, move := range s.moves() {
		line := &j.plan.Partitions[move.Line]
		for _, id := range line.Replicas {
			if !s.state.Live(id) && !slices.Contains(move.Targets, id) {
				byBroker[id] = append(byBroker[id], line.TopicPartition)
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(byBroker)) {
		j.session.Warnf("broker %d is down but stays in the list of %s; most Kafka releases end those moves only once it is back", id, assign.Some(byBroker[id]))
	}
}
