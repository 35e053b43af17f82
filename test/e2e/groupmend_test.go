//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/go-zookeeper/zk"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/sandbox"
)

func TestGroupMigratesFromZooKeeper(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		k.CreateTopics(map[string]harness.Assignment{"events": {{1}}, "audit": {{2}, {3}}})
		k.Produce("events", 0, 100)
		k.Produce("audit", 0, 20)
		stored := map[string]string{"events/0": "42", "audit/0": "3", "audit/1": "9"}
		for partition, offset := range stored {
			k.SetZNode("/consumers/flume/offsets/"+partition, offset)
		}
		k.Commit("flume", "audit", 0, 7)

		old := k.ZooKeeper()
		k.SetZNode("/consumers/flume/ids", "")
		if _, err := old.Create("/consumers/flume/ids/agent-1", []byte("{}"), zk.FlagEphemeral, zk.WorldACL(zk.PermAll)); err != nil {
			t.Fatal(err)
		}
		if refused := k.Run("kafka-group-fix", "--group", "flume", "--execute").Exits(1).StderrHas("1 live member in ZooKeeper (agent-1)"); refused.Stdout != "" {
			t.Error(refused)
		}
		if err := old.Delete("/consumers/flume/ids/agent-1", -1); err != nil {
			t.Fatal(err)
		}
		k.WithEnv("KAFKA_ZOOKEEPER=").Run("kafka-group-fix").OK().StderrHas("ZooKeeper are not checked")
		k.Run("kafka-group-fix", "--group", "flume", "--execute", "--dry-run").Exits(3).StdoutHas(`"report":"group-mend"`, `"to":42`)
		wantCommits(t, k, "flume", "events", -1)

		first := k.Run("kafka-group-fix", "--zookeeper", k.Sandbox.ZooKeeper(), "--group", "flume", "--execute").OK()
		if first.StderrHas("ZooKeeper's 9 is 9 records beyond the log end"); first.Stdout != "audit,0,7\n" {
			t.Error(first)
		}
		wantCommits(t, k, "flume", "events", 42)
		wantCommits(t, k, "flume", "audit", 7, 0)

		_, written := k.Offsets("__consumer_offsets", 0)
		k.Run("kafka-group-fix", "--group", "flume", "--execute").OK().StderrHas("nothing to mend")
		if _, now := k.Offsets("__consumer_offsets", 0); now != written {
			t.Errorf("the second run wrote %d commits", now-written)
		}
		if read := kcatReads(k, "flume", "events", 2, "latest"); read != "42\n43\n" {
			t.Errorf("the consumer resumed at %q", read)
		}
		for partition, offset := range stored {
			if data, stat, err := old.Get("/consumers/flume/offsets/" + partition); err != nil || string(data) != offset || stat.Version != 0 {
				t.Errorf("ZooKeeper's %s is now %q, %+v, %v", partition, data, stat, err)
			}
		}

		k.SetZNode("/consumers/garbled/offsets/events/0", "forty")
		groupFindings(t, k.Run("kafka-group-fix"), "flume zookeeper-offsets-differ", "garbled not-checked")
		k.Run("kafka-group-fix", "--group", "garbled", "--execute").Exits(1).StderrHas(`holds "forty"`)
	}, sandbox.Kafka2, sandbox.Kafka3)
}

