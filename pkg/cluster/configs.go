package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/assign"
)

// ResourceKind is what a config belongs to.
type ResourceKind string

// The kinds of resource.
const (
	KindTopic  ResourceKind = "topic"
	KindBroker ResourceKind = "broker"
)

// Resource is a topic or a broker, as the owner of configs.
type Resource struct {
	Kind ResourceKind `json:"kind"`
	Name string       `json:"name"`
}

// TopicResource names a topic's configs.
func TopicResource(name string) Resource { return Resource{KindTopic, name} }

// BrokerResource names a broker's configs.
func BrokerResource(id assign.BrokerID) Resource { return Resource{KindBroker, strconv.Itoa(int(id))} }

func (r Resource) String() string { return string(r.Kind) + " " + r.Name }

func (r Resource) wireType() kmsg.ConfigResourceType {
	if r.Kind == KindBroker {
		return kmsg.ConfigResourceTypeBroker
	}
	return kmsg.ConfigResourceTypeTopic
}

func (r Resource) entityPath() string { return string(r.Kind) + "s/" + r.Name }

// Source is where a config's value comes from, in an operator's words.
type Source string

// The sources, strongest first.
const (
	SourceOverride Source = "override" // set on the resource itself
	SourceBroker   Source = "broker override"
	SourceCluster  Source = "cluster default"
	SourceStatic   Source = "broker file"
	SourceDefault  Source = "Kafka default"
)

// Setting is a config's value in force.
type Setting struct {
	Value  string
	Source Source
}

// Settings holds a resource's configs by key. A key that the broker does not
// have, or that has no value, is missing.
type Settings map[string]Setting

// Override is the value set on the resource itself, if there is one.
func (s Settings) Override(key string) assign.Optional[string] {
	if s[key].Source != SourceOverride {
		return assign.Optional[string]{}
	}
	return assign.Known(s[key].Value)
}

// Int reads a numeric setting.
func (s Settings) Int(key string) (int64, error) {
	value, err := strconv.ParseInt(strings.TrimSpace(s[key].Value), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s is %q, which is not a number", key, s[key].Value)
	}
	return value, nil
}

// anyBroker stands for the share of resources that need no particular broker.
const anyBroker assign.BrokerID = -1

// byOwner sorts resources by the broker that must be asked about them.
func byOwner(resources []Resource) map[assign.BrokerID][]Resource {
	shares, seen := map[assign.BrokerID][]Resource{}, map[Resource]bool{}
	for _, resource := range resources {
		owner := anyBroker
		if id, err := assign.ParseBrokerID(resource.Name); resource.Kind == KindBroker && err == nil {
			owner = id
		}
		if !seen[resource] {
			seen[resource], shares[owner] = true, append(shares[owner], resource)
		}
	}
	return shares
}

func askOwner[R kmsg.Response](ctx context.Context, c *Cluster, owner assign.BrokerID, request kmsg.Request) (R, error) {
	if owner == anyBroker {
		return askAny[R](ctx, c, request, nil)
	}
	return askBroker[R](ctx, c, owner, request)
}

// Configs reads some keys of each resource: all topics in one request, and one
// for each broker. Brokers answer from a cache, which can lag a change briefly.
func (c *Cluster) Configs(ctx context.Context, resources []Resource, keys ...string) (map[Resource]Settings, Failures[Resource]) {
	all, failures := map[Resource]Settings{}, Failures[Resource]{}
	eachBroker(byOwner(resources), func(owner assign.BrokerID, share []Resource) func() {
		found, failed := c.describeConfigs(ctx, owner, share, keys)
		return func() {
			maps.Copy(all, found)
			maps.Copy(failures, failed)
		}
	})
	return all, failures
}

func (c *Cluster) describeConfigs(ctx context.Context, owner assign.BrokerID, share []Resource, keys []string) (map[Resource]Settings, Failures[Resource]) {
	found, failures := map[Resource]Settings{}, Failures[Resource]{}
	request := kmsg.NewPtrDescribeConfigsRequest()
	for _, resource := range share {
		request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: resource.wireType(), ResourceName: resource.Name, ConfigNames: keys})
	}
	reply, err := askOwner[*kmsg.DescribeConfigsResponse](ctx, c, owner, request)
	if err != nil {
		failures.AddAll(share, err)
		return found, failures
	}
	failures.AddAll(share, errLeftOut)
	for _, described := range reply.Resources {
		resource := Resource{share[0].Kind, described.ResourceName}
		settings, err := c.settingsOf(ctx, resource, described.Configs, keys, reply.Version)
		if err = cmp.Or(refusal(request, described.ErrorCode, described.ErrorMessage), err); err != nil {
			failures[resource] = err
			continue
		}
		found[resource] = settings
		delete(failures, resource)
	}
	return found, failures
}

func (c *Cluster) settingsOf(ctx context.Context, resource Resource, configs []kmsg.DescribeConfigsResponseResourceConfig, keys []string, version int16) (Settings, error) {
	settings := Settings{}
	for _, config := range configs {
		if !slices.Contains(keys, config.Name) {
			continue
		}
		source := sourceOf(resource, config, version)
		if config.Value != nil {
			settings[config.Name] = Setting{*config.Value, source}
		} else if config.IsSensitive && source == SourceOverride { // throttle rates, before Kafka 2.5
			value, err := c.maskedOverride(ctx, resource, config.Name)
			if err != nil {
				return nil, fmt.Errorf("the broker hides its %s: %w", config.Name, err)
			}
			if value != "" {
				settings[config.Name] = Setting{value, source}
			}
		}
	}
	return settings, nil
}

func (c *Cluster) maskedOverride(ctx context.Context, resource Resource, key string) (string, error) {
	session, err := c.zooKeeper(ctx)
	if err != nil {
		return "", err
	}
	overrides, err := session.Overrides(ctx, resource.entityPath())
	return overrides[key], err
}

func sourceOf(resource Resource, config kmsg.DescribeConfigsResponseResourceConfig, version int16) Source {
	switch {
	case version == 0 && !config.IsDefault && resource.Kind == KindTopic,
		config.Source == kmsg.ConfigSourceDynamicTopicConfig,
		config.Source == kmsg.ConfigSourceDynamicBrokerConfig && resource.Kind == KindBroker:
		return SourceOverride
	case config.Source == kmsg.ConfigSourceDynamicBrokerConfig:
		return SourceBroker
	case config.Source == kmsg.ConfigSourceDynamicDefaultBrokerConfig:
		return SourceCluster
	case config.Source == kmsg.ConfigSourceStaticBrokerConfig:
		return SourceStatic
	}
	return SourceDefault
}
