//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/sandbox"
)

// The later steps share the cluster, since starting one costs more than they do.
func TestApplyHonoursLogDirs(t *testing.T) {
	harness.EachPrivate(t, sandbox.Options{Brokers: sandbox.Brokers(1, 2, 3), LogDirs: 2}, func(t *testing.T, k *harness.Kafka) {
		applyTopic(k, "orders", harness.Assignment{{1}}, 1)
		plan := func(dir1, dir2 string) *harness.Shell {
			return k.WithStdin(fmt.Sprintf(`{"partitions":[{"topic":"orders","partition":0,"replicas":[1,2],"log_dirs":[%q,%q]}]}`, dir1, dir2))
		}
		plan("any", "/nowhere").Run(applyTool, "--execute").Exits(1).StderrHas("broker 2 has no working log directory /nowhere")
		for _, disk := range []int{1, 0} {
			dirs := []string{k.Sandbox.LogDirsOf(1)[disk], k.Sandbox.LogDirsOf(2)[disk]}
			shell := plan(dirs[0], dirs[1])
			shell.Run(applyTool, "--verify").Exits(3)
			shell.Run(applyTool, "--execute").OK()
			k.WaitReplicas("orders", 0, 1, 2)
			for _, dir := range dirs {
				if _, err := os.Stat(filepath.Join(dir, "orders-0")); err != nil {
					t.Error(err)
				}
			}
			shell.Run(applyTool, "--verify", "--wait").OK()
		}
		if got := len(k.Consume("orders", 0)); got != 100 {
			t.Errorf("%d records, want 100", got)
		}
		applyFollowsAndCancelsDirMoves(t, k)
		applyCancelsWithoutAnOldBroker(t, k)
	}, sandbox.Kafka4)
}

func applyFollowsAndCancelsDirMoves(t *testing.T, k *harness.Kafka) {
	applyTopic(k, "slow", harness.Assignment{{1}}, 20)
	k.SetBrokerConfig(1, "replica.alter.log.dirs.io.max.bytes.per.second=500000")
	from, to := k.Sandbox.LogDirsOf(1)[0], k.Sandbox.LogDirsOf(1)[1]
	if _, err := os.Stat(filepath.Join(to, "slow-0")); err == nil {
		from, to = to, from
	}
	k.WriteFile("dirs.json", fmt.Sprintf(`{"partitions":[{"topic":"slow","partition":0,"replicas":[1],"log_dirs":[%q]},
		{"topic":"orders","partition":0,"replicas":[1,2]}]}`, to))
	k.Run(applyTool, "dirs.json").Exits(3).StdoutHas(`"bytes":20`).
		StderrHas("2 partitions: 1 to change log directory, 1 already as planned.", "20 MB to copy between log directories")

	first := k.Start(applyTool, "--execute", "dirs.json")
	harness.Eventually(t, func() error {
		if copies, _ := filepath.Glob(filepath.Join(to, "slow-0.*-future")); len(copies) == 0 {
			return fmt.Errorf("no copy in %s\n%s", to, first.Stderr())
		}
		return nil
	})
	first.Signal(syscall.SIGINT)
	first.Wait().Exits(1).StderrHas("Still running: 1 move between log directories.")
	k.Run(applyTool, "--verify", "dirs.json").Exits(3).StderrHas("2 partitions: 1 as planned and in sync, 1 changing log directory.")

	running, waiter := k.Start(applyTool, "--execute", "dirs.json"), k.Start(applyTool, "--verify", "--wait", "dirs.json")
	running.WaitStderr("0 of 1 partition")
	waiter.WaitStderr("1 of 2 partitions")
	if progress := waiter.Kill().Stderr; !regexp.MustCompile(`1 of 2 partitions, .* of [\d.]+ MB`).MatchString(progress) {
		t.Errorf("no bytes to copy in %q", progress)
	}
	k.Run(applyTool, "--cancel", "dirs.json").OK().StderrHas("Cancelled 1 move;").StdoutHas(`"cancelled":[{"topic":"slow","partition":0}]`)
	applySilent(t, running.Wait().Exits(1).StderrHas("slow-0: someone else has cancelled", "none is running"))
	k.Run(applyTool, "--verify", "dirs.json").Exits(3).StderrHas("1 as planned and in sync, 1 in the wrong log directory.")
	if _, err := os.Stat(filepath.Join(from, "slow-0")); err != nil {
		t.Error(err)
	}
}

// KRaft refuses a list that names an unregistered broker, so the order cannot be restored.
func applyCancelsWithoutAnOldBroker(t *testing.T, k *harness.Kafka) {
	from, to := harness.Assignment{{2, 1}}, harness.Assignment{{1, 3}}
	applyTopic(k, "stuck", from, 12)
	applyPlan(t, k, "stuck.json", "stuck", from, to)
	k.Stop(2)
	k.WaitLeader("stuck", 0, 1)
	restored := applyKeepsConfigs(t, k, "stuck")
	running := k.Start(applyTool, "--execute", "--throttle", "2kB", "--state-dir", "state", "stuck.json")
	applyAwaitMoving(t, k, running, 1)
	running.Kill()
	reply, err := k.Sandbox.Ask(t.Context(), 1, &kmsg.UnregisterBrokerRequest{BrokerID: 2})
	if err != nil || reply.(*kmsg.UnregisterBrokerResponse).ErrorCode != 0 {
		t.Fatal(reply, err)
	}
	applySilent(t, k.Run(applyTool, "--cancel", "--state-dir", "state", "stuck.json").Exits(1).
		StderrHas("Cancelled 1 move; restored the order of 0 partitions.", "cannot restore the order", "Removed the throttle"))
	restored()
}
