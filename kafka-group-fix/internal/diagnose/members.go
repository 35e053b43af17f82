package diagnose

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
	"example.com/kafka-pipekit/pkg/groups"
)

// streamsAssignor gives out tasks and standbys, so a member without a partition may well be busy.
const streamsAssignor = "stream"

// Members judges who subscribes to what and who owns what. It says nothing of
// a group in mid-rebalance.
func Members(group string, membership cluster.Membership, state *cluster.State) (findings []Finding) {
	members := membership.Members
	if len(members) == 0 || membership.Opaque || membership.Rebalancing() {
		return nil
	}
	subscriptions, subscribed, named := map[string]bool{}, map[string]bool{}, map[string]bool{}
	owned := map[assign.TopicPartition]bool{}
	matched := patterns{}
	var idle []cluster.Member
	for _, member := range members {
		topics := matched.subscription(member, state)
		subscriptions[strings.Join(topics, ",")] = true
		for _, topic := range topics {
			subscribed[topic] = true
		}
		for _, topic := range member.Topics {
			named[topic] = true
		}
		for _, tp := range member.Owned {
			// The broker matches a pattern in its own time, and only to topics that the member may read.
			owned[tp], named[tp.Topic] = true, true
		}
		if len(member.Owned) == 0 {
			idle = append(idle, member)
		}
	}
	if len(subscriptions) > 1 && (!membership.Inferred || passedOver(membership)) {
		finding := found(MixedSubscriptions, group, "its %d members do not all subscribe to the same topics", len(members))
		finding.Members = members
		findings = append(findings, finding)
	}
	if membership.Assignor == streamsAssignor {
		return findings
	}
	var unowned []assign.TopicPartition
	partitions, allVisible := 0, true
	for _, topic := range slices.Sorted(maps.Keys(subscribed)) {
		allVisible = allVisible && state.Topic(topic) != nil
		for _, p := range state.PartitionsOf(topic) {
			if partitions++; named[topic] && !owned[p.TopicPartition] {
				unowned = append(unowned, p.TopicPartition)
			}
		}
	}
	if len(unowned) > 0 {
		finding := found(UnownedPartitions, group, "nobody owns %d of its %s", len(unowned), command.Plural(partitions, "subscribed partition"))
		finding.Partitions = unowned
		findings = append(findings, finding)
	}
	if allVisible && partitions > 0 && len(members) > partitions && len(idle) > 0 {
		finding := found(SurplusMembers, group, "%d members share %s, leaving %d idle", len(members), command.Plural(partitions, "partition"), len(idle))
		finding.Members = idle
		findings = append(findings, finding)
	}
	return findings
}

// passedOver proves a difference from assignments alone: these assignors give
// every subscriber a partition of a topic before they give anyone a second.
func passedOver(membership cluster.Membership) bool {
	if membership.Assignor != "range" && membership.Assignor != "roundrobin" {
		return false
	}
	owners, partitions := map[string]int{}, map[string]int{}
	for _, member := range membership.Members {
		for _, topic := range member.Topics {
			owners[topic]++
		}
		for _, tp := range member.Owned {
			partitions[tp.Topic]++
		}
	}
	for topic, count := range owners {
		if count < min(partitions[topic], len(membership.Members)) {
			return true
		}
	}
	return false
}

// patterns remembers the topics that each pattern matches.
type patterns map[string][]string

// subscription is a member's topics, sorted, with those that its pattern
// matches. Brokers use the same syntax as Go.
func (p patterns) subscription(member cluster.Member, state *cluster.State) []string {
	if member.Pattern == "" {
		return member.Topics
	}
	matches, known := p[member.Pattern]
	if !known {
		if pattern, err := regexp.Compile("^(?:" + member.Pattern + ")$"); err == nil {
			for _, topic := range state.Topics {
				if pattern.MatchString(topic.Name) {
					matches = append(matches, topic.Name)
				}
			}
		}
		p[member.Pattern] = matches
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(member.Topics, matches))))
}

// Reads reports whether a group has an offset in one of these topics, or a
// member that subscribes to one. topics describes just them.
func Reads(group *groups.Group, topics *cluster.State) bool {
	inScope := func(topic string) bool { return topics.Topic(topic) != nil }
	for _, tp := range slices.AppendSeq(slices.Collect(maps.Keys(group.Kafka)), maps.Keys(group.ZooKeeper)) {
		if inScope(tp.Topic) {
			return true
		}
	}
	matched := patterns{}
	return slices.ContainsFunc(group.Membership.Members, func(member cluster.Member) bool {
		return slices.ContainsFunc(matched.subscription(member, topics), inScope)
	})
}
