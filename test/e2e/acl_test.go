//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/kafka-pipekit/test/harness"
)

// documentedRun is a row of the table in docs/acls.md, so the page cannot drift from what works.
type documentedRun struct {
	command string
	rules   []aclRule
}

func documentedRuns(t *testing.T) map[string]documentedRun {
	page := orFatal(os.ReadFile(filepath.Join(harness.Root(t), "docs", "acls.md")))(t)
	runs := map[string]documentedRun{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(kafka-[^`]+)` \\| (`.*`) \\|$").FindAllStringSubmatch(string(page), -1) {
		run := documentedRun{command: row[1]}
		for rule := range strings.SplitSeq(row[2], ", ") {
			run.rules = append(run.rules, aclRule(strings.Trim(rule, "`")))
		}
		runs[run.command] = run
	}
	return runs
}

// aclJob is a documented command, and what makes it worth running.
type aclJob struct {
	command string
	flags   string // that need no further permission
	// prepare gives the command work to do on the topic, and done checks that it did.
	prepare func(topic string)
	done    func(topic string)
	exit    int
}

// implied is what an operation brings with it. Taking a rule away leaves that,
// so that the denial is about the rule itself.
var impliedOperations = map[string]string{"Alter": "Describe", "Read": "Describe", "Write": "Describe", "AlterConfigs": "DescribeConfigs"}

// checkLeastACLs runs a job without each of its rules, and then with all.
// topicFor names the topic for each attempt.
func checkLeastACLs(t *testing.T, k *securedKafka, run documentedRun, job aclJob, topicFor func(attempt int) string) {
	attempt := func(number int, rules []aclRule) (harness.Result, string) {
		topic := topicFor(number)
		names := strings.NewReplacer("TOPIC", topic, "GROUP", "billing", "PLAN", "plan.json")
		if job.prepare != nil {
			job.prepare(topic)
		}
		var named []aclRule
		for _, rule := range rules {
			named = append(named, aclRule(names.Replace(string(rule))))
		}
		setACLs(t, k.Kafka, named...)
		return noLeak(t, limitedShell(k.Kafka).Pipe(names.Replace(job.command)+" "+job.flags)), topic
	}
	for i, rule := range run.rules {
		words := strings.Fields(string(rule))
		fewer := slices.Delete(slices.Clone(run.rules), i, i+1)
		if implied := impliedOperations[words[0]]; implied != "" {
			fewer = append(fewer, aclRule(strings.Replace(string(rule), words[0], implied, 1)))
		}
		result, _ := attempt(i, fewer)
		t.Logf("without %s: exit code %d: %s", rule, result.Code, result.Stderr)
		denial := regexp.MustCompile(`\b` + words[0] + `\s+on\s+(the\s+cluster\s+and\s+on\s+)?(the|every)\s+` + words[1])
		if !denial.MatchString(result.Stderr) {
			t.Errorf("without %q, want it named by %s", rule, result)
		}
	}
	result, topic := attempt(len(run.rules), run.rules)
	if result.Exits(job.exit); strings.Contains(result.Stderr, "ACL") {
		t.Errorf("want no word of ACLs from %s", result)
	}
	if job.done != nil {
		job.done(topic)
	}
}

func testLeastACLs(t *testing.T, k *securedKafka) {
	runs := documentedRuns(t)
	check := func(topicFor func(int) string, jobs func(*testing.T, *securedKafka) []aclJob) {
		for i, job := range jobs(t, k) {
			run, documented := runs[job.command]
			if delete(runs, job.command); !documented {
				t.Fatalf("docs/acls.md has no row for %s", job.command)
			}
			k.subtest(t, job.command, func(t *testing.T, k *securedKafka) { checkLeastACLs(t, k, run, jobs(t, k)[i], topicFor) })
		}
	}
	k.CreateTopic("__consumer_offsets", harness.Assignment{{1}}, "cleanup.policy=compact") // so that it outlives broker 2
	k.CreateTopic("work", harness.Assignment{{1, 2}})
	k.Produce("work", 0, 10)
	k.Commit("billing", "work", 0, 10)
	check(func(int) string { return "work" }, jobsOnAHealthyCluster)
	k.subtest(t, "no claim of safety", testNoClaimUnderHidingACLs)
	for _, record := range k.Consume("_pipekit_journal", 0) {
		if strings.Contains(string(record.Key)+string(record.Value), secretMark) {
			t.Errorf("a secret in the journal: %s", record.Value)
		}
	}

	outage := func(attempt int) string { return fmt.Sprint("outage-", attempt) }
	k.DeleteTopics("_pipekit_journal") // it would lose its leader too
	makeLeaderless(k.Kafka, outage(0), outage(1), outage(2), outage(3), outage(4), outage(5))
	waitCoordinators(t, k.Kafka)
	check(outage, jobsInAnOutage)
	k.CreateTopic("stuck", harness.Assignment{{1}})
	check(func(int) string { return "stuck" }, jobsOnAStuckMove)
	for command := range runs {
		t.Errorf("no test runs %s", command)
	}
}

// makeLeaderless leaves broker 2 dead, and the only one in sync for these topics.
func makeLeaderless(k *harness.Kafka, topics ...string) {
	assignments := map[string]harness.Assignment{}
	for _, topic := range topics {
		assignments[topic] = harness.Assignment{{2, 1}}
	}
	k.CreateTopics(assignments)
	for _, topic := range topics {
		k.Produce(topic, 0, 3)
	}
	k.Stop(1)
	for _, topic := range topics {
		k.WaitISR(topic, 0, 2)
	}
	k.Kill(2)
	k.StartBrokers(1)
	k.WaitElections()
	for _, topic := range topics {
		k.WaitLeader(topic, 0, -1)
	}
}

func testNoClaimUnderHidingACLs(t *testing.T, k *securedKafka) {
	limited := limitedShell(k.Kafka)
	k.DeleteTopics("orders")
	k.CreateTopic("hidden", harness.Assignment{{2}})
	k.CreateTopic("seen", harness.Assignment{{2}})
	k.Produce("seen", 0, 10)
	k.Commit("hidden", "seen", 0, 1)
	setACLs(t, k.Kafka, "All cluster", "All topic seen", "All group billing")

	k.WriteFile("plan.json", `{"partitions":[{"topic":"seen","partition":0,"from":[2],"replicas":[1]}]}`)
	if drain := limited.Run("kafka-assign-apply", "--execute", "plan.json").OK().StderrHas("Broker 2 may still hold"); strings.Contains(drain.Stderr, "holds nothing") {
		t.Errorf("want no claim from %s", drain)
	}

	forecast := limited.Run("kafka-unclean-fix", "--if-down", "2")
	if forecast.Code == 0 || strings.Contains(forecast.Stderr, "Safe") || !strings.Contains(forecast.Stderr, "every topic") {
		t.Errorf("want no claim from %s", forecast)
	}

	setACLs(t, k.Kafka, "AlterConfigs cluster", "All topic *", "All group billing")
	lowering := limited.Run("kafka-retention-toggle", "lower", "--topic", "seen", "--to", "1h", "--for", "1h", "--detach", "--execute").StderrHas("ACL")
	if config := k.TopicConfig("seen"); len(config) > 0 || lowering.Code == 0 {
		t.Errorf("the config is %v after %s", config, lowering)
	}
}
