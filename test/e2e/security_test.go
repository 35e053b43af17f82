//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"example.com/kafka-pipekit/test/harness"
)

const (
	trustPEM = "ssl.truststore.type=PEM\nssl.truststore.location=@/ca.crt\n"
	trustJKS = "ssl.truststore.location=@/trust.jks\nssl.truststore.password=" + storeSecret + "\n"
	useTLS   = "security.protocol=SSL\n"
	keyJKS   = "ssl.keystore.location=@/client.jks\nssl.keystore.password=" + storeSecret + "\nssl.key.password=" + keySecret + "\n"
)

func scramLogin(mechanism, password string) string {
	return fmt.Sprintf("security.protocol = SASL_SSL \nsasl.mechanism: %s\nsasl.jaas.config=%s required \\\n    username=\"oncall\" \\\n    password=%q;\n", mechanism, scramModule, password)
}

func (k *securedKafka) oauthLogin(client, secret string) string {
	return fmt.Sprintf(`security.protocol=SASL_SSL
sasl.mechanism=OAUTHBEARER
sasl.login.callback.handler.class=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler
sasl.oauthbearer.token.endpoint.url=%s
sasl.jaas.config=%s required clientId=%q clientSecret=%q scope="kafka" extension_logicalCluster="one";
`, k.tokens.url, oauthModule, client, secret) + trustPEM
}

// inline continues each line after separator. Java needs real newlines in a chain.
func (k *securedKafka) inline(key, file, separator string) string {
	return key + "=" + strings.ReplaceAll(strings.TrimSpace(k.files.ReadFile(file)), "\n", separator+"\\\n  ") + "\n"
}

// snapshotsQuietly takes sizes too, so it reaches every broker at its advertised address.
func snapshotsQuietly(t *testing.T, shell *harness.Shell, arguments ...string) {
	t.Helper()
	result := noLeak(t, shell.Run("kafka-assign-gen", arguments...)).OK().StdoutHas(`"topic":"orders"`, `"size":`)
	if strings.Contains(result.Stderr, "warning") {
		t.Errorf("want no warning from %s", result)
	}
}

func testJavaFiles(t *testing.T, k *securedKafka) {
	for _, test := range []struct{ name, bootstrap, file string }{
		{"PLAIN, PEM trust store", k.byName("LOGIN"), plainLogin("SASL_SSL", "oncall") + trustPEM + "acks=all\n"},
		{"SCRAM-SHA-256, JKS trust store without its password", k.byName("LOGIN"),
			scramLogin("SCRAM-SHA-256", "scram-"+secretMark) + "ssl.truststore.location=@/trust.jks\n"},
		{"SCRAM-SHA-512, CRLF, no host name check", k.Sandbox.ListenerBootstrap("LOGIN"),
			strings.ReplaceAll(scramLogin("SCRAM-SHA-512", "scram-"+secretMark)+trustJKS+"ssl.endpoint.identification.algorithm=\n", "\n", "\r\n")},
		{"OAUTHBEARER", k.byName("LOGIN"), k.oauthLogin("pipekit", clientSecret)},
		{"host name in the common name, PKCS12 declared as JKS", k.byName("CN"),
			useTLS + "ssl.truststore.location=@/trust.p12\nssl.truststore.password=" + storeSecret},
		{"JKS key store with a key password", k.byName("MUTUAL"), useTLS + trustJKS + keyJKS},
		{"one PKCS12 file as both stores", k.byName("MUTUAL"), useTLS + fmt.Sprintf(
			"ssl.truststore.type=PKCS12\nssl.truststore.location=@/both.p12\nssl.truststore.password=%s\n"+
				"ssl.keystore.type=PKCS12\nssl.keystore.location=@/both.p12\nssl.keystore.password=%[1]s\n", storeSecret)},
		{"PEM file with an encrypted key", k.byName("MUTUAL"),
			useTLS + trustPEM + "ssl.keystore.type=PEM\nssl.keystore.location=@/client-3des.pem\nssl.key.password=" + keySecret},
		{"inline PEM", k.byName("MUTUAL"), useTLS + "ssl.truststore.type=PEM\nssl.keystore.type=PEM\n" + k.inline("ssl.truststore.certificates", "ca.crt", " ") +
			k.inline("ssl.keystore.key", "client.key", " ") + k.inline("ssl.keystore.certificate.chain", "client.crt", `\n`)},
	} {
		k.subtest(t, test.name, func(t *testing.T, k *securedKafka) {
			arguments := []string{"--bootstrap-server", test.bootstrap, "--command-config", k.clientFile(test.file)}
			k.Run("kafka-topics.sh", append(arguments, "--list")...).OK().StdoutHas("orders")
			snapshotsQuietly(t, k.Shell, append(arguments, "--trace")...)
		})
	}
}

