// Package wire is one connection to one broker: framing, version choice and
// authentication. It neither routes nor retries.
package wire

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/cluster/internal/certs"
)

// Dialer opens connections that are ready for requests.
type Dialer struct {
	// ConnectTo maps an advertised host:port to the address that reaches it.
	ConnectTo map[string]string
	// TLS and SASL are nil where the listeners do without.
	TLS  *certs.Client
	SASL sasl.Mechanism
	// Trace, if set, is told of every request once it is answered.
	Trace func(address, request string, version int16, took time.Duration)
}

// Permanent marks an error that trying again cannot cure, such as a wrong password.
type Permanent struct{ error }

func (p Permanent) Unwrap() error { return p.error }

// MarkPermanent marks err as Permanent.
func MarkPermanent(err error) error { return Permanent{err} }

// IsPermanent reports whether err is marked Permanent.
func IsPermanent(err error) bool {
	_, permanent := errors.AsType[Permanent](err)
	return permanent
}

// Protocol is the listener's security protocol, as brokers register it.
func (d *Dialer) Protocol() string {
	if d.SASL != nil {
		return "SASL_" + d.transport()
	}
	return d.transport()
}

func (d *Dialer) transport() string {
	if d.TLS != nil {
		return "SSL"
	}
	return "PLAINTEXT"
}

// Dial connects to the broker that advertises address.
func (d *Dialer) Dial(ctx context.Context, address string) (*Conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", cmp.Or(d.ConnectTo[address], address))
	if err != nil {
		return nil, plainCause(ctx, err)
	}
	conn := &Conn{
		Address: address, dialer: d, socket: socket, stream: socket, offered: map[kmsg.Key]versionRange{},
		turn: make(chan struct{}, 1), correlation: firstCorrelation, replyLimit: maxGreeting,
	}
	if d.TLS != nil {
		err = conn.greetOverTLS(ctx)
	} else if err = conn.learnVersions(ctx); HungUp(err) {
		err = fmt.Errorf("%w; check that this is a broker's port, and not a TLS listener", err)
	}
	if err == nil && d.SASL != nil {
		err = conn.logIn(ctx)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	conn.replyLimit = maxReply
	return conn, nil
}

// greetOverTLS verifies the advertised name, wherever a tunnel leads.
func (c *Conn) greetOverTLS(ctx context.Context) error {
	host, _, _ := net.SplitHostPort(c.Address)
	var suspicion string
	secured := tls.Client(c.socket, c.dialer.TLS.Config(host, func(asked string) { suspicion = asked }))
	c.stream = secured
	err := secured.HandshakeContext(ctx)
	shaken := err == nil
	if shaken { // in TLS 1.3, a refused client certificate shows only at the first reply
		if err = c.learnVersions(ctx); err == nil {
			return nil
		}
	}
	if untrusted, ok := errors.AsType[certs.Untrusted](err); ok {
		return Permanent{untrusted}
	}
	if record, ok := errors.AsType[tls.RecordHeaderError](err); ok && !shaken {
		return cmp.Or(foreignProtocol(record.RecordHeader[:]), MarkPermanent(errors.New("this port does not speak TLS; check it against security.protocol")))
	}
	operation, ok := errors.AsType[*net.OpError](err)
	alerted := ok && operation.Op == "remote error"
	switch err = plainCause(ctx, err); {
	case suspicion != "" && alerted:
		return Permanent{fmt.Errorf("TLS: %s (%w)", suspicion, err)}
	case suspicion != "" && HungUp(err):
		return fmt.Errorf("TLS: %s (%w)", suspicion, err)
	case !shaken && HungUp(err):
		return fmt.Errorf("%w at the start of TLS; this may be a plaintext listener, so check security.protocol", err)
	}
	return err
}

func (c *Conn) learnVersions(ctx context.Context) error {
	// Version 0 is the one that every broker understands.
	reply, err := c.exchange(ctx, kmsg.NewPtrApiVersionsRequest())
	if err != nil {
		return err
	}
	versions := reply.(*kmsg.ApiVersionsResponse)
	if err := kerr.ErrorForCode(versions.ErrorCode); err != nil {
		return err
	}
	for _, api := range versions.ApiKeys {
		c.offered[kmsg.Key(api.ApiKey)] = versionRange{api.MinVersion, api.MaxVersion}
	}
	return nil
}
