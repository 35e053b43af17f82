//go:build e2e

package e2e

import (
	"fmt"
	"net/url"
	"sync"
	"testing"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/test/harness"
)

// watchedCluster is one tool's connection, with a count of its requests by name.
type watchedCluster struct {
	*cluster.Cluster
	mutex    sync.Mutex
	requests map[string]int
}

func openWatched(t *testing.T, address string, security cluster.Security) *watchedCluster {
	t.Helper()
	w := &watchedCluster{requests: map[string]int{}}
	w.Cluster = orFatal(cluster.Open(t.Context(), cluster.Config{
		Bootstrap: []string{address}, Security: security, Timeout: harness.Patience, Warnf: t.Errorf,
		Trace: func(_, request string, _ int16, _ time.Duration) {
			w.mutex.Lock()
			defer w.mutex.Unlock()
			w.requests[request]++
		},
	}))(t)
	t.Cleanup(w.Close)
	return w
}

func (w *watchedCluster) count(request string) int {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.requests[request]
}

func asPlainUser(name string) cluster.Security {
	return cluster.Security{SASL: &cluster.SASL{Mechanism: cluster.Plain, Name: name, Secret: loginSecret}}
}

func testLongRun(t *testing.T, k *securedKafka) {
	idle := openWatched(t, k.Sandbox.ListenerAddress("CLEAR", 2), asPlainUser("oncall"))
	idleSince := time.Now()
	password := openWatched(t, k.Sandbox.ListenerAddress("BRIEF", 1), asPlainUser("oncall"))
	tokensBefore := k.tokens.issued.Load()
	token := openWatched(t, k.Sandbox.ListenerAddress("LOGIN", 1), cluster.Security{
		TLS: &cluster.TLS{Trust: &cluster.Store{Data: []byte(k.files.ReadFile("ca.crt"))}, AnyHostName: true},
		SASL: &cluster.SASL{Mechanism: cluster.OAuthBearer, Name: "brief", Secret: clientSecret,
			OAuth: cluster.OAuth{TokenURL: orFatal(url.Parse(k.tokens.url))(t), Scope: "kafka"}},
	})
	harness.Eventually(t, func() error {
		var waiting error
		for _, c := range []*watchedCluster{password, token} {
			orFatal(c.Metadata(t.Context(), cluster.Topics{}))(t)
			// More logins than connections means logging in again on a live one.
			if again := c.count("SASLHandshake") - c.count("ApiVersions"); again < 2 {
				waiting = fmt.Errorf("logged in again %d times", again)
			}
		}
		// A slow login leaves so little of a token's life that the next may still share it.
		if tokens := k.tokens.issued.Load() - tokensBefore; tokens < 3 {
			waiting = fmt.Errorf("%d tokens were fetched", tokens)
		}
		return waiting
	})

	// Asking whether the broker has hung up would keep the connection busy.
	for quiet := 6 * time.Second; idle.count("ApiVersions") < 2; quiet, idleSince = 2*quiet, time.Now() {
		if quiet > harness.Patience {
			t.Fatal("broker 2 never closed the idle connection")
		}
		time.Sleep(time.Until(idleSince.Add(quiet)))
		if _, failures := idle.LogDirs(t.Context(), []assign.BrokerID{2}, nil); failures.Err() != nil {
			t.Fatal(failures.Err())
		}
	}
}
