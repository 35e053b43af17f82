//go:build bench

package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/sandbox"
)

const stockDiagnosis = "kafka-topics.sh --bootstrap-server $KAFKA_BOOTSTRAP_SERVER --describe --unavailable-partitions"

func BenchmarkDiagnosis(b *testing.B) {
	k := harness.Large(b)
	ours := k.Measure(harness.Job{Pipeline: []string{"kafka-unclean-fix"}})
	stock := k.Measure(harness.Job{Pipeline: []string{stockDiagnosis}, Runs: 3})
	harness.Faster(b, "diagnosis, 3,000 healthy partitions", ours, "kafka-topics.sh", stock, 20)
}

// displacement picks the partitions that are to be elected.
type displacement func(topic string, replicas []int32) bool

func BenchmarkPreferredElection(b *testing.B) {
	k := harness.Large(b)
	const stockElection = "kafka-leader-election.sh --bootstrap-server $KAFKA_BOOTSTRAP_SERVER --election-type preferred --all-topic-partitions"
	for _, c := range []struct {
		due       int
		displaced displacement
	}{
		{15, func(topic string, _ []int32) bool { return topic == harness.LargeTopics()[0] }},
		// As many as one broker takes back after a restart.
		{750, func(_ string, replicas []int32) bool {
			return slices.Contains(replicas, 2) && slices.Contains(replicas, 3)
		}},
		{3000, func(string, []int32) bool { return true }},
	} {
		// An even number of runs reverses the lists back to where they were.
		reverse := func() { preferFollowers(b, k, c.displaced) }
		ours := k.Measure(harness.Job{Pipeline: []string{"kafka-elect --all >elected.json"}, Runs: 7, Before: reverse})
		if elected := strings.Count(k.ReadFile("elected.json"), `"to":`); elected != c.due {
			b.Fatalf("elected %d leaders, want %d", elected, c.due)
		}
		stock := k.Measure(harness.Job{Pipeline: []string{stockElection}, Runs: 2, Before: reverse})
		name := fmt.Sprintf("preferred election, %d due of 3,000 partitions", c.due)
		harness.Faster(b, name, ours, "kafka-leader-election.sh", stock, 20)
		var bare []time.Duration
		for range 5 {
			bare = append(bare, bareElection(b, k, preferFollowers(b, k, c.displaced)))
		}
		slices.Sort(bare)
		harness.Faster(b, "the same, Kafka's share", harness.Cost{Wall: bare[len(bare)/2]}, "kafka-leader-election.sh", stock, 0)
	}
}

// bareElection is the least that any confirmed election can take: one request
// from a running process that knows what is due, and reads of one topic until it shows.
func bareElection(b *testing.B, k *harness.Kafka, due []kmsg.ElectLeadersRequestTopic) time.Duration {
	const broker = 0
	started, last := time.Now(), due[len(due)-1]
	if _, err := k.Sandbox.Ask(b.Context(), broker, &kmsg.ElectLeadersRequest{Version: 2, Topics: due, TimeoutMillis: 30_000}); err != nil {
		b.Fatal(err)
	}
	for time.Since(started) < harness.Patience {
		reply, err := k.Sandbox.Ask(b.Context(), broker, &kmsg.MetadataRequest{Version: 7, Topics: []kmsg.MetadataRequestTopic{{Topic: &last.Topic}}})
		if err != nil {
			b.Fatal(err)
		}
		if !slices.ContainsFunc(reply.(*kmsg.MetadataResponse).Topics[0].Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Leader != p.Replicas[0] }) {
			return time.Since(started)
		}
		time.Sleep(time.Millisecond)
	}
	b.Fatal("the leaders did not change")
	return 0
}

// preferFollowers reverses some replica lists, and returns once the brokers have digested that.
func preferFollowers(b *testing.B, k *harness.Kafka, chosen displacement) (due []kmsg.ElectLeadersRequestTopic) {
	admin, topics := k.Admin(), harness.LargeTopics()
	defer admin.Close()
	awaitBrokers(k)
	described, err := admin.Metadata(b.Context(), topics...)
	if err != nil {
		b.Fatal(err)
	}
	var reversed kadm.AlterPartitionAssignmentsReq
	for _, topic := range topics {
		election := kmsg.ElectLeadersRequestTopic{Topic: topic}
		for _, p := range described.Topics[topic].Partitions {
			if chosen(topic, p.Replicas) {
				reversed.Assign(topic, p.Partition, []int32{p.Replicas[1], p.Replicas[0]})
				election.Partitions = append(election.Partitions, p.Partition)
			}
		}
		if len(election.Partitions) > 0 {
			due = append(due, election)
		}
	}
	outcomes, err := admin.AlterPartitionAssignments(b.Context(), reversed)
	if err = errors.Join(err, outcomes.Error()); err != nil {
		b.Fatal(err)
	}
	harness.Eventually(b, func() error {
		return leadersPass(k, topics, func(topic string, p kmsg.MetadataResponseTopicPartition) bool {
			return chosen(topic, p.Replicas) == (p.Leader == p.Replicas[1])
		})
	})
	awaitBrokers(k)
	time.Sleep(time.Second) // for the markers' own work
	return due
}

// awaitBrokers uses a new topic as a marker: a broker leads it only once it has applied all that came before.
func awaitBrokers(k *harness.Kafka) {
	live := k.Sandbox.Live()
	k.CreateTopic(fmt.Sprint("marker-", time.Now().UnixNano()), harness.Spread(len(live), 1, live...))
}

