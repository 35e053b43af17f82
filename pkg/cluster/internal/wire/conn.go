package wire

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// maxReply is several times the Metadata reply for a million partitions.
const maxReply = 256 << 20

// ErrNoAnswer means that the deadline passed first.
var ErrNoAnswer = errors.New("no answer in time (--timeout)")

var formatter = kmsg.NewRequestFormatter(kmsg.FormatterClientID("kafka-pipekit"))

// Conn carries one request at a time. After any failure it is closed for good.
type Conn struct {
	Address string

	socket      net.Conn
	offered     map[kmsg.Key]versionRange
	trace       func(address, request string, version int16, took time.Duration)
	turn        chan struct{}
	correlation int32
	closed      atomic.Bool
}

func newConn(socket net.Conn, address string, trace func(string, string, int16, time.Duration)) *Conn {
	return &Conn{Address: address, socket: socket, trace: trace, offered: map[kmsg.Key]versionRange{}, turn: make(chan struct{}, 1)}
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
	if err := c.chooseVersion(request); err != nil {
		return nil, err
	}
	return c.exchange(ctx, request)
}

func (c *Conn) exchange(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return nil, plainCause(ctx, ctx.Err())
	}
	defer context.AfterFunc(ctx, c.Close)()
	started := time.Now()
	response, err := c.roundTrip(request)
	if err != nil {
		c.Close()
		return nil, plainCause(ctx, err)
	}
	if c.trace != nil {
		c.trace(c.Address, kmsg.NameForKey(request.Key()), request.GetVersion(), time.Since(started))
	}
	return response, nil
}

func (c *Conn) roundTrip(request kmsg.Request) (kmsg.Response, error) {
	c.correlation++
	if _, err := c.socket.Write(formatter.AppendRequest(nil, request, c.correlation)); err != nil {
		return nil, err
	}
	body, err := c.readFrame()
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

func (c *Conn) readFrame() ([]byte, error) {
	var header [8]byte
	if n, err := io.ReadFull(c.socket, header[:]); err != nil {
		return nil, fmt.Errorf("after %d bytes: %w", n, err)
	}
	size, correlation := binary.BigEndian.Uint32(header[:]), int32(binary.BigEndian.Uint32(header[4:]))
	if size < 4 || size > maxReply || correlation != c.correlation {
		return nil, Permanent{errors.New("the reply is not Kafka's protocol")}
	}
	body := make([]byte, size-4)
	_, err := io.ReadFull(c.socket, body)
	return body, err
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
		return errors.New("the broker closed the connection")
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		return call.Err
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New(lookup.Err)
	}
	return err
}
