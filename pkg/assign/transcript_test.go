package assign

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func header(topic string, count, factor int) string {
	return fmt.Sprintf("Topic: %s\tPartitionCount: %d\tReplicationFactor: %d\tConfigs: \n", topic, count, factor)
}

// row takes the fields after the ISR as part of it.
func row(topic string, number int, replicas, isr string) string {
	return fmt.Sprintf("\tTopic: %s\tPartition: %d\tLeader: 1\tReplicas: %s\tIsr: %s\n", topic, number, replicas, isr)
}

func withID(header string) string {
	return strings.Replace(header, "\tPartitionCount", "\tTopicId: -Zm9v_w\tPartitionCount", 1)
}

const warning = "[2026-01-01 10:00:00,000] WARN [AdminClient] Error connecting to node b:9092\n"

var (
	described = header("t", 1, 2) + row("t", 0, "1,2", "1,2")
	throttled = strings.Replace(header("t", 1, 3), "Configs: ", "Configs:follower.replication.throttled.replicas=7:9,0:9,a=b", 1)
	current   = currentHeading + "\n\n" + replicas("[7,8]") + "\n\n"
	generated = current + proposalHeading + "\n" + plan(entry) + "\n"
	executed  = currentHeading + "\n\n" + plan(entry) + "\n\n" + rollbackAdvice + "\n"
)

func TestSavedOutputOfEveryKind(t *testing.T) {
	for name, c := range map[string][2]string{
		"log lines":            {"SLF4J: Failed to load class\n[2026-01-01 10:00:00,000] WARN [AdminClient] Connection to node -1 lost\n" + described, "t:0=1,2"},
		"warning with a trace": {warning + "java.net.UnknownHostException: b\n\tat java.net.InetAddress.get(Unknown Source)\n\t... 5 more\n" + described, "t:0=1,2"},
		"logging set-up":       {"2026-01-01T10:00:00Z main ERROR Reconfiguration failed: No configuration found\n" + described, "t:0=1,2"},
		"root prompt":          {"# kafka-topics.sh --describe\n" + described + "# ", "t:0=1,2"},
		"filtered":             {"$ kafka-topics.sh --describe | grep 'Leader: 1'\n" + row("t", 4, "1,2", "1") + row("a", 9, "3", ""), "a:9=3;t:4=1,2"},
		"described twice":      {described + described, "t:0=1,2"},
		"out of order":         {header("t", 2, 1) + row("t", 1, "2", "2") + row("t", 0, "1", "1") + header("a", 1, 1) + row("a", 0, "3", "3"), "a:0=3;t:0=1;t:1=2"},
		"topic named a label":  {header("Adding", 1, 1) + row("Adding", 0, "1", "1"), "Adding:0=1"},
		"no ELR":               {header("t", 1, 2) + row("t", 0, "1,2", "1\tElr: N/A\tLastKnownElr: N/A"), "t:0=1,2"},
		"vendor's fields":      {header("t", 1, 2) + row("t", 0, "1,2", "\tOffline: 2\tObservers: \tLiveObservers: "), "t:0=1,2"},
		"throttle left behind": {throttled + row("t", 0, "9,2,1", "9,2"), "t:0=9,2,1"},
		"being deleted":        {header("t", 1, 2) + row("t", 0, "1,2", "1\tMarkedForDeletion: true"), "t:0=1,2"},
		"spaces in lists":      {header("t", 1, 2) + row("t", 0, "1, 2", "1, 2"), "t:0=1,2"},
		"move with empty ISR":  {header("t", 1, 2) + row("t", 0, "9,2,1", " Adding Replicas: 9 Removing Replicas: 1 Elr: 1 LastKnownElr:"), "t:0=9,2"},
		"mixed, all in sync":   {withID(header("t", 2, 1)) + row("t", 0, "1", "1") + row("t", 1, "1,2", "2,1"), "t:0=1;t:1=1,2"},
		"mixed, moves marked":  {header("t", 2, 1) + row("t", 0, "1", "1\tElr: ") + row("t", 1, "1,2", "1\tElr: "), "t:0=1;t:1=1,2"},
		"deprecation warning":  {"Warning: --zookeeper is deprecated, and will be removed in a future version of Kafka.\n" + generated, "t:0=1,2"},
		"proposal alone":       {proposalHeading + "\n" + plan(entry), "t:0=1,2"},
		"run together":         {strings.ReplaceAll(generated, "\n", " "), "t:0=1,2"},
		"edited proposal":      {current + proposalHeading + "\n{\"partitions\":[ // mine\n" + entry + ",\n]}\n$ ", "t:0=1,2"},
		"wrapped in a number":  {proposalHeading + "\n" + replicas("[10\n02]"), "t:0=1002"},
		"throttled":            {executed + "Warning: You must run --verify periodically\nThe inter-broker throttle limit was set to 5 B/s\nSuccessfully started partition reassignment for t-0\n", "t:0=1,2"},
		"kcat after a prompt":  {"$ kcat -L -J\n" + kcat(`{"partition":0,"leader":1,"replicas":[{"id":1}],"isrs":[]}`) + "$ ", "t:0=1"},
	} {
		t.Run(name, func(t *testing.T) { wantMeaning(t, c[0], c[1]) })
	}
}

