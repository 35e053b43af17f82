package cluster

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// operations names the ACL operation behind each request that needs more than Describe.
var operations = map[kmsg.Key]string{
	kmsg.Produce:                   "Write",
	kmsg.Fetch:                     "Read",
	kmsg.OffsetCommit:              "Read",
	kmsg.CreateTopics:              "Create",
	kmsg.DescribeConfigs:           "DescribeConfigs",
	kmsg.IncrementalAlterConfigs:   "AlterConfigs",
	kmsg.AlterPartitionAssignments: "Alter",
	kmsg.AlterReplicaLogDirs:       "Alter",
	kmsg.ElectLeaders:              "Alter",
}

// missingPermission is empty unless code is an ACL's denial.
func missingPermission(request kmsg.Key, code *kerr.Error) string {
	operation, special := operations[request]
	if !special {
		operation = "Describe"
	}
	switch code {
	case kerr.ClusterAuthorizationFailed:
		return operation + " on the cluster"
	case kerr.TopicAuthorizationFailed:
		return operation + " on the topic"
	case kerr.GroupAuthorizationFailed:
		return operation + " on the group"
	}
	return ""
}
