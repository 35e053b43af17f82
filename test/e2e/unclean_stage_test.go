//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/sandbox"
)

const uncleanSwitch = "unclean.leader.election.enable"

// outageScript stops brokers 2, 3 and 1 in turn, with 100 records to every
// partition before each, and starts 2 and 3 again. So 1 is dead with 300, and
// the survivors hold 100 and 200.
type outageScript struct {
	topics map[string]harness.Assignment
	// The hooks run once broker 2 has stopped, and just before broker 1 does.
	without2, beforeLast func()
}

func (s outageScript) play(t *testing.T, k *harness.Kafka) {
	t.Helper()
	s.write(t, k)
	k.Stop(2)
	if s.without2 != nil {
		s.without2()
	}
	s.write(t, k)
	k.Stop(3)
	s.write(t, k)
	if s.beforeLast != nil {
		s.beforeLast()
	}
	k.Stop(1)
	k.StartBrokers(2, 3)
	k.WaitElections()
	for topic := range s.topics {
		k.WaitLeader(topic, 0, -1)
	}
}

func (s outageScript) write(t *testing.T, k *harness.Kafka) {
	t.Helper()
	var records []*kgo.Record
	for topic, assignment := range s.topics {
		for partition := range assignment {
			for range 100 {
				records = append(records, &kgo.Record{Topic: topic, Partition: int32(partition), Value: []byte("record")})
			}
		}
	}
	client := k.Client(kgo.DisableIdempotentWrite(), kgo.RecordDeliveryTimeout(harness.Patience), kgo.MaxBufferedRecords(len(records)))
	defer client.Close()
	if err := client.ProduceSync(t.Context(), records...).FirstErr(); err != nil {
		t.Fatal(err)
	}
}

// stageEmptiedLog leaves every replica of a topic ending at 50, with no records.
func stageEmptiedLog(t *testing.T, k *harness.Kafka) {
	t.Helper()
	k.CreateTopic("emptied", harness.Assignment{{1, 2, 3}})
	k.Produce("emptied", 0, 50)
	deleteRecords(t, k, "emptied", 50)
}

func deleteRecords(t *testing.T, k *harness.Kafka, topic string, before int64) {
	t.Helper()
	var end kadm.Offsets
	end.AddOffset(topic, 0, before, -1)
	admin := k.Admin()
	harness.Eventually(t, func() error {
		deleted, err := admin.DeleteRecords(t.Context(), end)
		return errors.Join(err, deleted.Error())
	})
}

// kafkaElectsUncleanly is the usual cure, without our tools.
func kafkaElectsUncleanly(t *testing.T, k *harness.Kafka, topic string) {
	t.Helper()
	if k.Generation == sandbox.Kafka2 {
		k.SetTopicConfig(topic, uncleanSwitch+"=true")
		defer k.SetTopicConfig(topic, uncleanSwitch+"=")
	} else if _, err := k.Admin().ElectLeaders(t.Context(), kadm.ElectLiveReplica, kadm.TopicsSet{topic: {0: {}}}); err != nil {
		t.Fatal(err)
	}
	k.WaitPartition(topic, 0, "to have a leader", func(p harness.Partition) bool { return p.Leader >= 0 })
}

// diagnosed is an entry of the diagnosis, as a reviewer's script would read it.
type diagnosed struct {
	Topic      string
	Partition  int32
	State      string
	ELR        []int32
	LosslessIf []int32 `json:"lossless_if"`
	Survivors  []struct {
		Broker    int32
		LogEnd    int64  `json:"log_end"`
		LastEpoch *int32 `json:"last_epoch"`
	}
	RankedBy    string `json:"ranked_by"`
	KafkaElects int32  `json:"kafka_elects"`
	WeElect     int32  `json:"we_elect"`
	Difference  int64
	LostAtLeast *int64 `json:"lost_at_least"`
}

func diagnosisOf(t *testing.T, result harness.Result, topic string) diagnosed {
	t.Helper()
	var document struct{ Partitions []diagnosed }
	if err := json.Unmarshal([]byte(result.Stdout), &document); err != nil {
		t.Fatalf("%v\n%s", err, result)
	}
	i := slices.IndexFunc(document.Partitions, func(d diagnosed) bool { return d.Topic == topic })
	if i < 0 {
		t.Fatalf("%s is not in the diagnosis\n%s", topic, result)
	}
	return document.Partitions[i]
}

func requireOneScreen(t *testing.T, result harness.Result) {
	t.Helper()
	rows := 0
	for line := range strings.Lines(result.Stderr) {
		rows += 1 + (len(line)-2)/80
	}
	if rows >= 24 {
		t.Errorf("the diagnosis takes %d rows\n%s", rows, result.Stderr)
	}
}

func reviveArguments(more ...string) []string {
	return append([]string{"--execute", "--accept-data-loss"}, more...)
}

// reviveByReordering expects exit 3 where the dead broker has to be dropped.
func reviveByReordering(k *harness.Kafka, arguments ...string) harness.Result {
	result := k.Run("kafka-unclean-fix", reviveArguments(arguments...)...)
	if k.Generation == sandbox.Kafka2 {
		return result.Exits(3).StderrHas("Dead broker 1 had to be dropped")
	}
	return result.OK()
}

// requireRevived checks every partition of a topic that began on 1, 2, 3.
func requireRevived(t *testing.T, k *harness.Kafka, topic string, config harness.Config) {
	t.Helper()
	order := []int32{1, 2, 3}
	if k.Generation == sandbox.Kafka2 {
		order = order[1:]
	}
	for _, p := range k.Partitions(topic) {
		k.WaitReplicas(topic, p.Partition, order...)
		requireKept(t, k, topic, p.Partition, 3, 200)
	}
	if now := k.TopicConfig(topic); !maps.Equal(now, config) {
		t.Errorf("%s has the config %v, want %v", topic, now, config)
	}
}

func requireKept(t *testing.T, k *harness.Kafka, topic string, partition, leader int32, records int) {
	t.Helper()
	if p := k.Partition(topic, partition); p.Leader != leader {
		t.Fatalf("%+v, want leader %d", p, leader)
	}
	// The high watermark of a new leader takes a moment to reach its log end.
	harness.Eventually(t, func() error {
		if _, end := k.Offsets(topic, partition); end != int64(records) {
			return fmt.Errorf("%s-%d ends at %d, want %d", topic, partition, end, records)
		}
		return nil
	})
	if got := len(k.Consume(topic, partition)); got != records {
		t.Errorf("%s-%d kept %d records, want %d", topic, partition, got, records)
	}
}

func requireUntouched(t *testing.T, k *harness.Kafka, topic string) {
	t.Helper()
	for _, p := range k.Partitions(topic) {
		if p.Leader != -1 || !slices.Equal(p.Replicas, []int32{1, 2, 3}) {
			t.Errorf("%+v was touched", p)
		}
	}
}
