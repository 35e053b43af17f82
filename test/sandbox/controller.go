package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"slices"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/assign"
)

func (s *Sandbox) startCoordinator(ctx context.Context) error {
	mainClass := "kafka.Kafka"
	if s.Generation.HasZooKeeper() {
		mainClass = "org.apache.zookeeper.server.ZooKeeperServerMain"
	}
	if err := s.launch(s.coordinator(), mainClass); err != nil {
		return err
	}
	if !s.Generation.HasZooKeeper() {
		return nil // KRaft brokers retry promptly, so they can start alongside
	}
	return await(ctx, []node{s.coordinator()}, func() error {
		conn, err := net.DialTimeout("tcp", address(s.FirstPort), requestTimeout)
		if err == nil {
			conn.Close()
		}
		return err
	})
}

// ChangeController restarts the KRaft controller or, on ZooKeeper, has another
// live broker take over. It returns when the new controller answers.
func (s *Sandbox) ChangeController(ctx context.Context) error {
	if s.Generation.HasZooKeeper() {
		return s.deposeController(ctx)
	}
	if err := s.coordinator().terminate(ctx); err != nil {
		return err
	}
	if err := s.startCoordinator(ctx); err != nil {
		return err
	}
	return await(ctx, []node{s.coordinator()}, func() error {
		response, err := s.AskController(ctx, kmsg.NewPtrListPartitionReassignmentsRequest())
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(response.(*kmsg.ListPartitionReassignmentsResponse).ErrorCode)
	})
}

// AskController is Ask for the KRaft controller.
func (s *Sandbox) AskController(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	return ask(ctx, address(s.FirstPort), request)
}

// awaitAllFenced is for when no broker is left to say whom the KRaft controller
// has missed. It could place a new topic for as long as it believes in any.
func (s *Sandbox) awaitAllFenced(ctx context.Context) error {
	trial := kmsg.NewPtrCreateTopicsRequest()
	trial.Version, trial.ValidateOnly = 5, true
	trial.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: "sandbox-probe", NumPartitions: 1, ReplicationFactor: 1}}
	return await(ctx, []node{s.coordinator()}, func() error {
		response, err := s.AskController(ctx, trial)
		if err != nil {
			return err
		}
		if code := response.(*kmsg.CreateTopicsResponse).Topics[0].ErrorCode; code != kerr.InvalidReplicationFactor.Code {
			return errors.Join(errors.New("the controller still counts on a broker"), kerr.ErrorForCode(code))
		}
		return nil
	})
}

func (s *Sandbox) deposeController(ctx context.Context) error {
	conn, err := s.DialZooKeeper()
	if err != nil {
		return err
	}
	defer conn.Close()
	old, deposed := assign.NoLeader, false
	return await(ctx, []node{s.coordinator()}, func() error {
		current, err := s.zooKeeperController(conn)
		if err != nil {
			return err
		}
		// The old controller stands again, and may win.
		if !deposed || (current == old && len(s.Live()) > 1) {
			if err := conn.Delete(s.Chroot+"/controller", -1); err != nil {
				return err
			}
			old, deposed = current, true
			return fmt.Errorf("broker %d is still the controller", old)
		}
		return s.everyView(ctx, func(viewer assign.BrokerID, view *kmsg.MetadataResponse) error {
			if view.ControllerID != current {
				return fmt.Errorf("broker %d has not heard that %d is the controller", viewer, current)
			}
			return nil
		})
	})
}

// DialZooKeeper opens a session. Its paths do not include the Chroot by themselves.
func (s *Sandbox) DialZooKeeper() (*zk.Conn, error) {
	if !s.Generation.HasZooKeeper() {
		return nil, fmt.Errorf("there is no ZooKeeper in Kafka %s", s.Generation.Version())
	}
	conn, _, err := zk.Connect([]string{address(s.FirstPort)}, 30*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	return conn, err
}

func (s *Sandbox) zooKeeperController(conn *zk.Conn) (assign.BrokerID, error) {
	data, _, err := conn.Get(s.Chroot + "/controller")
	if err != nil {
		return 0, fmt.Errorf("reading /controller: %w", err)
	}
	var controller struct{ BrokerID assign.BrokerID }
	err = json.Unmarshal(data, &controller)
	return controller.BrokerID, err
}

// expireSessions deletes dead brokers' ephemeral nodes in one step, as ZooKeeper
// would some seconds later. Where ACLs forbid that, it waits for ZooKeeper.
func (s *Sandbox) expireSessions(ctx context.Context, ids []assign.BrokerID) error {
	conn, err := s.DialZooKeeper()
	if err != nil {
		return err
	}
	defer conn.Close()
	return await(ctx, []node{s.coordinator()}, func() error {
		var deletions []any
		for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
			path := fmt.Sprint(s.Chroot, "/brokers/ids/", id)
			if found, _, err := conn.Exists(path); err != nil {
				return err
			} else if found {
				deletions = append(deletions, &zk.DeleteRequest{Path: path, Version: -1})
			}
		}
		controller, err := s.zooKeeperController(conn)
		if err == nil && slices.Contains(ids, controller) {
			deletions = append(deletions, &zk.DeleteRequest{Path: s.Chroot + "/controller", Version: -1})
		} else if err != nil && !errors.Is(err, zk.ErrNoNode) {
			return err
		}
		if len(deletions) == 0 {
			return nil
		}
		_, err = conn.Multi(deletions...)
		return err
	})
}
