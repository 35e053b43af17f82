package main

import (
	"context"
	"maps"
	"slices"
	"time"

	"example.com/kafka-pipekit/kafka-group-fix/internal/diagnose"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
	"example.com/kafka-pipekit/pkg/groups"
	"example.com/kafka-pipekit/pkg/wait"
)

const lookingRest = 200 * time.Millisecond

// report examines the groups in scope and prints what it finds.
func (r *run) report(ctx context.Context) error {
	survey, err := r.look(ctx, r.groups)
	if err != nil {
		return err
	}
	if err := r.checkNamed(survey); err != nil {
		return err
	}
	histories := map[string]*diagnose.History{}
	if r.watch > 0 {
		if survey, err = r.watchGroups(ctx, survey, histories); err != nil {
			return err
		}
		ctx = context.WithoutCancel(ctx) // an interrupt ends the watch, not its report
	}
	inScope := r.narrow(survey, histories)
	state, err := r.describeTopics(ctx, inScope)
	if err != nil {
		return err
	}
	aboutOffsets, err := r.examineOffsets(ctx, inScope, state)
	if err != nil {
		return err
	}
	aboutMembers, unsettled, err := r.examineMembers(ctx, inScope, state)
	if err != nil {
		return err
	}
	findings := slices.Concat(diagnose.Gaps(survey.Gaps), aboutOffsets, aboutMembers)
	for _, group := range inScope {
		if history := histories[group.ID]; history != nil {
			findings = append(findings, history.Findings(group.ID)...)
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return r.printReport(survey, len(inScope), findings, unsettled)
}

// watchGroups keeps looking until the time is up or a signal comes, and returns the last look.
func (r *run) watchGroups(ctx context.Context, survey *groups.Survey, histories map[string]*diagnose.History) (*groups.Survey, error) {
	r.session.Printf("Watching for %s; interrupt to report sooner.", command.FormatDuration(r.watch))
	end, rest := time.Now().Add(r.watch), lookingRest
	for {
		for i := range survey.Groups {
			group := &survey.Groups[i]
			if histories[group.ID] == nil {
				histories[group.ID] = diagnose.NewHistory()
			}
			histories[group.ID].Observe(group, time.Now())
		}
		if !time.Now().Before(end) {
			return survey, nil
		}
		_ = wait.Sleep(ctx, min(rest, time.Until(end))) // the look notices a signal too
		began := time.Now()
		next, err := r.look(ctx, r.groups)
		switch {
		case ctx.Err() != nil:
			return survey, nil //nolint:nilerr // the watch was ended on purpose
		case err == nil:
			survey = next
		case !cluster.Transient(err) || !time.Now().Before(end):
			return nil, err
		default:
			r.session.Warnf("%v; still watching", err)
		}
		rest = max(lookingRest, min(4*time.Since(began), 10*time.Second)) // leave busy coordinators mostly alone
	}
}

// narrow keeps the groups that read a topic in scope. A group in mid-rebalance
// gets the members that a watch last saw it settle on.
func (r *run) narrow(survey *groups.Survey, histories map[string]*diagnose.History) (kept []groups.Group) {
	for _, group := range survey.Groups {
		if history := histories[group.ID]; history != nil && group.Membership.Rebalancing() && history.Settled() != nil {
			group.Membership = *history.Settled()
		}
		if r.scope == nil || diagnose.Reads(&group, r.scope) {
			kept = append(kept, group)
		}
	}
	if r.scope != nil && len(r.scope.Topics) == 0 {
		survey.Gaps = nil // no group reads an empty plan
	}
	return kept
}

// examineOffsets reads suspect groups a second time, to rule out a race with a running consumer.
func (r *run) examineOffsets(ctx context.Context, all []groups.Group, state *cluster.State) (findings []diagnose.Finding, err error) {
	logs := r.measureLogs(ctx, all, state)
	suspects := map[string]*groups.Group{}
	for i := range all {
		if group := &all[i]; len(diagnose.Offsets(group, group, logs)) > 0 {
			suspects[group.ID] = group
		}
	}
	if len(suspects) == 0 {
		return nil, nil
	}
	again, err := groups.ReadVisible(ctx, r.cluster, cluster.AllTopics, slices.Collect(maps.Keys(suspects))...)
	if err != nil {
		return nil, err
	}
	for id, group := range suspects {
		later := again.Group(id)
		if later == nil || later.Kafka == nil {
			later = group
		}
		findings = append(findings, diagnose.Offsets(group, later, logs)...)
	}
	return findings, nil
}

// examineMembers waits a little for groups that are rebalancing, and names those that go on.
func (r *run) examineMembers(ctx context.Context, waiting []groups.Group, state *cluster.State) (findings []diagnose.Finding, unsettled []string, err error) {
	patience := diagnose.NewPatience(time.Now())
	for {
		var again []string
		for _, group := range waiting {
			found := diagnose.Members(group.ID, group.Membership, state)
			switch patience.Judge(group.ID, group.Membership, found, time.Now()) {
			case diagnose.Settled:
				findings = append(findings, found...)
			case diagnose.Unsettled:
				unsettled = append(unsettled, group.ID)
			case diagnose.LookAgain:
				again = append(again, group.ID)
			}
		}
		if len(again) == 0 {
			slices.Sort(unsettled)
			return findings, unsettled, nil
		}
		if err := wait.Sleep(ctx, lookingRest); err != nil {
			return nil, nil, err
		}
		survey, err := r.look(ctx, again)
		if err != nil {
			return nil, nil, err
		}
		findings = append(findings, diagnose.Gaps(survey.Gaps)...)
		waiting = survey.Groups
		if state, err = r.describeTopics(ctx, waiting); err != nil {
			return nil, nil, err
		}
	}
}
