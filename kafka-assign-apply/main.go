// Command kafka-assign-apply carries out a reassignment plan.
package main

import (
	"context"
	"os"
	"time"

	"example.com/kafka-pipekit/pkg/command"
	"example.com/kafka-pipekit/pkg/connect"
)

const defaultPerBroker = 5

type options struct {
	execute, verify, cancel bool
	catchUp, wait, dryRun   bool
	rate                    int64 // bytes a second; 0 if not given
	perBroker               int
	stallTimeout            time.Duration
	rollbackFile, stateDir  string
	connection              connect.Options
}

func main() {
	o := options{perBroker: defaultPerBroker, stallTimeout: 10 * time.Minute}
	os.Exit(command.Main(command.Tool{
		Name:    tool,
		Summary: "carry out a reassignment plan: pace, throttle, verify, cancel",
		Synopsis: []string{
			"[--execute] [--throttle SIZE] [PLAN]",
			"--verify [--wait] [PLAN]",
			"--cancel [PLAN]",
			"--catch-up [--execute] [--throttle SIZE] [ASSIGNMENT]",
		},
		Description: `Without --execute it only previews: the moves, the bytes for each broker, the expected time, and whether the plan can run.

With --execute it keeps a few moves running on each broker until all are done, puts every throttle back as it was, and passes the plan on. After any interruption the same command resumes, from any host.`,
		Examples: `kafka-assign-apply --throttle 50MB plan.json
kafka-assign-apply --throttle 50MB --execute plan.json | kafka-elect
kafka-assign-apply --verify --wait plan.json
kafka-assign-gen --broker 3 |
  kafka-assign-apply --catch-up --throttle 50MB --execute`,
		Flags: append([]command.Flag{
			command.Switch(&o.execute, "execute", "make the moves, and wait until they are done"),
			command.Switch(&o.verify, "verify", "exit 0 if done and in sync, 3 if not yet, 1 if a partition is elsewhere"),
			command.Switch(&o.wait, "wait", "with --verify, wait until the plan is done"),
			command.Switch(&o.cancel, "cancel", "stop the plan's running moves and restore the replica order"),
			command.Switch(&o.catchUp, "catch-up", "reassign nothing; follow replicas until they are in sync"),
			command.Size(&o.rate, "throttle", "bytes a second that each broker may send, and receive, for the moves"),
			command.Count(&o.perBroker, "max-per-broker", "moves that copy to or from one broker at once (default 5)"),
			command.Duration(&o.stallTimeout, "stall-timeout", "exit 3 once nothing has advanced for this long (default 10m)"),
			command.Text(&o.rollbackFile, "rollback-file", "FILE", `where a plan without "from" saves the old lists (default rollback-HASH.json)`),
			command.StateDir(&o.stateDir),
			command.DryRun(&o.dryRun),
		}, o.connection.Flags()...),
		TakesInput: true,
		CleansUp:   true,
		Action:     func(ctx context.Context, session *command.Session) error { return run(ctx, session, o) },
	}))
}
