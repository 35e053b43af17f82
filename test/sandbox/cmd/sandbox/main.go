// Command sandbox runs real Apache Kafka on loopback, to rehearse on.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/test/sandbox"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := app().RunContext(ctx, os.Args)
	stop()
	if err == nil {
		return
	}
	say(err.Error())
	if errors.As(err, new(usageError)) {
		os.Exit(2)
	}
	os.Exit(1)
}

type usageError struct{ error }

func usage(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func say(message string) { fmt.Fprintln(os.Stderr, "sandbox:", message) }

func app() *cli.App {
	app := &cli.App{
		Name:                      "sandbox",
		Usage:                     "run real Apache Kafka on loopback",
		HideHelpCommand:           true,
		DisableSliceFlagSeparator: true,
		OnUsageError:              func(_ *cli.Context, err error, _ bool) error { return usageError{err} },
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "dir", Value: ".sandbox", EnvVars: []string{"SANDBOX_DIR"}, Usage: "keep the cluster in `DIR`"},
		},
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return usage("there is no command %q; see --help", c.Args().First())
			}
			return usage("name a command, such as up; see --help")
		},
		Commands: []*cli.Command{
			{Name: "up", Usage: "start a fresh cluster", Action: up, Flags: []cli.Flag{
				&cli.IntFlag{Name: "kafka", Value: 4, Usage: "the `GENERATION`: 4 (KRaft), 3 or 2 (ZooKeeper)"},
				&cli.StringFlag{Name: "brokers", Value: "1,2,3,9", Usage: "broker `IDS`, with racks as 1:a,2:b"},
				&cli.StringSliceFlag{Name: "set", Usage: "a server property, as `KEY=VALUE`"},
				&cli.IntFlag{Name: "log-dirs", Value: 1, Usage: "give each broker `N` data directories"},
				&cli.StringFlag{Name: "chroot", Usage: "keep Kafka under this ZooKeeper `PATH`"},
			}},
			{Name: "down", Usage: "end every server and delete the cluster", Action: down},
			{Name: "status", Usage: "list the brokers", Action: onSandbox(status)},
			onBrokers("stop", "shut brokers down gracefully", (*sandbox.Sandbox).Stop),
			onBrokers("kill", "end brokers with SIGKILL", (*sandbox.Sandbox).Kill),
			onBrokers("start", "start stopped brokers", (*sandbox.Sandbox).Start),
			onBrokers("pause", "freeze brokers with SIGSTOP", atOnce((*sandbox.Sandbox).Pause)),
			onBrokers("resume", "let paused brokers go on", (*sandbox.Sandbox).Resume),
			onBrokers("wipe", "empty stopped brokers' disks", atOnce((*sandbox.Sandbox).Wipe)),
			{Name: "change-controller", Usage: "restart or depose the controller", Action: onSandbox((*sandbox.Sandbox).ChangeController)},
		},
	}
	for _, command := range app.Commands {
		command.OnUsageError, command.HideHelpCommand = app.OnUsageError, true
		if command.ArgsUsage == "" {
			command.Before = refuseArguments
		}
	}
	return app
}

// refuseArguments keeps "down 3", meant as "stop 3", from deleting the cluster.
func refuseArguments(c *cli.Context) error {
	if c.Args().Present() {
		return usage("%s takes no arguments, but got %q", c.Command.Name, c.Args().First())
	}
	return nil
}

func up(c *cli.Context) error {
	options := sandbox.Options{
		Generation: sandbox.Generation(c.Int("kafka")),
		LogDirs:    c.Int("log-dirs"),
		Chroot:     c.String("chroot"),
		Properties: sandbox.Properties{},
		Detached:   true,
		Progress:   say,
	}
	var err error
	if options.Brokers, err = assign.ParseBrokers(c.String("brokers")); err != nil {
		return usage("--brokers: %w", err)
	}
	for _, setting := range c.StringSlice("set") {
		key, value, found := strings.Cut(setting, "=")
		if !found {
			return usage("--set takes KEY=VALUE, not %q", setting)
		}
		options.Properties[key] = value
	}
	if err := options.Check(); err != nil {
		return usageError{err}
	}
	s, err := sandbox.Up(c.Context, c.String("dir"), options)
	if err != nil {
		return err
	}
	say(fmt.Sprintf("Kafka %s is up; to use it:\n  . %s", s.Generation.Version(), s.EnvFile()))
	return nil
}

func down(c *cli.Context) error {
	s, err := sandbox.Open(c.String("dir"))
	if errors.Is(err, sandbox.ErrNoSandbox) {
		say(err.Error() + "; nothing to do")
		return nil
	}
	if err != nil {
		return err
	}
	return s.Down()
}

func status(s *sandbox.Sandbox, _ context.Context) error {
	fmt.Println("Kafka", s.Generation.Version())
	for _, id := range s.BrokerIDs() {
		state := "stopped"
		if s.Paused(id) {
			state = "paused"
		} else if slices.Contains(s.Live(), id) {
			state = "running"
		}
		fmt.Printf("broker %-4d %s  %s\n", id, s.Address(id), state)
	}
	return nil
}

type brokerAction func(*sandbox.Sandbox, context.Context, ...assign.BrokerID) error

func atOnce(act func(*sandbox.Sandbox, ...assign.BrokerID) error) brokerAction {
	return func(s *sandbox.Sandbox, _ context.Context, ids ...assign.BrokerID) error { return act(s, ids...) }
}

func onBrokers(name, purpose string, act brokerAction) *cli.Command {
	return &cli.Command{Name: name, Usage: purpose, ArgsUsage: "ID...", Action: func(c *cli.Context) error {
		if !c.Args().Present() {
			return usage("%s needs a broker id", name)
		}
		ids, err := assign.ParseBrokerIDs(strings.Join(c.Args().Slice(), ","))
		if err != nil {
			return usageError{err}
		}
		return onSandbox(func(s *sandbox.Sandbox, ctx context.Context) error { return act(s, ctx, ids...) })(c)
	}}
}

func onSandbox(act func(*sandbox.Sandbox, context.Context) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		s, err := sandbox.Open(c.String("dir"))
		if err != nil {
			return err
		}
		return act(s, c.Context)
	}
}
