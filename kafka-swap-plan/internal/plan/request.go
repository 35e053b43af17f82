package plan

import (
	"errors"
	"fmt"

	"example.com/kafka-pipekit/pkg/assign"
)

// Request is what the operator asked for.
type Request struct {
	Replace       []Replacement
	Rollback      bool
	Racks         []assign.Broker // racks that the input lacks
	IgnoreRacks   bool
	KeepUnchanged bool
}

// Replacement puts Target wherever Source is.
type Replacement struct{ Source, Target assign.BrokerID }

// Validate reports a request that makes no sense on any cluster.
func (r *Request) Validate() error {
	switch {
	case r.Rollback && len(r.Replace) > 0:
		return errors.New("--rollback takes no other goal")
	case !r.Rollback && len(r.Replace) == 0:
		return errors.New("no goal: give --replace or --rollback")
	}
	for _, pair := range r.Replace {
		if pair.Source == pair.Target {
			return fmt.Errorf("--replace %d=%d replaces a broker with itself", pair.Source, pair.Target)
		}
		if first, _ := r.targetOf(pair.Source); first != pair.Target {
			return fmt.Errorf("--replace gives broker %d two replacements, %d and %d", pair.Source, first, pair.Target)
		}
	}
	return nil
}

func (r *Request) targetOf(source assign.BrokerID) (target assign.BrokerID, replaced bool) {
	for _, pair := range r.Replace {
		if pair.Source == source {
			return pair.Target, true
		}
	}
	return source, false
}
