// Package command is what the tools share as programs: flags, help, input,
// exit codes, signals and tables. It knows no cluster.
//
// Standard output is for the next program, and a failed run writes none.
// Everything meant for people goes to standard error through a Session.
package command

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"
)

// Version is set by the linker in a release build.
var Version = "dev"

// Tool describes a program or one of its subcommands. Its help, man page and
// shell completions are all generated from this.
type Tool struct {
	Name        string
	Summary     string   // one line
	Synopsis    []string // the forms of use, each without the name
	Description string   // paragraphs; help wraps them
	Examples    string   // shell lines, printed as they are
	Flags       []Flag
	Commands    []Tool
	// TakesInput allows one file argument and adds --reassignment-json-file.
	TakesInput bool
	// CleansUp turns SIGINT, SIGTERM and SIGHUP into the end of Action's
	// context, and a closed pipe into a write error, instead of sudden death.
	CleansUp bool
	Action   func(context.Context, *Session) error
}

// Main runs the tool on the process's arguments and returns its exit code.
func Main(tool Tool) int {
	session := newSession(tool.Name, os.Args[0])
	return session.exitCode(tool.run(session, os.Args[1:]))
}

func (t Tool) run(session *Session, arguments []string) error {
	if len(t.Commands) > 0 && len(arguments) > 0 {
		for _, sub := range t.Commands {
			if sub.Name == arguments[0] {
				session.subcommand = sub.Name
				sub.CleansUp = sub.CleansUp || t.CleansUp
				return sub.run(session, arguments[1:])
			}
		}
	}
	var asked builtins
	t.Flags = t.allFlags(&session.inputFile, &asked)
	options, operands, err := t.separate(arguments)
	if err != nil {
		return err
	}
	if err := t.parse(options); err != nil {
		return err
	}
	if answered, err := asked.answer(t, session); answered {
		return err
	}
	if err := t.takeOperands(session, operands); err != nil {
		return err
	}
	ctx := context.Background()
	if t.CleansUp {
		var stop context.CancelFunc
		ctx, stop = catchSignals(ctx)
		defer stop()
	}
	return t.Action(ctx, session)
}

func (t Tool) parse(options []string) error {
	var invalid error
	app := cli.App{
		Name:         t.Name,
		HideHelp:     true,
		Action:       func(*cli.Context) error { return nil },
		OnUsageError: func(_ *cli.Context, err error, _ bool) error { return err },
	}
	for _, flag := range t.Flags {
		app.Flags = append(app.Flags, flag.parser(&invalid))
	}
	err := app.Run(append([]string{t.Name}, options...))
	if invalid != nil {
		err = invalid
	}
	if err != nil {
		return Usagef("%w", err)
	}
	return nil
}

// catchSignals keeps catching after the first signal: a closing terminal or a
// supervisor sends several, and clean-up has to outlive them.
func catchSignals(ctx context.Context) (context.Context, context.CancelFunc) {
	signal.Ignore(syscall.SIGPIPE)
	caught := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // respect nohup
		caught = append(caught, syscall.SIGHUP)
	}
	return signal.NotifyContext(ctx, caught...)
}
