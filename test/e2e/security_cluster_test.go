//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/sandbox"
)

const (
	loginSecret = `fake;pass #1+/=` + secretMark
	plainModule = "org.apache.kafka.common.security.plain.PlainLoginModule"
	scramModule = "org.apache.kafka.common.security.scram.ScramLoginModule"
	oauthModule = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule"
)

// securedKafka has an authorizer and a listener of every kind. The user oncall
// may do anything, and the user limited what a test grants.
type securedKafka struct {
	*harness.Kafka
	files  *harness.Shell
	tokens *tokenEndpoint
}

// One cluster serves all, since starting it costs more than any of them.
func TestSecuredCluster(t *testing.T) {
	harness.Generations(t, func(t *testing.T, _ sandbox.Generation) {
		k := startSecured(t)
		k.CreateTopic("orders", harness.Assignment{{1, 2}, {2, 1}})
		k.subtest(t, "files that Java accepts", testJavaFiles)
		k.subtest(t, "files that kcat accepts", testKcatFiles)
		k.subtest(t, "one-line causes", testOneLineCauses)
		k.subtest(t, "tunnel", testTunnel)
		k.subtest(t, "long run", testLongRun)
		k.subtest(t, "hidden names", testHiddenNames)
		k.subtest(t, "least ACLs", testLeastACLs) // last: it leaves a broker dead
	}, sandbox.Kafka4)
}

func (k *securedKafka) subtest(t *testing.T, name string, test func(*testing.T, *securedKafka)) {
	t.Run(name, func(t *testing.T) { test(t, &securedKafka{k.For(t), k.files, k.tokens}) })
}

func startSecured(t *testing.T) *securedKafka {
	files := harness.NewShell(t)
	issueCertificates(t, files)
	tokens := startTokenEndpoint(t, files)
	keys := "file:" + files.Path("jwks.json")
	const scramSecret = "scram-" + secretMark
	options := sandbox.Options{
		Generation: sandbox.Kafka4,
		Brokers:    sandbox.Brokers(1, 2),
		Listeners: []sandbox.Listener{
			{Name: "TLS", Protocol: "SSL", Host: "localhost"},
			{Name: "CN", Protocol: "SSL", Host: "localhost"},
			{Name: "MUTUAL", Protocol: "SSL", Host: "localhost"},
			{Name: "LOGIN", Protocol: "SASL_SSL", Host: "localhost"},
			{Name: "CLEAR", Protocol: "SASL_PLAINTEXT"},
			{Name: "BRIEF", Protocol: "SASL_PLAINTEXT"},
			{Name: "TUNNEL", Protocol: "SSL", Advertised: map[assign.BrokerID]string{1: "one.kafka.test:9093", 2: "two.kafka.test:9093"}},
		},
		Properties: sandbox.Properties{
			"authorizer.class.name":                                              "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
			"super.users":                                                        "User:ANONYMOUS;User:oncall;User:CN=client",
			"ssl.keystore.type":                                                  "PEM",
			"ssl.keystore.location":                                              files.Path("broker.pem"),
			"ssl.truststore.type":                                                "PEM",
			"ssl.truststore.location":                                            files.Path("ca.crt"),
			"sasl.enabled.mechanisms":                                            "PLAIN",
			"sasl.oauthbearer.jwks.endpoint.url":                                 keys,
			"sasl.oauthbearer.expected.audience":                                 "kafka",
			"sasl.oauthbearer.expected.issuer":                                   "test",
			"listener.name.cn.ssl.keystore.location":                             files.Path("common-name.pem"),
			"listener.name.mutual.ssl.client.auth":                               "required",
			"listener.name.clear.plain.sasl.jaas.config":                         plainUsers,
			"listener.name.brief.plain.sasl.jaas.config":                         plainUsers,
			"listener.name.brief.connections.max.reauth.ms":                      "2000",
			"listener.name.login.plain.sasl.jaas.config":                         plainUsers,
			"listener.name.login.sasl.enabled.mechanisms":                        "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
			"listener.name.login.scram-sha-256.sasl.jaas.config":                 scramModule + " required;",
			"listener.name.login.scram-sha-512.sasl.jaas.config":                 scramModule + " required;",
			"listener.name.login.oauthbearer.sasl.jaas.config":                   oauthModule + ` required unsecuredLoginStringClaim_sub="broker";`,
			"listener.name.login.oauthbearer.connections.max.reauth.ms":          "3600000",
			"listener.name.login.oauthbearer.sasl.server.callback.handler.class": "org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallbackHandler",
		},
		BrokerProperties: map[assign.BrokerID]sandbox.Properties{2: {"connections.max.idle.ms": "4000"}},
		JVMOptions:       []string{"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=" + keys},
		FormatArgs: []string{
			"--add-scram", "SCRAM-SHA-256=[name=oncall,password=" + scramSecret + "]",
			"--add-scram", "SCRAM-SHA-512=[name=oncall,password=" + scramSecret + "]",
		},
	}
	makeStores(files)
	k := harness.Private(t, options)
	k.Shell = k.WithEnv("KAFKA_OPTS=-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=" + tokens.url)
	return &securedKafka{k, files, tokens}
}

var plainUsers = fmt.Sprintf("%s required user_oncall=%q user_limited=%[2]q;", plainModule, loginSecret)

func plainLogin(protocol, user string) string {
	return fmt.Sprintf("security.protocol=%s\nsasl.mechanism=PLAIN\nsasl.jaas.config=%s required username='%s' password='%s';\n", protocol, plainModule, user, loginSecret)
}

// byName lists a listener's addresses by the name in the brokers' certificate.
func (k *securedKafka) byName(listener string) string {
	return strings.ReplaceAll(k.Sandbox.ListenerBootstrap(listener), "127.0.0.1", "localhost")
}

// clientFile writes client.properties. In its text, @/ is the directory of the stores.
func (k *securedKafka) clientFile(text string) string {
	return k.WriteFile("client.properties", strings.ReplaceAll(text, "@/", k.files.Dir+"/"))
}

// noLeak checks a run for secrets, keys and tokens.
func noLeak(t *testing.T, result harness.Result) harness.Result {
	t.Helper()
	for _, mark := range []string{secretMark, "MII", "eyJ"} {
		if strings.Contains(result.Stderr, mark) || strings.Contains(result.Stdout, secretMark) {
			t.Errorf("a secret in the output of %s", result)
		}
	}
	return result
}

// failsInOneLine requires a failure whose whole output is one line with these texts.
func failsInOneLine(t *testing.T, result harness.Result, texts ...string) {
	t.Helper()
	noLeak(t, result).Exits(1).StderrHas(texts...)
	if result.Stdout != "" || strings.Count(result.Stderr, "\n") != 1 {
		t.Errorf("want one line on standard error alone from %s", result)
	}
	t.Log(strings.TrimSpace(result.Stderr))
}
