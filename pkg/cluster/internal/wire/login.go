package wire

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/cluster/internal/login"
)

// logIn authenticates a new connection, or again one whose session is near its end.
func (c *Conn) logIn(ctx context.Context) error {
	mechanism := c.dialer.SASL
	// Any token is fetched first, so that the broker does not wait in mid-handshake.
	steps, message, err := mechanism.Start(ctx)
	if errors.Is(err, login.ErrRefused) {
		return Permanent{err}
	}
	if err != nil {
		return err
	}
	if err := c.agreeOn(ctx, mechanism.Name()); err != nil {
		return err
	}
	started := time.Now()
	for {
		reply, err := call[*kmsg.SASLAuthenticateResponse](ctx, c, &kmsg.SASLAuthenticateRequest{SASLAuthBytes: message})
		if err != nil {
			return err
		}
		if reply.ErrorCode != 0 {
			return refusedLogin(mechanism.Name(), reply.ErrorCode)
		}
		var done bool
		if done, message, err = steps.Next(ctx, reply.SASLAuthBytes); err != nil {
			return Permanent{fmt.Errorf("SASL %s: %w", mechanism.Name(), err)}
		}
		if done {
			c.logInAgainAt = time.Time{}
			if lifetime := time.Duration(min(reply.SessionLifetimeMillis, yearInMillis)) * time.Millisecond; lifetime > 0 {
				c.logInAgainAt = started.Add(lifetime * 3 / 4)
			}
			return nil
		}
	}
}

// yearInMillis keeps a broker's "for ever" from overflowing a Duration.
const yearInMillis = 365 * 24 * 3600 * 1000

// refusedLogin leaves out the broker's own words, which may quote what we sent.
func refusedLogin(mechanism string, code int16) error {
	switch {
	case code != kerr.SaslAuthenticationFailed.Code:
		return fmt.Errorf("SASL %s: %w", mechanism, kerr.ErrorForCode(code))
	case mechanism == login.OAuthBearer:
		return Permanent{fmt.Errorf("%w: the broker does not accept the OAuth token or its extensions", login.ErrRefused)}
	}
	return Permanent{fmt.Errorf("%w: wrong user name or password for %s; check --command-config", login.ErrRefused, mechanism)}
}

func (c *Conn) agreeOn(ctx context.Context, mechanism string) error {
	if c.Version(kmsg.SASLAuthenticate) < 0 {
		return Permanent{fmt.Errorf("SASL before Kafka 1.0 is %w", ErrUnsupported)}
	}
	reply, err := call[*kmsg.SASLHandshakeResponse](ctx, c, &kmsg.SASLHandshakeRequest{Mechanism: mechanism})
	if err != nil {
		return err
	}
	switch reply.ErrorCode {
	case kerr.UnsupportedSaslMechanism.Code:
		return Permanent{fmt.Errorf("this listener takes %s, not %s; check sasl.mechanism", strings.Join(reply.SupportedMechanisms, ", "), mechanism)}
	case kerr.IllegalSaslState.Code:
		return Permanent{fmt.Errorf("this listener takes no SASL login; set security.protocol=%s, or use another port", c.dialer.transport())}
	}
	return kerr.ErrorForCode(reply.ErrorCode)
}

// loginWanted explains a hang-up at the first real request, which is all that a
// SASL listener says to a client that has not logged in. It is nil for any other listener.
func (d *Dialer) loginWanted(ctx context.Context, address string) error {
	var mechanisms []string
	if conn, err := d.Dial(ctx, address); err == nil {
		defer conn.Close()
		reply, err := call[*kmsg.SASLHandshakeResponse](ctx, conn, &kmsg.SASLHandshakeRequest{})
		if err == nil && reply.ErrorCode == kerr.UnsupportedSaslMechanism.Code {
			mechanisms = reply.SupportedMechanisms
		}
	}
	if len(mechanisms) == 0 {
		return nil
	}
	return Permanent{fmt.Errorf("this listener wants a SASL login (%s); give --command-config with security.protocol=SASL_%s", strings.Join(mechanisms, ", "), d.transport())}
}
