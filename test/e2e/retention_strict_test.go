//go:build e2e

package e2e

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/sandbox"
)

// This cluster has ACLs, and checks retention seldom enough to show whether a hold waits for it.
func TestRetentionOnAStrictCluster(t *testing.T) {
	options := sandbox.Options{
		Brokers:   sandbox.Brokers(1, 9),
		Listeners: []sandbox.Listener{{Name: "CLEAR", Protocol: "SASL_PLAINTEXT"}},
		Properties: sandbox.Properties{
			"log.retention.check.interval.ms":            "8000",
			"authorizer.class.name":                      "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
			"super.users":                                "User:ANONYMOUS",
			"sasl.enabled.mechanisms":                    "PLAIN",
			"listener.name.clear.plain.sasl.jaas.config": plainUsers,
		},
	}
	harness.EachPrivate(t, options, func(t *testing.T, k *harness.Kafka) {
		t.Run("documented ACLs", func(t *testing.T) { retentionACLs(t, k.For(t)) })
		t.Run("waits for the check", func(t *testing.T) { retentionSettles(t, k.For(t)) })
	}, sandbox.Kafka4)
}

func retentionACLs(t *testing.T, k *harness.Kafka) {
	k.CreateTopic("granted", harness.Assignment{{1}}, dayRetention)
	k.Produce("granted", 0, 5)
	k.Commit("billing", "granted", 0, 5)
	documented := []aclRule{
		"Describe topic granted", "DescribeConfigs topic granted", "AlterConfigs topic granted",
		"Describe cluster", "Describe group *", "Describe topic __consumer_offsets",
		"Create topic _pipekit_journal", "Describe topic _pipekit_journal", "DescribeConfigs topic _pipekit_journal",
		"Read topic _pipekit_journal", "Write topic _pipekit_journal",
	}
	limited := limitedShell(k)
	const lower = "lower --to 30m --topic granted --for 1h --detach --execute"
	without := func(rule aclRule) harness.Result {
		setACLs(t, k, slices.DeleteFunc(slices.Clone(documented), func(r aclRule) bool { return r == rule })...)
		defer awaitRetention(t, k, "granted", "86400000")
		return toggle(limited, lower)
	}
	without("Create topic _pipekit_journal").Exits(1).StderrHas("Create on the topic", "--state-dir")
	without("Describe group *").Exits(3).StderrHas("could not be checked")
	without("AlterConfigs topic granted").Exits(1).StderrHas("AlterConfigs on the topic")
	toggle(limited, "status").OK().StdoutHas(`"records":[]`)

	setACLs(t, k, documented...)
	toggle(limited, lower).OK().StderrHas("--command-config " + k.Path("limited.properties"))
	awaitRetention(t, k, "granted", "1800000")
	setACLs(t, k, slices.Concat(documented, []aclRule{"deny AlterConfigs topic granted"})...)
	toggle(limited, "restore --all").Exits(1).StderrHas("cannot restore")
	setACLs(t, k, documented...)
	toggle(limited, "restore --all").OK().StderrHas("restored to 1d")
	awaitRetention(t, k, "granted", "86400000")
}

func retentionSettles(t *testing.T, k *harness.Kafka) {
	k.CreateTopic("orders", harness.Assignment{{1}}, dayRetention)
	k.ProduceRecords("orders", 0, harness.Records{Count: 10, Time: time.Now().Add(-2 * time.Hour)})
	awaitRetentionChecks(t, k) // so the next check is far off
	plan := harness.PlanJSON(harness.Move{Topic: "orders", Replicas: []int32{9}})
	hold := startToggle(k.WithStdin(plan), "lower --to 30m --execute --accept-data-loss")
	hold.WaitStdout(`"orders"`)
	if start, _ := k.Offsets("orders", 0); start != 10 {
		t.Errorf("the plan was passed on with the log starting at %d", start)
	}
	hold.Signal(syscall.SIGTERM)
	hold.Wait().Exits(1).StderrHas("Waiting up to", "restored to 1d")
}
