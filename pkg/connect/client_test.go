package connect

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"example.com/kafka-pipekit/pkg/cluster"
)

// pathAsContent opens nothing.
func pathAsContent(path string) ([]byte, error) { return []byte(path), nil }

func storeAt(key, path, password, keyPassword string) *cluster.Store {
	return &cluster.Store{Name: key + " " + shown(path), Data: []byte(path), Password: password, KeyPassword: keyPassword}
}

func sample(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name+".properties"))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestSamplesHoweverSaved(t *testing.T) {
	const trust, key, password = "ssl.truststore.location", "ssl.keystore.location", "fake-store-pass"
	inline := "-----BEGIN CERTIFICATE----- bm90IGEgcmVhbCBjZXJ0aWZpY2F0ZSwg b25seSBpdHMgc2hhcGU= -----END CERTIFICATE-----"
	for name, want := range map[string]clientFile{
		"cloud-plain": {bootstrap: []string{"broker.example.com:9092"}, security: cluster.Security{
			TLS: &cluster.TLS{}, SASL: &cluster.SASL{Mechanism: "PLAIN", Name: "FAKEKEY", Secret: "fake+pass/with=signs"},
		}},
		"scram-jks-multiline": {security: cluster.Security{
			TLS:  &cluster.TLS{Trust: storeAt(trust, `C:\kafka\trust.jks`, password, ""), AnyHostName: true},
			SASL: &cluster.SASL{Mechanism: "SCRAM-SHA-512", Name: "oncall", Secret: "fake;pass #1"},
		}},
		"mtls-pkcs12": {security: cluster.Security{TLS: &cluster.TLS{
			Trust: storeAt(trust, "certs/trust.jks", password, ""), Key: storeAt(key, "certs/oncall.p12", password, password),
		}}},
		"pem-inline": {security: cluster.Security{TLS: &cluster.TLS{
			Trust: &cluster.Store{Name: "ssl.truststore.certificates", Data: []byte(inline)}, Key: storeAt(key, "certs/oncall-key-and-chain.pem", "", ""),
		}}},
		"librdkafka": {bootstrap: []string{"127.0.0.1:9094"}, security: cluster.Security{
			TLS:  &cluster.TLS{Trust: storeAt("ssl.ca.location", "certs/ca.pem", "", "")},
			SASL: &cluster.SASL{Mechanism: "SCRAM-SHA-256", Name: "oncall", Secret: "fake-pass"},
		}},
	} {
		text := strings.ReplaceAll(sample(t, name), "\r\n", "\n")
		crlf := strings.ReplaceAll(text, "\n", "\r\n")
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
		for way, saved := range map[string]string{"LF": text, "CRLF": crlf, "mark": "\ufeff" + text, "UTF-16": utf16, "no last newline": strings.TrimSpace(text)} {
			got, err := parseClientFile([]byte(saved), pathAsContent)
			if diff := cmp.Diff(want, got, cmp.AllowUnexported(clientFile{})); err != nil || diff != "" {
				t.Errorf("%s, %s: %v\n%s", name, way, err, diff)
			}
		}
	}
}

const (
	plain     = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n"
	plainJAAS = plain + "sasl.jaas.config=a.Module required username=u "
	oauth     = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER\n"
)

