package sandbox

// Generation is a family of Kafka releases that behave alike.
type Generation int

// The generations.
const (
	Kafka2 Generation = 2 // ZooKeeper, before the reassignment API
	Kafka3 Generation = 3 // ZooKeeper
	Kafka4 Generation = 4 // KRaft, with a dedicated controller
)

// Version is the release that stands for the generation.
func (g Generation) Version() string { return releases[g].version }

// HasZooKeeper reports whether the generation runs on ZooKeeper.
func (g Generation) HasZooKeeper() bool { return g < Kafka4 }

// OldRelease is a release of generation 2 that has neither ElectLeaders nor
// IncrementalAlterConfigs, so that both go through ZooKeeper.
const OldRelease = "2.1.1"

func (o *Options) release() release {
	chosen := releases[o.Generation]
	if o.Release != "" {
		chosen.version = o.Release
	}
	return chosen
}

type release struct {
	version string
	scala   string
	scripts map[string]string // stock script to main class
}

const toolsPackage = "org.apache.kafka.tools."

var releases = map[Generation]release{
	Kafka2: {version: "2.3.1", scala: "2.12", scripts: map[string]string{
		"kafka-acls.sh":                       "kafka.admin.AclCommand",
		"kafka-configs.sh":                    "kafka.admin.ConfigCommand",
		"kafka-console-consumer.sh":           "kafka.tools.ConsoleConsumer",
		"kafka-console-producer.sh":           "kafka.tools.ConsoleProducer",
		"kafka-consumer-groups.sh":            "kafka.admin.ConsumerGroupCommand",
		"kafka-delete-records.sh":             "kafka.admin.DeleteRecordsCommand",
		"kafka-log-dirs.sh":                   "kafka.admin.LogDirsCommand",
		"kafka-preferred-replica-election.sh": "kafka.admin.PreferredReplicaLeaderElectionCommand",
		"kafka-reassign-partitions.sh":        "kafka.admin.ReassignPartitionsCommand",
		"kafka-topics.sh":                     "kafka.admin.TopicCommand",
		"zookeeper-shell.sh":                  "org.apache.zookeeper.ZooKeeperMain -server",
	}},
	Kafka3: {version: "3.9.2", scala: "2.13", scripts: map[string]string{
		"kafka-acls.sh":                "kafka.admin.AclCommand",
		"kafka-cluster.sh":             toolsPackage + "ClusterTool",
		"kafka-configs.sh":             "kafka.admin.ConfigCommand",
		"kafka-console-consumer.sh":    toolsPackage + "consumer.ConsoleConsumer",
		"kafka-console-producer.sh":    "kafka.tools.ConsoleProducer",
		"kafka-consumer-groups.sh":     toolsPackage + "consumer.group.ConsumerGroupCommand",
		"kafka-delete-records.sh":      toolsPackage + "DeleteRecordsCommand",
		"kafka-get-offsets.sh":         toolsPackage + "GetOffsetShell",
		"kafka-leader-election.sh":     toolsPackage + "LeaderElectionCommand",
		"kafka-log-dirs.sh":            toolsPackage + "LogDirsCommand",
		"kafka-reassign-partitions.sh": toolsPackage + "reassign.ReassignPartitionsCommand",
		"kafka-topics.sh":              toolsPackage + "TopicCommand",
		"zookeeper-shell.sh":           "org.apache.zookeeper.ZooKeeperMainWithTlsSupportForKafka -server",
	}},
	Kafka4: {version: "4.4.0", scala: "2.13", scripts: map[string]string{
		"kafka-acls.sh":                   toolsPackage + "AclCommand",
		"kafka-cluster.sh":                toolsPackage + "ClusterTool",
		"kafka-configs.sh":                toolsPackage + "ConfigCommand",
		"kafka-console-consumer.sh":       toolsPackage + "consumer.ConsoleConsumer",
		"kafka-console-producer.sh":       toolsPackage + "ConsoleProducer",
		"kafka-console-share-consumer.sh": toolsPackage + "consumer.ConsoleShareConsumer",
		"kafka-consumer-groups.sh":        toolsPackage + "consumer.group.ConsumerGroupCommand",
		"kafka-delete-records.sh":         toolsPackage + "DeleteRecordsCommand",
		"kafka-features.sh":               toolsPackage + "FeatureCommand",
		"kafka-get-offsets.sh":            toolsPackage + "GetOffsetShell",
		"kafka-leader-election.sh":        toolsPackage + "LeaderElectionCommand",
		"kafka-log-dirs.sh":               toolsPackage + "LogDirsCommand",
		"kafka-reassign-partitions.sh":    toolsPackage + "reassign.ReassignPartitionsCommand",
		"kafka-topics.sh":                 toolsPackage + "TopicCommand",
	}},
}
