package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/test/sandbox"
)

// healPatience is for each step. Past it, a new cluster is the quicker way.
const healPatience = 45 * time.Second

// heal returns a shared cluster to the state in which it was first lent.
func (k *Kafka) heal() error {
	return k.healKeeping(func(topic string) bool { return topic == offsetsTopic })
}

func (k *Kafka) healKeeping(kept func(topic string) bool) error {
	if err := k.Sandbox.Start(context.Background(), k.Sandbox.BrokerIDs()...); err != nil {
		return err
	}
	for _, step := range []func() error{
		k.clearConfigs,
		k.endMoves,
		func() error { return k.deleteTopics(func(topic string) bool { return !kept(topic) }) },
		k.restoreOffsetsTopic,
		k.restoreLeaders,
		k.awaitCoordinator,
		k.deleteGroups,
	} {
		if err := poll(healPatience, step); err != nil {
			return err
		}
	}
	return nil
}

// The steps below are polled: each does what is due, and passes once nothing was.

func (k *Kafka) clearConfigs() error {
	resources := []resource{brokerResource(AllBrokers), topicResource(offsetsTopic)}
	for _, id := range k.Sandbox.BrokerIDs() {
		resources = append(resources, brokerResource(id))
	}
	var errs []error
	for _, r := range resources {
		config, err := k.readConfig(r)
		if err != nil {
			return err
		}
		changes := Config{}
		for key, value := range config {
			if original := k.originalConfig(r)[key]; value != original {
				changes[key] = original
			}
		}
		if len(changes) > 0 {
			errs = append(errs, fmt.Errorf("%s has %v", r.entity, config), k.writeConfig(r, changes))
		}
	}
	return errors.Join(errs...)
}

func (k *Kafka) originalConfig(r resource) Config {
	switch {
	case r == topicResource(offsetsTopic):
		return Config{"cleanup.policy": "compact"}
	case r == brokerResource(AllBrokers) && k.Generation == sandbox.Kafka4:
		return Config{"min.insync.replicas": "1"} // Kafka sets it, and refuses to delete it
	}
	return nil
}

func (k *Kafka) endMoves() error {
	moves, err := k.moving()
	if err != nil || len(moves) == 0 {
		return err
	}
	running := fmt.Errorf("moving: %v", moves)
	if k.Generation == sandbox.Kafka2 {
		// It cannot cancel, but a new controller knows only what the node says.
		err := k.onZooKeeper(func(conn *zk.Conn, root string) error { return conn.Delete(root+reassignZNode, -1) })
		return errors.Join(running, err, k.Sandbox.ChangeController(context.Background()))
	}
	if k.Generation == sandbox.Kafka4 {
		return nil // deleting a topic ends its moves, even those that cannot be cancelled
	}
	for i := range moves {
		moves[i].Replicas = nil
	}
	return errors.Join(running, k.submit(moves))
}

func (k *Kafka) restoreOffsetsTopic() error {
	_, err := k.checkEverywhere([]string{offsetsTopic}, func(p Partition) bool { return slices.Equal(p.Replicas, offsetsReplicas) })
	if err == nil {
		return nil
	}
	if moves, listErr := k.moving(); listErr != nil || len(moves) > 0 {
		return errors.Join(err, listErr)
	}
	return errors.Join(err, k.submit([]Move{{offsetsTopic, 0, offsetsReplicas}}))
}

func (k *Kafka) restoreLeaders() error {
	if _, err := k.checkEverywhere(nil, Partition.InSync); err != nil {
		return err
	}
	_, err := k.checkEverywhere(nil, func(p Partition) bool { return p.Leader == p.Replicas[0] })
	if err == nil {
		return nil
	}
	return errors.Join(err, k.administer(func(ctx context.Context, admin *kadm.Client) error {
		_, err := admin.ElectLeaders(ctx, kadm.ElectPreferredReplica, nil)
		return err
	}))
}

// awaitCoordinator comes before deleteGroups, since no broker lists a group that is changing hands.
func (k *Kafka) awaitCoordinator() error {
	reply, err := k.Sandbox.Ask(context.Background(), offsetsReplicas[0], &kmsg.DescribeGroupsRequest{Groups: []string{"probe"}})
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(reply.(*kmsg.DescribeGroupsResponse).Groups[0].ErrorCode)
}

// deleteGroups first evicts members, which a killed consumer leaves behind.
func (k *Kafka) deleteGroups() error {
	if k.Generation.HasZooKeeper() {
		if err := k.onZooKeeper(func(conn *zk.Conn, root string) error { return deleteChildren(conn, root+"/consumers") }); err != nil {
			return err
		}
	}
	return k.administer(func(ctx context.Context, admin *kadm.Client) error {
		listed, err := admin.ListGroups(ctx)
		if err != nil || len(listed) == 0 {
			return err
		}
		for _, group := range listed {
			err = errors.Join(err, k.evictMembers(ctx, admin, group))
		}
		deleted, deleteErr := admin.DeleteGroups(ctx, listed.Groups()...)
		return errors.Join(fmt.Errorf("groups %v exist", listed.Groups()), err, deleteErr, deleted.Error())
	})
}

func (k *Kafka) evictMembers(ctx context.Context, admin *kadm.Client, group kadm.ListedGroup) error {
	if group.State == "Empty" {
		return nil
	}
	var leaves []kmsg.Request
	classic, err := admin.DescribeGroups(ctx, group.Group)
	for _, member := range classic[group.Group].Members {
		leaves = append(leaves, &kmsg.LeaveGroupRequest{Version: 1, Group: group.Group, MemberID: member.MemberID})
	}
	if k.Generation == sandbox.Kafka4 {
		modern, _ := admin.DescribeConsumerGroups(ctx, group.Group)
		for _, member := range modern[group.Group].Members {
			leaves = append(leaves, &kmsg.ConsumerGroupHeartbeatRequest{Group: group.Group, MemberID: member.MemberID, MemberEpoch: -1, RebalanceTimeoutMillis: -1})
		}
		share, _ := admin.DescribeShareGroups(ctx, group.Group)
		for _, member := range share[group.Group].Members {
			leaves = append(leaves, &kmsg.ShareGroupHeartbeatRequest{Version: 1, GroupID: group.Group, MemberID: member.MemberID, MemberEpoch: -1})
		}
	}
	for _, leave := range leaves {
		_, askErr := k.Sandbox.Ask(ctx, group.Coordinator, leave)
		err = errors.Join(err, askErr)
	}
	return err
}
