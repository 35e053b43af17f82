package certs

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type pair struct {
	*x509.Certificate
	key *ecdsa.PrivateKey
}

func issue(name string, template x509.Certificate, issuer *pair) *pair {
	own := &pair{&template, must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}
	template.Subject, template.BasicConstraintsValid = pkix.Name{CommonName: name}, true
	if template.NotAfter.IsZero() {
		template.NotAfter = time.Now().Add(time.Hour)
	}
	if issuer == nil {
		issuer = own
	}
	own.Certificate = must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, &template, issuer.Certificate, own.key.Public(), issuer.key))))
	return own
}

func asPEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

func TestVerify(t *testing.T) {
	ca := issue("ca", x509.Certificate{IsCA: true}, nil)
	selfSigned := issue("kafka", x509.Certificate{}, nil)
	named := issue("kafka", x509.Certificate{DNSNames: []string{"*.example.com"}, IPAddresses: []net.IP{{127, 0, 0, 1}}}, ca)
	for _, test := range []struct {
		leaf        *pair
		host, cause string
		anyHostName bool
	}{
		{leaf: named, host: "a.example.com"},
		{leaf: named, host: "127.0.0.1"},
		{leaf: named, host: "kafka", cause: "wrong host name"},
		{leaf: named, host: "kafka", anyHostName: true},
		{leaf: selfSigned, host: "kafka"},
		{leaf: issue("kafka", x509.Certificate{}, ca), host: "kafka"},
		{leaf: issue("kafka", x509.Certificate{}, ca), host: "other", cause: "is for CN=kafka"},
		{leaf: issue("127.0.0.1", x509.Certificate{}, ca), host: "127.0.0.1", cause: "wrong host name"},
		{leaf: issue("kafka", x509.Certificate{}, nil), host: "kafka", anyHostName: true, cause: "unknown certificate authority"},
		{leaf: issue("kafka", x509.Certificate{}, named), host: "kafka", cause: "unknown certificate authority"},
		{leaf: issue("kafka", x509.Certificate{NotAfter: time.Now().Add(-time.Hour)}, ca), host: "kafka", cause: "expired"},
	} {
		trust := &Store{Data: slices.Concat(asPEM("CERTIFICATE", ca.Raw), asPEM("CERTIFICATE", selfSigned.Raw))}
		err := must(Load(Options{Trust: trust, AnyHostName: test.anyHostName})).verify([]*x509.Certificate{test.leaf.Certificate, named.Certificate}, test.host)
		if (err == nil) != (test.cause == "") || err != nil && !strings.Contains(err.Error(), test.cause) {
			t.Errorf("%s as %s: got %v, want %q", test.leaf.Subject, test.host, err, test.cause)
		}
	}
}

const password = "pässword"

// keyStores holds one key and its chain in each format, the authority first where that is allowed.
func keyStores() (stores map[string][]byte, chain [][]byte) {
	ca := issue("ca", x509.Certificate{IsCA: true}, nil)
	client := issue("client", x509.Certificate{}, ca)
	certificates := slices.Concat(asPEM("CERTIFICATE", ca.Raw), asPEM("CERTIFICATE", client.Raw))
	var jks bytes.Buffer
	store := keystore.New()
	must(0, store.SetPrivateKeyEntry("Client", keystore.PrivateKeyEntry{
		PrivateKey:       must(x509.MarshalPKCS8PrivateKey(client.key)),
		CertificateChain: []keystore.Certificate{{Type: "X.509", Content: client.Raw}, {Type: "X.509", Content: ca.Raw}},
	}, []byte("p\xe4ssword")))
	must(0, store.Store(&jks, []byte("p\xe4ssword")))
	encrypted := slices.Concat(certificates, asPEM("ENCRYPTED PRIVATE KEY", must(pkcs8.MarshalPrivateKey(client.key, []byte(password), nil))))
	//nolint:staticcheck // the old format is what is tested
	old := must(x509.EncryptPEMBlock(rand.Reader, "EC PRIVATE KEY", must(x509.MarshalECPrivateKey(client.key)), []byte(password), x509.PEMCipherAES256))
	return map[string][]byte{
		"JKS":             jks.Bytes(),
		"PKCS12":          must(pkcs12.Modern.Encode(client.key, client.Certificate, []*x509.Certificate{ca.Certificate, ca.Certificate}, password)),
		"old PKCS12":      must(pkcs12.LegacyRC2.Encode(client.key, client.Certificate, []*x509.Certificate{ca.Certificate}, password)),
		"PEM":             encrypted,
		"PEM on one line": bytes.ReplaceAll(encrypted, []byte("\n"), nil),
		"old PEM, CRLF":   bytes.ReplaceAll(slices.Concat(certificates, pem.EncodeToMemory(old)), []byte("\n"), []byte("\r\n")),
	}, [][]byte{client.Raw, ca.Raw}
}

func TestKeyStores(t *testing.T) {
	stores, chain := keyStores()
	for format, data := range stores {
		identities, err := (&Store{Data: data, Password: password, KeyPassword: password}).identities()
		if err != nil || len(identities) != 1 || !slices.EqualFunc(identities[0].Certificate, chain, bytes.Equal) {
			t.Errorf("%s: %d identities, %v", format, len(identities), err)
		}
		if _, err := (&Store{Data: data, Password: "s3cr3t", KeyPassword: "s3cr3t"}).identities(); err == nil || !strings.HasPrefix(err.Error(), "wrong or missing") {
			t.Errorf("%s with a wrong password: %v", format, err)
		}
		if _, err := (&Store{Data: data[:len(data)-40], Password: password, KeyPassword: password}).identities(); err == nil || strings.Contains(err.Error(), "wrong or missing") {
			t.Errorf("%s cut short: %v", format, err)
		}
	}
}

// The expected key is from: openssl kdf -keylen 24 -kdfopt digest:SHA1
// -kdfopt hexpass:007000770000 -kdfopt salt:saltsalt -kdfopt iter:2048 -kdfopt id:1 PKCS12KDF
func TestDerivePKCS12(t *testing.T) {
	if got := hex.EncodeToString(derivePKCS12(1, 24, []byte("saltsalt"), []byte("\x00p\x00w\x00\x00"), 2048)); got != "99740ffe86010419efc2b803b3af5cab47ecd989edacf733" {
		t.Errorf("got %s", got)
	}
}

func FuzzStore(f *testing.F) {
	stores, _ := keyStores()
	for _, format := range []string{"JKS", "PEM", "PEM on one line", "old PEM, CRLF"} {
		f.Add(stores[format])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		// Without a password no key is derived, which an iteration count could make endless.
		if held, err := (&Store{Data: data}).open(true); err == nil && slices.Contains(held.certificates, nil) {
			t.Error("a nil certificate")
		}
		if blocks, err := pemBlocks(data); err == nil && len(blocks) != bytes.Count(data, []byte(pemStart)) {
			t.Error("a block was dropped")
		}
	})
}
