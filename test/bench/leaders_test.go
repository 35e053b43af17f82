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
	stock := k.Measure(harness.Job{Pipeline: []string{stockDiagnosis}, Runs: 1})
	harness.Faster(b, "diagnosis, 3,000 healthy partitions", ours, "kafka-topics.sh", stock, 20)
}

func BenchmarkPreferredElection(b *testing.B) {
	k := harness.Large(b)
	const stockElection = "kafka-leader-election.sh --bootstrap-server $KAFKA_BOOTSTRAP_SERVER --election-type preferred --all-topic-partitions"
	for _, c := range []struct {
		name      string
		due       int
		displaced func(replicas []int32) bool
	}{
		{"one broker's 750", 750, onTwoAndThree},
		{"all", 3000, func([]int32) bool { return true }},
	} {
		// An even number of runs reverses the lists back to where they were.
		reverse := func() { preferFollowers(b, k, c.displaced) }
		ours := k.Measure(harness.Job{Pipeline: []string{"kafka-elect --all >elected.json"}, Runs: 11, Before: reverse})
		if elected := strings.Count(k.ReadFile("elected.json"), `"to":`); elected != c.due {
			b.Fatalf("elected %d leaders, want %d", elected, c.due)
		}
		stock := k.Measure(harness.Job{Pipeline: []string{stockElection}, Runs: 3, Before: reverse})
		harness.Faster(b, "preferred election, "+c.name+" of 3,000 partitions", ours, "kafka-leader-election.sh", stock, 20)
	}
}

// onTwoAndThree picks as many partitions as one broker leads, and so takes back after a restart.
func onTwoAndThree(replicas []int32) bool { return slices.Contains(replicas, 2) && slices.Contains(replicas, 3) }

// preferFollowers reverses some replica lists, and returns once the brokers have digested that.
func preferFollowers(b *testing.B, k *harness.Kafka, chosen func(replicas []int32) bool) {
	admin, topics := k.Admin(), harness.LargeTopics()
	defer admin.Close()
	awaitBrokers(k)
	described, err := admin.Metadata(b.Context(), topics...)
	if err != nil {
		b.Fatal(err)
	}
	var reversed kadm.AlterPartitionAssignmentsReq
	described.Topics.EachPartition(func(p kadm.PartitionDetail) {
		if chosen(p.Replicas) {
			reversed.Assign(p.Topic, p.Partition, []int32{p.Replicas[1], p.Replicas[0]})
		}
	})
	outcomes, err := admin.AlterPartitionAssignments(b.Context(), reversed)
	if err = errors.Join(err, outcomes.Error()); err != nil {
		b.Fatal(err)
	}
	harness.Eventually(b, func() error {
		return leadersPass(k, topics, func(p kmsg.MetadataResponseTopicPartition) bool { return chosen(p.Replicas) == (p.Leader == p.Replicas[1]) })
	})
	awaitBrokers(k)
}

// awaitBrokers uses a new topic as a marker: a broker leads it only once it has applied all that came before.
func awaitBrokers(k *harness.Kafka) {
	live := k.Sandbox.Live()
	k.CreateTopic(fmt.Sprint("marker-", time.Now().UnixNano()), harness.Spread(len(live), 1, live...))
}

// leadersPass checks the partitions of some topics as each live broker sees them.
func leadersPass(k *harness.Kafka, topics []string, passes func(kmsg.MetadataResponseTopicPartition) bool) error {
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
				if !passes(p) {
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

	ours := k.Measure(harness.Job{Pipeline: []string{"kafka-unclean-fix 2>screen.txt"}, Exit: 3})
	if screen := k.ReadFile("screen.txt"); !strings.HasPrefix(screen, "2,010 partitions") || strings.Count(screen, "\n") > 23 {
		b.Fatalf("not one screen about 2,010 partitions:\n%s", screen)
	}
	stock := k.Measure(harness.Job{Pipeline: []string{stockDiagnosis}, Runs: 1})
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
	led := func(p kmsg.MetadataResponseTopicPartition) bool { return p.Leader == leader }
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
