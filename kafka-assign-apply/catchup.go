package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/kafka-pipekit/kafka-assign-apply/internal/schedule"
	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
)

// followCatchUp throttles and watches replicas that are behind, such as those
// of a new machine under an old broker id. It never reassigns.
func (j *job) followCatchUp(ctx context.Context) error {
	state, err := j.cluster.DescribePlan(ctx, j.plan)
	if err != nil {
		return err
	}
	_ = j.cluster.RecallISRs(ctx, state, state.WithoutISR()) // without them, every replica counts as the last
	eligible, err := j.cluster.EligibleLeaders(ctx, state.WithoutISR())
	if err != nil {
		return err
	}
	if err := refuse("cannot catch up, and nothing was changed", checkCatchUp(j.plan.Partitions, state, eligible)); err != nil {
		return err
	}
	if err := j.throttle.resume(ctx, j.execute && !j.dryRun); err != nil {
		return err
	}
	seen := lagging(j.plan.Partitions, state)
	report := j.summarizeCatchUp(ctx, seen)
	watch := newWatch(j, len(j.plan.Partitions))
	if !j.execute || j.dryRun {
		watch.explain(seen.obstacles)
		if j.throttle.rate > 0 && len(seen.obstacles) > 0 {
			j.session.Printf("Run this with --execute before you start a broker, so that the throttle is in place.")
		}
		return j.endPreview("catch-up", report, seen.left > 0)
	}
	topics := cluster.Named(j.plan.Topics()...)
	err = watch.follow(ctx, func() (sighting, error) {
		state, err := j.cluster.Describe(ctx, topics)
		if err != nil {
			return sighting{}, err
		}
		seen := lagging(j.plan.Partitions, state)
		return seen, j.throttle.cover(ctx, state, seen.transfers)
	})
	if err != nil {
		j.session.Printf("The replicas go on catching up, under any throttle that they have. Run the same command to resume.")
		return outcomeOf(err, ctx.Err() != nil)
	}
	if err := j.throttle.release(ctx, theseMoves); err != nil {
		return err
	}
	if seen.left > 0 {
		j.session.Printf("Done: %s in sync.", command.Plural(len(j.plan.Partitions), "partition"))
	}
	return j.session.PassOn(j.plan)
}

var errLastCopy = errors.New("an empty machine under that id would lead and erase the survivors; run kafka-unclean-fix before starting it")

func checkCatchUp(lines []assign.Partition, state *cluster.State, eligible map[assign.TopicPartition]cluster.Eligible) cluster.Failures[assign.TopicPartition] {
	failures := cluster.Failures[assign.TopicPartition]{}
	for i := range lines {
		line := &lines[i]
		switch p := state.Partition(line.TopicPartition); {
		case p == nil:
			failures[line.TopicPartition] = state.CheckMove(line)
		case !assign.SameBrokers(p.Target(), line.Replicas):
			failures[line.TopicPartition] = fmt.Errorf("it is on %s, not %s, and --catch-up never reassigns; give it the output of kafka-assign-gen",
				assign.FormatIDs(p.Target()), assign.FormatIDs(line.Replicas))
		case !state.Live(p.Leader) && len(p.Replicas) > 1:
			// Kafka 4 empties the ISR, and remembers its last members elsewhere.
			last := slices.Concat(p.ISR, eligible[p.TopicPartition].Replicas, eligible[p.TopicPartition].LastLeader)
			if last = slices.Compact(slices.Sorted(slices.Values(last))); len(last) == 0 {
				last = p.Replicas
			}
			failures[line.TopicPartition] = fmt.Errorf("it has no leader, and its last in-sync replica was on broker %s: %w", assign.FormatIDs(last), errLastCopy)
		}
	}
	return failures
}

// lagging leaves a move's new replicas to whoever started it.
func lagging(lines []assign.Partition, state *cluster.State) sighting {
	seen := sighting{state: state, obstacles: obstacles{}}
	for i := range lines {
		if p := state.Partition(lines[i].TopicPartition); p != nil {
			staying := assign.Without(p.Origin(), assign.Without(p.Replicas, p.Target()))
			if behind := assign.Without(staying, state.Healthy(p)); len(behind) > 0 {
				seen.add(transfer{Partition: *p, receivers: behind, size: lines[i].Size.Value})
			}
		}
	}
	seen.left = len(seen.transfers)
	return seen
}

func (j *job) summarizeCatchUp(ctx context.Context, seen sighting) previewReport {
	report := previewReport{Running: seen.left, Done: len(j.plan.Partitions) - seen.left, Brokers: []brokerReport{}}
	if seen.left == 0 {
		j.session.Printf("Nothing to do: %s in sync.", command.Plural(report.Done, "partition"))
		return report
	}
	stored := j.readDisks(ctx, seen.state, func(line *assign.Partition) bool { return seen.state.Progress(line) != cluster.InSync })
	var copies []schedule.Move
	for _, t := range seen.transfers {
		line, _ := j.lineOf(t.TopicPartition)
		size := stored.sizeOf(&t.Partition, j.plan.Partitions[line].Size)
		if !size.Known {
			report.UnknownSizes++
		}
		for _, id := range t.receivers {
			only := []assign.BrokerID{id}
			copies = append(copies, schedule.Move{Source: t.Leader, Targets: only, Size: stored.lag(t.TopicPartition, only, size.Value)})
		}
	}
	j.session.Printf("%s: %s.", command.Plural(len(j.plan.Partitions), "partition"), counts(count{seen.left, "to catch up"}, count{report.Done, "in sync"}))
	j.summarizeLoads(&report, schedule.LoadsOf(copies), stored)
	return report
}
