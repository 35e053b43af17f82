package login

import (
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/kafka-go/sasl"

	"example.com/kafka-pipekit/pkg/cluster/internal/certs"
)

const secret = "s3cr3t+/="

func bearerFor(t *testing.T, trusted bool, endpoint http.HandlerFunc) sasl.Mechanism {
	t.Helper()
	server := httptest.NewTLSServer(endpoint)
	t.Cleanup(server.Close)
	tokenURL, _ := url.Parse(server.URL + "/token?key=s3cr3t")
	options := OAuth{TokenURL: tokenURL, Extensions: map[string]string{"pool": "p1"}}
	if trusted {
		options.TLS.Trust = &certs.Store{Data: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})}
	}
	mechanism, err := New(Credentials{Mechanism: OAuthBearer, Name: "id", Secret: secret, OAuth: options})
	if err != nil {
		t.Fatal(err)
	}
	return mechanism
}

func TestConnectionsShareAToken(t *testing.T) {
	var fetched atomic.Int32
	mechanism := bearerFor(t, true, func(w http.ResponseWriter, r *http.Request) {
		_, sent, _ := r.BasicAuth()
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"%d %s","expires_in":3600}`, fetched.Add(1), sent)
	})
	for range 3 {
		if _, message, err := mechanism.Start(t.Context()); err != nil || string(message) != "n,,\x01auth=Bearer 1 "+secret+"\x01pool=p1\x01\x01" {
			t.Errorf("got %q, %v", message, err)
		}
	}
}

func TestATokenIsReusedForHalfItsLifeAtMost(t *testing.T) {
	mechanism := bearerFor(t, true, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"access_token":"brief","expires_in":4}`)
	})
	_, _, err := mechanism.Start(t.Context())
	if reuse := time.Until(mechanism.(*bearer).staleAt); err != nil || reuse > 2*time.Second {
		t.Errorf("a token of 4 s is reused for %s; error %v", reuse, err)
	}
}

func TestTokenErrorsHoldNoSecret(t *testing.T) {
	for _, test := range []struct {
		status           int
		cause            string
		trusted, refused bool
	}{
		{http.StatusUnauthorized, "answered 401", true, true},
		{http.StatusTemporaryRedirect, "answered 307", true, true},
		{http.StatusServiceUnavailable, "answered 503", true, false},
		{http.StatusNoContent, "sent no access token", true, false},
		{http.StatusOK, "unknown certificate authority", false, false},
	} {
		_, _, err := bearerFor(t, test.trusted, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(test.status)
			fmt.Fprintf(w, `{"error":%q,"error_description":%[1]q}`, secret)
		}).Start(t.Context())
		if err == nil || !strings.Contains(err.Error(), test.cause) || strings.Contains(err.Error(), "s3cr3t") || errors.Is(err, ErrRefused) != test.refused {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}

func TestSCRAMErrorsHoldNoSecret(t *testing.T) {
	for _, password := range []string{"s3cr3t\a", "s3cr3t\u00a0"} {
		if _, err := New(Credentials{Mechanism: SCRAM256, Name: "oncall", Secret: password}); err == nil || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%q: got %v", password, err)
		}
	}
}
