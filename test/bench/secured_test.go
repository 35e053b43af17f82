//go:build bench

package bench

import (
	"strings"
	"testing"

	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/sandbox"
)

func BenchmarkSecuredStart(b *testing.B) {
	files := harness.NewShell(b)
	files.Pipe(`openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost -keyout key.pem -out ca.pem &&
cat key.pem ca.pem >broker.pem && keytool -noprompt -importcert -file ca.pem -keystore trust.p12 -storepass fake-pass`).OK()
	const scram = "org.apache.kafka.common.security.scram.ScramLoginModule required"
	k := harness.Private(b, sandbox.Options{
		Generation: sandbox.Kafka4,
		Brokers:    sandbox.Brokers(1),
		Listeners:  []sandbox.Listener{{Name: "LOGIN", Protocol: "SASL_SSL", Host: "localhost"}},
		FormatArgs: []string{"--add-scram", "SCRAM-SHA-512=[name=oncall,password=fake-pass]"},
		Properties: sandbox.Properties{
			"ssl.keystore.type":                                  "PEM",
			"ssl.keystore.location":                              files.Path("broker.pem"),
			"sasl.enabled.mechanisms":                            "PLAIN,SCRAM-SHA-512",
			"listener.name.login.scram-sha-512.sasl.jaas.config": scram + ";",
			"listener.name.login.plain.sasl.jaas.config":         `org.apache.kafka.common.security.plain.PlainLoginModule required user_oncall="fake-pass";`,
		},
	})
	k.CreateTopic("orders", harness.Spread(12, 1, 1))
	address := strings.Replace(k.Sandbox.ListenerBootstrap("LOGIN"), "127.0.0.1", "localhost", 1)
	common := "bootstrap.servers=" + address + "\nsecurity.protocol=SASL_SSL\n"
	k.WriteFile("java.properties", common+"sasl.mechanism=SCRAM-SHA-512\nsasl.jaas.config="+scram+` username="oncall" password="fake-pass";`+
		"\nssl.truststore.password=fake-pass\nssl.truststore.location="+files.Path("trust.p12"))
	k.WriteFile("kcat.properties", common+"sasl.mechanisms=PLAIN\nsasl.username=oncall\nsasl.password=fake-pass\nssl.ca.location="+files.Path("ca.pem"))
	measure := func(command string) harness.Cost { return k.Measure(harness.Job{Pipeline: []string{command}}) }

	harness.Faster(b, "snapshot with SCRAM and a PKCS12 trust store", measure("kafka-assign-gen --no-sizes --command-config java.properties"),
		"kafka-topics.sh", measure("kafka-topics.sh --describe --command-config java.properties --bootstrap-server "+address), 20)
	harness.Faster(b, "snapshot with PLAIN over TLS", measure("kafka-assign-gen --no-sizes --command-config kcat.properties"),
		"kcat", measure("kcat -F kcat.properties -X broker.address.family=v4 -L -J"), 1)
}
