package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster/internal/login"
	"example.com/kafka-pipekit/pkg/cluster/internal/wire"
)

// headStart is how long an address has before the next one is tried beside it.
const headStart = 20 * time.Millisecond

func (c *Cluster) conn(ctx context.Context, address string) (*wire.Conn, error) {
	c.mutex.Lock()
	conn := c.conns[address]
	c.mutex.Unlock()
	if conn != nil && conn.Usable() {
		return conn, nil
	}
	conn, err := c.dialer.Dial(ctx, address)
	if err != nil {
		return nil, err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if other := c.conns[address]; other != nil && other.Usable() {
		conn.Close()
		return other, nil
	}
	c.conns[address] = conn
	return conn, nil
}

func (c *Cluster) address(broker assign.BrokerID) (string, bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	address, live := c.addresses[broker]
	return address, live
}

// anyConn keeps to one broker while it works, so that reads do not go back in time.
func (c *Cluster) anyConn(ctx context.Context) (*wire.Conn, error) {
	if c.noBrokers != nil {
		return nil, wire.MarkPermanent(c.noBrokers)
	}
	c.mutex.Lock()
	seed, stuck := c.seed, c.seedStuck
	candidates := slices.Clone(c.config.Bootstrap)
	for _, address := range slices.Sorted(maps.Values(c.addresses)) {
		if !slices.Contains(candidates, address) {
			candidates = append(candidates, address)
		}
	}
	c.mutex.Unlock()
	if seed != nil {
		if seed.Usable() && !stuck {
			return seed, nil
		}
		if i := slices.Index(candidates, seed.Address); i >= 0 { // the one that failed goes last
			candidates = slices.Concat(candidates[i+1:], candidates[:i+1])
		}
	}
	conn, err := c.firstToAnswer(ctx, candidates)
	if err != nil {
		return nil, err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.seed, c.seedStuck = conn, false
	return conn, nil
}

// passOver has the next request go elsewhere. The connection stays open, since
// what holds it up may be a slow request that only this broker can answer.
func (c *Cluster) passOver(conn *wire.Conn) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.seedStuck = c.seedStuck || c.seed == conn
}

func (c *Cluster) firstToAnswer(ctx context.Context, addresses []string) (*wire.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type attempt struct {
		address string
		conn    *wire.Conn
		err     error
	}
	attempts := make(chan attempt, len(addresses))
	failures := Failures[string]{}
	for started, ended := 0, 0; ended < len(addresses); {
		var next <-chan time.Time
		if started < len(addresses) {
			address := addresses[started]
			started++
			next = time.After(headStart)
			go func() {
				conn, err := c.conn(ctx, address)
				attempts <- attempt{address, conn, err}
			}()
		}
		select {
		case <-next:
		case result := <-attempts:
			if result.err == nil {
				return result.conn, nil
			}
			// Every broker would say the same, but ZooKeeper's list may mix listeners.
			if errors.Is(result.err, login.ErrRefused) && !c.HasZooKeeper() {
				return nil, fmt.Errorf("cannot connect to %s: %w", result.address, result.err)
			}
			failures[result.address] = result.err
			ended++
		}
	}
	for _, address := range addresses {
		if err := failures[address]; wire.IsPermanent(err) { // the cause that the user can act on
			return nil, fmt.Errorf("cannot connect to %s: %w", address, err)
		}
	}
	return nil, fmt.Errorf("cannot connect to %w", failures.Err())
}

func (c *Cluster) liveBrokers() []assign.BrokerID {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return slices.Sorted(maps.Keys(c.addresses))
}
