package main

import (
	"context"
	"errors"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
)

// stock is where a plan's partitions stand. Each is counted once.
type stock struct {
	inSync            int
	notInSync         []assign.TopicPartition
	moving            []assign.TopicPartition
	unstarted         []assign.TopicPartition
	changingDirectory []assign.TopicPartition
	wrongDirectory    []assign.TopicPartition

	elsewhere cluster.Failures[assign.TopicPartition]
	sighting  sighting
}

func takeStock(plan []assign.Partition, state *cluster.State) stock {
	s := stock{elsewhere: cluster.Failures[assign.TopicPartition]{}}
	s.sighting = sighting{state: state, obstacles: obstacles{}}
	for i := range plan {
		line := &plan[i]
		p := state.Partition(line.TopicPartition)
		switch state.Progress(line) {
		case cluster.InSync:
			s.inSync++
		case cluster.AtTarget:
			s.notInSync = append(s.notInSync, line.TopicPartition)
			s.sighting.add(transfer{Partition: *p, receivers: assign.Without(p.Replicas, state.Healthy(p)), size: line.Size.Value})
		case cluster.OnItsWay:
			s.moving = append(s.moving, line.TopicPartition)
			s.sighting.add(transferOf(p, line, line.Size.Value))
		case cluster.Unstarted:
			s.unstarted = append(s.unstarted, line.TopicPartition)
			s.sighting.waitingBytes += line.Size.Value * int64(len(assign.Without(line.Replicas, p.Replicas)))
		case cluster.Elsewhere:
			s.elsewhere[line.TopicPartition] = state.CheckMove(line)
		}
	}
	s.sighting.left = len(plan) - s.inSync
	return s
}

// addMisplaced takes from the partitions in sync those that are not in their directories.
func (s *stock) addMisplaced(plan []assign.Partition, stored disks) {
	misplaced := stored.misplaced(plan)
	s.sighting.addMisplaced(misplaced, stored)
	all, changing := partitionsOf(misplaced), partitionsOf(running(misplaced))
	for i := range plan {
		switch tp := plan[i].TopicPartition; {
		case !among(all, tp), s.sighting.state.Progress(&plan[i]) != cluster.InSync:
			continue
		case among(changing, tp):
			s.changingDirectory = append(s.changingDirectory, tp)
		default:
			s.wrongDirectory = append(s.wrongDirectory, tp)
		}
		s.inSync--
		s.sighting.left++
	}
}

func (s *sighting) add(t transfer) {
	s.transfers = append(s.transfers, t)
	s.obstacles.addFor(s.state, &t.Partition, t.receivers)
}

func (j *job) verifyPlan(ctx context.Context) error {
	s, err := j.readStock(ctx)
	if err != nil {
		return err
	}
	watch := newWatch(j, len(j.plan.Partitions))
	if j.wait && s.sighting.left > 0 && len(s.elsewhere) == 0 {
		var err error
		if s, err = j.awaitStock(ctx, watch); err != nil && !errors.Is(err, errStalled) {
			return outcomeOf(err, ctx.Err() != nil)
		}
	}
	j.printStock(s)
	watch.explain(s.sighting.obstacles)
	switch {
	case len(s.moving) > 0:
	case len(s.unstarted) > 0:
		err = j.throttle.release(ctx, ifIdle)
	default:
		err = j.throttle.release(ctx, theseMoves)
	}
	if err := errors.Join(refuse("not where the plan says", s.elsewhere), err); err != nil {
		return err
	}
	if s.sighting.left == 0 {
		return j.session.PassOn(j.plan)
	}
	return command.ErrWorkRemains // and no output, so that no later stage runs
}

// readStock believes that all is done only on a second read.
func (j *job) readStock(ctx context.Context) (s stock, err error) {
	for read := 0; read < 2 && s.sighting.left == 0; read++ {
		time.Sleep(time.Duration(read) * 10 * time.Millisecond)
		state, err := j.describe(ctx, j.plan.Partitions)
		if err != nil {
			return s, err
		}
		s = takeStock(j.plan.Partitions, state)
	}
	stored, err := j.readPlaced(ctx, s.sighting.state)
	s.addMisplaced(j.plan.Partitions, stored)
	return s, err
}

func (j *job) awaitStock(ctx context.Context, watch *watch) (last stock, err error) {
	idleSince := time.Now()
	err = watch.follow(ctx, func() (sighting, error) {
		s, err := j.readStock(ctx)
		if err != nil {
			return sighting{}, err
		}
		if last = s; len(s.elsewhere) > 0 {
			return sighting{}, nil
		}
		if len(s.moving)+len(s.changingDirectory) > 0 || len(s.unstarted)+len(s.wrongDirectory) == 0 {
			idleSince = time.Now()
		} else if time.Since(idleSince) > 2*time.Second {
			s.sighting.obstacles.add("no move is running; --execute starts or resumes the plan")
		}
		return s.sighting, nil
	})
	return last, err
}

func (j *job) printStock(s stock) {
	if len(j.plan.Partitions) == 0 {
		j.session.Printf("The plan is empty.")
		return
	}
	groups := []struct {
		what       string
		partitions []assign.TopicPartition
	}{
		{string(cluster.OnItsWay), s.moving}, {string(cluster.Unstarted), s.unstarted},
		{string(cluster.AtTarget), s.notInSync}, {"changing log directory", s.changingDirectory},
		{"in the wrong log directory", s.wrongDirectory},
	}
	all := []count{{s.inSync, "as planned and in sync"}, {len(s.elsewhere), string(cluster.Elsewhere)}}
	for _, group := range groups {
		all = append(all, count{len(group.partitions), group.what})
	}
	j.session.Printf("%s: %s.", command.Plural(len(j.plan.Partitions), "partition"), counts(all...))
	for _, group := range groups {
		if len(group.partitions) > 0 {
			j.session.Printf("  %s: %s", group.what, assign.Some(group.partitions))
		}
	}
}
