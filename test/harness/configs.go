package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/go-zookeeper/zk"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/test/sandbox"
)

// AllBrokers stands for the cluster-wide default in BrokerConfig and SetBrokerConfig.
const AllBrokers int32 = -1

// Config is the overrides of one topic or broker, without inherited values.
type Config = map[string]string

// TopicConfig reads a topic's overrides, once all live brokers agree on them.
func (k *Kafka) TopicConfig(topic string) Config {
	k.t.Helper()
	return k.config(topicResource(topic))
}

// BrokerConfig reads a live broker's dynamic overrides.
func (k *Kafka) BrokerConfig(id int32) Config {
	k.t.Helper()
	return k.config(brokerResource(id))
}

// SetTopicConfig applies key=value settings and keeps the other overrides; key= deletes.
func (k *Kafka) SetTopicConfig(topic string, settings ...string) {
	k.t.Helper()
	k.setConfig(topicResource(topic), parseSettings(settings))
}

// SetBrokerConfig is SetTopicConfig for a live broker.
func (k *Kafka) SetBrokerConfig(id int32, settings ...string) {
	k.t.Helper()
	k.setConfig(brokerResource(id), parseSettings(settings))
}

func parseSettings(settings []string) Config {
	config := Config{}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		config[key] = value
	}
	return config
}

type resource struct {
	kind   kmsg.ConfigResourceType
	name   string
	source kmsg.ConfigSource // that of its own overrides
	entity string            // its path below /config in ZooKeeper
	owner  int32             // the one broker that can be asked, or AllBrokers
}

func topicResource(topic string) resource {
	return resource{kmsg.ConfigResourceTypeTopic, topic, kmsg.ConfigSourceDynamicTopicConfig, "topics/" + topic, AllBrokers}
}

func brokerResource(id int32) resource {
	if id == AllBrokers {
		return resource{kmsg.ConfigResourceTypeBroker, "", kmsg.ConfigSourceDynamicDefaultBrokerConfig, "brokers/<default>", id}
	}
	return resource{kmsg.ConfigResourceTypeBroker, fmt.Sprint(id), kmsg.ConfigSourceDynamicBrokerConfig, fmt.Sprint("brokers/", id), id}
}

func (k *Kafka) brokersFor(r resource) []int32 {
	if r.owner == AllBrokers {
		return k.Sandbox.Live()
	}
	return []int32{r.owner}
}

func (k *Kafka) config(r resource) (config Config) {
	k.t.Helper()
	Eventually(k.t, func() (err error) {
		config, err = k.readConfig(r)
		return err
	})
	return config
}

func (k *Kafka) setConfig(r resource, changes Config) {
	k.t.Helper()
	Eventually(k.t, func() error { return k.writeConfig(r, changes) })
	Eventually(k.t, func() error {
		config, err := k.readConfig(r)
		for key, value := range changes {
			if err == nil && config[key] != value {
				return fmt.Errorf("%s has %s=%s, not %q", r.entity, key, config[key], value)
			}
		}
		return err
	})
	if r.owner == AllBrokers {
		return
	}
	// Generation 2 hears of changes later, in order, and shows only which keys it has.
	Eventually(k.t, func() error {
		config, err := k.configOn(r.owner, r)
		for key, value := range changes {
			if _, shown := config[key]; err == nil && value != "" && !shown {
				return fmt.Errorf("%s does not show %s", r.entity, key)
			}
		}
		return err
	})
}

// readConfig and writeConfig use ZooKeeper on generation 2, whose brokers mask throttle rates.
func (k *Kafka) readConfig(r resource) (agreed Config, err error) {
	if k.Generation == sandbox.Kafka2 {
		err = k.onZooKeeper(func(conn *zk.Conn, root string) error {
			agreed, err = readConfigZNode(conn, root, r)
			return err
		})
		return agreed, err
	}
	for _, id := range k.brokersFor(r) {
		config, err := k.configOn(id, r)
		if err != nil {
			return nil, err
		}
		if agreed != nil && !maps.Equal(agreed, config) {
			return nil, fmt.Errorf("brokers disagree on the config of %s: %v and %v", r.entity, agreed, config)
		}
		agreed = config
	}
	if agreed == nil {
		return nil, errNoBroker
	}
	return agreed, nil
}

func (k *Kafka) configOn(id int32, r resource) (Config, error) {
	response, err := k.Sandbox.Ask(context.Background(), id, &kmsg.DescribeConfigsRequest{
		Version: 2, Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: r.kind, ResourceName: r.name}},
	})
	if err != nil {
		return nil, err
	}
	described := response.(*kmsg.DescribeConfigsResponse).Resources[0]
	if err := kerr.ErrorForCode(described.ErrorCode); err != nil {
		return nil, fmt.Errorf("reading the config of %s: %w", r.entity, err)
	}
	config := Config{}
	for _, entry := range described.Configs {
		if entry.Source == r.source {
			config[entry.Name] = text(entry.Value)
		}
	}
	return config, nil
}

func (k *Kafka) writeConfig(r resource, changes Config) error {
	if k.Generation == sandbox.Kafka2 {
		return k.onZooKeeper(func(conn *zk.Conn, root string) error { return writeConfigZNode(conn, root, r, changes) })
	}
	altered := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: r.kind, ResourceName: r.name}
	for key, value := range changes {
		change := kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: key, Op: kmsg.IncrementalAlterConfigOpSet, Value: &value}
		if value == "" {
			change.Op, change.Value = kmsg.IncrementalAlterConfigOpDelete, nil
		}
		altered.Configs = append(altered.Configs, change)
	}
	brokers := k.brokersFor(r)
	if len(brokers) == 0 {
		return errNoBroker
	}
	response, err := k.Sandbox.Ask(context.Background(), brokers[0],
		&kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{altered}})
	if err != nil {
		return err
	}
	if outcome := response.(*kmsg.IncrementalAlterConfigsResponse).Resources[0]; outcome.ErrorCode != 0 {
		return fmt.Errorf("changing the config of %s: %w %s", r.entity, kerr.ErrorForCode(outcome.ErrorCode), text(outcome.ErrorMessage))
	}
	return nil
}

type configZNode struct {
	Version int    `json:"version"`
	Config  Config `json:"config"`
}

func readConfigZNode(conn *zk.Conn, root string, r resource) (Config, error) {
	node := configZNode{Config: Config{}}
	data, _, err := conn.Get(root + "/config/" + r.entity)
	if errors.Is(err, zk.ErrNoNode) && r.kind == kmsg.ConfigResourceTypeBroker {
		return node.Config, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &node)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the config of %s: %w", r.entity, err)
	}
	return node.Config, nil
}

func writeConfigZNode(conn *zk.Conn, root string, r resource, changes Config) error {
	config, err := readConfigZNode(conn, root, r)
	if err != nil {
		return err
	}
	for key, value := range changes {
		if config[key] = value; value == "" {
			delete(config, key)
		}
	}
	data, err := json.Marshal(configZNode{Version: 1, Config: config})
	if err != nil {
		return err
	}
	if err := putZNode(conn, root+"/config/"+r.entity, data); err != nil {
		return err
	}
	notice := fmt.Appendf(nil, `{"version":2,"entity_path":%q}`, r.entity)
	_, err = conn.Create(root+"/config/changes/config_change_", notice, zk.FlagSequence, zk.WorldACL(zk.PermAll))
	return err
}