func TestGroupMendRoundTrips(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		const group, worse = `it's a "job", $HOME`, "--exec\tü\x1b[0m\n'"
		k.CreateTopic("orders", harness.Assignment{{1}, {2}, {3}})
		for partition := range int32(3) {
			k.Produce("orders", partition, 50)
		}
		deleteRecordsBefore(t, k, "orders", 30)
		admin := k.Admin()
		var offsets kadm.Offsets
		for partition, offset := range []int64{10, 70, 25} {
			offsets.Add(kadm.Offset{Topic: "orders", Partition: int32(partition), At: offset, LeaderEpoch: -1, Metadata: "stream time"})
		}
		harness.Eventually(t, func() error { return admin.CommitAllOffsets(t.Context(), group, offsets) })
		k.Commit(worse, "orders", 0, 29)

		report := k.Run("kafka-group-fix", "--bootstrap-server", k.Bootstrap())
		findings := groupFindings(t, report, group+" commit-before-log-start", group+" commit-beyond-log-end", worse+" commit-before-log-start")
		elsewhere := k.WithEnv("KAFKA_BOOTSTRAP_SERVER=", "KAFKA_ZOOKEEPER=")
		remedy, other := findings[group+" commit-beyond-log-end"].Command, findings[worse+" commit-before-log-start"].Command
		report.StderrHas(remedy+"\n", other+"\n")
		elsewhere.Pipe(remedy + " --dry-run").Exits(3)
		elsewhere.Pipe(remedy + " --state-dir " + k.WriteFile("not-a-directory", "")).Exits(1).StderrHas("nothing was changed")
		wantCommits(t, k, group, "orders", 10, 70, 25)

		elsewhere.Pipe(remedy + " > earlier.csv").OK()
		wantCommits(t, k, group, "orders", 30, 50, 25)
		const earlier = "orders,0,10\norders,1,70\norders,2,25\n"
		if saved := k.Pipe("cat $XDG_STATE_HOME/kafka-pipekit/offsets/*").OK().Stdout; saved != earlier || k.ReadFile("earlier.csv") != earlier {
			t.Errorf("printed %q and saved %q", k.ReadFile("earlier.csv"), saved)
		}
		if commits, err := admin.FetchOffsets(t.Context(), group); err != nil || commits["orders"][0].Metadata != "stream time" {
			t.Errorf("the consumer's note is lost: %v, %v", commits, err)
		}
		elsewhere.Pipe(other+" > /dev/full").Exits(1).StderrHas("orders-0   29       30", "could not be printed")
		groupFindings(t, k.Run("kafka-group-fix"))

		// The stock script keeps offsets within the log, so 10 cannot come back.
		k.Produce("orders", 1, 50)
		k.Commit(group, "orders", 2, 50)
		k.Stock("kafka-consumer-groups.sh", "--group", group, "--reset-offsets", "--from-file", "earlier.csv", "--execute", "--timeout", "120000")
		wantCommits(t, k, group, "orders", 30, 70, 25)
	})
}

// One private cluster serves three stories, since starting it is the cost.
func TestGroupOutage(t *testing.T) {
	harness.Generations(t, func(t *testing.T, generation sandbox.Generation) {
		k := harness.Private(t, sandbox.Options{Generation: generation, Brokers: sandbox.Brokers(1, 2), Properties: sandbox.Properties{
			"auto.create.topics.enable":        "true",
			"offsets.topic.num.partitions":     "4",
			"offsets.topic.replication.factor": "1",
			"allow.everyone.if.no.acl.found":   "true",
			// KRaft may register the new disk only after the broker is back, and then waits for its sweep.
			"unclean.leader.election.interval.ms": "500",
			"authorizer.class.name": map[sandbox.Generation]string{
				sandbox.Kafka2: "kafka.security.auth.SimpleAclAuthorizer",
				sandbox.Kafka3: "kafka.security.authorizer.AclAuthorizer",
				sandbox.Kafka4: "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
			}[generation],
		}})
		k.CreateTopics(map[string]harness.Assignment{"orders": {{1}}, "safe": {{2}}}, "unclean.leader.election.enable=true")
		k.Produce("orders", 0, 10)
		checkReadingCreatesNothing(t, k)
		checkLostBroker(t, k)
		checkDeniedGroup(t, k)
	})
}

func checkReadingCreatesNothing(t *testing.T, k *harness.Kafka) {
	groupFindings(t, k.Run("kafka-group-fix"))
	k.Run("kafka-group-fix", "--group", "nobody", "--execute").Exits(1).StderrHas("there is no group")
	if k.Generation.HasZooKeeper() {
		k.SetZNode("/consumers/flume/offsets/safe/0", "0")
		groupFindings(t, k.Run("kafka-group-fix"), "flume offsets-only-in-zookeeper")
		k.Run("kafka-group-fix", "--group", "flume", "--execute", "--dry-run").Exits(3)
	}
	if topics := strings.Join(k.Topics(), " "); topics != "orders safe" {
		t.Fatalf("the topics are now %s", topics)
	}
	if k.Generation.HasZooKeeper() { // the cluster's very first commit
		k.Run("kafka-group-fix", "--group", "flume", "--execute").OK()
		wantCommits(t, k, "flume", "safe", 0)
	}
}

