package groups

import (
	"context"

	"example.com/kafka-pipekit/pkg/cluster"
)

// ReadMembers fills in each group's Membership. A group that cannot be described becomes a gap.
func (s *Survey) ReadMembers(ctx context.Context, c *cluster.Cluster) {
	var listed []cluster.ListedGroup
	for i := range s.Groups {
		if group := &s.Groups[i]; group.InKafka && group.Kafka != nil { // otherwise it is a gap already
			listed = append(listed, group.ListedGroup)
		}
	}
	memberships, failures := c.Memberships(ctx, listed)
	for id, membership := range memberships {
		s.Group(id).Membership = membership
	}
	s.Gaps = append(s.Gaps, gapsOf(Kafka, failures)...)
}
