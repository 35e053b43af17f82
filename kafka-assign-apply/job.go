package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
)

const tool = "kafka-assign-apply"

// job is one plan and the cluster that it is for.
type job struct {
	options
	session  *command.Session
	cluster  *cluster.Cluster
	plan     *assign.Document
	hash     string
	throttle *throttle
	// adopted is the moves of an earlier run that this one has waited for.
	adopted map[assign.TopicPartition]bool
}

func run(ctx context.Context, session *command.Session, o options) error {
	if err := o.check(); err != nil {
		return err
	}
	plan, err := session.ReadDocument(ctx, session.InputFile())
	if err != nil {
		return err
	}
	c, err := o.connection.Open(ctx, session)
	if err != nil {
		return err
	}
	defer c.Close()
	if err := c.CheckID(plan.ClusterID); err != nil {
		return err
	}
	if err := c.CanThrottle(); err != nil && o.rate > 0 {
		return fmt.Errorf("--throttle: %w", err)
	}
	plan.Sort()
	j := &job{options: o, session: session, cluster: c, plan: plan, hash: hashOf(plan)}
	j.throttle = newThrottle(j)
	switch {
	case o.catchUp:
		return j.followCatchUp(ctx)
	case o.verify:
		return j.verifyPlan(ctx)
	case o.cancel:
		return j.cancelPlan(ctx)
	case o.execute && !o.dryRun:
		return j.executePlan(ctx)
	}
	return j.previewPlan(ctx)
}

func (o options) check() error {
	switch {
	case o.execute && o.verify, o.execute && o.cancel, o.verify && o.cancel:
		return command.Usagef("give only one of --execute, --verify and --cancel")
	case o.catchUp && (o.verify || o.cancel):
		return command.Usagef("--catch-up goes alone, or with --execute")
	case o.wait && !o.verify:
		return command.Usagef("--wait goes with --verify; --execute always waits")
	case o.rate > 0 && (o.verify || o.cancel):
		return command.Usagef("--throttle goes with --execute or a preview")
	case o.stallTimeout == 0:
		return command.Usagef("--stall-timeout must be above zero")
	}
	return nil
}

// hashOf names a plan by its targets alone, so that neither its layout nor
// fresher sizes make it another. Stored undo records depend on it.
func hashOf(plan *assign.Document) string {
	var text []byte
	for i := range plan.Partitions {
		p := &plan.Partitions[i]
		text = fmt.Appendf(text, "%s %d %s\n", p.Topic, p.Partition, assign.FormatIDs(p.Replicas))
	}
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%x", sum[:6])
}

// lineOf finds a partition in the plan.
func (j *job) lineOf(tp assign.TopicPartition) (int, bool) {
	return slices.BinarySearchFunc(j.plan.Partitions, tp, func(p assign.Partition, tp assign.TopicPartition) int { return p.Compare(tp) })
}

// describe reads the partitions of some lines of the plan, with their moves. It
// gives a busy broker time to hear that a move has ended, or the plan would seem stale.
func (j *job) describe(ctx context.Context, lines []assign.Partition) (*cluster.State, error) {
	for deadline := time.Now().Add(j.lagLimit()); ; {
		state, err := j.cluster.DescribePlan(ctx, &assign.Document{Partitions: lines})
		if err != nil {
			return nil, err
		}
		lags := slices.ContainsFunc(lines, func(line assign.Partition) bool { return showsEndedMove(state, &line) })
		if !lags || state.MovesUnknown != nil || time.Now().After(deadline) {
			return state, state.MovesUnknown
		}
	}
}

// showsEndedMove reports whether a partition that is not moving is on both its old and its new brokers.
func showsEndedMove(state *cluster.State, line *assign.Partition) bool {
	p := state.Partition(line.TopicPartition)
	return p != nil && p.Move == nil && state.Progress(line) == cluster.Elsewhere &&
		assign.SameBrokers(p.Replicas, slices.Concat(line.Replicas, assign.Without(line.From, line.Replicas)))
}

// lagLimit is how long a broker may take to hear what the controller has done.
func (j *job) lagLimit() time.Duration { return j.cluster.Timeout() / 3 }

// await reads until every line passes, and returns those that never did.
func (j *job) await(ctx context.Context, lines []assign.Partition, passes func(*cluster.State, *assign.Partition) bool) (*cluster.State, []assign.TopicPartition, error) {
	deadline := time.Now().Add(j.lagLimit())
	for pace := (pacer{}); ; {
		state, err := j.describe(ctx, lines)
		if err != nil {
			return nil, nil, err
		}
		var late []assign.TopicPartition
		for i := range lines {
			if !passes(state, &lines[i]) {
				late = append(late, lines[i].TopicPartition)
			}
		}
		if len(late) == 0 || time.Now().After(deadline) {
			return state, late, nil
		}
		if err := pace.wait(ctx); err != nil {
			return nil, nil, err
		}
	}
}

func arrived(state *cluster.State, line *assign.Partition) bool {
	return state.Progress(line).Arrived()
}

func namesOf(lines []assign.Partition) []assign.TopicPartition {
	names := make([]assign.TopicPartition, len(lines))
	for i := range lines {
		names[i] = lines[i].TopicPartition
	}
	return names
}

// inOrder sorts partitions, and drops repeats.
func inOrder(names []assign.TopicPartition) []assign.TopicPartition {
	slices.SortFunc(names, assign.TopicPartition.Compare)
	return slices.Compact(names)
}

// among searches partitions that are in order.
func among(names []assign.TopicPartition, tp assign.TopicPartition) bool {
	_, found := slices.BinarySearchFunc(names, tp, assign.TopicPartition.Compare)
	return found
}

// refuse is nil if there are no failures, and otherwise lists them below a heading.
func refuse[K comparable](heading string, failures cluster.Failures[K]) error {
	if len(failures) == 0 {
		return nil
	}
	return fmt.Errorf("%s:\n%w", heading, failures.Err())
}
