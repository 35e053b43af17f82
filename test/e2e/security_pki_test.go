//go:build e2e

package e2e

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"example.com/kafka-pipekit/test/harness"
)

// Every secret has this in it, so that one search finds a leak of any.
const secretMark = "s3cr3t"

const (
	storeSecret  = "store-" + secretMark
	keySecret    = "key-" + secretMark
	clientSecret = "a+b/c=" + secretMark // changed by URL escaping
)

func orFatal[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

type issued struct {
	certificate *x509.Certificate
	key         *rsa.PrivateKey
	chain       string
}

// issueCertificate writes NAME.crt with the chain, NAME.key, and both in NAME.pem.
func issueCertificate(t *testing.T, files *harness.Shell, name string, template x509.Certificate, issuer *issued) *issued {
	own := &issued{certificate: &template, key: orFatal(rsa.GenerateKey(rand.Reader, 2048))(t)}
	if template.Subject.CommonName == "" {
		template.Subject = pkix.Name{CommonName: name}
	}
	template.NotBefore, template.NotAfter, template.BasicConstraintsValid = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour), true
	if issuer == nil {
		issuer = own
	}
	der := orFatal(x509.CreateCertificate(rand.Reader, &template, issuer.certificate, own.key.Public(), issuer.key))(t)
	own.certificate = orFatal(x509.ParseCertificate(der))(t)
	own.chain = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})) + issuer.chain
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: orFatal(x509.MarshalPKCS8PrivateKey(own.key))(t)}))
	files.WriteFile(name+".crt", own.chain)
	files.WriteFile(name+".key", key)
	files.WriteFile(name+".pem", key+own.chain)
	return own
}

// issueCertificates makes the authorities, and the certificates of brokers and clients.
func issueCertificates(t *testing.T, files *harness.Shell) {
	authority := x509.Certificate{IsCA: true, KeyUsage: x509.KeyUsageCertSign}
	root, other := issueCertificate(t, files, "ca", authority, nil), issueCertificate(t, files, "other-ca", authority, nil)
	intermediate := issueCertificate(t, files, "intermediate", authority, root)
	issueCertificate(t, files, "broker", x509.Certificate{DNSNames: []string{"localhost", "*.kafka.test"}}, intermediate)
	issueCertificate(t, files, "common-name", x509.Certificate{Subject: pkix.Name{CommonName: "localhost"}}, root)
	issueCertificate(t, files, "client", x509.Certificate{}, intermediate)
	issueCertificate(t, files, "stranger", x509.Certificate{}, other)
}

// makeStores converts the certificates with the programs that operators use.
func makeStores(files *harness.Shell) {
	files.WithEnv("STORE="+storeSecret, "KEY="+keySecret).Pipe(`set -e
keytool="keytool -noprompt -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC"
openssl pkcs12 -export -in client.crt -inkey client.key -name client -passout env:STORE -out openssl.p12
openssl pkcs8 -topk8 -v1 PBE-SHA1-3DES -in client.key -passout env:KEY -out client-3des.key
openssl pkcs8 -topk8 -v2 aes256 -in client.key -passout env:KEY -out client-aes.key
cat client-3des.key client.crt >client-3des.pem
$keytool -importcert -file ca.crt -alias ca -storetype JKS -keystore trust.jks -storepass $STORE
$keytool -importcert -file ca.crt -alias ca -storetype PKCS12 -keystore trust.p12 -storepass $STORE
$keytool -importkeystore -srckeystore openssl.p12 -srcstorepass $STORE -srcalias client \
  -deststoretype JKS -destkeystore client.jks -deststorepass $STORE -destkeypass $KEY
cp trust.p12 both.p12
$keytool -importkeystore -srckeystore openssl.p12 -srcstorepass $STORE -destkeystore both.p12 -deststorepass $STORE
`).OK()
}

// tokenEndpoint issues signed tokens for client credentials. The client "brief"
// gets tokens of a few seconds, and "misdirected" tokens for another audience.
type tokenEndpoint struct {
	url    string
	issued atomic.Int32
}

// startTokenEndpoint also writes jwks.json, for the brokers.
func startTokenEndpoint(t *testing.T, files *harness.Shell) *tokenEndpoint {
	encode := base64.RawURLEncoding.EncodeToString
	key := orFatal(rsa.GenerateKey(rand.Reader, 2048))(t)
	files.WriteFile("jwks.json", fmt.Sprintf(`{"keys":[{"kty":"RSA","kid":"one","use":"sig","alg":"RS256","n":%q,"e":"AQAB"}]}`, encode(key.N.Bytes())))
	endpoint := &tokenEndpoint{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		client, secret, _ := r.BasicAuth()
		if secret != clientSecret || r.FormValue("grant_type") != "client_credentials" || r.FormValue("scope") != "kafka" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error":"invalid_client","error_description":%q}`, "no client has the secret "+secret)
			return
		}
		audience, seconds, now := "kafka", int64(3600), time.Now().Unix()
		switch client {
		case "brief":
			seconds = 4
		case "misdirected":
			audience = "billing"
		}
		claims := fmt.Appendf(nil, `{"sub":"oncall","iss":"test","aud":%q,"scope":"kafka","iat":%d,"exp":%d}`, audience, now, now+seconds)
		signed := encode([]byte(`{"alg":"RS256","kid":"one"}`)) + "." + encode(claims)
		digest := sha256.Sum256([]byte(signed))
		signature, _ := rsa.SignPKCS1v15(nil, key, crypto.SHA256, digest[:])
		endpoint.issued.Add(1)
		fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":%d}`, signed+"."+encode(signature), seconds)
	}))
	t.Cleanup(server.Close)
	endpoint.url = server.URL + "/token"
	return endpoint
}
