// Package wire is one connection to one broker: framing, version choice and
// authentication. It neither routes nor retries.
package wire

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Dialer opens connections that are ready for requests.
type Dialer struct {
	// ConnectTo maps an advertised host:port to the address that reaches it.
	ConnectTo map[string]string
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
func (d *Dialer) Protocol() string { return "PLAINTEXT" }

// Dial connects to the broker that advertises address.
func (d *Dialer) Dial(ctx context.Context, address string) (*Conn, error) {
	actual := address
	if mapped, found := d.ConnectTo[address]; found {
		actual = mapped
	}
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", actual)
	if err != nil {
		return nil, plainCause(ctx, err)
	}
	conn := newConn(socket, address, d.Trace)
	if err := conn.learnVersions(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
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
