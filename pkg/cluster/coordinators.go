package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/assign"
)

// GroupsTopic stores the groups. The leader of each partition coordinates the groups in it.
const GroupsTopic = "__consumer_offsets"

// ListedGroup is a group and the broker that coordinates it.
type ListedGroup struct {
	ID          string
	Coordinator assign.BrokerID
	Type        string // classic, consumer, share or streams; empty before Kafka 3.8
	Protocol    string // consumer, connect and so on; empty if it never had a member
	State       string // empty before Kafka 2.6
}

// GroupPartition is the partition of GroupsTopic that holds a group, by Java's string hash.
func GroupPartition(group string, partitions int) int32 {
	var hash int32
	for _, unit := range utf16.Encode([]rune(group)) {
		hash = 31*hash + int32(unit)
	}
	if hash == math.MinInt32 {
		return 0
	}
	return max(hash, -hash) % int32(partitions)
}

// CoordinatorChanging reports whether a broker is still loading a group, or has just handed it on.
func CoordinatorChanging(err error) bool {
	return errors.Is(err, kerr.CoordinatorLoadInProgress) || errors.Is(err, kerr.NotCoordinator) || errors.Is(err, kerr.CoordinatorNotAvailable)
}

// ListGroups asks each broker for its groups. One that is still loading may
// list some and fail too.
func (c *Cluster) ListGroups(ctx context.Context, brokers []assign.BrokerID) ([]ListedGroup, Failures[assign.BrokerID]) {
	shares := map[assign.BrokerID]*kmsg.ListGroupsRequest{}
	for _, broker := range brokers {
		shares[broker] = kmsg.NewPtrListGroupsRequest()
	}
	var groups []ListedGroup
	failures := Failures[assign.BrokerID]{}
	eachBroker(shares, func(broker assign.BrokerID, request *kmsg.ListGroupsRequest) func() {
		reply, err := askBroker[*kmsg.ListGroupsResponse](ctx, c, broker, request)
		if err != nil {
			return func() { failures[broker] = err }
		}
		return func() {
			failures.Add(broker, refusal(request, reply.ErrorCode, nil))
			for _, group := range reply.Groups {
				groups = append(groups, ListedGroup{group.Group, broker, strings.ToLower(group.GroupType), group.ProtocolType, group.GroupState})
			}
		}
	})
	return groups, failures
}

// IdleCoordinators names those of these partitions of GroupsTopic, which has
// total, whose groups nobody serves. ListGroups is silent about a partition that
// its leader has not taken up, so each is asked about a group that would live there.
func (c *Cluster) IdleCoordinators(ctx context.Context, partitions []Partition, total int) Failures[int32] {
	failures := Failures[int32]{}
	probes := probeGroups(total)
	shares := map[assign.BrokerID][]string{}
	for _, p := range partitions {
		if p.Leader == assign.NoLeader {
			failures[p.Partition] = ErrNoLeader
		} else if probe := probes[p.Partition]; !slices.Contains(shares[p.Leader], probe) {
			shares[p.Leader] = append(shares[p.Leader], probe)
		}
	}
	eachBroker(shares, func(broker assign.BrokerID, share []string) func() {
		request := &kmsg.DescribeGroupsRequest{Groups: share}
		reply, err := askBroker[*kmsg.DescribeGroupsResponse](ctx, c, broker, request)
		return func() {
			if err != nil {
				for _, probe := range share {
					failures[GroupPartition(probe, total)] = err
				}
				return
			}
			for _, group := range reply.Groups {
				if err := refusal(request, group.ErrorCode, nil); CoordinatorChanging(err) {
					failures[GroupPartition(group.Group, total)] = fmt.Errorf("broker %d: %w", broker, err)
				}
			}
		}
	})
	return failures
}

// probeGroups makes up a group id for each partition.
func probeGroups(partitions int) []string {
	probes := make([]string, partitions)
	for n, found := 0, 0; found < partitions; n++ {
		id := "kafka-pipekit-probe-" + strconv.Itoa(n)
		if probe := &probes[GroupPartition(id, partitions)]; *probe == "" {
			*probe = id
			found++
		}
	}
	return probes
}

// SeesEveryGroup is ErrDenied where ListGroups silently keeps to the groups
// that the caller's ACLs name.
func (c *Cluster) SeesEveryGroup(ctx context.Context) error {
	var allowed int32
	switch {
	case c.supports(kmsg.DescribeCluster):
		request := kmsg.NewPtrDescribeClusterRequest()
		request.IncludeClusterAuthorizedOperations = true
		reply, err := askAny(ctx, c, request, func(reply *kmsg.DescribeClusterResponse) error {
			return refusal(request, reply.ErrorCode, reply.ErrorMessage)
		})
		if err != nil {
			return err
		}
		allowed = reply.ClusterAuthorizedOperations
	case c.version(kmsg.Metadata) >= 8:
		request := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}, IncludeClusterAuthorizedOperations: true}
		reply, err := askAny[*kmsg.MetadataResponse](ctx, c, request, nil)
		if err != nil {
			return err
		}
		allowed = reply.AuthorizedOperations
	default: // before 2.3 brokers do not tell what is allowed
		if hidden, err := c.MayHideGroups(ctx); err != nil || !hidden {
			return err
		}
	}
	if allowed != math.MinInt32 && allowed&(1<<kmsg.ACLOperationDescribe) == 0 {
		return refusal(kmsg.NewPtrListGroupsRequest(), kerr.ClusterAuthorizationFailed.Code, nil)
	}
	return nil
}

// groupsPerRequest keeps a reply about very many groups to a modest size.
const groupsPerRequest = 1000

// eachCoordinator asks about groups in batches, all coordinators at once. ask
// returns an answer or a failure for each group of its batch, or one error for all.
func eachCoordinator[T any](groups []ListedGroup, ask func(broker assign.BrokerID, batch []string, answers map[string]T, failures Failures[string]) error) (map[string]T, Failures[string]) {
	shares := map[assign.BrokerID][]string{}
	for _, group := range groups {
		shares[group.Coordinator] = append(shares[group.Coordinator], group.ID)
	}
	allAnswers, allFailures := make(map[string]T, len(groups)), Failures[string]{}
	eachBroker(shares, func(broker assign.BrokerID, share []string) func() {
		answers, failures := map[string]T{}, Failures[string]{}
		var lost error // a broker that failed once is not waited for again
		for batch := range slices.Chunk(share, groupsPerRequest) {
			if lost = ask(broker, batch, answers, failures); lost != nil {
				break
			}
		}
		return func() {
			for _, id := range share {
				if answer, answered := answers[id]; answered && failures[id] == nil {
					allAnswers[id] = answer
				} else {
					allFailures[id] = cmp.Or(failures[id], lost, errLeftOut)
				}
			}
		}
	})
	return allAnswers, allFailures
}

// findCoordinator has the brokers create GroupsTopic if there is none, so it is not for reading.
func (c *Cluster) findCoordinator(ctx context.Context, group string) (broker assign.BrokerID, err error) {
	request := &kmsg.FindCoordinatorRequest{CoordinatorKey: group, CoordinatorKeys: []string{group}}
	_, err = askAny(ctx, c, request, func(reply *kmsg.FindCoordinatorResponse) error {
		code, message := reply.ErrorCode, reply.ErrorMessage
		broker = reply.NodeID
		for _, found := range reply.Coordinators {
			broker, code, message = found.NodeID, found.ErrorCode, found.ErrorMessage
		}
		return refusal(request, code, message)
	})
	if err != nil {
		return 0, fmt.Errorf("no coordinator for group %q: %w", group, err)
	}
	return broker, nil
}