func kcat(partitions string) string {
	return `{"originating_broker":{"id":1},"brokers":[{"id":1}],"topics":[{"topic":"t","partitions":[` + partitions + `]}]}`
}

func TestIncompleteOutputIsRefused(t *testing.T) {
	const first = `{"partition":0,"leader":1,"replicas":[{"id":1}],"isrs":[{"id":1}]}`
	for _, c := range [][2]string{
		{described + "Error while executing topic command : Timed out\n", "line 3 is an error.*Timed out"},
		{described + "[2026-01-01 10:00:00,000] ERROR java.util.concurrent.ExecutionException\n", "line 3 is an error"},
		{described + "org.apache.kafka.common.errors.TimeoutException: late\n", "line 3 is an error"},
		{warning + described + "java.lang.OutOfMemoryError: Java heap space\n", "line 4 is an error"},
		{described + "^C\n", "did not finish"},
		{described + "Connection to kafka-1 closed by remote host.\n", "did not finish"},
		{described + "client_loop: send disconnect: Broken pipe\n", "did not finish"},
		{described + "bash: line 1: 123 Killed kafka-topics.sh --describe\n", "did not finish"},
		{described + "... 200 more lines\n", "left out"},
		{described + "Output truncated\n", "left out"},
		{header("t", 1, 3) + "Topic: t Partition: 0 Leader: 1 Replicas: 9,2,3,1 Isr: 1,2,3 Adding Replicas: 9 Removing Replicas: ", "middle of a move"},
		{header("t", 1, 2) + "Topic: t Partition: 0 Leader: 1 Replicas: 8,9,1,2 Isr: 1,2 Adding Replicas: 8,9 Removing Replicas: 1", "middle of a move"},
		{withID(header("t", 1, 3)) + "Topic: t Partition: 0 Leader: 1 Replicas: 9,2,3,1 Isr: 1,2,3", "middle of a move"},
		{described + "...\n" + described, "left out"},
		{described + "--More--(40%)", "left out"},
		{described + "Top", "line 3.*cut"},
		{described + "Topic: u\tPartitionCo", "line 3 is incomplete"},
		{described + header("u", 2, 1), "u has PartitionCount 2 but 0 rows"},
		{described + header("t", 2, 2), "contradicts an earlier PartitionCount"},
		{described + plan(entry), "both a topic description and"},
		{row("a", 7, "1", "1") + described, "topic a has no header"},
		{header("t", 1, 2) + row("t", 5, "1,2", "1"), "but a partition 5"},
		{header("t", 1, 2) + row("t", 0, "1,\n2", "1"), "line 3.*wrapped"},
		{header("t", 1, 2) + row("t", 0, "1,2", "1,\n2"), "line 3.*wrapped"},
		{header("t", 1, 1) + row("t", 0, "10", "1\n0"), "line 3.*wrapped"},
		{header("t", 1, 2) + row("t", 0, "1 2", "1"), "not a whole list"},
		{header("t", 1, 2) + row("t", 0, "1,4294967298", "1"), "not a whole list"},
		{header("t", 1, 2) + row("t", 0, "", ""), "t-0 has an empty replica list"},
		{header("t", 1, 2) + row("t", 0, "1,1", "1"), "broker 1 twice"},
		{header("t", 1, 2) + row("t", 0, "1", "1"), "hides dead brokers"},
		{header("t", 1, 2) + row("t", 0, "9,2,1", "1\tAdding Replicas: 9"), "incomplete"},
		{header("t", 1, 2) + row("t", 0, "9,2", "9,2\tAdding Replicas: 9\tRemoving Replicas: 1"), "describe the topic again"},
		{header("t", 2, 3) + row("t", 0, "9,2,1", "1,2") + row("t", 1, "1,2", "1,2"), "t-0 has 3 replicas but t-1 has 2; a move"},
		{withID(header("t", 2, 1)) + row("t", 0, "1", "1") + row("t", 1, "1,2", "1"), "t-1 has 2 replicas.*a move"},
		{throttled + row("t", 0, "9,2,1", "1,2"), "t-0 has broker 9 throttled and out of sync"},
		{row("t", 0, "1", "1") + row("t", 1, "1,2", "1"), "a move may be in flight"},
		{strings.TrimSuffix(row("t", 0, "1002", "10"), "\n"), "incomplete"},
		{strings.ReplaceAll(row("t", 0, "1", "1")+row("t", 1, "2", "2"), "\n", ""), "line break is missing"},
		{strings.ReplaceAll(described, "\n", ""), "line 1"},
		{"12:" + described, "prefixed"},
		{row("a\x07b", 0, "1", "1"), "line 1"},
		{row("$(id)", 0, "1", "1"), `contains '\$'`},
		{"orders\naudit\n", "not an assignment.*line 1 says: orders"},
		{current, "cut short"},
		{strings.Replace(generated, "7,8", "7,7", 1), "current assignment at line 3.*twice"},
		{generated + generated, "second run"},
		{generated + plan(entry), "several JSON objects"},
		{generated + rollbackAdvice, "both --generate and --execute"},
		{rollbackAdvice + "\n" + plan(entry), "rollback is missing"},
		{executed + "Error reassigning partition(s):\nt-0: no such broker\n", "Error reassigning"},
		{executed + "Failed to reassign partitions Map()\n", "Failed to reassign"},
		{"Partitions reassignment failed due to Broker list is empty\n", "Broker list is empty"},
		{"Metadata for all topics (from broker 1: a:9092/1):\n", "kcat -L -J"},
		{"% ERROR: Failed to acquire metadata: Local: Timed out\n", "Timed out"},
		{`{"originating_broker":{},"topics":[{"topic":"t","error":"Broker: Unknown topic or partition","partitions":[]}]}`, "could not list topic t.*Unknown topic"},
		{kcat(first + `,{"partition":2,"leader":1,"replicas":[{"id":1}],"isrs":[]}`), "partitions are missing"},
		{kcat(first + `,{"partition":1,"leader":1,"replicas":[{"id":9},{"id":1}],"isrs":[{"id":1}]}`), "a move may be in flight"},
		{kcat(`{"partition":0,"error":"Broker: Replica not available","leader":1,"replicas":[{"id":1}],"isrs":[]}`), "left a dead replica out"},
		{kcat(`{"partition":0,"leader":1,"replicas":[{}],"isrs":[]}`), `"replicas": missing`},
	} {
		t.Run(c[1], func(t *testing.T) { wantRefusal(t, c[0], c[1]) })
	}
}

