package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"example.com/kafka-pipekit/kafka-swap-plan/internal/plan"
	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/command"
)

const description = `Reads an assignment, as kafka-assign-gen prints it, and prints the partitions
that must change, each with the list it had before. Nothing is changed and no
connection is opened: kafka-assign-apply or kafka-reassign-partitions.sh
carries the plan out.

Goals combine in one run, and are met in the fewest moves. Where one cannot be
met, the plan is the best found and a warning says what stands in the way.

No plan puts a partition on fewer racks, and a partition without a leader is
never moved. The same input gives the same plan.`

const examples = `kafka-assign-gen | kafka-swap-plan --replace 3=9 > plan.json
kafka-assign-gen | kafka-swap-plan --drain 3,4 > plan.json
kafka-assign-gen | kafka-swap-plan --add 10:a,11:b --balance all > plan.json
kafka-swap-plan --balance bytes --max-bytes 500GB cluster.json > plan.json
kafka-swap-plan --replication-factor 3 --topic orders cluster.json > plan.json
kafka-swap-plan --rollback plan.json > undo.json`

func flags(r *plan.Request) []command.Flag {
	return []command.Flag{
		command.List(&r.Replace, "replace", "OLD=NEW", "put broker NEW wherever OLD is; several pairs apply at once", parseReplacements),
		command.BrokerIDs(&r.Drain, "drain", "move every replica off these brokers, and nothing else"),
		{
			Name: "balance", Placeholder: "replicas|leaders|bytes|all", Repeatable: true,
			Usage: "what to even out; several may be given, as in replicas,leaders",
			Set:   func(text string) error { return parseBalance(r, text) },
		},
		command.Count(&r.ReplicationFactor, "replication-factor", "raise or lower every partition to N replicas"),
		command.BrokerIDs(&r.Demote, "demote", "reorder replicas so that these brokers lead nothing"),
		command.Switch(&r.FixRacks, "fix-racks", "spread each partition over as many racks as it can cover"),
		command.Switch(&r.Rollback, "rollback", "print the plan that undoes the plan read"),
		command.List(&r.Add, "add", "ID[:RACK]", "brokers that are not in the input yet, such as 10:a,11:b", assign.ParseBrokers),
		command.Value(&r.Tolerance, "tolerance", "PERCENT", "how far from the mean a broker's bytes may be (default 1%)", parsePercent),
		command.Count(&r.MaxMoves, "max-moves", "copy at most N replicas, the most useful first"),
		command.Size(&r.MaxBytes, "max-bytes", "copy at most this much, such as 500GB"),
		command.Topics(&r.OnlyTopics, "change only this topic; the others still count as load"),
		command.TopicRegex(&r.TopicRegex, "change only topics whose whole name matches"),
		command.List(&r.Racks, "rack", "ID=RACK", "the rack of a broker that has none in the input", parseRacks),
		command.Switch(&r.IgnoreRacks, "disable-rack-aware", "warn instead of refusing when a partition loses a rack"),
		command.Switch(&r.KeepUnchanged, "keep-unchanged", "print the whole assignment, to feed another run"),
	}
}

func parseBalance(r *plan.Request, text string) error {
	for word := range strings.SplitSeq(text, ",") {
		switch strings.TrimSpace(word) {
		case "replicas":
			r.Replicas = true
		case "leaders":
			r.Leaders = true
		case "bytes":
			r.Bytes = true
		case "all":
			r.Replicas, r.Leaders, r.Bytes, r.Topics = true, true, true, true
		default:
			return fmt.Errorf("%q is not one of replicas, leaders, bytes, all", word)
		}
	}
	return nil
}

// parsePercent reads 5% or 5. A bare 0.05 could be meant as either 5% or 0.05%.
func parsePercent(text string) (float64, error) {
	number, marked := strings.CutSuffix(text, "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	switch inRange := percent > 0 && percent < 100; {
	case err != nil || !inRange:
		return 0, fmt.Errorf("%q is not a percentage above 0 and below 100, such as 5%%", text)
	case !marked && percent < 1:
		return 0, fmt.Errorf("%s is ambiguous: write %s%% or %.6g%%", text, text, 100*percent)
	}
	return percent / 100, nil
}

func parseReplacements(text string) ([]plan.Replacement, error) {
	var pairs []plan.Replacement
	for field := range strings.SplitSeq(text, ",") {
		before, after, _ := strings.Cut(field, "=")
		if strings.TrimSpace(after) == "" {
			return nil, fmt.Errorf("%q is not OLD=NEW, such as 3=9", field)
		}
		source, sourceErr := assign.ParseBrokerID(before)
		target, targetErr := assign.ParseBrokerID(after)
		if err := cmp.Or(sourceErr, targetErr); err != nil {
			return nil, err
		}
		pairs = append(pairs, plan.Replacement{Source: source, Target: target})
	}
	return pairs, nil
}

func parseRacks(text string) ([]assign.Broker, error) {
	brokers, err := assign.ParseBrokers(text)
	for _, broker := range brokers {
		if broker.Rack == "" {
			return nil, fmt.Errorf(`"%d" is not ID=RACK, such as 9=c`, broker.ID)
		}
	}
	return brokers, err
}
