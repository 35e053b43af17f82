package main

import (
	"context"
	"errors"
	"os"
	"strings"

	"example.com/kafka-pipekit/pkg/command"
)

func (l *lowering) leaveToCron(ctx context.Context) error {
	results, err := l.putBack(ctx, l.leftovers)
	if err != nil {
		return err
	}
	report := l.review.report(true)
	if len(l.journal.Held()) > 0 {
		program, err := os.Executable()
		if err != nil {
			program = toolName
		}
		report.Crontab = crontabLine(program, l.restoreArguments("--expired", l.connection.StandaloneArguments()))
		l.session.Printf("Nobody is watching the readers now, and nothing is restored until this crontab line runs:\n%s", report.Crontab)
	}
	if err := sendOutput(ctx, l.next, func() error { return l.selection.finish(l.session, lowerReport, report) }); err != nil {
		_, restoreErr := l.putBack(ctx, l.journal.Held())
		return errors.Join(err, restoreErr)
	}
	return workRemainsIf(results.leftAlone())
}

// crontabLine escapes %, which cron would turn into a line break.
func crontabLine(program string, arguments []string) string {
	words := []string{command.Quote(program)}
	for _, argument := range arguments {
		words = append(words, command.Quote(argument))
	}
	return "* * * * * " + strings.ReplaceAll(strings.Join(words, " "), "%", `\%`) + " >/dev/null"
}
