package keeper

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"example.com/kafka-pipekit/pkg/assign"
)

// Broker is a live broker's registration.
type Broker struct {
	ID        assign.BrokerID   `json:"-"`
	Rack      string            `json:"rack"`
	Host      string            `json:"host"`
	Port      int               `json:"port"`
	Endpoints []string          `json:"endpoints"`
	Protocols map[string]string `json:"listener_security_protocol_map"`
}

// Addresses lists the broker's listeners that use a security protocol.
func (b Broker) Addresses(protocol string) []string {
	if len(b.Endpoints) == 0 && protocol == "PLAINTEXT" {
		return []string{net.JoinHostPort(b.Host, strconv.Itoa(b.Port))}
	}
	var addresses []string
	for _, endpoint := range b.Endpoints {
		listener, address, _ := strings.Cut(endpoint, "://")
		if mapped := b.Protocols[listener]; mapped == protocol || mapped == "" && listener == protocol {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// Brokers lists the live brokers.
func (s *Session) Brokers(ctx context.Context) ([]Broker, error) {
	names, err := s.Children(ctx, "/brokers/ids")
	if errors.Is(err, ErrNoNode) {
		return nil, fmt.Errorf("no Kafka cluster at ZooKeeper %s; check the /chroot against the brokers' zookeeper.connect", s.config.Address)
	}
	if err != nil {
		return nil, err
	}
	brokers := make([]Broker, len(names))
	err = Each(len(names), func(i int) (err error) {
		if brokers[i].ID, err = assign.ParseBrokerID(names[i]); err != nil {
			return err
		}
		found, err := s.GetJSON(ctx, "/brokers/ids/"+names[i], &brokers[i])
		if !found {
			brokers[i].ID = -1 // it has just died
		}
		return err
	})
	return slices.DeleteFunc(brokers, func(b Broker) bool { return b.ID < 0 }), err
}

// ClusterID is empty before Kafka 0.10.1, and where no cluster lives.
func (s *Session) ClusterID(ctx context.Context) (string, error) {
	var node struct {
		ID string `json:"id"`
	}
	_, err := s.GetJSON(ctx, "/cluster/id", &node)
	return node.ID, err
}
