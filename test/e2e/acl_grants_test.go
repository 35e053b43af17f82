//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/test/harness"
)

// A rule is an ACL of the user limited, as "Describe topic orders". The name
// "ord*" is a prefix. It may begin with "deny", or with "other" for another user.
type aclRule string

func (r aclRule) creation(t *testing.T) kmsg.CreateACLsRequestCreation {
	acl := kmsg.CreateACLsRequestCreation{
		Principal: "User:limited", Host: "*", PermissionType: kmsg.ACLPermissionTypeAllow,
		ResourceName: "kafka-cluster", ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
	}
	words := strings.Fields(string(r))
	if words[0] == "other" {
		acl.Principal, words = "User:other", words[1:]
	}
	if words[0] == "deny" {
		acl.PermissionType, words = kmsg.ACLPermissionTypeDeny, words[1:]
	}
	acl.Operation, acl.ResourceType = orFatal(kmsg.ParseACLOperation(words[0]))(t), orFatal(kmsg.ParseACLResourceType(words[1]))(t)
	if len(words) > 2 {
		acl.ResourceName = words[2]
		if prefix, found := strings.CutSuffix(words[2], "*"); found && prefix != "" {
			acl.ResourceName, acl.ResourcePatternType = prefix, kmsg.ACLResourcePatternTypePrefixed
		}
	}
	return acl
}

// setACLs replaces every ACL, and waits until each server has exactly these.
func setACLs(t *testing.T, k *harness.Kafka, rules ...aclRule) {
	t.Helper()
	client := k.Client()
	defer client.Close()
	anything := kmsg.DeleteACLsRequestFilter{
		ResourceType: kmsg.ACLResourceTypeAny, ResourcePatternType: kmsg.ACLResourcePatternTypeAny,
		Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny,
	}
	harness.Eventually(t, func() error {
		if _, err := (&kmsg.DeleteACLsRequest{Filters: []kmsg.DeleteACLsRequestFilter{anything}}).RequestWith(t.Context(), client); err != nil {
			return err
		}
		return everyServerHasACLs(t, k, 0)
	})
	create := &kmsg.CreateACLsRequest{}
	for _, rule := range slices.Compact(slices.Sorted(slices.Values(rules))) {
		create.Creations = append(create.Creations, rule.creation(t))
	}
	if len(rules) > 0 {
		harness.Eventually(t, func() error { // creating a rule twice is harmless
			if _, err := create.RequestWith(t.Context(), client); err != nil {
				return err
			}
			return everyServerHasACLs(t, k, len(create.Creations))
		})
	}
}

// everyServerHasACLs includes the KRaft controller, which authorizes what brokers forward.
func everyServerHasACLs(t *testing.T, k *harness.Kafka, want int) error {
	request := &kmsg.DescribeACLsRequest{
		Version: 1, ResourceType: kmsg.ACLResourceTypeAny, ResourcePatternType: kmsg.ACLResourcePatternTypeAny,
		Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny,
	}
	check := func(reply kmsg.Response, err error) error {
		if err != nil {
			return err
		}
		described, count := reply.(*kmsg.DescribeACLsResponse), 0
		for _, resource := range described.Resources {
			count += len(resource.ACLs)
		}
		if count != want {
			return fmt.Errorf("a server has %d ACLs, want %d", count, want)
		}
		return kerr.ErrorForCode(described.ErrorCode)
	}
	var errs []error
	for _, broker := range k.Sandbox.Live() {
		errs = append(errs, check(k.Sandbox.Ask(t.Context(), broker, request)))
	}
	if !k.Generation.HasZooKeeper() {
		errs = append(errs, check(k.Sandbox.AskController(t.Context(), request)))
	}
	return errors.Join(errs...)
}

// limitedShell runs the tools as the user limited, on the listener CLEAR.
func limitedShell(k *harness.Kafka) *harness.Shell {
	file := k.WriteFile("limited.properties", plainLogin("SASL_PLAINTEXT", "limited"))
	return k.WithEnv("KAFKA_BOOTSTRAP_SERVER="+k.Sandbox.ListenerBootstrap("CLEAR"), "KAFKA_COMMAND_CONFIG="+file)
}
