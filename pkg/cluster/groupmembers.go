package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/assign"
)

// Membership is who is in a group. A classic group shows what its members
// subscribe to and own only while it is Stable.
type Membership struct {
	State    string
	Assignor string
	Epoch    int32 // rises with each rebalance; 0 for a classic group, which does not tell
	Members  []Member
	// Opaque means that the members' subscriptions are not a consumer's, as in Connect.
	Opaque bool
	// Inferred means that each member's Topics are only those that it owns a part of.
	// Kafka 2.3.0 and 2.3.1 send the assignment in place of the subscription.
	Inferred bool
}

// Rebalancing reports whether partitions are changing hands.
func (m Membership) Rebalancing() bool { return len(m.Members) > 0 && m.State != "Stable" }

// Member is a running consumer.
type Member struct {
	ID         string                  `json:"member_id"`
	InstanceID string                  `json:"instance_id,omitempty"` // a static member's, which outlasts a restart
	ClientID   string                  `json:"client_id"`
	Host       string                  `json:"host"`
	Topics     []string                `json:"topics,omitempty"`  // sorted
	Pattern    string                  `json:"pattern,omitempty"` // a classic member sends what its pattern matched instead
	Owned      []assign.TopicPartition `json:"owned,omitempty"`   // sorted
	// Generation is the one that a classic member last took part in, where its client tells.
	Generation int32 `json:"-"`
}

func (m *Member) own(topic string, numbers []int32) {
	for _, number := range numbers {
		m.Owned = append(m.Owned, assign.TopicPartition{Topic: topic, Partition: number})
	}
}

// Memberships describes groups of the classic and the consumer protocol, in a
// request for each coordinator and protocol. Share and Streams-protocol groups
// get only the state that they were listed with.
func (c *Cluster) Memberships(ctx context.Context, groups []ListedGroup) (map[string]Membership, Failures[string]) {
	var classic, modern []ListedGroup
	listedOnly := map[string]Membership{}
	for _, group := range groups {
		switch {
		case group.State == "Empty" || group.Type != "" && group.Type != "classic" && group.Type != "consumer":
			listedOnly[group.ID] = Membership{State: group.State, Opaque: group.State != "Empty"}
		case group.Type == "consumer":
			modern = append(modern, group)
		default:
			classic = append(classic, group)
		}
	}
	found, failures := c.classicMemberships(ctx, classic)
	moreFound, moreFailures := c.modernMemberships(ctx, modern)
	maps.Copy(found, moreFound)
	maps.Copy(found, listedOnly)
	maps.Copy(failures, moreFailures)
	for _, membership := range found {
		slices.SortFunc(membership.Members, func(a, b Member) int {
			return cmp.Or(cmp.Compare(a.InstanceID, b.InstanceID), cmp.Compare(a.ID, b.ID))
		})
		for i := range membership.Members {
			member := &membership.Members[i]
			member.Topics = slices.Compact(slices.Sorted(slices.Values(member.Topics)))
			slices.SortFunc(member.Owned, assign.TopicPartition.Compare)
		}
	}
	return found, failures
}

// unlessGone takes a group that was deleted since it was listed for an empty one.
func unlessGone(err error) error {
	if errors.Is(err, kerr.GroupIDNotFound) {
		return nil
	}
	return err
}

func (c *Cluster) classicMemberships(ctx context.Context, groups []ListedGroup) (map[string]Membership, Failures[string]) {
	return eachCoordinator(groups, func(broker assign.BrokerID, batch []string, answers map[string]Membership, failures Failures[string]) error {
		request := &kmsg.DescribeGroupsRequest{Groups: batch}
		reply, err := askBroker[*kmsg.DescribeGroupsResponse](ctx, c, broker, request)
		if err != nil {
			return err
		}
		for _, group := range reply.Groups {
			failures.Add(group.Group, unlessGone(refusal(request, group.ErrorCode, group.ErrorMessage)))
			membership := Membership{State: group.State, Assignor: group.Protocol, Opaque: group.ProtocolType != "consumer" && len(group.Members) > 0}
			for _, described := range group.Members {
				member := Member{ID: described.MemberID, InstanceID: orEmpty(described.InstanceID), ClientID: described.ClientID, Host: described.ClientHost}
				if !membership.Opaque && group.State == "Stable" {
					inferred, err := member.readClassic(described)
					membership.Inferred, membership.Opaque = membership.Inferred || inferred, err != nil
				}
				membership.Members = append(membership.Members, member)
			}
			answers[group.Group] = membership
		}
		return nil
	})
}

func (m *Member) readClassic(described kmsg.DescribeGroupsResponseGroupMember) (inferred bool, err error) {
	if err := m.readAssignment(described.MemberAssignment); err != nil {
		return false, err
	}
	if !bytes.Equal(described.ProtocolMetadata, described.MemberAssignment) {
		return false, m.readSubscription(described.ProtocolMetadata)
	}
	for _, tp := range m.Owned {
		m.Topics = append(m.Topics, tp.Topic)
	}
	return true, nil
}

func (m *Member) readSubscription(encoded []byte) error {
	// Some clients claim a version whose later fields they leave out. The topics come first.
	var subscription kmsg.ConsumerMemberMetadata
	if err := subscription.ReadFrom(encoded); err != nil {
		const versionBytes = 2
		asVersion0 := append(make([]byte, versionBytes), encoded[min(versionBytes, len(encoded)):]...)
		if err := subscription.ReadFrom(asVersion0); err != nil {
			return err
		}
	}
	m.Topics, m.Generation = subscription.Topics, subscription.Generation
	return nil
}

func (m *Member) readAssignment(encoded []byte) error {
	if len(encoded) == 0 {
		return nil
	}
	var assignment kmsg.ConsumerMemberAssignment
	if err := assignment.ReadFrom(encoded); err != nil {
		return err
	}
	for _, topic := range assignment.Topics {
		m.own(topic.Topic, topic.Partitions)
	}
	return nil
}

func (c *Cluster) modernMemberships(ctx context.Context, groups []ListedGroup) (map[string]Membership, Failures[string]) {
	return eachCoordinator(groups, func(broker assign.BrokerID, batch []string, answers map[string]Membership, failures Failures[string]) error {
		request := &kmsg.ConsumerGroupDescribeRequest{Groups: batch}
		reply, err := askBroker[*kmsg.ConsumerGroupDescribeResponse](ctx, c, broker, request)
		if err != nil {
			return err
		}
		for _, group := range reply.Groups {
			failures.Add(group.Group, unlessGone(refusal(request, group.ErrorCode, group.ErrorMessage)))
			membership := Membership{State: group.State, Assignor: group.AssignorName, Epoch: group.AssignmentEpoch}
			for _, described := range group.Members {
				member := Member{
					ID: described.MemberID, InstanceID: orEmpty(described.InstanceID), ClientID: described.ClientID, Host: described.ClientHost,
					Topics: described.SubscribedTopics, Pattern: orEmpty(described.SubscribedTopicRegex),
				}
				for _, topic := range described.Assignment.TopicPartitions {
					member.own(topic.Topic, topic.Partitions)
				}
				membership.Members = append(membership.Members, member)
			}
			answers[group.Group] = membership
		}
		return nil
	})
}