func testKcatFiles(t *testing.T, k *securedKafka) {
	for _, test := range []struct{ name, listener, file string }{
		// Not SCRAM, which Kafka 4 refuses from the kcat of many distributions.
		{"PLAIN", "LOGIN", "security.protocol=sasl_ssl\nsasl.mechanisms=PLAIN\nsasl.username=oncall\nsasl.password=" + loginSecret},
		{"AES-encrypted key", "MUTUAL", "security.protocol=ssl\nssl.certificate.location=@/client.crt\nssl.key.location=@/client-aes.key\nssl.key.password=" + keySecret},
	} {
		k.subtest(t, test.name, func(t *testing.T, k *securedKafka) {
			file := k.clientFile("bootstrap.servers=" + k.byName(test.listener) + "\nssl.ca.location=@/ca.crt\n" + test.file + "\n")
			k.Run("kcat", "-F", file, "-L", "-m", "60", "-X", "broker.address.family=v4").OK().StdoutHas("orders")
			// The environment names the plaintext listener, where these files would fail.
			snapshotsQuietly(t, k.Shell, "--command-config", file)
			snapshotsQuietly(t, k.WithEnv("KAFKA_BOOTSTRAP_SERVER=", "KAFKA_COMMAND_CONFIG="+file))
		})
	}
}

func testOneLineCauses(t *testing.T, k *securedKafka) {
	const wrong = "wrong-" + secretMark
	login, secure, mutual := k.byName("LOGIN"), k.byName("TLS"), k.byName("MUTUAL")
	web := strings.TrimSuffix(strings.TrimPrefix(k.tokens.url, "http://"), "/token")
	otherCA := "ssl.truststore.location=@/other-ca.crt\n"
	for _, test := range []struct{ name, bootstrap, file, cause string }{
		{"wrong PLAIN password", login, strings.Replace(plainLogin("SASL_SSL", "oncall"), "fake", wrong, 1) + trustPEM, "wrong user name or password"},
		{"wrong SCRAM password", login, scramLogin("SCRAM-SHA-512", wrong) + trustPEM, "wrong user name or password"},
		{"wrong client secret", login, k.oauthLogin("pipekit", wrong), "answered 401 (invalid_client)"},
		{"token for another audience", login, k.oauthLogin("misdirected", clientSecret), "does not accept the OAuth token"},
		{"wrong store password", secure, useTLS + trustJKS + "ssl.truststore.password=" + wrong, "wrong or missing store password"},
		{"wrong key password", mutual, useTLS + trustJKS + keyJKS + "ssl.key.password=" + wrong, "wrong or missing ssl.key.password"},
		{"wrong PEM key password", mutual, useTLS + trustJKS + "ssl.keystore.location=@/client-3des.pem\nssl.key.password=" + wrong, "wrong or missing ssl.key.password"},
		{"unknown CA", secure, useTLS + otherCA, "unknown certificate authority"},
		{"unknown CA, no trust store", secure, useTLS, "ssl.truststore.location"},
		{"unknown CA, no host name check", secure, useTLS + otherCA + "ssl.endpoint.identification.algorithm=", "unknown certificate authority"},
		{"wrong host name", k.Sandbox.ListenerBootstrap("TLS"), useTLS + trustPEM, "the certificate is for localhost, *.kafka.test, not 127.0.0.1"},
		{"no client certificate", mutual, useTLS + trustPEM, "wants a client certificate"},
		{"foreign client certificate", mutual, useTLS + trustPEM + "ssl.keystore.location=@/stranger.pem", "does not trust the issuer"},
		{"plaintext to a TLS listener", secure, "", "TLS listener"},
		{"plaintext to a SASL listener", k.byName("CLEAR"), "", "wants a SASL login (PLAIN)"},
		{"TLS to a SASL listener", login, useTLS + trustPEM, "security.protocol=SASL_SSL"},
		{"TLS to a plaintext listener", k.Sandbox.Address(1), useTLS + trustPEM, "plaintext listener"},
		{"SASL to a plaintext listener", k.Bootstrap(), plainLogin("SASL_PLAINTEXT", "oncall"), "takes no SASL login"},
		{"mechanism that the listener lacks", k.byName("CLEAR"), scramLogin("SCRAM-SHA-256", wrong) + "security.protocol=SASL_PLAINTEXT", "takes PLAIN, not SCRAM-SHA-256"},
		{"HTTP port", web, "", "speaks HTTP"},
		{"TLS to an HTTP port", web, useTLS + trustPEM, "speaks HTTP"},
	} {
		k.subtest(t, test.name, func(t *testing.T, k *securedKafka) {
			// A retry until the deadline would outlast the harness's patience.
			failsInOneLine(t, k.Run("kafka-assign-gen", "--timeout", "1h", "--bootstrap-server", test.bootstrap, "--command-config", k.clientFile(test.file)), test.cause)
		})
	}
}

func testTunnel(t *testing.T, k *securedKafka) {
	one, two := k.Sandbox.ListenerAddress("TUNNEL", 1), k.Sandbox.ListenerAddress("TUNNEL", 2)
	shell := k.WithEnv("KAFKA_BOOTSTRAP_SERVER=one.kafka.test:9093", "KAFKA_COMMAND_CONFIG="+k.clientFile(useTLS+trustPEM))
	snapshotsQuietly(t, shell, "--connect-to", "one.kafka.test:9093="+one, "--connect-to", "two.kafka.test:9093="+two)
	snapshotsQuietly(t, shell.WithEnv("KAFKA_CONNECT_TO=one.kafka.test:9093="+one+",two.kafka.test:9093="+two))

	// The certificate has the tunnel's own name, localhost, which must not count.
	tunnel := "one.other.test:9093=" + strings.Replace(one, "127.0.0.1", "localhost", 1)
	failsInOneLine(t, shell.Run("kafka-assign-gen", "--bootstrap-server", "one.other.test:9093", "--connect-to", tunnel), "wrong host name", "not one.other.test")
}
