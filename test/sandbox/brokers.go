package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"example.com/kafka-pipekit/pkg/assign"
)

// Start starts brokers together, or resumes them if paused, and returns when
// every live broker lists them. They may still be catching up.
func (s *Sandbox) Start(ctx context.Context, ids ...assign.BrokerID) error {
	nodes, err := s.brokerNodes(ids)
	if err != nil {
		return err
	}
	if err := s.startCoordinator(ctx); err != nil {
		return err
	}
	for _, n := range nodes {
		if err := errors.Join(n.signal(syscall.SIGCONT), os.RemoveAll(n.pauseFile()), s.launch(n, "kafka.Kafka")); err != nil {
			return err
		}
	}
	return await(ctx, append(nodes, s.coordinator()), func() error { return s.allList(ctx, ids) })
}

// Stop shuts brokers down gracefully, and returns when no live broker lists them.
func (s *Sandbox) Stop(ctx context.Context, ids ...assign.BrokerID) error {
	return s.takeOut(ctx, syscall.SIGTERM, ids)
}

// Kill is Stop by SIGKILL.
func (s *Sandbox) Kill(ctx context.Context, ids ...assign.BrokerID) error {
	return s.takeOut(ctx, syscall.SIGKILL, ids)
}

func (s *Sandbox) takeOut(ctx context.Context, signal syscall.Signal, ids []assign.BrokerID) error {
	nodes, err := s.brokerNodes(ids)
	if err != nil {
		return err
	}
	if err := end(ctx, signal, nodes...); err != nil {
		return err
	}
	if !s.coordinator().running() {
		return nil
	}
	if s.Generation.HasZooKeeper() {
		if err := s.expireSessions(ctx, ids); err != nil {
			return err
		}
	} else if signal == syscall.SIGKILL && len(s.Live()) == 0 {
		return s.awaitAllFenced(ctx)
	}
	return s.AwaitMissed(ctx, ids...)
}

// AwaitMissed returns when no live broker lists these, as after Pause.
func (s *Sandbox) AwaitMissed(ctx context.Context, ids ...assign.BrokerID) error {
	return await(ctx, nil, func() error { return s.noneLists(ctx, ids) })
}

// Pause freezes brokers with SIGSTOP and returns at once: they accept
// connections but answer nothing, and stay listed until their sessions expire.
func (s *Sandbox) Pause(ids ...assign.BrokerID) error {
	nodes, err := s.brokerNodes(ids)
	for _, n := range nodes {
		if !n.running() {
			return fmt.Errorf("%s is not running", n.name())
		}
		err = errors.Join(err, os.WriteFile(n.pauseFile(), nil, 0o644), n.signal(syscall.SIGSTOP))
	}
	return err
}

// Resume undoes Pause.
func (s *Sandbox) Resume(ctx context.Context, ids ...assign.BrokerID) error {
	return s.Start(ctx, ids...)
}

// Wipe empties the disks of stopped brokers, like a new machine under an old id.
func (s *Sandbox) Wipe(ids ...assign.BrokerID) error {
	nodes, err := s.brokerNodes(ids)
	if err != nil {
		return err
	}
	for _, n := range nodes {
		if n.running() {
			return fmt.Errorf("%s is running; stop or kill it first", n.name())
		}
	}
	for _, id := range ids {
		for _, dir := range s.LogDirsOf(id) {
			err = errors.Join(err, os.RemoveAll(dir))
		}
		err = errors.Join(err, s.formatBroker(id))
	}
	return err
}
