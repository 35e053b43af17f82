package command

import (
	"context"
	"errors"
	"fmt"
)

// The exit codes of every tool.
const (
	exitDone        = 0
	exitFailed      = 1
	exitUsage       = 2
	exitWorkRemains = 3
)

// ErrWorkRemains ends a run that went correctly but left work, with exit code
// 3. It prints nothing: the tool has already said what remains.
var ErrWorkRemains = errors.New("work remains")

type usageError struct{ error }

// Usagef is an error in how the tool was called: exit code 2.
func Usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

func (s *Session) exitCode(err error) int {
	var usage usageError
	switch {
	case err == nil:
		return exitDone
	case err == ErrWorkRemains: //nolint:errorlint // joined with a failure, it is a failure
		return exitWorkRemains
	case errors.As(err, &usage):
		s.complain("%v\nSee '%s --help'.", err, s.commandName())
		return exitUsage
	case err == context.Canceled: //nolint:errorlint // a wrapped one has more to say
		s.complain("interrupted")
	default:
		s.complain("%v", err)
	}
	return exitFailed
}
