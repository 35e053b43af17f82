package keeper

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/errgroup"
)

// MaxNodeSize stays below the server's default limit, past which it hangs up
// without a word.
const MaxNodeSize = 900_000

// The outcomes that callers tell apart.
var (
	ErrNoNode     = zk.ErrNoNode
	ErrNodeExists = zk.ErrNodeExists
	ErrBadVersion = zk.ErrBadVersion
)

// call gives a library call the deadline that it lacks, and repeats it across
// a lost connection. A repeated write finds its own node or version.
func call[T any](ctx context.Context, s *Session, path string, do func(fullPath string) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		var result outcome
		for result.err = ctx.Err(); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			if result.value, result.err = do(s.root + path); !connectionLost(result.err) {
				break
			}
		}
		done <- result
	}()
	var result outcome
	select {
	case result = <-done:
	case <-ctx.Done():
		result.err = cause(ctx)
	}
	if result.err != nil {
		result.err = fmt.Errorf("ZooKeeper node %s: %w", s.root+path, s.explainDenial(result.err))
	}
	return result.value, result.err
}

func connectionLost(err error) bool {
	return errors.Is(err, zk.ErrConnectionClosed) || errors.Is(err, zk.ErrNoServer) || errors.Is(err, zk.ErrSessionExpired)
}

// Node is a node's content and the version that Set must name.
type Node struct {
	Data    []byte
	Version int32
	// Created is the transaction that made the node, which tells it from a
	// later one at the same path.
	Created int64
}

// Get reads a node.
func (s *Session) Get(ctx context.Context, path string) (Node, error) {
	return call(ctx, s, path, func(path string) (Node, error) {
		data, stat, err := s.conn.Get(path)
		if err != nil {
			return Node{}, err
		}
		return Node{Data: data, Version: stat.Version, Created: stat.Czxid}, nil
	})
}

// GetJSON reads a node into a struct; found is false if there is no such node.
func (s *Session) GetJSON(ctx context.Context, path string, into any) (found bool, err error) {
	node, err := s.Get(ctx, path)
	if errors.Is(err, ErrNoNode) || err == nil && len(node.Data) == 0 {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if err := json.Unmarshal(node.Data, into); err != nil {
		return false, fmt.Errorf("ZooKeeper node %s: %w", s.root+path, err)
	}
	return true, nil
}

// Children lists the names below a node.
func (s *Session) Children(ctx context.Context, path string) ([]string, error) {
	return call(ctx, s, path, func(path string) ([]string, error) {
		names, _, err := s.conn.Children(path)
		return names, err
	})
}

// Set replaces a node's content, unless it has changed since version.
func (s *Session) Set(ctx context.Context, path string, data []byte, version int32) error {
	_, err := call(ctx, s, path, func(path string) (*zk.Stat, error) { return s.conn.Set(path, data, version) })
	return err
}

// Create makes a node that must not exist yet.
func (s *Session) Create(ctx context.Context, path string, data []byte) error {
	return s.create(ctx, path, data, 0)
}

func (s *Session) create(ctx context.Context, path string, data []byte, flags int32) error {
	if len(data) > MaxNodeSize {
		return fmt.Errorf("ZooKeeper node %s: %d bytes are too many for one node", s.root+path, len(data))
	}
	_, err := call(ctx, s, path, func(path string) (string, error) {
		rules, err := s.inheritedACL(path)
		if err != nil {
			return "", err
		}
		return s.conn.Create(path, data, flags, rules)
	})
	return err
}

// Each runs do for 0 to n-1, many at a time, since calls pipeline on one connection.
func Each(n int, do func(i int) error) error {
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(128)
	for i := 0; i < n && failed.Err() == nil; i++ {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}
