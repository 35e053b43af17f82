package main

import (
	"fmt"
	"strings"

	"example.com/kafka-pipekit/kafka-swap-plan/internal/plan"
	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/command"
)

const description = `Reads an assignment, as kafka-assign-gen prints it, and prints the partitions
that must change, each with the list it had before. Nothing is changed and no
connection is opened: kafka-assign-apply or kafka-reassign-partitions.sh
carries the plan out.

No plan puts a partition on fewer racks, and a partition without a leader is
never moved. The same input gives the same plan.`

const examples = `kafka-assign-gen | kafka-swap-plan --replace 3=9 > plan.json
kafka-swap-plan --rollback plan.json > undo.json`

func flags(r *plan.Request) []command.Flag {
	return []command.Flag{
		command.List(&r.Replace, "replace", "OLD=NEW", "put broker NEW wherever OLD is; several pairs apply at once", parseReplacements),
		command.Switch(&r.Rollback, "rollback", "print the plan that undoes the plan read"),
		command.List(&r.Racks, "rack", "ID=RACK", "the rack of a broker that has none in the input", parseRacks),
		command.Switch(&r.IgnoreRacks, "disable-rack-aware", "plan as if there were no racks"),
		command.Switch(&r.KeepUnchanged, "keep-unchanged", "print the whole assignment, to feed another run"),
	}
}

func parseReplacements(text string) ([]plan.Replacement, error) {
	return parsePairs(text, "OLD=NEW, such as 3=9", func(source assign.BrokerID, value string) (plan.Replacement, error) {
		target, err := assign.ParseBrokerID(value)
		return plan.Replacement{Source: source, Target: target}, err
	})
}

func parseRacks(text string) ([]assign.Broker, error) {
	return parsePairs(text, "ID=RACK, such as 9=c", func(id assign.BrokerID, rack string) (assign.Broker, error) {
		return assign.Broker{ID: id, Rack: rack}, nil
	})
}

// parsePairs reads a comma-separated list of ID=VALUE.
func parsePairs[T any](text, form string, parse func(assign.BrokerID, string) (T, error)) ([]T, error) {
	var pairs []T
	for field := range strings.SplitSeq(text, ",") {
		key, value, _ := strings.Cut(field, "=")
		if value = strings.TrimSpace(value); value == "" {
			return nil, fmt.Errorf("%q is not %s", field, form)
		}
		id, err := assign.ParseBrokerID(key)
		if err != nil {
			return nil, err
		}
		pair, err := parse(id, value)
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, pair)
	}
	return pairs, nil
}
