package assign

import (
	"strings"
	"testing"
)

func TestTopicNamesFollowKafkasRule(t *testing.T) {
	for name, valid := range map[string]bool{
		"a": true, "__consumer_offsets": true, "A-z.0_9": true, "...": true, strings.Repeat("x", 249): true,
		"": false, ".": false, "..": false, strings.Repeat("x", 250): false, "a b": false, "é": false, "a\n": false, "a/b": false,
	} {
		if err := CheckTopicName(name); (err == nil) != valid {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestCheckNamesEveryBadPartition(t *testing.T) {
	doc := &Document{Partitions: []Partition{
		{TopicPartition: TopicPartition{"b", 0}, Replicas: []BrokerID{9, 5, 9}},
		{TopicPartition: TopicPartition{"a", 1}, Replicas: []BrokerID{1}},
		{TopicPartition: TopicPartition{"moving", 0}, Replicas: []BrokerID{9}, Leader: Known[BrokerID](3), ISR: []BrokerID{3}},
		{TopicPartition: TopicPartition{"a", 1}, Replicas: []BrokerID{2}},
	}}
	const want = "2 problems:\n  a-1 is listed twice, with replicas 1 and 2; keep one\n  b-0 has broker 9 twice in replicas [9,5,9]"
	if err := doc.Check(); err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestWriteEscapesWhatABrokerSaid(t *testing.T) {
	doc := &Document{Brokers: []Broker{{ID: 1, Rack: "é\"\\\x1b\u009b\u202e"}}}
	if got, want := canonical(t, doc), `"rack":"é\"\\\u001b\u009b\u202e"`; !strings.Contains(got, want) {
		t.Errorf("wrote %s, want %s in it", got, want)
	}
}
