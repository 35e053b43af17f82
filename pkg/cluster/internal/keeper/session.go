// Package keeper reads and writes Kafka's nodes in ZooKeeper.
package keeper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"
)

// Config says how to reach an ensemble.
type Config struct {
	Address string // host:2181,other:2181/chroot
	Timeout time.Duration
	Digest  Digest
	// ConnectTo maps a server's host:port to the address that reaches it.
	ConnectTo map[string]string
}

// Session is a connection under a chroot, which the library lacks. It
// reconnects by itself.
type Session struct {
	conn    *zk.Conn
	config  Config
	root    string
	closing sync.Once
}

// Open connects to the first server of the ensemble that gives a session.
func Open(ctx context.Context, config Config) (*Session, error) {
	hosts, chroot, _ := strings.Cut(config.Address, "/")
	ctx, cancel := context.WithTimeout(ctx, config.Timeout)
	defer cancel()
	type attempt struct {
		conn *zk.Conn
		err  error
	}
	servers := zk.FormatServers(strings.Split(hosts, ","))
	attempts := make(chan attempt)
	// Each server leads a list of its own, so that a dead one costs no time.
	for i := range servers {
		go func() {
			conn, err := connect(ctx, &rotation{servers: servers, next: i}, config.ConnectTo)
			select {
			case attempts <- attempt{conn, err}:
			case <-ctx.Done():
				if err == nil {
					conn.Close()
				}
			}
		}()
	}
	var failure error
	for range servers {
		select {
		case result := <-attempts:
			if result.err == nil {
				return newSession(ctx, result.conn, config, chroot)
			}
			failure = result.err
		case <-ctx.Done():
			failure = cause(ctx)
		}
	}
	return nil, fmt.Errorf("cannot reach ZooKeeper at %s: %w", hosts, failure)
}

func newSession(ctx context.Context, conn *zk.Conn, config Config, chroot string) (*Session, error) {
	session := &Session{conn: conn, config: config, root: strings.TrimRight("/"+chroot, "/")}
	if err := session.logIn(ctx); err != nil {
		session.Close()
		return nil, err
	}
	return session, nil
}

func connect(ctx context.Context, servers *rotation, tunnels map[string]string) (*zk.Conn, error) {
	// The library tells only its logger why a dial failed.
	failed := make(chan error, 1)
	dial := func(network, address string, _ time.Duration) (net.Conn, error) {
		socket, err := net.DialTimeout(network, cmp.Or(tunnels[address], address), 5*time.Second)
		if err != nil {
			select {
			case failed <- err:
			default:
			}
		}
		return socket, err
	}
	conn, events, err := zk.Connect(servers.servers, 20*time.Second, zk.WithHostProvider(servers), zk.WithDialer(dial), zk.WithLogger(silent{}))
	if err != nil {
		return nil, err
	}
	for err == nil {
		select {
		case event := <-events:
			switch event.State {
			case zk.StateHasSession:
				return conn, nil
			case zk.StateDisconnected:
				err = errors.New("the server closed the connection; is this ZooKeeper's plaintext client port?")
			}
		case err = <-failed:
		case <-ctx.Done():
			err = cause(ctx)
		}
	}
	go conn.Close() // without a session it waits a second for nothing
	return nil, err
}

func cause(ctx context.Context) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return errors.New("no answer in time (--timeout)")
	}
	return ctx.Err()
}

// Close ends the session.
func (s *Session) Close() { s.closing.Do(s.conn.Close) }

type silent struct{}

func (silent) Printf(string, ...any) {}

// rotation keeps host names as given: the library's own provider fails the
// whole list when one name does not resolve.
type rotation struct {
	servers     []string
	next, tried int
}

func (r *rotation) Init([]string) error { return nil }
func (r *rotation) Len() int            { return len(r.servers) }
func (r *rotation) Connected()          { r.tried = 0 }

func (r *rotation) Next() (server string, wrapped bool) {
	server, wrapped = r.servers[r.next%len(r.servers)], r.tried > 0 && r.tried%len(r.servers) == 0
	r.next++
	r.tried++
	return server, wrapped
}
