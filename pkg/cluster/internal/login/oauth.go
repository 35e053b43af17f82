package login

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"example.com/kafka-pipekit/pkg/cluster/internal/certs"
)

// longestReuse lets a burst of connections share a token, and none get a stale one.
const longestReuse = 30 * time.Second

// OAuth says where a client gets its tokens.
type OAuth struct {
	TokenURL   *url.URL
	Scope      string
	Extensions map[string]string
	// EncodeHeader escapes the id and secret as RFC 6749 asks; by default neither Java nor kcat does.
	EncodeHeader bool
	TLS          certs.Options
}

type bearer struct {
	credentials Credentials
	transport   *http.Transport

	turn    chan struct{}
	token   string
	staleAt time.Time
}

func newBearer(credentials Credentials) (*bearer, error) {
	client, err := certs.Load(credentials.OAuth.TLS)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		Proxy:             http.ProxyFromEnvironment,
		TLSClientConfig:   client.Config(credentials.OAuth.TokenURL.Hostname(), func(string) {}),
		DisableKeepAlives: true,
	}
	return &bearer{credentials: credentials, transport: transport, turn: make(chan struct{}, 1)}, nil
}

func (b *bearer) Name() string { return OAuthBearer }

// Start sends the message of RFC 7628.
func (b *bearer) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	token, err := b.currentToken(ctx)
	if err != nil {
		return nil, nil, err
	}
	message, extensions := "n,,\x01auth=Bearer "+token+"\x01", b.credentials.OAuth.Extensions
	for _, name := range slices.Sorted(maps.Keys(extensions)) {
		message += name + "=" + extensions[name] + "\x01"
	}
	return b, []byte(message + "\x01"), nil
}

// Next has only an error to expect: success is an empty challenge.
func (b *bearer) Next(_ context.Context, challenge []byte) (bool, []byte, error) {
	if len(challenge) == 0 {
		return true, nil, nil
	}
	return false, nil, fmt.Errorf("%w: the broker does not accept the OAuth token%s; check its scope, audience and issuer", ErrRefused, errorCode(gjson.GetBytes(challenge, "status").Str))
}

func (b *bearer) currentToken(ctx context.Context) (string, error) {
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if time.Now().Before(b.staleAt) {
		return b.token, nil
	}
	endpoint := b.credentials.OAuth.TokenURL
	config := clientcredentials.Config{
		ClientID: b.credentials.Name, ClientSecret: b.credentials.Secret, AuthStyle: oauth2.AuthStyleInHeader,
		TokenURL: endpoint.String(), Scopes: strings.Fields(b.credentials.OAuth.Scope),
	}
	// A redirect would carry the secret elsewhere.
	client := &http.Client{Transport: b, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if err != nil {
		return "", explain(endpoint.Host, err)
	}
	reuse := longestReuse
	if !token.Expiry.IsZero() {
		reuse = min(reuse, time.Until(token.Expiry)/2)
	}
	b.token, b.staleAt = token.AccessToken, time.Now().Add(reuse)
	return b.token, nil
}

// RoundTrip undoes the escaping that the library always applies.
func (b *bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	if !b.credentials.OAuth.EncodeHeader {
		request = request.Clone(request.Context())
		request.SetBasicAuth(b.credentials.Name, b.credentials.Secret)
	}
	return b.transport.RoundTrip(request)
}

// explain leaves out the URL and the reply's body, since either may hold the secret.
func explain(host string, err error) error {
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status := refused.Response.StatusCode
		answer := fmt.Sprintf("the token endpoint %s answered %d%s", host, status, errorCode(refused.ErrorCode))
		if status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout {
			return errors.New(answer)
		}
		return fmt.Errorf("%w: %s; check the client id, the client secret and the URL", ErrRefused, answer)
	}
	failed, ok := errors.AsType[*url.Error](err)
	switch {
	case !ok:
		return fmt.Errorf("the token endpoint %s sent no access token", host)
	case failed.Timeout():
		return fmt.Errorf("the token endpoint %s gave no answer in time (--timeout)", host)
	}
	return fmt.Errorf("the token endpoint %s: %w", host, failed.Err)
}

// errorCode shows only the standard codes, since other text may echo what we sent.
func errorCode(code string) string {
	switch code {
	case "invalid_request", "invalid_client", "invalid_grant", "invalid_scope", "invalid_token",
		"insufficient_scope", "unauthorized_client", "unsupported_grant_type", "access_denied":
		return " (" + code + ")"
	}
	return ""
}