func checkLostBroker(t *testing.T, k *harness.Kafka) {
	k.Commit("job-0", "safe", 0, 0) // has the brokers create the topic
	waitCoordinators(t, k)
	at, homes := map[int32]string{}, k.Partitions(cluster.GroupsTopic)
	for i := range homes { // ids that differ by one hash to neighbouring partitions
		group := fmt.Sprint("job-", i)
		k.Commit(group, "safe", 0, 0)
		at[homes[cluster.GroupPartition(group, len(homes))].Leader] = group
	}
	stranded, reader := at[1], at[2]
	kcatReads(k, reader, "orders", 10, "earliest")
	k.Commit(reader, "safe", 0, 5)
	k.Stop(1)
	k.WaitLeader("orders", 0, -1)

	result := k.Run("kafka-group-fix").StderrHas("__consumer_offsets-", "    kafka-unclean-fix\n")
	groupFindings(t, result, " coordinator-unavailable", reader+" partition-leaderless", reader+" commit-beyond-log-end")
	groupFindings(t, k.Run("kafka-group-fix", "--group", stranded), stranded+" coordinator-unavailable")
	if refused := k.Run("kafka-group-fix", "--group", stranded, "--execute").Exits(1).StderrHas("kafka-unclean-fix"); refused.Stdout != "" {
		t.Error(refused)
	}
	k.Run("kafka-group-fix", "--group", reader, "--execute").Exits(3).StdoutHas("safe,0,5\n").StderrHas("orders-0: the partition has no leader")

	k.Wipe(1)
	k.StartBrokers(1)
	k.WaitLeader("orders", 0, 1)
	waitCoordinators(t, k)
	k.Produce("orders", 0, 4)
	result = k.Run("kafka-group-fix", "--group", reader).StderrHas("beyond the log end in 1 partition, by 6 records")
	groupFindings(t, result, reader+" commit-beyond-log-end")
	k.Run("kafka-group-fix", "--group", reader, "--execute").OK().StdoutHas("orders,0,10\nsafe,0,0\n")
	k.Produce("orders", 0, 10)
	if read := kcatReads(k, reader, "orders", 1, "latest"); read != "4\n" {
		t.Errorf("the consumer resumed at %q", read)
	}
}

func checkDeniedGroup(t *testing.T, k *harness.Kafka) {
	k.Commit("partly", "orders", 0, 100)
	k.Commit("partly", "safe", 0, 100)
	k.Commit("secret", "safe", 0, 0)
	admin := k.Admin()
	create := func(rules *kadm.ACLBuilder) {
		if _, err := admin.CreateACLs(t.Context(), rules.ResourcePatternType(kadm.ACLPatternLiteral)); err != nil {
			t.Fatal(err)
		}
	}
	eventually := func(text string, arguments ...string) {
		harness.Eventually(t, func() error {
			if result := k.Run("kafka-group-fix", arguments...); result.Code != 3 || !strings.Contains(result.Stderr, text) {
				return fmt.Errorf("want %q from %s", text, result)
			}
			return nil
		})
	}
	create(kadm.NewACLs().Topics("safe").Allow("User:ANONYMOUS").Operations(kadm.OpDescribe))
	create(kadm.NewACLs().Groups("secret").Deny("User:ANONYMOUS").Operations(kadm.OpAll))
	eventually(`group "secret": cannot read it from Kafka: denied by an ACL: this needs Describe on the group`)
	harness.Eventually(t, func() error { // until the group's own coordinator has the rule
		var offsets kadm.Offsets
		offsets.AddOffset("safe", 0, 100, -1)
		if err := admin.CommitAllOffsets(t.Context(), "partly", offsets); !errors.Is(err, kerr.TopicAuthorizationFailed) {
			return errors.Join(errors.New("commits in safe are not denied"), err)
		}
		return nil
	})
	k.Run("kafka-group-fix", "--group", "partly", "--execute").Exits(3).
		StdoutHas("orders,0,100\nsafe,0,100\n").StderrHas("Committed and read back 1 offset", "safe-0: denied by an ACL: this needs Read on the topic")
	if again := k.Run("kafka-group-fix", "--group", "partly", "--execute").Exits(1).StderrHas("nothing was mended"); again.Stdout != "" {
		t.Error(again)
	}

	// Without Describe on the cluster, brokers leave the group out of their lists without a word.
	create(kadm.NewACLs().Clusters().Allow("User:ANONYMOUS").Operations(kadm.OpClusterAction))
	eventually("this needs Describe on the cluster")
}
