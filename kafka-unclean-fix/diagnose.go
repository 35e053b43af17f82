package main

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
)

// diagnose changes nothing, in the cluster or on disk.
func (r *run) diagnose(ctx context.Context) error {
	found, err := r.examine(ctx)
	if err != nil {
		return err
	}
	found.weighCommits()
	p := makePlan(found, &r.scope, r.leader)
	view := screen{
		plan: p, pending: r.readPending(ctx), blindSpot: r.blindSpot(ctx),
		isrUnknown: found.isrUnknown, failedDisks: found.failedDisks(), commitGap: found.commits().gap,
	}
	for i := range found.outages {
		view.rows = append(view.rows, row{&found.outages[i], found.outages[i].choice(r.leader)})
	}
	view.lead, view.next = r.nextStep(&view)
	r.session.Printf("%s", view.String())

	document := newDocument(r.cluster.ID(), found.state, view.rows)
	if r.execute { // a preview must not set the next stage of a pipeline going
		err = r.session.Report("unclean-fix preview", preview{document.entries, cluster.ListLeftOut(p.leftOut), cluster.ListLeftOut(p.refused)})
	} else {
		err = r.session.PassOn(document)
	}
	if err == nil && (len(view.rows) > 0 || view.pending != "") {
		return command.ErrWorkRemains
	}
	return err
}

// readPending does not let a missing home or a damaged file hide the diagnosis.
func (r *run) readPending(ctx context.Context) string {
	if err := r.openRecords(); err != nil {
		r.session.Warnf("%v", err)
		return ""
	}
	switches, err := r.pendingSwitches(ctx)
	if err = errors.Join(err, r.book.load()); err != nil {
		r.session.Warnf("%v", err)
	}
	return pendingWork(len(r.book.records), len(switches))
}

func pendingWork(orders, switches int) string {
	var parts []string
	if orders > 0 {
		parts = append(parts, command.Plural(orders, "partition")+" to put back in order")
	}
	if switches > 0 {
		parts = append(parts, "unclean election to switch off in "+command.Plural(switches, "topic"))
	}
	return strings.Join(parts, "; ")
}

// nextStep is the command that the screen ends with, and the words before it.
func (r *run) nextStep(view *screen) (lead, next string) {
	const acceptLoss = "If you cannot wait, give up what only the dead brokers hold:"
	scope, internal := r.scopeArguments(), view.plan.unnamedTopics()
	switch {
	case len(view.plan.elections) > 0 && scope == nil:
		return "To elect, feed the same input to:", r.executeCommand(nil)
	case len(view.plan.elections) > 0:
		return acceptLoss, r.executeCommand(scope)
	case len(internal) > 0:
		return acceptLoss, r.executeCommand(topicFlags(internal))
	case view.pending != "":
		return "To finish that:", r.executeCommand(scope)
	case len(view.rows) > 0:
		return "Nothing can be elected yet. Start a broker with a copy, or mend the above:", r.session.Command(toolName, r.commonArguments()...)
	}
	return "", ""
}

// scopeArguments is nil if the scope came down a pipe.
func (r *run) scopeArguments() []string {
	switch file := r.session.InputFile(); {
	case r.scope.wholeCluster():
		return append([]string{"--all"}, topicFlags(r.scope.topics)...)
	case r.scope.input == nil:
		return topicFlags(r.scope.topics)
	case file != "" && file != command.StandardInput:
		return []string{file}
	}
	return nil
}

func (r *run) commonArguments() []string {
	if r.stateDir != "" {
		return append(r.connection.Arguments(), "--state-dir", r.stateDir)
	}
	return r.connection.Arguments()
}

func (r *run) executeCommand(scope []string) string {
	arguments := r.commonArguments()
	if r.leader.Known {
		arguments = append(arguments, "--leader", strconv.Itoa(int(r.leader.Value)))
	}
	return r.session.Command(toolName, slices.Concat(arguments, scope, []string{"--execute", "--accept-data-loss"})...)
}

func topicFlags(topics []string) []string {
	if len(topics) == 0 {
		return nil
	}
	return []string{"--topic", strings.Join(topics, ",")}
}

// unnamedTopics lists the internal topics that wait only to be named.
func (p *plan) unnamedTopics() (topics []string) {
	for tp, why := range p.leftOut {
		if errors.Is(why, errNotNamed) {
			topics = append(topics, tp.Topic)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(topics)))
}
