package cluster

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/cluster/internal/keeper"
)

// What a user needs for MayHideTopics and MayHideGroups to be false, for messages.
const (
	SeeAllTopics = "Describe on the cluster and on every topic"
	SeeAllGroups = "Describe on the cluster and on every group"
)

// MayHideTopics reports whether ACLs may keep topics out of a listing of all.
// It is false only where there is no authorizer, or every name is provably ours
// to describe. A cluster without an authorizer costs one request.
func (c *Cluster) MayHideTopics(ctx context.Context) (bool, error) {
	if c.noBrokers != nil {
		return false, nil //nolint:nilerr // topics then come from ZooKeeper, which knows no Kafka ACLs
	}
	return c.mayHide(ctx, kmsg.ACLResourceTypeTopic, c.anyTopicDenied)
}

// MayHideGroups is MayHideTopics for consumer groups.
func (c *Cluster) MayHideGroups(ctx context.Context) (bool, error) {
	return c.mayHide(ctx, kmsg.ACLResourceTypeGroup, c.anyGroupDenied)
}

func (c *Cluster) warnOfHiddenTopics(ctx context.Context) error {
	hidden, err := c.MayHideTopics(ctx)
	if hidden && err == nil {
		c.config.Warnf("ACLs may hide topics, so a broker that looks empty may not be; a full list needs %s", SeeAllTopics)
	}
	return err
}

// mayHide never works out which ACLs are ours, since only the broker knows our
// principal. It reads them to find the names worth asking about.
func (c *Cluster) mayHide(ctx context.Context, kind kmsg.ACLResourceType, anyDenied func(context.Context, []string) (bool, error)) (bool, error) {
	if c.noBrokers == nil && !c.supports(kmsg.DescribeACLs) {
		return c.mayHaveAuthorizer(ctx)
	}
	request := kmsg.NewPtrDescribeACLsRequest()
	request.ResourceType, request.ResourcePatternType = kind, kmsg.ACLResourcePatternTypeAny
	request.Operation, request.PermissionType = kmsg.ACLOperationAny, kmsg.ACLPermissionTypeAny
	reply, err := askAny[*kmsg.DescribeACLsResponse](ctx, c, request, nil)
	switch {
	case err != nil:
		return true, err
	case reply.ErrorCode == kerr.SecurityDisabled.Code:
		return false, nil
	case reply.ErrorCode != 0: // rules that we cannot read may deny anything
		return true, nil
	}
	return anyDenied(ctx, namesToProbe(reply.Resources))
}

// mayHaveAuthorizer is for brokers before 0.11, whose authorizer leaves a node in ZooKeeper.
func (c *Cluster) mayHaveAuthorizer(ctx context.Context) (bool, error) {
	if !c.HasZooKeeper() {
		return true, nil
	}
	session, err := c.zooKeeper(ctx)
	if err != nil {
		return true, err
	}
	if _, err = session.Children(ctx, "/kafka-acl"); errors.Is(err, keeper.ErrNoNode) {
		return false, nil
	}
	return true, err
}

// unusedName is no legal topic name, so no rule is about it in particular.
const unusedName = "~pipekit-probe"

// namesToProbe gives one name for each way in which the rules can treat a name.
// If all of them may be described, so may any other.
func namesToProbe(patterns []kmsg.DescribeACLsResponseResource) []string {
	isPrefix := func(p kmsg.DescribeACLsResponseResource) bool {
		return p.ResourcePatternType == kmsg.ACLResourcePatternTypePrefixed
	}
	isWildcard := func(p kmsg.DescribeACLsResponseResource) bool { return p.ResourceName == "*" && !isPrefix(p) }
	// Without a wildcard, allow.everyone.if.no.acl.found may be what lets us see
	// the unused name, and then anyone's rule hides its subject.
	onlyDenialsHide := slices.ContainsFunc(patterns, isWildcard)
	names := []string{unusedName}
	for _, pattern := range patterns {
		switch {
		case isWildcard(pattern) || onlyDenialsHide && !slices.ContainsFunc(pattern.ACLs, deniesDescribe):
		case isPrefix(pattern):
			names = append(names, pattern.ResourceName+unusedName)
		default:
			names = append(names, pattern.ResourceName)
		}
	}
	return names
}

func deniesDescribe(rule kmsg.DescribeACLsResponseResourceACL) bool {
	return rule.PermissionType == kmsg.ACLPermissionTypeDeny && (rule.Operation == kmsg.ACLOperationDescribe || rule.Operation == kmsg.ACLOperationAll)
}

// anyTopicDenied relies on brokers checking permission before existence.
func (c *Cluster) anyTopicDenied(ctx context.Context, names []string) (bool, error) {
	request := kmsg.NewPtrMetadataRequest()
	for i := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &names[i]})
	}
	reply, err := askAny[*kmsg.MetadataResponse](ctx, c, request, nil)
	if err != nil {
		return true, err
	}
	return slices.ContainsFunc(reply.Topics, func(topic kmsg.MetadataResponseTopic) bool {
		return topic.ErrorCode == kerr.TopicAuthorizationFailed.Code
	}), nil
}

// anyGroupDenied asks any broker, which checks permission before it minds not
// being the coordinator. Looking that up could create the offsets topic.
func (c *Cluster) anyGroupDenied(ctx context.Context, names []string) (bool, error) {
	reply, err := askAny[*kmsg.DescribeGroupsResponse](ctx, c, &kmsg.DescribeGroupsRequest{Groups: names}, nil)
	if err != nil {
		return true, err
	}
	return slices.ContainsFunc(reply.Groups, func(group kmsg.DescribeGroupsResponseGroup) bool {
		return group.ErrorCode == kerr.GroupAuthorizationFailed.Code
	}), nil
}
