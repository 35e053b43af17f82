package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/override"
)

// throttle keeps Kafka's four throttle configs on just the replicas in flight.
type throttle struct {
	job     *job
	journal *override.Journal
	run     string
	rate    int64 // 0 if there is none

	set     coverage                   // what this process last wrote
	foreign map[override.Target]string // other people's rates, already reported
	recheck chore
	// unrecorded means that this run has no throttle, and goes on without a journal.
	unrecorded bool
}

// coverage is the entries that each list needs, and the rates, which have none.
type coverage map[override.Target][]string

func newThrottle(j *job) *throttle {
	run := "plan-" + j.hash
	if j.catchUp {
		run = "catch-up-" + j.hash
	}
	return &throttle{
		job: j, run: run, rate: j.rate, set: coverage{}, foreign: map[override.Target]string{},
		journal: override.Open(j.cluster, override.Options{StateDir: j.stateDir, Run: run, Plan: j.plan.Partitions}),
	}
}

func isRate(target override.Target) bool { return target.Resource.Kind == cluster.KindBroker }

// longestList stays below KRaft's limit of 32,767 bytes for a value, with room for other people's entries.
const longestList = 24_000

// coverageOf throttles every holder as a leader, since leadership can change in mid-move.
func coverageOf(state *cluster.State, transfers []transfer) coverage {
	wanted, length := coverage{}, map[override.Target]int{}
	add := func(t *transfer, brokers []assign.BrokerID, listKey, rateKey string) {
		list := override.Target{Resource: cluster.TopicResource(t.Topic), Key: listKey}
		for _, id := range brokers {
			entry := override.Entry(t.Partition.Partition, id)
			// The receivers' own throttle still bounds a copy whose leader is left out.
			if length[list] += len(entry) + 1; listKey == override.FollowerReplicas || length[list] <= longestList {
				wanted[list] = append(wanted[list], entry)
			}
			if state.Live(id) {
				wanted[override.Target{Resource: cluster.BrokerResource(id), Key: rateKey}] = nil
			}
		}
	}
	for _, t := range slices.SortedFunc(slices.Values(transfers), func(a, b transfer) int { return a.Compare(b.TopicPartition) }) {
		if len(t.behind(state)) > 0 {
			add(&t, slices.Sorted(slices.Values(assign.Without(t.Replicas, t.receivers))), override.LeaderReplicas, override.LeaderRate)
			add(&t, t.receivers, override.FollowerReplicas, override.FollowerRate)
		}
	}
	return wanted
}

// prepare returns once the brokers that will copy know that they are throttled.
func (t *throttle) prepare(ctx context.Context, state *cluster.State, running, starting []transfer) error {
	needed := coverageOf(state, starting)
	if t.rate == 0 || len(needed) == 0 {
		return nil
	}
	shares := map[assign.BrokerID][]cluster.Resource{}
	for _, s := range starting {
		for _, id := range s.receivers {
			for _, broker := range []assign.BrokerID{s.Leader, id} {
				if topic := cluster.TopicResource(s.Topic); !slices.Contains(shares[broker], topic) {
					shares[broker] = append(shares[broker], topic)
				}
			}
		}
	}
	// Lists have no atomic edit, so another run's write may have undone ours.
	for waited := time.Duration(0); ctx.Err() == nil && waited < t.job.lagLimit(); {
		t.recheck = chore{}
		if err := t.cover(ctx, state, slices.Concat(running, starting)); err != nil {
			return err
		}
		began := time.Now()
		if t.awaitShown(ctx, shares, needed) {
			return nil
		}
		waited += time.Since(began)
	}
	return cmp.Or(ctx.Err(), fmt.Errorf("broker %s does not yet show the throttle", assign.FormatIDs(slices.Sorted(maps.Keys(shares)))))
}

