package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/wait"
)

// Progress is how far a partition has come with its line of a plan.
type Progress string

// The stages, in order, and then the one that is off the path.
const (
	// Unstarted is on its "from" brokers in any order, or has only its order
	// left to change, or is making the move that the plan undoes. Without
	// "from", any other resting place counts too.
	Unstarted Progress = "unstarted"
	OnItsWay  Progress = "moving"
	AtTarget  Progress = "not in sync" // the list is right, but a replica is behind or down
	InSync    Progress = "in sync"
	Elsewhere Progress = "elsewhere" // missing, on other brokers, or moving to them
)

// Arrived reports whether the replica list is the plan's and no move is running.
func (p Progress) Arrived() bool { return p == AtTarget || p == InSync }

// Progress judges a state from Describe. A broker that has not yet heard of a
// move's end makes it look Elsewhere; DescribePlan waits that out.
func (s *State) Progress(planned *assign.Partition) Progress {
	p := s.Partition(planned.TopicPartition)
	switch {
	case p == nil:
		return Elsewhere
	case p.UndoneBy(planned):
		return Unstarted
	case p.Move != nil && assign.SameBrokers(p.Move.Target, planned.Replicas):
		return OnItsWay
	case p.Move != nil:
		return Elsewhere
	case slices.Equal(p.Replicas, planned.Replicas) && len(s.Healthy(p)) == len(p.Replicas):
		return InSync
	case slices.Equal(p.Replicas, planned.Replicas):
		return AtTarget
	case planned.From == nil, assign.SameBrokers(p.Replicas, planned.From), assign.SameBrokers(p.Replicas, planned.Replicas):
		return Unstarted
	}
	return Elsewhere
}

// Origin is the brokers that held the partition before any running move, and
// that cancelling would leave. Kafka does not remember their order.
func (p *Partition) Origin() []assign.BrokerID {
	if p.Move == nil {
		return p.Replicas
	}
	return assign.Without(p.Replicas, p.Move.Adding)
}

// UndoneBy reports whether planned is the rollback of the partition's running move.
func (p *Partition) UndoneBy(planned *assign.Partition) bool {
	if p.Move == nil || !assign.SameBrokers(p.Origin(), planned.Replicas) {
		return false
	}
	return p.Move.Stranded() != nil ||
		!assign.SameBrokers(p.Move.Target, planned.Replicas) && (planned.From == nil || assign.SameBrokers(p.Move.Target, planned.From))
}

// Healthy lists the replicas that are in sync and alive: a dead broker can stay in the ISR.
func (s *State) Healthy(p *Partition) []assign.BrokerID {
	healthy := make([]assign.BrokerID, 0, len(p.ISR))
	for _, id := range p.Replicas {
		if slices.Contains(p.ISR, id) && s.Serves(p, id) {
			healthy = append(healthy, id)
		}
	}
	return healthy
}

// CheckPlan gives the cause for each partition that keeps a plan from running.
// It cannot see moves if s.MovesUnknown is set.
func (s *State) CheckPlan(plan []assign.Partition) Failures[assign.TopicPartition] {
	failures := Failures[assign.TopicPartition]{}
	for i := range plan {
		failures.Add(plan[i].TopicPartition, s.CheckMove(&plan[i]))
	}
	return failures
}

// CheckMove is CheckPlan for one partition. One that has started passes.
func (s *State) CheckMove(planned *assign.Partition) error {
	p, progress := s.Partition(planned.TopicPartition), s.Progress(planned)
	switch {
	case p == nil:
		return cmp.Or(s.Absent[planned.Topic], errNoSuchTopic)
	case progress == Elsewhere && p.Move != nil:
		return cmp.Or(p.Move.Stranded(), fmt.Errorf("another reassignment is moving it to %s; wait for that one, or cancel it", assign.FormatIDs(p.Move.Target)))
	case progress == Elsewhere:
		return fmt.Errorf("it is on %s, not %s: the plan is stale; make it again", assign.FormatIDs(p.Replicas), assign.FormatIDs(planned.From))
	case progress != Unstarted:
		return nil
	case !s.Live(p.Leader):
		return fmt.Errorf("%w, and an empty new replica could erase the others; run kafka-unclean-fix first", ErrNoLeader)
	}
	for _, id := range planned.Replicas {
		if !s.Live(id) && !slices.Contains(p.Replicas, id) {
			return fmt.Errorf("the plan adds broker %d, which is %w or does not exist; start it, or plan again", id, ErrBrokerDown)
		}
	}
	return nil
}

// DescribePlan is Describe for a plan's topics. It reads again, for a moment,
// while a partition looks as if its broker had yet to hear that a move ended.
func (c *Cluster) DescribePlan(ctx context.Context, plan *assign.Document) (*State, error) {
	topics := Named(plan.Topics()...)
	for pause := (wait.Backoff{Next: 10 * time.Millisecond, Longest: time.Second}); ; {
		state, err := c.Describe(ctx, topics)
		if err != nil || pause.Slept >= state.patienceFor(plan.Partitions) {
			return state, err
		}
		if err := pause.Sleep(ctx); err != nil {
			return nil, err
		}
	}
}

// patienceFor is how long it is worth pausing, in all, for further reads.
func (s *State) patienceFor(plan []assign.Partition) (patience time.Duration) {
	for i := range plan {
		planned := &plan[i]
		p := s.Partition(planned.TopicPartition)
		switch {
		case p == nil:
			patience = 100 * time.Millisecond
		case p.Move != nil:
		case planned.From == nil && len(p.Replicas) > len(planned.Replicas) && assign.ContainsAll(p.Replicas, planned.Replicas):
			patience = 100 * time.Millisecond // or the plan just lowers the replication factor
		case s.Progress(planned) == Elsewhere:
			return time.Second
		}
	}
	return patience
}
