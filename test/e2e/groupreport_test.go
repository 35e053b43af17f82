//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/sandbox"
)

func TestGroupReportFindsEachFault(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		k.CreateTopics(map[string]harness.Assignment{"orders": {{1}}, "clicks": {{2}, {2}}, "grown": {{3}}, "aged": {{9}}})
		admin := k.Admin()
		k.Produce("aged", 0, 50)
		kcatMember(k, "shared", "billing", "orders")
		kcatMember(k, "shared", "analytics", "clicks")
		kcatMember(k, "crowd", "first", "orders")
		kcatMember(k, "crowd", "second", "orders")
		unaware := kcatMember(k, "unaware", "only", "grown")
		sizes := map[string]int{"shared": 2, "crowd": 2, "unaware": 1}
		want := []string{"shared mixed-subscriptions", "crowd more-members-than-partitions", "unaware unowned-partitions", "slow commit-before-log-start"}
		if k.Generation == sandbox.Kafka4 {
			for _, topic := range []string{"clicks", "clicks", "clicks", "aged"} {
				franzMember(t, k, kgo.ConsumerGroup("modern"), kgo.ServerSideBalancer(), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit())
			}
			sizes["modern"], want = 4, append(want, "modern mixed-subscriptions", "modern more-members-than-partitions")
		} else {
			kcatReads(k, "moved", "aged", 40, "earliest")
			k.SetZNode("/consumers/moved/offsets/aged/0", "33")
			k.SetZNode("/consumers/flume/offsets/clicks/0", "0")
			k.SetZNode("/consumers/flume/offsets/deleted-long-ago/0", "5")
			want = append(want, "moved zookeeper-offsets-differ", "flume offsets-only-in-zookeeper")
		}
		kcatReads(k, "slow", "aged", 10, "earliest")
		deleteRecordsBefore(t, k, "aged", 30)
		waitGroupSizes(t, admin, sizes)
		unaware.WaitStderr("Reached end") // until then it asks for metadata, and would see the new partitions
		if _, err := admin.CreatePartitions(t.Context(), 2, "grown"); err != nil {
			t.Fatal(err)
		}
		k.WaitPartition("grown", 2, "led", harness.Partition.InSync)

		result := k.Run("kafka-group-fix")
		findings := groupFindings(t, result, want...)
		result.StderrHas("billing    127.0.0.1  orders", "analytics  127.0.0.1  clicks", "2 members share 1 partition, leaving 1 idle",
			"grown-1, grown-2", "20 records deleted unread", "kafka-group-fix --group slow --execute")
		if offsets := findings["slow commit-before-log-start"].Offsets; offsets[0].Commit != 10 || offsets[0].Records != 20 {
			t.Errorf("evidence %+v", offsets)
		}

		groupFindings(t, k.Run("kafka-group-fix", "--group", "crowd", "--group", "slow"), want[1], want[3])
		plan := `{"version":1,"partitions":[{"topic":"orders","partition":0,"replicas":[2]}]}`
		groupFindings(t, k.WithStdin(plan).Run("kafka-group-fix", "-"), want[0], want[1])
		groupFindings(t, k.WithStdin(`{"version":1,"partitions":[]}`).Run("kafka-group-fix", "-"))
		k.Run("kafka-group-fix", "--group", "crwod").Exits(1).StderrHas(`there is no group "crwod"`)
		k.Run("kafka-group-fix", "--topic", "odrers").Exits(1).StderrHas("odrers: no such topic")
		for group := range sizes {
			k.Run("kafka-group-fix", "--group", group, "--execute").Exits(1).StderrHas("live member")
		}
	})
}

// streamsBalancer gives a group the assignor's name that Kafka Streams uses.
type streamsBalancer struct{ kgo.GroupBalancer }

func (streamsBalancer) ProtocolName() string { return "stream" }