// awaitShown looks for a moment, and takes each broker out of shares once it shows the needed entries.
func (t *throttle) awaitShown(ctx context.Context, shares map[assign.BrokerID][]cluster.Resource, needed coverage) bool {
	giveUp := time.Now().Add(time.Second / 2)
	ctx, cancel := context.WithTimeout(ctx, t.job.lagLimit())
	defer cancel()
	for pace := (pacer{}); ; {
		views := t.job.cluster.TopicConfigsOn(ctx, shares, override.FollowerReplicas)
		maps.DeleteFunc(shares, func(broker assign.BrokerID, topics []cluster.Resource) bool {
			return !slices.ContainsFunc(topics, func(topic cluster.Resource) bool {
				list := override.Target{Resource: topic, Key: override.FollowerReplicas}
				return !override.Covers(views[broker][topic].Override(list.Key), needed[list])
			})
		})
		if len(shares) == 0 || time.Now().After(giveUp) || pace.wait(ctx) != nil {
			return len(shares) == 0
		}
	}
}

// cover makes the configs match the transfers. Even if those have not changed
// it reads them now and then, since others remove throttles that they do not know.
func (t *throttle) cover(ctx context.Context, state *cluster.State, transfers []transfer) error {
	if t.rate == 0 {
		return nil
	}
	wanted := coverageOf(state, transfers)
	if t.recheck.due() {
		began := time.Now()
		t.noteDrift(ctx, wanted)
		t.recheck.done(began, 3*time.Second)
	}
	var changes []override.Change
	for target, entries := range wanted {
		if earlier, known := t.set[target]; !known || !slices.Equal(earlier, entries) {
			changes = append(changes, override.Change{Target: target, Value: strconv.FormatInt(t.rate, 10), Entries: entries})
		}
	}
	for target := range t.set {
		if _, needed := wanted[target]; !needed && !isRate(target) {
			changes = append(changes, override.Change{Target: target})
		}
	}
	if len(changes) == 0 {
		return nil
	}
	failures, err := t.journal.Set(ctx, changes)
	if err != nil && len(t.journal.Held()) == 0 { // it has never worked, so waiting will not help
		return fatal{fmt.Errorf("cannot throttle: %w", err)}
	} else if err != nil {
		return fmt.Errorf("cannot throttle: %w", err)
	}
	maps.DeleteFunc(failures, func(_ override.Target, err error) bool { return errors.Is(err, cluster.ErrUnknownTopic) })
	for _, change := range changes {
		if entries, needed := wanted[change.Target]; failures[change.Target] == nil && needed {
			t.set[change.Target] = entries
		} else if failures[change.Target] == nil {
			delete(t.set, change.Target)
		}
	}
	return refuse("cannot throttle", failures)
}

// noteDrift has a throttle that was removed set again. A rate that was changed is left alone.
func (t *throttle) noteDrift(ctx context.Context, wanted coverage) {
	var targets []override.Target
	var resources []cluster.Resource
	for target := range wanted {
		if _, known := t.set[target]; known {
			targets, resources = append(targets, target), append(resources, target.Resource)
		}
	}
	brief, cancel := context.WithTimeout(ctx, t.job.lagLimit())
	defer cancel()
	configs, failures := t.job.cluster.Configs(brief, resources, override.LeaderRate, override.FollowerRate, override.LeaderReplicas, override.FollowerReplicas)
	for _, target := range targets {
		found := configs[target.Resource].Override(target.Key)
		// Another run of the plan may have taken out the entries of moves that have ended.
		written := slices.Sorted(slices.Values(t.set[target]))
		stillNeeded := slices.DeleteFunc(slices.Clone(wanted[target]), func(entry string) bool {
			_, found := slices.BinarySearch(written, entry)
			return !found
		})
		switch {
		case failures[target.Resource] != nil:
		case isRate(target) && !found.Known, !override.Covers(found, stillNeeded):
			t.job.session.Warnf("someone else has removed the throttle from %s; setting it again", target)
			delete(t.set, target)
		case isRate(target) && found.Value != strconv.FormatInt(t.rate, 10) && found.Value != t.foreign[target]:
			records := t.recordedRates(ctx)
			if rate := latestRate(records, t.run); strconv.FormatInt(rate, 10) == found.Value {
				t.job.session.Printf("Another run of this plan has changed the throttle to %s.", formatRate(rate))
				t.rate = rate
				maps.DeleteFunc(t.set, func(target override.Target, _ []string) bool { return isRate(target) })
				return
			}
			if !slices.ContainsFunc(records, func(r override.Record) bool { return slices.Contains(r.Values, found.Value) }) {
				t.job.session.Warnf("someone else has changed %s to %s; leaving it", target, found.Value)
				t.foreign[target] = found.Value
			}
		}
	}
}
