//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/sandbox"
)

// sandboxShell keeps the real home directory, where the jars are cached.
func sandboxShell(t *testing.T) (shell *harness.Shell, dir string) {
	shell = harness.NewShell(t)
	dir = shell.Path("it's a sandbox")
	shell = shell.WithEnv("SANDBOX_DIR="+dir, "HOME="+os.Getenv("HOME"), "XDG_CACHE_HOME="+os.Getenv("XDG_CACHE_HOME"))
	t.Cleanup(func() { shell.Run("sandbox", "down").OK() })
	return shell, dir
}

func serversIn(shell *harness.Shell, dir string) int {
	return strings.Count(shell.Run("ps", "-A", "-ww", "-o", "args").OK().Stdout, dir+"/nodes/")
}

func TestSandboxCommandLine(t *testing.T) {
	harness.Generations(t, func(t *testing.T, generation sandbox.Generation) {
		shell, dir := sandboxShell(t)
		wantListed := func(want string) {
			t.Helper()
			list := `export KAFKA_COMMAND_CONFIG=production.properties; . "$SANDBOX_DIR/env"
				kafka-assign-gen --no-sizes | jq -jc '.brokers | map(select(.down | not))'`
			if got := shell.Pipe(list).OK().Stdout; got != want {
				t.Fatalf("the cluster lists %s, want %s", got, want)
			}
		}
		shell.Run("sandbox", "--dir", "a,b", "up").Exits(1).StderrHas("comma")
		shell.Run("sandbox", "up", "--kafka", fmt.Sprint(generation), "--brokers", "1:a,2:b").OK()
		wantListed(`[{"id":1,"rack":"a"},{"id":2,"rack":"b"}]`)
		shell.Run("sandbox", "up").Exits(1).StderrHas("already up")
		shell.Run("sandbox", "stop", "7").Exits(1).StderrHas("no broker 7")
		shell.Run("sandbox", "wipe", "1").Exits(1).StderrHas("is running")
		shell.Run("sandbox", "down", "2").Exits(2)
		shell.Pipe(`. "$SANDBOX_DIR/env"; kafka-topics.sh --bootstrap-server $KAFKA_BOOTSTRAP_SERVER --create --topic t --replica-assignment 1:2`).OK()

		shell.Run("sandbox", "stop", "2").OK()
		wantListed(`[{"id":1,"rack":"a"}]`)
		shell.Pipe("sandbox wipe 2 && sandbox start 2 && sandbox kill 1").OK()
		wantListed(`[{"id":2,"rack":"b"}]`)
		shell.Pipe("sandbox pause 2 && sandbox status").OK().StdoutHas("stopped", "paused")
		if servers := serversIn(shell, dir); servers != 2 {
			t.Errorf("%d servers, want a broker and its coordinator", servers)
		}

		shell.Run("sandbox", "down").OK()
		if _, err := os.Stat(dir); err == nil || serversIn(shell, dir) > 0 {
			t.Errorf("down left its directory or %d servers", serversIn(shell, dir))
		}
	}, sandbox.Kafka4, sandbox.Kafka3)
}

func TestSandboxDiesWithItsOwner(t *testing.T) {
	if os.Getenv("SANDBOX_OWNER") != "" {
		box, err := sandbox.Up(t.Context(), os.Getenv("SANDBOX_DIR"), sandbox.Options{Generation: sandbox.Kafka3, Brokers: sandbox.Brokers(1)})
		if err != nil {
			t.Fatal(err)
		}
		fmt.Println("paused:", box.Pause(1))
		time.Sleep(harness.Patience)
		t.Fatal("nobody killed this process")
	}
	shell, dir := sandboxShell(t)
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	owner := shell.WithEnv("SANDBOX_OWNER=1").Start(self, "-test.run", "^"+t.Name()+"$")
	owner.WaitStdout("paused: <nil>")
	if servers := serversIn(shell, dir); servers != 2 {
		t.Fatalf("%d servers, want a broker and ZooKeeper", servers)
	}
	owner.Kill()
	harness.Eventually(t, func() error {
		if servers := serversIn(shell, dir); servers > 0 {
			return fmt.Errorf("%d servers outlive their owner", servers)
		}
		return nil
	})
}

// Every other test relies on getting the shared cluster as new.
func TestSharedClusterHeals(t *testing.T) {
	harness.Generations(t, func(t *testing.T, generation sandbox.Generation) {
		var dir string
		t.Run("damage", func(t *testing.T) {
			k := harness.Shared(t, generation)
			dir = k.Sandbox.Dir
			k.CreateTopic("orders", harness.Assignment{{1, 2}, {3, 0}}, "retention.ms=86400000")
			k.ProduceRecords("orders", 0, harness.Records{Count: 1000, Size: 10_000})
			k.Commit("billing", "orders", 0, 7)
			if got := k.Committed("billing", "orders", 0); got != 7 {
				t.Errorf("committed offset %d, want 7", got)
			}
			k.Start("kcat", "-b", k.Bootstrap(), "-G", "killed", "orders").WaitStderr("assigned")
			traffic := k.StartTraffic("orders")
			k.Kill(0)
			k.WaitISR("orders", 1, 3)
			k.ChangeController()
			k.Throttle(1, "orders")
			k.Reassign(harness.Move{Topic: "orders", Partition: 0, Replicas: []int32{1, 9}})
			traffic.Verify()
			if len(k.Moving()) != 1 || len(k.BrokerConfig(1)) != 1 || len(k.TopicConfig("orders")) != 2 {
				t.Errorf("moves %v, broker config %v, topic config %v", k.Moving(), k.BrokerConfig(1), k.TopicConfig("orders"))
			}
			k.Pause(2)
		})
		t.Run("healed", func(t *testing.T) {
			k := harness.Shared(t, generation)
			if k.Sandbox.Dir != dir {
				t.Error("the cluster was replaced, not healed")
			}
			if topics := k.Topics(); !slices.Equal(topics, []string{"__consumer_offsets"}) {
				t.Errorf("topics %v", topics)
			}
			if p := k.Partition("__consumer_offsets", 0); !p.InSync() || p.Leader != 0 {
				t.Errorf("%+v", p)
			}
			if groups, err := k.Admin().ListGroups(t.Context()); err != nil || len(groups) > 0 {
				t.Errorf("groups %v, error %v", groups, err)
			}
			if len(k.Sandbox.Live()) != 5 || len(k.Moving()) > 0 || len(k.BrokerConfig(1)) > 0 {
				t.Errorf("live %v, moves %v, broker config %v", k.Sandbox.Live(), k.Moving(), k.BrokerConfig(1))
			}
		})
	})
}
