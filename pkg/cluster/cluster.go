// Package cluster is the one door to a Kafka cluster. It uses the admin API
// where the brokers have it and ZooKeeper where they do not; callers do not
// choose.
//
// Nothing is cached but connections and addresses. Every request has a
// deadline, and within it is repeated across a lost connection or a change of
// controller. A call about many things reports each thing's failure apart, in
// Failures.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster/internal/keeper"
	"example.com/kafka-pipekit/pkg/cluster/internal/login"
	"example.com/kafka-pipekit/pkg/cluster/internal/wire"
)

// Config says how to reach a cluster; it needs Bootstrap, ZooKeeper or both.
type Config struct {
	Bootstrap []string
	ZooKeeper string
	// BrokersRequired keeps ZooKeeper from standing in for unreachable brokers,
	// for when it may belong to another cluster.
	BrokersRequired bool
	// ConnectTo maps an advertised host:port to the address that reaches it.
	ConnectTo map[string]string
	Security  Security
	Timeout   time.Duration
	Warnf     func(format string, args ...any)
	// Trace, if set, is told of every request to a broker once it is answered.
	Trace func(address, request string, version int16, took time.Duration)
}

// Cluster is safe for concurrent use.
type Cluster struct {
	config Config
	dialer *wire.Dialer
	// noBrokers is why Open had to settle for ZooKeeper alone.
	noBrokers error
	silences  silences

	mutex      sync.Mutex
	id         string
	seed       *wire.Conn // for requests that any broker can answer
	seedStuck  bool       // it kept a request waiting, so another is to be tried
	conns      map[string]*wire.Conn
	addresses  map[assign.BrokerID]string
	controller assign.BrokerID

	keeperMutex sync.Mutex
	keeper      *keeper.Session
}

// Open connects to the first broker that answers, or else to ZooKeeper.
func Open(ctx context.Context, config Config) (*Cluster, error) {
	dialer, err := newDialer(config)
	if err != nil {
		return nil, err
	}
	config.Timeout -= config.Timeout / 10 // so that a command has reported a silent broker by the time that it was given
	c := &Cluster{config: config, dialer: dialer, conns: map[string]*wire.Conn{}, silences: silences{timeout: config.Timeout, byAddress: map[string]silence{}}}
	if err := c.open(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) open(ctx context.Context) error {
	if len(c.config.Bootstrap) > 0 {
		err := c.greetBrokers(ctx)
		if err == nil || c.config.ZooKeeper == "" || c.config.BrokersRequired || wire.IsPermanent(err) || ctx.Err() != nil {
			return err
		}
		c.config.Warnf("%v; asking ZooKeeper", err)
	}
	session, err := c.zooKeeper(ctx)
	if err != nil {
		return err
	}
	brokers, err := session.Brokers(ctx)
	if err != nil {
		return err
	}
	if c.id, err = session.ClusterID(ctx); err != nil {
		return err
	}
	c.config.Bootstrap = nil
	for _, broker := range brokers {
		c.config.Bootstrap = append(c.config.Bootstrap, broker.Addresses(c.dialer.Protocol())...)
	}
	switch {
	case len(brokers) == 0:
		c.noBrokers = errors.New("every broker is down")
	case len(c.config.Bootstrap) == 0:
		c.noBrokers = fmt.Errorf("no broker has a %s listener; give --command-config for one that they have", c.dialer.Protocol())
	default:
		c.noBrokers = c.greetBrokers(ctx)
		if errors.Is(c.noBrokers, login.ErrRefused) {
			return c.noBrokers
		}
	}
	return ctx.Err()
}

// greetBrokers learns the cluster's id and its brokers. Addresses that refuse
// are not tried again, so that a wrong one is reported at once.
func (c *Cluster) greetBrokers(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	_, err := c.anyConn(ctx)
	if wire.HungUp(err) { // something listens there, so it may have been a passing fault
		_, err = c.anyConn(ctx)
	}
	if err != nil {
		return err
	}
	return c.refreshBrokers(ctx)
}

// Close ends every connection.
func (c *Cluster) Close() {
	c.mutex.Lock()
	for _, conn := range c.conns {
		conn.Close()
	}
	c.mutex.Unlock()
	c.keeperMutex.Lock()
	defer c.keeperMutex.Unlock()
	if c.keeper != nil {
		c.keeper.Close()
	}
}

// ID is the cluster's id; brokers before 0.10.1 have none.
func (c *Cluster) ID() string {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.id
}

// CheckID refuses a document that was made for another cluster.
func (c *Cluster) CheckID(documentID string) error {
	if id := c.ID(); documentID != "" && id != "" && documentID != id {
		return fmt.Errorf("the input is for cluster %s, but this is cluster %s; check the address, or make the input again", documentID, id)
	}
	return nil
}

// Timeout is the deadline of one request.
func (c *Cluster) Timeout() time.Duration { return c.config.Timeout }

// HasZooKeeper reports whether a ZooKeeper address was given.
func (c *Cluster) HasZooKeeper() bool { return c.config.ZooKeeper != "" }

// RunsOnZooKeeper is false on KRaft.
func (c *Cluster) RunsOnZooKeeper() bool { return !c.supports(kmsg.DescribeQuorum) }

// version is the version at which a request would be sent, or -1.
func (c *Cluster) version(key kmsg.Key) int16 {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.seed == nil {
		return -1
	}
	return c.seed.Version(key)
}

func (c *Cluster) supports(key kmsg.Key) bool { return c.version(key) >= 0 }

// zooKeeper connects on first use, so that a cluster which never needs it never waits for it.
func (c *Cluster) zooKeeper(ctx context.Context) (*keeper.Session, error) {
	if !c.HasZooKeeper() {
		return nil, ErrNeedsZooKeeper
	}
	c.keeperMutex.Lock()
	defer c.keeperMutex.Unlock()
	if c.keeper != nil {
		return c.keeper, nil
	}
	session, err := keeper.Open(ctx, keeper.Config{
		Address: c.config.ZooKeeper, Timeout: c.config.Timeout, Digest: c.config.Security.ZooKeeper, ConnectTo: c.config.ConnectTo,
	})
	if err != nil {
		return nil, err
	}
	id, err := session.ClusterID(ctx)
	if ours := c.ID(); err == nil && ours != "" && id != ours {
		err = fmt.Errorf("ZooKeeper %s does not hold the brokers' cluster %s; check --zookeeper or KAFKA_ZOOKEEPER, and its /chroot", c.config.ZooKeeper, ours)
	}
	if err != nil {
		session.Close()
		return nil, err
	}
	c.keeper = session
	return session, nil
}
