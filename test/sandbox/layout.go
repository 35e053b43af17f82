package sandbox

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"example.com/kafka-pipekit/pkg/assign"
)

// Address is a broker's plaintext host:port.
func (s *Sandbox) Address(id assign.BrokerID) string { return address(s.port(id, 0)) }

// Bootstrap lists every broker's plaintext address, running or not.
func (s *Sandbox) Bootstrap() string { return s.joinAddresses(s.Address) }

// ListenerAddress is where a broker binds one of Options.Listeners.
func (s *Sandbox) ListenerAddress(name string, id assign.BrokerID) string {
	i := slices.IndexFunc(s.Listeners, func(l Listener) bool { return l.Name == name })
	if i < 0 {
		panic("sandbox: no listener " + name)
	}
	return address(s.port(id, 1+i))
}

// ListenerBootstrap lists ListenerAddress for every broker.
func (s *Sandbox) ListenerBootstrap(name string) string {
	return s.joinAddresses(func(id assign.BrokerID) string { return s.ListenerAddress(name, id) })
}

// ZooKeeper is host:port with any chroot, or empty on KRaft.
func (s *Sandbox) ZooKeeper() string {
	if !s.Generation.HasZooKeeper() {
		return ""
	}
	return address(s.FirstPort) + s.Chroot
}

// LogDirsOf lists a broker's data directories.
func (s *Sandbox) LogDirsOf(id assign.BrokerID) []string {
	dirs := make([]string, max(1, s.LogDirs))
	for i := range dirs {
		dirs[i] = filepath.Join(s.broker(id).dir, fmt.Sprint("data-", i))
	}
	return dirs
}

// Live lists the brokers that are running and not paused.
func (s *Sandbox) Live() []assign.BrokerID {
	return slices.DeleteFunc(s.BrokerIDs(), func(id assign.BrokerID) bool {
		return !s.broker(id).running() || s.Paused(id)
	})
}

// Paused reports whether a broker is frozen by Pause.
func (s *Sandbox) Paused(id assign.BrokerID) bool { return s.broker(id).paused() }

func (s *Sandbox) joinAddresses(addressOf func(assign.BrokerID) string) string {
	var addresses []string
	for _, id := range s.BrokerIDs() {
		addresses = append(addresses, addressOf(id))
	}
	return strings.Join(addresses, ",")
}

// port numbers a broker's listeners from 0. FirstPort itself is the coordinator's.
func (s *Sandbox) port(id assign.BrokerID, listener int) int {
	i := slices.Index(s.BrokerIDs(), id)
	if i < 0 {
		panic(fmt.Sprint("sandbox: no broker ", id))
	}
	return s.FirstPort + 1 + listener*len(s.Brokers) + i
}

func (s *Sandbox) broker(id assign.BrokerID) node {
	return node{filepath.Join(s.Dir, nodeDir, fmt.Sprint("broker-", id))}
}

// coordinator is ZooKeeper or the KRaft controller.
func (s *Sandbox) coordinator() node {
	if s.Generation.HasZooKeeper() {
		return node{filepath.Join(s.Dir, nodeDir, "zookeeper")}
	}
	return node{filepath.Join(s.Dir, nodeDir, "controller")}
}

func (s *Sandbox) brokerNodes(ids []assign.BrokerID) ([]node, error) {
	var nodes []node
	for _, id := range ids {
		if !slices.Contains(s.BrokerIDs(), id) {
			return nil, fmt.Errorf("the sandbox has no broker %d, only %s", id, assign.FormatIDs(s.BrokerIDs()))
		}
		nodes = append(nodes, s.broker(id))
	}
	return nodes, nil
}

func (s *Sandbox) runningNodes() []node {
	nodes, _ := s.brokerNodes(s.BrokerIDs())
	return slices.DeleteFunc(append(nodes, s.coordinator()), func(n node) bool { return !n.running() })
}