func TestDetailsComeThrough(t *testing.T) {
	for file, want := range map[string]string{
		"describe-4.x-elr-empty-isr.txt": `{"version":1,"partitions":[
{"topic":"ledger","partition":0,"replicas":[1,2,3],"leader":-1,"isr":[]},
{"topic":"ledger","partition":1,"replicas":[4,5,6],"leader":4,"isr":[4,5,6]}
]}`,
		"describe-1.x-leader-minus-1.txt": `{"version":1,"partitions":[
{"topic":"2031","partition":0,"replicas":[3],"leader":-1,"isr":[]},
{"topic":"meter-reads","partition":0,"replicas":[3,1],"leader":-1,"isr":[3]},
{"topic":"meter-reads","partition":1,"replicas":[2,1],"leader":1,"isr":[1,2]}
]}`,
		"kcat-metadata.json": `{"version":1,"brokers":[{"id":1},{"id":2},{"id":3,"down":true}],"partitions":[
{"topic":"meter-reads","partition":0,"replicas":[2,1],"leader":1,"isr":[1,2]},
{"topic":"meter-reads","partition":1,"replicas":[3,1],"leader":-1,"isr":[3]}
]}`,
		"generate-4.x-real-logdirs.txt": `{"version":1,"partitions":[
{"topic":"door-events","partition":0,"replicas":[9,4],"from":[3,4]},
{"topic":"door-events","partition":1,"replicas":[4,9],"from":[4,3]}
]}`,
		"json-comments-bom-crlf.json": `{"version":1,"partitions":[
{"topic":"badge-swipes","partition":1,"replicas":[4,5,9]},
{"topic":"badge-swipes","partition":2,"replicas":[5,9,4],"log_dirs":["any","/srv//kafka-b","any"]}
]}`,
	} {
		doc, _, err := Parse([]byte(readTestdata(t, "inputs/"+file)))
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want+"\n", canonical(t, doc)); diff != "" {
			t.Errorf("%s: %s", file, diff)
		}
	}
}

