//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/go-zookeeper/zk"

	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/sandbox"
)

const zooKeeperSecret = "zoo:" + secretMark

// The brokers log in to ZooKeeper with SASL and lock their nodes, as Kafka's
// manual has it. Generation 2 is the one where the tools write nodes.
func TestSecuredZooKeeperCluster(t *testing.T) {
	harness.Generations(t, func(t *testing.T, generation sandbox.Generation) {
		k := startOnSecuredZooKeeper(t, generation)
		k.CreateTopic("orders", harness.Assignment{{1}})
		t.Run("finds the secured listener", func(t *testing.T) {
			k := k.For(t)
			file := k.WriteFile("client.properties", plainLogin("SASL_PLAINTEXT", "oncall"))
			arguments := []string{"--zookeeper", "zookeeper.test:2181", "--connect-to", "zookeeper.test:2181=" + k.Sandbox.ZooKeeper(), "--command-config", file}
			snapshotsQuietly(t, k.Shell, arguments...)
			k.Run("kafka-assign-gen", append(arguments, "--trace")...).StderrHas("SASLAuthenticate")
		})
		t.Run("hidden names", func(t *testing.T) {
			// Here a resource that has no ACL is open to all.
			checkHiding(t, k.For(t), []hidingCase{
				{nil, hiding{}},
				{[]aclRule{"other Read topic orders"}, hiding{topics: true}},
				{[]aclRule{"other Read group bill*"}, hiding{groups: true}},
				{[]aclRule{"other Read topic orders", "Describe topic *"}, hiding{}},
				{[]aclRule{"other Alter cluster"}, hiding{true, true}},
			})
		})
		t.Run("new nodes", func(t *testing.T) { testNewNodesStaySecured(t, k.For(t)) })
	}, sandbox.Kafka2)
}

func startOnSecuredZooKeeper(t *testing.T, generation sandbox.Generation) *harness.Kafka {
	jaas := harness.NewShell(t).WriteFile("jaas.conf", `
Server { org.apache.zookeeper.server.auth.DigestLoginModule required user_kafka="fake"; };
Client { org.apache.zookeeper.server.auth.DigestLoginModule required username="kafka" password="fake"; };`)
	return harness.Private(t, sandbox.Options{
		Generation: generation,
		Brokers:    sandbox.Brokers(1, 2),
		Listeners:  []sandbox.Listener{{Name: "CLEAR", Protocol: "SASL_PLAINTEXT"}},
		Properties: sandbox.Properties{
			"zookeeper.set.acl":                          "true",
			"authorizer.class.name":                      "kafka.security.auth.SimpleAclAuthorizer",
			"allow.everyone.if.no.acl.found":             "true",
			"super.users":                                "User:ANONYMOUS;User:oncall",
			"sasl.enabled.mechanisms":                    "PLAIN",
			"listener.name.clear.plain.sasl.jaas.config": plainUsers,
		},
		CoordinatorProperties: sandbox.Properties{"authProvider.1": "org.apache.zookeeper.server.auth.SASLAuthenticationProvider"},
		JVMOptions: []string{
			"-Djava.security.auth.login.config=" + jaas,
			"-Dzookeeper.DigestAuthenticationProvider.superDigest=" + zk.DigestACL(zk.PermAll, "super", "fake")[0].ID,
		},
	})
}

func testNewNodesStaySecured(t *testing.T, k *harness.Kafka) {
	const node = "/admin/reassign_partitions"
	super := k.ZooKeeper()
	if err := super.AddAuth("digest", []byte("super:fake")); err != nil {
		t.Fatal(err)
	}
	secured, _, err := super.GetACL("/admin")
	if err != nil {
		t.Fatal(err)
	}
	secured = append(secured, zk.DigestACL(zk.PermAll&^zk.PermAdmin, "oncall", zooKeeperSecret)...)
	orFatal(super.SetACL("/admin", secured, -1))(t)

	k.WriteFile("plan.json", `{"partitions":[{"topic":"orders","partition":0,"replicas":[2]}]}`)
	apply := func(password string) *harness.Process {
		file := k.WriteFile("zookeeper.properties", fmt.Sprintf("zookeeper.digest.username=oncall\nzookeeper.digest.password=%s\n", password))
		return k.Start("kafka-assign-apply", "--command-config", file, "--execute", "plan.json")
	}
	k.Run("kafka-assign-apply", "--execute", "plan.json").Exits(1).StderrHas("denied by an ACL; set zookeeper.digest.username")
	noLeak(t, apply("wrong-"+secretMark).Wait()).Exits(1).StderrHas("zookeeper.digest.password is wrong")

	k.ProduceRecords("orders", 0, harness.Records{Count: 1000, Size: 10_000})
	for _, config := range []string{"/config/topics", "/config/topics/orders", "/config/brokers", "/config/changes"} {
		orFatal(super.SetACL(config, zk.WorldACL(zk.PermAll), -1))(t) // the harness throttles anonymously
	}
	k.Throttle(1, "orders")
	moving := apply(zooKeeperSecret)
	var got []zk.ACL
	harness.Eventually(t, func() (err error) {
		if !moving.Running() {
			t.Fatalf("ended early: %s", moving.Wait())
		}
		got, _, err = super.GetACL(node)
		return err
	})
	if !slices.Equal(got, secured) {
		t.Errorf("%s has the ACL %v, want %v", node, got, secured)
	}
	if _, err := k.ZooKeeper().Set(node, nil, -1); !errors.Is(err, zk.ErrNoAuth) {
		t.Errorf("an anonymous write gave %v", err)
	}
	k.ClearThrottles("orders")
	noLeak(t, moving.Wait()).OK()
	k.WaitReplicas("orders", 0, 2)
}
