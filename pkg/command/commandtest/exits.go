// Package commandtest checks a tool's exit codes from its test scripts.
package commandtest

import (
	"errors"
	"os/exec"
	"strconv"
)

// Script is the part of a *testscript.TestScript that Exits needs.
type Script interface {
	Exec(command string, args ...string) error
	ReadFile(name string) string
	Fatalf(format string, args ...any)
}

// Exits is the script command "exits CODE ARGUMENT...", which runs the tool and
// checks its exit code. A failed run must also print nothing for the next program.
func Exits[S Script](tool string) map[string]func(S, bool, []string) {
	exits := func(script S, _ bool, args []string) {
		code, err := 0, script.Exec(tool, args[1:]...)
		if exit, failed := errors.AsType[*exec.ExitError](err); failed {
			code = exit.ExitCode()
		} else if err != nil {
			script.Fatalf("%v", err)
		}
		if strconv.Itoa(code) != args[0] {
			script.Fatalf("exit code %d, want %s", code, args[0])
		}
		if (code == 1 || code == 2) && script.ReadFile("stdout") != "" {
			script.Fatalf("a failed run wrote to standard output")
		}
	}
	return map[string]func(S, bool, []string){"exits": exits}
}
