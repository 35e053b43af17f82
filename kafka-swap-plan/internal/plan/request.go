package plan

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"example.com/kafka-pipekit/kafka-swap-plan/internal/layout"
	"example.com/kafka-pipekit/pkg/assign"
)

// DefaultTolerance is how far from the mean a broker's bytes may be.
const DefaultTolerance = 0.01

// Request is what the operator asked for.
type Request struct {
	Replace  []Replacement
	Drain    []assign.BrokerID
	Demote   []assign.BrokerID
	Rollback bool
	layout.Goals

	Add           []assign.Broker
	Racks         []assign.Broker // racks that the input lacks
	OnlyTopics    []string
	TopicRegex    *regexp.Regexp
	KeepUnchanged bool
}

// Replacement puts Target wherever Source is.
type Replacement struct{ Source, Target assign.BrokerID }

// Validate reports a request that makes no sense on any cluster.
func (r *Request) Validate() error {
	switch {
	case r.Rollback && (len(r.Replace) > 0 || r.needsLayout()):
		return errors.New("--rollback takes no other goal and no budget")
	case len(r.Add) > 0 && !r.placesReplicas() && !r.Leaders:
		return errors.New("--add needs a goal that places replicas, such as --balance replicas;\n" +
			"a replacement needs no --add, and takes its rack from --rack")
	case !r.Rollback && len(r.Replace) == 0 && !r.hasClusterGoal():
		return errors.New("no goal: give --replace, --drain, --balance, --replication-factor, --demote, --fix-racks or --rollback")
	case r.FixRacks && r.IgnoreRacks:
		return errors.New("--fix-racks and --disable-rack-aware contradict each other")
	case r.Tolerance > 0 && !r.Bytes:
		return errors.New("--tolerance is for --balance bytes or --balance all")
	}
	for _, pair := range r.Replace {
		switch first, _ := r.targetOf(pair.Source); {
		case pair.Source == pair.Target:
			return fmt.Errorf("--replace %d=%d replaces a broker with itself", pair.Source, pair.Target)
		case first != pair.Target:
			return fmt.Errorf("--replace gives broker %d two replacements, %d and %d", pair.Source, first, pair.Target)
		case r.Budgeted() && slices.ContainsFunc(r.Replace, func(other Replacement) bool { return other.Source == pair.Target }):
			return fmt.Errorf("broker %d is both replaced and a replacement, so each run with a budget would move what the last one brought; "+
				"plan without a budget", pair.Target)
		case slices.Contains(r.Drain, pair.Target):
			return fmt.Errorf("broker %d cannot be both a replacement and drained", pair.Target)
		}
	}
	for _, added := range r.Add {
		if r.empties(added.ID) {
			return fmt.Errorf("broker %d cannot be both added and emptied", added.ID)
		}
	}
	return nil
}

func (r *Request) placesReplicas() bool {
	return len(r.Drain) > 0 || r.Rebalances() || r.FixRacks || r.ReplicationFactor > 0
}

// hasClusterGoal reports a goal that depends on the load of the whole cluster.
func (r *Request) hasClusterGoal() bool { return r.placesReplicas() || r.Leaders || len(r.Demote) > 0 }

func (r *Request) needsLayout() bool { return r.hasClusterGoal() || r.Budgeted() }

// needsWhole is false for a plain replacement, which only counts the partitions that it leaves alone.
func (r *Request) needsWhole() bool {
	return r.needsLayout() || r.Rollback || r.KeepUnchanged || r.scoped()
}

func (r *Request) targetOf(source assign.BrokerID) (target assign.BrokerID, replaced bool) {
	for _, pair := range r.Replace {
		if pair.Source == source {
			return pair.Target, true
		}
	}
	return source, false
}

// empties reports whether a broker is to hold nothing afterwards.
func (r *Request) empties(id assign.BrokerID) bool {
	_, replaced := r.targetOf(id)
	refilled := slices.ContainsFunc(r.Replace, func(pair Replacement) bool { return pair.Target == id })
	return slices.Contains(r.Drain, id) || replaced && !refilled
}

func (r *Request) scoped() bool { return len(r.OnlyTopics) > 0 || r.TopicRegex != nil }

func (r *Request) inScope(topic string) bool {
	return !r.scoped() || slices.Contains(r.OnlyTopics, topic) || r.TopicRegex != nil && r.TopicRegex.MatchString(topic)
}

// checkScope refuses a name that matches nothing, which is most likely a slip.
func (r *Request) checkScope(doc *assign.Document) error {
	if !r.scoped() {
		return nil
	}
	topics := doc.Topics()
	for _, topic := range r.OnlyTopics {
		if _, found := slices.BinarySearch(topics, topic); !found {
			return fmt.Errorf("topic %s is not in the input", topic)
		}
	}
	if r.TopicRegex != nil && !slices.ContainsFunc(topics, r.TopicRegex.MatchString) {
		return errors.New("--topic-regex matches no topic in the input; it must match the whole name")
	}
	return nil
}
