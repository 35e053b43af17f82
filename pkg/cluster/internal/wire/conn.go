package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// ErrNoAnswer means that the deadline passed first.
var ErrNoAnswer = errors.New("no answer in time (--timeout)")

var errHungUp = errors.New("the broker closed the connection")

var formatter = kmsg.NewRequestFormatter(kmsg.FormatterClientID("kafka-pipekit"))

// Conn carries one request at a time. After any failure it is closed for good.
type Conn struct {
	Address string

	dialer  *Dialer
	socket  net.Conn // closing it never waits, as closing TLS may
	stream  io.ReadWriter
	offered map[kmsg.Key]versionRange
	closed  atomic.Bool

	turn         chan struct{} // guards the rest
	correlation  int32
	replyLimit   uint32
	served       bool // a request has been answered since the greeting
	timedOut     bool
	logInAgainAt time.Time
}

// Usable reports whether the connection is worth sending on.
func (c *Conn) Usable() bool { return !c.closed.Load() }

// Close ends the connection.
func (c *Conn) Close() {
	c.closed.Store(true)
	c.socket.Close()
}

// Do sends a request at the newest version that both sides speak.
func (c *Conn) Do(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return nil, plainCause(ctx, ctx.Err())
	}
	if c.timedOut { // while this request stood in line
		return nil, ErrNoAnswer
	}
	if !c.logInAgainAt.IsZero() && time.Now().After(c.logInAgainAt) {
		if err := c.logIn(ctx); err != nil {
			c.Close()
			// Not permanent: a new connection may be accepted, say as another principal.
			return nil, fmt.Errorf("logging in again: %s", err.Error())
		}
	}
	response, err := call[kmsg.Response](ctx, c, request)
	if HungUp(err) && !c.served && c.dialer.SASL == nil {
		err = cmp.Or(c.dialer.loginWanted(ctx, c.Address), err)
	}
	c.served, c.timedOut = c.served || err == nil, errors.Is(err, ErrNoAnswer)
	return response, err
}

// call is for whoever has the turn.
func call[R kmsg.Response](ctx context.Context, c *Conn, request kmsg.Request) (reply R, err error) {
	if err := c.chooseVersion(request); err != nil {
		return reply, err
	}
	response, err := c.exchange(ctx, request)
	if err != nil {
		return reply, err
	}
	return response.(R), nil
}

func (c *Conn) exchange(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	defer context.AfterFunc(ctx, c.Close)()
	started := time.Now()
	response, err := c.roundTrip(request)
	if err != nil {
		c.Close()
		return nil, plainCause(ctx, err)
	}
	if c.dialer.Trace != nil {
		c.dialer.Trace(c.Address, kmsg.NameForKey(request.Key()), request.GetVersion(), time.Since(started))
	}
	return response, nil
}

func (c *Conn) roundTrip(request kmsg.Request) (kmsg.Response, error) {
	correlation := c.correlation
	c.correlation++
	if _, err := c.stream.Write(formatter.AppendRequest(nil, request, correlation)); err != nil {
		return nil, err
	}
	body, err := readFrame(c.stream, correlation, c.replyLimit)
	if err != nil {
		return nil, err
	}
	response := request.ResponseKind()
	reader := kbin.Reader{Src: body}
	if response.IsFlexible() {
		kmsg.SkipTags(&reader)
	}
	if err := response.ReadFrom(reader.Src); err != nil {
		return nil, fmt.Errorf("malformed %s reply: %w", kmsg.NameForKey(request.Key()), err)
	}
	return response, nil
}

// HungUp reports whether the other side ended the connection.
func HungUp(err error) bool {
	return errors.Is(err, errHungUp) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// plainCause drops the socket details that Go wraps around a network error.
func plainCause(ctx context.Context, err error) error {
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return context.Canceled
	case ctx.Err() != nil || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded):
		return ErrNoAnswer
	case IsPermanent(err):
		return err
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return errHungUp
	case errors.Is(err, net.ErrClosed):
		return errors.New("the connection failed under another request")
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		return call.Err
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New(lookup.Err)
	}
	return err
}