// leadersPass checks the partitions of some topics as each live broker sees them.
func leadersPass(k *harness.Kafka, topics []string, passes func(string, kmsg.MetadataResponseTopicPartition) bool) error {
	request := &kmsg.MetadataRequest{Version: 7}
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	for _, broker := range k.Sandbox.Live() {
		reply, err := k.Sandbox.Ask(context.Background(), broker, request)
		if err != nil {
			return err
		}
		for _, topic := range reply.(*kmsg.MetadataResponse).Topics {
			for _, p := range topic.Partitions {
				if !passes(*topic.Topic, p) {
					return fmt.Errorf("broker %d shows %s as %+v", broker, *topic.Topic, p)
				}
			}
		}
	}
	return nil
}

// Every partition needs its logs compared and its order changed: the slowest case for us.
func BenchmarkUncleanElection(b *testing.B) {
	k := stageLargeOutage(b)
	k.Shell = k.WithEnv("KAFKA_BOOTSTRAP_SERVER=" + k.Bootstrap()) // a dead address would slow the stock scripts

	ours := k.Measure(harness.Job{Pipeline: []string{"kafka-unclean-fix 2>screen.txt"}, Exit: 3, Runs: 21})
	if screen := k.ReadFile("screen.txt"); !strings.HasPrefix(screen, "2,010 partitions") || strings.Count(screen, "\n") > 23 {
		b.Fatalf("not one screen about 2,010 partitions:\n%s", screen)
	}
	stock := k.Measure(harness.Job{Pipeline: []string{stockDiagnosis}, Runs: 3})
	harness.Faster(b, "diagnosis, 3,000 partitions, 2,010 leaderless", ours, "kafka-topics.sh", stock, 20)

	requests := func(topic string) int {
		return strings.Count(k.Run("kafka-unclean-fix", "--trace", "--topic", topic).Exits(3).Stderr, "trace: ")
	}
	many, few := requests("ours"), requests("few")
	harness.Report(b, harness.Row{Case: "diagnosis: requests, 1,000 leaderless against 10", Ours: fmt.Sprint(many), Peer: fmt.Sprint(few), Ratio: float64(many) / float64(few), Target: 1.5, AtMost: true})

	var listed []harness.Move
	for partition := range int32(1000) {
		listed = append(listed, harness.Move{Topic: "stock", Partition: partition})
	}
	k.WriteFile("stock.json", harness.PlanJSON(listed...))
	ours = timeToLastLeader(b, k, "ours", 3, "kafka-unclean-fix --topic ours --execute --accept-data-loss")
	stock = timeToLastLeader(b, k, "stock", 2, "kafka-leader-election.sh --bootstrap-server $KAFKA_BOOTSTRAP_SERVER --election-type unclean --path-to-json-file stock.json")
	harness.Faster(b, "command to last leader, 1,000 leaderless", ours, "kafka-leader-election.sh", stock, 2)
}

// stageLargeOutage leaves broker 1 dead, and broker 3 with a record more than broker 2.
func stageLargeOutage(b *testing.B) *harness.Kafka {
	k := harness.Private(b, sandbox.Options{Generation: sandbox.Kafka4, Brokers: sandbox.Brokers(1, 2, 3), Properties: sandbox.Properties{
		"broker.session.timeout.ms": "18000", "log.retention.check.interval.ms": "300000", "log.cleaner.backoff.ms": "15000",
		"replica.high.watermark.checkpoint.interval.ms": "60000", "replica.lag.time.max.ms": "60000", "log.index.size.max.bytes": "4096",
	}})
	usual := harness.Assignment{{1, 2, 3}}
	topics := map[string]harness.Assignment{"ours": slices.Repeat(usual, 1000), "stock": slices.Repeat(usual, 1000), "few": slices.Repeat(usual, 10)}
	for topic, assignment := range topics { // one at a time, so that each has the harness's whole patience
		k.CreateTopic(topic, assignment)
	}
	k.CreateTopic("healthy", harness.Spread(990, 1, 2, 3))
	write := func() {
		var records []*kgo.Record
		for topic, assignment := range topics {
			for partition := range assignment {
				records = append(records, &kgo.Record{Topic: topic, Partition: int32(partition), Value: []byte("record")})
			}
		}
		client := k.Client(kgo.DisableIdempotentWrite(), kgo.RecordDeliveryTimeout(harness.Patience))
		defer client.Close()
		if err := client.ProduceSync(b.Context(), records...).FirstErr(); err != nil {
			b.Fatal(err)
		}
	}
	write()
	k.Stop(2)
	write()
	k.Stop(3)
	k.Stop(1)
	k.StartBrokers(2, 3)
	awaitBrokers(k)
	return k
}

func timeToLastLeader(b *testing.B, k *harness.Kafka, topic string, leader int32, command string) harness.Cost {
	awaitBrokers(k)
	started := time.Now()
	process := k.StartPipe(command)
	led := func(_ string, p kmsg.MetadataResponseTopicPartition) bool { return p.Leader == leader }
	for err := leadersPass(k, []string{topic}, led); err != nil; err = leadersPass(k, []string{topic}, led) {
		if time.Sleep(25 * time.Millisecond); time.Since(started) > harness.Patience {
			b.Fatalf("%v\n%s", err, process.Stderr())
		}
	}
	took := time.Since(started)
	process.Wait().OK()
	k.WaitISR(topic, 999, 2, 3)
	return harness.Cost{Wall: took}
}
