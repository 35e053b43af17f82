package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/magiconair/properties"

	"example.com/kafka-pipekit/pkg/assign"
)

var commonProperties = Properties{
	// Little CPU and memory.
	"num.network.threads":               "1",
	"num.io.threads":                    "2",
	"background.threads":                "2",
	"num.recovery.threads.per.data.dir": "1",
	"log.cleaner.dedupe.buffer.size":    "2097152",
	// Nothing happens unasked.
	"auto.create.topics.enable":    "false",
	"auto.leader.rebalance.enable": "false",
	// Nothing waits long.
	"group.initial.rebalance.delay.ms": "0",
	"log.cleaner.backoff.ms":           "1000",
	"log.initial.task.delay.ms":        "100",
	"log.retention.check.interval.ms":  "500",
	"log.segment.delete.delay.ms":      "100",
	"replica.fetch.backoff.ms":         "200",
	"replica.lag.time.max.ms":          "10000",
	// Small internal topics.
	"offsets.topic.num.partitions":         "1",
	"transaction.state.log.min.isr":        "1",
	"transaction.state.log.num.partitions": "1",
}

var zooKeeperModeProperties = Properties{
	"broker.id.generation.enable":          "false",
	"controlled.shutdown.retry.backoff.ms": "100",
	"controller.socket.timeout.ms":         "10000",
	"zookeeper.connection.timeout.ms":      "60000",
	"zookeeper.session.timeout.ms":         "8000",
}

var kraftProperties = Properties{
	"broker.heartbeat.interval.ms":                 "500",
	"broker.session.timeout.ms":                    "5000", // much less, and a busy machine gets healthy brokers fenced
	"controller.listener.names":                    "CONTROLLER",
	"controller.quorum.fetch.timeout.ms":           "10000",
	"group.coordinator.threads":                    "1",
	"initial.broker.registration.timeout.ms":       "180000",
	"metadata.max.idle.interval.ms":                "0",
	"share.coordinator.state.topic.min.isr":        "1",
	"share.coordinator.state.topic.num.partitions": "1",
}

func (s *Sandbox) controllerID() assign.BrokerID {
	id := assign.BrokerID(9999)
	for slices.Contains(s.BrokerIDs(), id) {
		id++
	}
	return id
}

// serverProperties are those that brokers and the KRaft controller share.
func (s *Sandbox) serverProperties() Properties {
	factor := strconv.Itoa(min(3, len(s.Brokers)))
	protocols := "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT"
	for _, listener := range s.Listeners {
		protocols += "," + listener.Name + ":" + listener.Protocol
	}
	common := merge(commonProperties, Properties{
		"listener.security.protocol.map":           protocols,
		"offsets.topic.replication.factor":         factor,
		"transaction.state.log.replication.factor": factor,
	})
	if s.Generation.HasZooKeeper() {
		return merge(common, zooKeeperModeProperties, Properties{"zookeeper.connect": s.ZooKeeper()})
	}
	return merge(common, kraftProperties, Properties{
		"controller.quorum.voters":                         fmt.Sprintf("%d@%s", s.controllerID(), address(s.FirstPort)),
		"share.coordinator.state.topic.replication.factor": factor,
	})
}

func (s *Sandbox) brokerProperties(broker assign.Broker) Properties {
	bound := "PLAINTEXT://" + s.Address(broker.ID)
	advertised := bound
	for i, listener := range s.Listeners {
		port := s.port(broker.ID, 1+i)
		usual := fmt.Sprintf("%s:%d", cmp.Or(listener.Host, loopback), port)
		bound += "," + listener.Name + "://" + address(port)
		advertised += "," + listener.Name + "://" + cmp.Or(listener.Advertised[broker.ID], usual)
	}
	own := Properties{
		"listeners":                  bound,
		"advertised.listeners":       advertised,
		"inter.broker.listener.name": "PLAINTEXT",
		"log.dirs":                   strings.Join(s.LogDirsOf(broker.ID), ","),
	}
	if s.Generation.HasZooKeeper() {
		own["broker.id"] = fmt.Sprint(broker.ID)
	} else {
		own["node.id"], own["process.roles"] = fmt.Sprint(broker.ID), "broker"
	}
	if broker.Rack != "" {
		own["broker.rack"] = broker.Rack
	}
	return merge(s.serverProperties(), own, s.Properties, s.BrokerProperties[broker.ID])
}

func (s *Sandbox) coordinatorProperties() Properties {
	data := filepath.Join(s.coordinator().dir, "data")
	if s.Generation.HasZooKeeper() {
		return merge(Properties{
			"admin.enableServer": "false",
			"clientPort":         strconv.Itoa(s.FirstPort),
			"clientPortAddress":  loopback,
			"dataDir":            data,
			"forceSync":          "no",
			"maxClientCnxns":     "0",
			"maxSessionTimeout":  "60000",
			"preAllocSize":       "1024",
			"tickTime":           "500",
		}, s.CoordinatorProperties)
	}
	return merge(s.serverProperties(), Properties{
		"listeners":     "CONTROLLER://" + address(s.FirstPort),
		"log.dirs":      data,
		"node.id":       fmt.Sprint(s.controllerID()),
		"process.roles": "controller",
	}, s.Properties, s.CoordinatorProperties)
}

func (s *Sandbox) writeConfigs() error {
	errs := []error{s.coordinatorProperties().write(s.coordinator().configFile())}
	for _, broker := range s.Brokers {
		errs = append(errs, s.brokerProperties(broker).write(s.broker(broker.ID).configFile()), s.formatBroker(broker.ID))
	}
	return errors.Join(errs...)
}

func (s *Sandbox) formatController(ctx context.Context) error {
	args := append(s.javaArgs("format"), "kafka.tools.StorageTool", "format",
		"--cluster-id="+s.KRaftID, "--config", s.coordinator().configFile())
	return run(exec.CommandContext(ctx, s.Install.Java, append(args, s.FormatArgs...)...))
}

// formatBroker writes all that a KRaft broker needs of the storage tool, and saves a JVM.
func (s *Sandbox) formatBroker(id assign.BrokerID) error {
	if s.Generation.HasZooKeeper() {
		return nil
	}
	var errs []error
	for _, dir := range s.LogDirsOf(id) {
		meta := Properties{"version": "1", "cluster.id": s.KRaftID, "node.id": fmt.Sprint(id), "directory.id": newKafkaUUID()}
		errs = append(errs, meta.write(filepath.Join(dir, "meta.properties")))
	}
	return errors.Join(errs...)
}

func merge(layers ...Properties) Properties {
	merged := Properties{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	return merged
}

func (p Properties) write(path string) error {
	file := properties.NewProperties()
	file.DisableExpansion, file.WriteSeparator = true, "="
	for _, key := range slices.Sorted(maps.Keys(p)) {
		if _, _, err := file.Set(key, p[key]); err != nil {
			return err
		}
	}
	var text strings.Builder
	if _, err := file.Write(&text, properties.ISO_8859_1); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text.String()), 0o600)
}
