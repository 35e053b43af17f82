package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/kafka-pipekit/kafka-retention-toggle/internal/guard"
	"example.com/kafka-pipekit/pkg/command"
)

const (
	defaultHold    = 6 * time.Hour
	graceInPipe    = 2 * time.Minute
	graceOtherwise = 30 * time.Minute
	// cronDelay allows for a restore that starts late.
	cronDelay = 5 * time.Minute
)

// change is the flags that lower and set share.
type change struct {
	site
	selection       selection
	wish            guard.Wish
	to              string // as it was given
	execute, dryRun bool
}

func (c *change) flags(placeholder, usage string, parse func(string) error, own ...command.Flag) []command.Flag {
	to := command.Flag{Name: "to", Placeholder: placeholder, Usage: usage, Set: func(text string) error {
		c.to = text
		return parse(text)
	}}
	return slices.Concat([]command.Flag{to}, c.selection.flags(), own, []command.Flag{
		command.Switch(&c.execute, "execute", "make the change; without it, only preview"),
		command.Switch(&c.wish.AcceptLoss, "accept-data-loss", "delete records even if someone has yet to read them"),
		command.DryRun(&c.dryRun),
	}, c.site.flags())
}

func (c *change) previews() bool { return c.dryRun || !c.execute }

func parseRetention(text string) (time.Duration, error) {
	retention, err := command.ParseDuration(text)
	if err == nil && retention%time.Millisecond != 0 {
		return 0, fmt.Errorf("%q is not a whole number of milliseconds", text)
	}
	return retention, err
}

type lowerRequest struct {
	change
	limit, grace     time.Duration // zero if not given
	detach, noSettle bool
}

func (r *lowerRequest) flags() []command.Flag {
	parse := func(text string) (err error) {
		if r.wish.Auto = text == "auto"; !r.wish.Auto {
			r.wish.To, err = parseRetention(text)
		}
		return err
	}
	return r.change.flags("DURATION|auto", "the temporary retention; auto is the smallest safe one with a margin", parse,
		command.Value(&r.limit, "for", "DURATION", "restore after this long at the latest (default 6h with a plan; required without)", parsePeriod),
		command.Value(&r.grace, "grace", "DURATION", "restore if no move starts in this time (default 2m into a pipe, otherwise 30m)", parsePeriod),
		command.Switch(&r.noSettle, "no-settle", "pass the plan on without waiting for the brokers to delete"),
		command.Switch(&r.detach, "detach", "return at once, and print the crontab line that restores"),
	)
}

func parsePeriod(text string) (time.Duration, error) {
	period, err := command.ParseDuration(text)
	if err == nil && (period == 0 || period > 365*24*time.Hour) {
		return 0, errors.New("it must be above zero and at most 365d")
	}
	return period, err
}

// check needs the input to have been read.
func (r *lowerRequest) check() error {
	withPlan := r.selection.plan() != nil
	switch {
	case r.limit == 0 && !withPlan && (r.execute || r.detach):
		return command.Usagef("--for is required without a plan: how long should retention stay low?")
	case r.grace > 0 && (r.detach || !withPlan):
		return command.Usagef("--grace waits for a plan's moves, so it needs a plan and no --detach")
	}
	if r.limit = cmp.Or(r.limit, defaultHold); r.detach {
		r.wish.Watch.Unwatched = r.limit + cronDelay
	}
	return nil
}