func TestPasswords(t *testing.T) {
	for file, want := range map[string]string{
		plainJAAS + `password="${HOME} ${";`:                      "${HOME} ${",
		plainJAAS + `password="a\\\\b\\"c";`:                      `a\b"c`,
		plainJAAS + `password='it"s // /* ;' ;  `:                 `it"s // /* ;`,
		plainJAAS + `/* old */ password = bare-word_1`:            "bare-word_1",
		plainJAAS + `password="\\101\\t\\400";`:                   "A\t 0",
		plainJAAS + `password="p\u00e4ss";`:                       "päss",
		plainJAAS + `password="\uD83D\udd11 \\\\ud83d\\\\udd11";`: `🔑 \ud83d\udd11`,
		plainJAAS + "password=\"p\xe4ss\";":                       "päss",
		"\ufeff" + plainJAAS + `password="päss";`:                 "päss",
		"sasl.username=u\nsasl.password=pä\\uss=\\\n" + plain:     `pä\uss=\`,
		plain + "sasl.username=u\nsasl.password= #not comment":    "#not comment",
	} {
		if got, err := parseClientFile([]byte(file), pathAsContent); err != nil || got.security.SASL.Secret != want || got.hint != "" {
			t.Errorf("%q: got %+v, hint %q, %v; want %q", file, got.security.SASL, got.hint, err, want)
		}
	}
}

func TestUTF8WithoutMarkIsReadAsJavaDoesWithAHint(t *testing.T) {
	got, err := parseClientFile([]byte(plainJAAS+`password="päss";`), pathAsContent)
	if err != nil || got.security.SASL.Secret != "pÃ¤ss" || !strings.Contains(got.hint, "sasl.jaas.config is read as ISO-8859-1") {
		t.Errorf("got %+v, hint %q, %v", got.security.SASL, got.hint, err)
	}
}

func TestOAuthSpellings(t *testing.T) {
	const file = oauth + "sasl.oauthbearer.token.endpoint.url=https://id.example.com/token\n"
	want := &cluster.SASL{Mechanism: "OAUTHBEARER", Name: "id", Secret: "pw", OAuth: cluster.OAuth{
		TokenURL: &url.URL{Scheme: "https", Host: "id.example.com", Path: "/token"}, Scope: "kafka", Extensions: map[string]string{"pool": "p1"},
	}}
	for _, spelling := range []string{
		`sasl.jaas.config=a.Module required clientId="id" clientSecret="pw" scope="kafka" extension_pool="p1";`,
		"sasl.oauthbearer.client.credentials.client.id=id\nsasl.oauthbearer.client.credentials.client.secret=pw\nsasl.oauthbearer.scope=kafka\nsasl.jaas.config=a.Module required extension_pool=p1;",
		"sasl.oauthbearer.method=oidc\nsasl.oauthbearer.client.id=id\nsasl.oauthbearer.client.secret=pw\nsasl.oauthbearer.scope=kafka\nsasl.oauthbearer.extensions=pool=p1",
	} {
		got, err := parseClientFile([]byte(file+spelling), pathAsContent)
		if diff := cmp.Diff(want, got.security.SASL); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", spelling, err, diff)
		}
	}
}

var refusals = map[string]string{
	"security.protocol=SASL_SSL":                                       "GSSAPI",
	"security.protocol=SASL_SSL\nsasl.mechanism=GSSAPI":                "sasl.mechanism GSSAPI is not supported",
	"security.protocol=TLS":                                            "security.protocol TLS is none of",
	"security.protocol=SSL ssl.key.password=s3cr3t":                    "not shown",
	"security.protocol=SSL\nssl.keystore.type=PKCS11":                  "PKCS11 is not supported",
	"security.protocol=SSL\nssl.keystore.key=s3cr3t":                   "needs its certificate",
	"security.protocol=SSL\nssl.endpoint.identification.algorithm=off": "must be https",
	"security.protocol=SSL\nssl.keystore.location=-----BEGIN s3cr3t":   "not PEM text",
	"security.protocol=SSL\nssl.keystore.location=a \\\nssl.x=s3cr3t":  "no such file",
	"security.protocol=SSL\nssl.truststore.location=C:\\users\\s3cr3t": "line 2",
	"a=b\n=s3cr3t": "line 2",
	"bootstrap.servers=a:1 \\\nssl.key.password=s3cr3t":          "bootstrap.servers is not a list",
	"KafkaClient {\n a.Module required password=\"s3cr3t\";\n};": "JAAS file",
	"s\x00e\x00c\x00":                                                     "UTF-16",
	"zookeeper.digest.password=s3cr3t":                                    "go together",
	plainJAAS + "\n  password=\"s3cr3t\";":                                "must end in a backslash",
	plainJAAS + "\\ \n  password=\"s3cr3t\";":                             "no space after it",
	plainJAAS + `password="s3cr3t;`:                                       "option 2: its closing quote is missing",
	plainJAAS + `password="a"s3cr3t";`:                                    "option 3 is not",
	plainJAAS + `password=“s3cr3t”;`:                                      "straight quotes",
	plainJAAS + `password=a/s3cr3t;`:                                      "straight quotes",
	plainJAAS + `password=a;s3cr3t;`:                                      "follows the semicolon",
	plainJAAS + `password="s3cr3t" tokenauth=true;`:                       "delegation tokens",
	plainJAAS + "password=\"${env:PW}\";\nconfig.providers=env":           "config.providers is not supported",
	plain + `sasl.jaas.config="a.Module required password='s3cr3t';"`:     "no quotes around the whole",
	oauth + "sasl.jaas.config=a.Module required;":                         "client credentials only",
	oauth + "sasl.login.callback.handler.class=com.example.Handler":       "com.example.Handler is a Java plugin",
	oauth + "sasl.jaas.config=a required clientId=a clientSecret=s3cr3t;": "token.endpoint.url",
}

func TestRefusalsNameTheCauseAndNoSecret(t *testing.T) {
	check := func(file, cause string) {
		_, err := parseClientFile([]byte(file), readStore)
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%q: got %v, want %q", file, err, cause)
		}
	}
	for file, cause := range refusals {
		check(file, cause)
	}
	check(sample(t, "msk-iam"), "sasl.mechanism AWS_MSK_IAM is not supported")
}

func FuzzClientFile(f *testing.F) {
	for file := range refusals {
		f.Add([]byte(file))
	}
	for _, name := range []string{"cloud-plain", "librdkafka", "mtls-pkcs12", "pem-inline", "scram-jks-multiline"} {
		f.Add([]byte(sample(f, name)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := parseClientFile(data, pathAsContent)
		if err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("more than one line: %q", err)
		}
		if login := file.security.SASL; err == nil && login != nil && (login.Name == "" || login.Secret == "") {
			t.Errorf("accepted a login without credentials: %+v", login)
		}
	})
}