func TestGroupReportPassesHealthyGroups(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		k.CreateTopics(map[string]harness.Assignment{"logs-a": {{1, 2}, {2, 3}, {3, 1}}, "logs-b": {{9}}})
		admin := k.Admin()
		k.StartTraffic("logs-a", "logs-b")
		sizes := map[string]int{"plain": 2, "pattern": 2, "cooperative": 1, "connect": 2, "streams": 2}
		cooperative := []string{"-X", "partition.assignment.strategy=cooperative-sticky", "logs-a"}
		kcatMember(k, "cooperative", "first", cooperative...)
		for i := range 2 {
			client := fmt.Sprint("client-", i)
			kcatMember(k, "plain", client, "-X", "auto.commit.interval.ms=100", "logs-a")
			kcatMember(k, "pattern", client, "^logs-.*")
			franzMember(t, k, inGroup("connect", kgo.GroupProtocol("connect"), kgo.ConsumeTopics([]string{"logs-a", "logs-b"}[i]))...)
			franzMember(t, k, inGroup("streams", kgo.Balancers(streamsBalancer{kgo.RangeBalancer()}), kgo.ConsumeTopics("logs-b"))...)
			if k.Generation != sandbox.Kafka2 {
				kcatMember(k, "static", client, "-X", "group.instance.id="+client, "logs-a")
				sizes["static"] = 2
			}
			if k.Generation == sandbox.Kafka4 {
				franzMember(t, k, kgo.ShareGroup("queue"), kgo.ConsumeTopics("logs-b"))
			}
		}
		if k.Generation == sandbox.Kafka4 {
			franzMember(t, k, inGroup("modern", kgo.ServerSideBalancer(), kgo.ConsumeTopics("logs-a", "logs-b"))...)
			franzMember(t, k, inGroup("modern", kgo.ServerSideBalancer(), kgo.ConsumeRegex(), kgo.ConsumeTopics("logs-.*"))...)
			sizes["modern"] = 2
			harness.Eventually(t, func() error { return wantShareStart(t, admin) })
		}
		k.Start("kcat", "-b", k.Bootstrap(), "-C", "-t", "logs-b", "-p", "0", "-o", "stored", "-X", "group.id=self-assigned", "-X", "auto.commit.interval.ms=100")
		waitGroupSizes(t, admin, sizes)
		harness.Eventually(t, func() error {
			if k.Committed("self-assigned", "logs-b", 0) < 0 || k.Committed("plain", "logs-a", 0) < 0 {
				return fmt.Errorf("no commits yet")
			}
			return nil
		})

		watch := k.Start("kafka-group-fix", "--watch", "10m")
		watch.WaitStderr("Watching")
		kcatMember(k, "cooperative", "second", cooperative...)
		kcatMember(k, "plain", "third", "logs-a")
		for range 10 {
			groupFindings(t, k.Run("kafka-group-fix"))
		}
		waitGroupSizes(t, admin, map[string]int{"cooperative": 2, "plain": 3})
		watch.Signal(syscall.SIGINT)
		groupFindings(t, watch.Wait())
		if k.Generation == sandbox.Kafka4 {
			k.Run("kafka-group-fix", "--group", "queue", "--topic", "logs-b").OK().StderrHas("Checked 1 group")
			k.Run("kafka-group-fix", "--group", "queue", "--execute").Exits(1).StderrHas("share group")
		}
	})
}

func wantShareStart(t *testing.T, admin *kadm.Client) error {
	described, err := admin.DescribeShareGroupOffsets(t.Context(), "queue")
	if start, known := described["queue"].Offsets.Lookup("logs-b", 0); !known || start.StartOffset < 0 {
		return fmt.Errorf("the share group has no start offset: %w", err)
	}
	return nil
}

func TestGroupWatch(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		k.CreateTopic("orders", harness.Assignment{{1}, {2}})
		k.Produce("orders", 0, 50)
		admin := k.Admin()
		kcatMember(k, "flapping", "steady", "orders")
		kcatReads(k, "rewound", "orders", 40, "earliest")
		waitGroupSizes(t, admin, map[string]int{"flapping": 1})
		groupFindings(t, k.Run("kafka-group-fix", "--watch", "300ms"))

		watch := k.Start("kafka-group-fix", "--watch", "10m", "--trace")
		watch.WaitStderr("Watching")
		seen := func() { // three more looks, so that one began after now and has ended
			const look = "trace: ListGroups"
			before := strings.Count(watch.Stderr(), look)
			harness.Eventually(t, func() error {
				if strings.Count(watch.Stderr(), look) < before+3 {
					return fmt.Errorf("the watch has stopped looking")
				}
				return nil
			})
		}
		for range 2 {
			crashing := kcatMember(k, "flapping", "crashing", "orders")
			waitGroupSizes(t, admin, map[string]int{"flapping": 2})
			seen()
			crashing.Signal(syscall.SIGTERM)
			waitGroupSizes(t, admin, map[string]int{"flapping": 1})
			seen()
		}
		// A consumer that holds on to an old position commits it.
		k.Run("kcat", "-b", k.Bootstrap(), "-G", "rewound", "-o", "beginning", "-c", "15", "orders").OK()
		wantCommits(t, k, "rewound", "orders", 15)
		seen()
		watch.Signal(syscall.SIGINT)
		findings := groupFindings(t, watch.Wait(), "flapping repeated-rebalances", "rewound commit-moved-backwards")
		if step := findings["rewound commit-moved-backwards"].Offsets[0]; step.Earlier != 40 || step.Commit != 15 || step.Records != 25 {
			t.Errorf("evidence %+v", step)
		}
		var clients []string
		for _, member := range findings["flapping repeated-rebalances"].Members {
			clients = append(clients, member.ClientID)
		}
		if !slices.Equal(clients, []string{"crashing"}) {
			t.Errorf("%v came or went", clients)
		}
	})
}
