// Package proxy stands between the tools and a sandbox's plaintext listeners,
// to count requests and to break replies. It understands only frames: every
// answer is a real broker's. ZooKeeper's traffic does not pass through it.
//
//	p := proxy.Start(t, k.Sandbox)
//	p.Break(proxy.CutInHalf, 1, kmsg.Metadata)
//	k.WithEnv(p.Env()).Run("kafka-assign-gen").OK()
//	requests := p.Count(kmsg.Metadata)
package proxy

import (
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/test/sandbox"
)

// Changes are the requests that change a cluster.
var Changes = []kmsg.Key{
	kmsg.Produce, kmsg.CreateTopics, kmsg.OffsetCommit, kmsg.AlterConfigs, kmsg.IncrementalAlterConfigs,
	kmsg.AlterPartitionAssignments, kmsg.AlterReplicaLogDirs, kmsg.ElectLeaders,
}

// Request is what the proxy knows of one.
type Request struct {
	Broker assign.BrokerID
	API    kmsg.Key
}

// Is reports whether the request is of one of these APIs; none means any.
func (r Request) Is(apis ...kmsg.Key) bool { return len(apis) == 0 || slices.Contains(apis, r.API) }

// Proxy listens on one loopback port for each broker, until the test ends.
type Proxy struct {
	tunnels []string

	mutex    sync.Mutex
	requests []Request
	decide   func(Request) Fault
	sockets  map[net.Conn]struct{}
}

// Start puts a proxy in front of every broker, running or not.
func Start(t testing.TB, box *sandbox.Sandbox) *Proxy {
	t.Helper()
	p := &Proxy{sockets: map[net.Conn]struct{}{}}
	t.Cleanup(p.Disconnect)
	for _, broker := range box.BrokerIDs() {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { listener.Close() })
		p.tunnels = append(p.tunnels, box.Address(broker)+"="+listener.Addr().String())
		go p.serve(listener, broker, box.Address(broker))
	}
	return p
}

// ConnectTo is the value of --connect-to that leads through the proxy.
func (p *Proxy) ConnectTo() string { return strings.Join(p.tunnels, ",") }

// Env is ConnectTo as a setting for Shell.WithEnv.
func (p *Proxy) Env() string { return "KAFKA_CONNECT_TO=" + p.ConnectTo() }

// Requests lists the requests so far, in order of arrival.
func (p *Proxy) Requests() []Request {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return slices.Clone(p.requests)
}

// Count is the number of requests of these APIs, or of all.
func (p *Proxy) Count(apis ...kmsg.Key) int {
	total := 0
	for _, count := range p.CountByBroker(apis...) {
		total += count
	}
	return total
}

// CountByBroker is Count for each broker that was asked.
func (p *Proxy) CountByBroker(apis ...kmsg.Key) map[assign.BrokerID]int {
	counts := map[assign.BrokerID]int{}
	for _, request := range p.Requests() {
		if request.Is(apis...) {
			counts[request.Broker]++
		}
	}
	return counts
}

// Clear forgets the requests so far, and lets every reply pass again.
func (p *Proxy) Clear() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.requests, p.decide = nil, nil
}

// OnReply has decide choose the fate of each reply, which is held back
// meanwhile; the broker has already acted. It replaces any earlier OnReply,
// AfterReply or Break. Calls for different connections may overlap.
func (p *Proxy) OnReply(decide func(Request) Fault) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.decide = decide
}

// AfterReply calls hook once, when a broker has answered the nth request of
// these APIs from now, counting from 1. That reply, and any later one of these
// APIs, is held back until hook returns.
func (p *Proxy) AfterReply(n int, hook func(), apis ...kmsg.Key) {
	var turn sync.Mutex
	p.OnReply(func(request Request) Fault {
		if request.Is(apis...) {
			turn.Lock()
			defer turn.Unlock()
			if n--; n == 0 {
				hook()
			}
		}
		return Pass
	})
}

// Always is the count for a Break that does not end.
const Always = -1

// Break spoils the next count replies of these APIs, or of all.
func (p *Proxy) Break(fault Fault, count int, apis ...kmsg.Key) {
	var turn sync.Mutex
	p.OnReply(func(request Request) Fault {
		turn.Lock()
		defer turn.Unlock()
		if count == 0 || !request.Is(apis...) {
			return Pass
		}
		count--
		return fault
	})
}

// Disconnect closes every open connection, as a broker does with idle ones.
func (p *Proxy) Disconnect() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for socket := range p.sockets {
		socket.Close()
	}
}