func TestLogDirs(t *testing.T) {
	text := readTestdata(t, "log-dirs.txt")
	sizes, notes, err := ParseLogDirs([]byte(text))
	want := map[TopicPartition]int64{{"door-events", 0}: 7340032000, {"audit-2031", 10}: 2048}
	if err != nil || !cmp.Equal(sizes, want) || len(notes) != 1 || !strings.Contains(notes[0], "broker 5") {
		t.Errorf("read %v, %q, %v", sizes, notes, err)
	}
	for _, bad := range []string{
		text[:len(text)-20], text[:60], text + text, described, plan(entry),
		strings.Replace(text, "2048", "-1", 1), strings.Replace(text, "audit-2031-10", "audit", 1),
	} {
		if sizes, _, err := ParseLogDirs([]byte(bad)); err == nil {
			t.Errorf("read %v from %s", sizes, bad)
		}
	}
}

func TestScopes(t *testing.T) {
	for text, want := range map[string]*Scope{
		readTestdata(t, "topics-to-move.json"): {Topics: []string{"__consumer_offsets", "ledger"}},
		readTestdata(t, "election.json"):       {Partitions: []TopicPartition{{"door-events", 0}, {"ledger", 10}}},
		`{"cluster_id":"q","topics":[]}`:       {ClusterID: "q", Topics: []string{}},
		plan():                                 {Partitions: []TopicPartition{}, Document: &Document{Partitions: []Partition{}}},
		generated: {
			Partitions: []TopicPartition{{"t", 0}},
			Document:   &Document{Partitions: []Partition{{TopicPartition: TopicPartition{"t", 0}, Replicas: []BrokerID{1, 2}, From: []BrokerID{7, 8}}}},
		},

		`{"report":"status","topics":[]}`:          nil,
		`{"topics":[{"topic":"a b"}]}`:             nil,
		`{"topics":[{"name":"a"}]}`:                nil,
		plan(entry, `{"topic":"t","partition":1}`): nil,
	} {
		got, _, err := ParseScope([]byte(text))
		if diff := cmp.Diff(want, got); diff != "" || (err == nil) == (want == nil) {
			t.Errorf("%s: %v %s", text, err, diff)
		}
	}
}
