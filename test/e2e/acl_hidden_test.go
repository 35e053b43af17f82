//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"

	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/test/harness"
)

type hiding struct{ topics, groups bool }

func mayHide(t *testing.T, c *watchedCluster) hiding {
	t.Helper()
	return hiding{orFatal(c.MayHideTopics(t.Context()))(t), orFatal(c.MayHideGroups(t.Context()))(t)}
}

func TestNothingIsHiddenWithoutAnAuthorizer(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		c := openWatched(t, k.Sandbox.Address(1), cluster.Security{})
		if got := mayHide(t, c); got != (hiding{}) {
			t.Errorf("may hide %+v", got)
		}
		if c.count("DescribeACLs") != 2 || c.count("Metadata") != 1 || c.count("DescribeGroups") != 0 {
			t.Errorf("want one request a check, got %v", c.requests)
		}
	})
}

func testHiddenNames(t *testing.T, k *securedKafka) {
	everything := []aclRule{"Describe cluster", "Describe topic *", "Describe group *"}
	with := func(rules ...aclRule) []aclRule { return slices.Concat(everything, rules) }
	checkHiding(t, k.Kafka, []hidingCase{
		{nil, hiding{true, true}},
		{everything, hiding{}},
		{[]aclRule{"Alter cluster", "Read topic *", "Read group *"}, hiding{}},
		{[]aclRule{"Describe topic *", "Describe group *"}, hiding{true, true}},
		{[]aclRule{"Describe cluster", "Describe topic orders", "Describe group *"}, hiding{topics: true}},
		{[]aclRule{"Describe cluster", "Describe topic *", "Describe group pipe*"}, hiding{groups: true}},
		{with("deny Describe topic orders"), hiding{topics: true}},
		{with("deny All topic ord*", "deny Describe group billing"), hiding{true, true}},
		{with("deny Describe group bill*"), hiding{groups: true}},
		{with("other deny All topic orders", "other deny All group bill*", "deny Read topic orders"), hiding{}},
	})
	setACLs(t, k.Kafka, "other Read topic orders", "other deny All group billing")
	if got := mayHide(t, openWatched(t, k.Sandbox.ListenerAddress("CLEAR", 1), asPlainUser("oncall"))); got != (hiding{}) {
		t.Errorf("from a super user, may hide %+v", got)
	}
}

type hidingCase struct {
	rules []aclRule
	want  hiding
}

// checkHiding expects a topic named orders.
func checkHiding(t *testing.T, k *harness.Kafka, cases []hidingCase) {
	topics := k.Topics()
	c := openWatched(t, k.Sandbox.ListenerAddress("CLEAR", 1), asPlainUser("limited"))
	for _, test := range cases {
		setACLs(t, k, test.rules...)
		if got := mayHide(t, c); got != test.want {
			t.Errorf("under %q, may hide %+v, want %+v", test.rules, got, test.want)
		}
		snapshot := limitedShell(k).Run("kafka-assign-gen", "--no-sizes")
		warned := strings.Contains(snapshot.Stderr, "ACLs may hide topics")
		if warned != test.want.topics || !warned && !strings.Contains(snapshot.Stdout, "orders") {
			t.Errorf("under %q: %s", test.rules, snapshot)
		}
	}
	if now := k.Topics(); !slices.Equal(now, topics) {
		t.Errorf("the probes changed the topics from %v to %v", topics, now)
	}
}
