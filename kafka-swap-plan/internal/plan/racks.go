package plan

import (
	"fmt"
	"slices"

	"example.com/kafka-pipekit/kafka-swap-plan/internal/layout"
	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/command"
)

// rackAudit checks changes against the racks, apart from the code that chose them.
type rackAudit struct {
	brokers  *roster
	narrowed []assign.TopicPartition // certainly on fewer racks
	doubtful []assign.TopicPartition // on fewer, unless an unknown rack was shared already
	rackless []assign.BrokerID       // coming or going, rack unknown
}

// span is how many racks a list covers, as far as is known.
type span struct {
	racks   int
	unknown int // replicas whose rack is unknown
	moving  int // those of them that the other list lacks
}

func (a *rackAudit) span(list, other []assign.BrokerID) span {
	var s span
	for slot, id := range list {
		rack := a.brokers.get(id).Rack
		if rack == "" {
			s.unknown++
			if !slices.Contains(other, id) {
				s.moving++
			}
		} else if !slices.ContainsFunc(list[:slot], func(b assign.BrokerID) bool { return a.brokers.get(b).Rack == rack }) {
			s.racks++
		}
	}
	return s
}

// narrows reports whether after is on fewer racks than before, whatever the
// unknown racks of brokers coming and going are. A shorter list is held only
// to what it can cover.
func (a *rackAudit) narrows(before, after []assign.BrokerID) bool {
	was, now := a.span(before, after), a.span(after, before)
	return now.racks+now.moving < was.racks && now.racks+now.unknown < len(after)
}

// mayNarrow reports whether after is on fewer racks, unless an unknown rack was shared already.
func (a *rackAudit) mayNarrow(before, after []assign.BrokerID) bool {
	was, now := a.span(before, after), a.span(after, before)
	return was.moving+now.moving > 0 && now.racks+now.unknown < min(was.racks+was.unknown, len(after))
}

func (a *rackAudit) sameRack(x, y assign.BrokerID) bool {
	rack := a.brokers.get(x).Rack
	return x == y || rack != "" && rack == a.brokers.get(y).Rack
}

func (a *rackAudit) record(name assign.TopicPartition, before, after []assign.BrokerID) {
	if slices.EqualFunc(before, after, a.sameRack) {
		return
	}
	if a.narrows(before, after) {
		a.narrowed = append(a.narrowed, name)
		return
	}
	was, now := a.span(before, after), a.span(after, before)
	if was.moving+now.moving == 0 {
		return
	}
	if a.mayNarrow(before, after) {
		a.doubtful = append(a.doubtful, name)
	}
	for _, list := range [][]assign.BrokerID{before, after} {
		for _, id := range list {
			moving := slices.Contains(before, id) != slices.Contains(after, id)
			if moving && a.brokers.get(id).Rack == "" && !slices.Contains(a.rackless, id) {
				a.rackless = append(a.rackless, id)
			}
		}
	}
}

// judgeRacks refuses a plan that loses racks, and warns where it cannot tell.
func (p *planner) judgeRacks() error {
	audit := &p.racks
	if len(audit.narrowed) > 0 {
		slices.SortFunc(audit.narrowed, assign.TopicPartition.Compare)
		audit.narrowed = slices.Compact(audit.narrowed)
		loss := fmt.Sprintf("%s would be on fewer racks than before: %s",
			command.Plural(len(audit.narrowed), "partition"), assign.Some(audit.narrowed))
		if !p.IgnoreRacks {
			remedy := "use a broker in the rack that is lost"
			if len(p.Replace) == 0 {
				remedy = "name a new broker in the rack that is lost with --add ID:RACK"
			}
			return fmt.Errorf("%s\n%s, or accept this with --disable-rack-aware", loss, remedy)
		}
		p.warnf("%s", loss)
	}
	if p.IgnoreRacks || len(audit.rackless) == 0 || !p.brokers.hasRacks() {
		return nil
	}
	p.warnf("the rack of %s is unknown, so racks were checked among the other replicas only; give it as --rack %d=RACK",
		layout.NameBrokers(audit.rackless), audit.rackless[0])
	if len(audit.doubtful) > 0 {
		p.warnf("%s may end up on fewer racks, as the new replica shares one with a replica that stays: %s",
			command.Plural(len(audit.doubtful), "partition"), assign.Some(audit.doubtful))
	}
	return nil
}

// doubtSuppliedRacks warns of what is likely a slip in --rack or --add.
func (p *planner) doubtSuppliedRacks() {
	var listed []string
	for _, broker := range p.Document.Brokers {
		if broker.Rack != "" {
			listed = append(listed, broker.Rack)
		}
	}
	listed = slices.Compact(slices.Sorted(slices.Values(listed)))
	for _, given := range slices.Concat(p.Racks, p.Add) {
		switch {
		case !p.willBeMember(given.ID):
			p.warnf("--rack names broker %d, found nowhere in the input; a new broker needs --add", given.ID)
		case given.Rack != "" && len(listed) > 0 && !slices.Contains(listed, given.Rack):
			p.warnf("rack %q of broker %d counts as a new rack; the input has %s", given.Rack, given.ID, assign.Some(listed))
		}
	}
}
