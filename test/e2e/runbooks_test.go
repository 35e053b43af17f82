//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/sandbox"
)

// runbook hands out the shell blocks of a page in order, and requires that all are run.
type runbook struct {
	t      *testing.T
	k      *harness.Kafka
	blocks []string
}

func followRunbook(t *testing.T, name string, follow func(*testing.T, *harness.Kafka, *runbook)) {
	page, err := os.ReadFile(filepath.Join(harness.Root(t), "docs", "runbooks", name+".md"))
	if err != nil {
		t.Fatal(err)
	}
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		book := &runbook{t: t, k: k}
		for _, match := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(page, -1) {
			book.blocks = append(book.blocks, "set -e\n"+string(match[1]))
		}
		if follow(t, k, book); len(book.blocks) > 0 {
			t.Errorf("never run: %q", book.blocks)
		}
	}, sandbox.Kafka4)
}

func (r *runbook) start() *harness.Process {
	r.t.Helper()
	if len(r.blocks) == 0 {
		r.t.Fatal("the page has no more commands")
	}
	block := r.blocks[0]
	r.blocks = r.blocks[1:]
	return r.k.StartPipe(block)
}

func (r *runbook) next() harness.Result { return r.start().Wait() }

func TestRunbookReplaceALiveBroker(t *testing.T) {
	followRunbook(t, "replace-a-live-broker", func(t *testing.T, k *harness.Kafka, book *runbook) {
		k.CreateTopic("orders", harness.Assignment{{3, 1}, {2, 3}, {1, 2}})
		traffic := k.StartTraffic("orders")
		book.next().OK()
		book.next().Exits(3)
		book.next().OK().StderrHas("Broker 3 now holds nothing")
		k.WaitReplicas("orders", 1, 2, 9)
		k.WaitLeader("orders", 0, 9)
		book.next().OK()
		book.next().OK()
		k.WaitReplicas("orders", 0, 3, 1)
		traffic.Verify()
	})
}

func TestRunbookReplaceADeadBroker(t *testing.T) {
	followRunbook(t, "replace-a-dead-broker", func(t *testing.T, k *harness.Kafka, book *runbook) {
		k.CreateTopic("orders", harness.Assignment{{3, 1}, {2, 3}})
		traffic := k.StartTraffic("orders")
		k.Kill(3)
		book.next().OK()
		book.next().OK()
		book.next().OK()
		k.WaitISR("orders", 1, 2, 9)
		k.WaitLeader("orders", 0, 9)
		book.next().OK()
		traffic.Verify()
	})
}

func TestRunbookReuseABrokerID(t *testing.T) {
	followRunbook(t, "reuse-a-broker-id", func(t *testing.T, k *harness.Kafka, book *runbook) {
		k.CreateTopic("orders", harness.Assignment{{3, 1}, {2, 3}})
		k.Produce("orders", 0, 100)
		k.Stop(3)
		k.Wipe(3)
		book.next().Exits(3)
		catchUp := book.start()
		catchUp.WaitStderr("broker 3 is down")
		k.StartBrokers(3)
		catchUp.Wait().OK()
		book.next().OK()
		k.WaitLeader("orders", 0, 3)
		if records := k.Consume("orders", 0); len(records) != 100 {
			t.Errorf("the new machine serves %d records of 100", len(records))
		}
	})
}

func TestRunbookGrowAndRebalance(t *testing.T) {
	followRunbook(t, "grow-and-rebalance", func(t *testing.T, k *harness.Kafka, book *runbook) {
		k.Discard() // __consumer_offsets may move
		k.CreateTopic("orders", harness.Spread(11, 2, 0, 1, 2, 3))
		heldByNewcomer := func() (held int) {
			for _, p := range slices.Concat(k.Partitions("orders"), k.Partitions("__consumer_offsets")) {
				if slices.Contains(p.Replicas, 9) {
					held++
				}
			}
			return held
		}
		book.next().OK()
		book.next().OK()
		if held := heldByNewcomer(); held != 5 {
			t.Errorf("the new broker holds %d of 25 replicas, want 5", held)
		}
		book.next().OK()
		book.next().OK()
		if held := heldByNewcomer(); held != 0 {
			t.Errorf("the drained broker holds %d replicas", held)
		}
	})
}

func TestRunbookRecoverLeaderlessPartitions(t *testing.T) {
	followRunbook(t, "recover-leaderless-partitions", func(t *testing.T, k *harness.Kafka, book *runbook) {
		k.CreateTopic("orders", harness.Assignment{{3, 9}})
		k.Produce("orders", 0, 100)
		k.Stop(9)
		k.Produce("orders", 0, 50)
		k.Commit("billing", "orders", 0, 150)
		k.Stop(3)
		k.StartBrokers(9)
		k.WaitElections()
		book.next().Exits(3).StderrHas("orders-0", ">=50")
		book.next().OK()
		k.WaitLeader("orders", 0, 9)
		k.Offsets("orders", 0) // until the new leader serves
		book.next().Exits(3).StderrHas("billing")
		book.next().OK()
		if committed := k.Committed("billing", "orders", 0); committed != 100 || k.ReadFile("earlier-offsets.csv") != "orders,0,150\n" {
			t.Errorf("the commit is %d, and the earlier offsets are %q", committed, k.ReadFile("earlier-offsets.csv"))
		}
	})
}

func TestRunbookRetentionFromCron(t *testing.T) {
	followRunbook(t, "retention-from-cron", func(t *testing.T, k *harness.Kafka, book *runbook) {
		k.CreateTopic("orders", harness.Assignment{{3, 1}}, "retention.ms=86400000")
		k.ProduceRecords("orders", 0, harness.Records{Count: 100, Time: time.Now().Add(-time.Hour)})
		k.Commit("billing", "orders", 0, 100)
		wantRetention := func(want string) {
			t.Helper()
			if got := k.TopicConfig("orders")["retention.ms"]; got != want {
				t.Fatalf("retention.ms is %q, want %q", got, want)
			}
		}
		if quiet := book.next().OK(); quiet.Stdout+quiet.Stderr != "" {
			t.Errorf("with nothing due: %s", quiet)
		}
		book.next().Exits(3)
		book.next().OK()
		wantRetention("1800000")
		book.next().OK()
		wantRetention("86400000")
		book.next().OK()
		wantRetention("86400000")
		k.WaitReplicas("orders", 0, 9, 1)
	})
}
