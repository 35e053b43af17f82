// Package connect turns the connection flags, the environment and a client's
// properties file into a cluster.
package connect

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
)

const defaultTimeout = 30 * time.Second

// Options is what the command line says about reaching a cluster.
type Options struct {
	bootstrap     string
	zooKeeper     string
	commandConfig string
	connectTo     []string
	timeout       time.Duration
	trace         bool

	// fileNamesBrokers is set by Open if --command-config has bootstrap.servers.
	fileNamesBrokers bool
	// brokers is the list that Open settled on.
	brokers []string
}

// Flags are the connection flags, the same in every tool.
func (o *Options) Flags() []command.Flag {
	return []command.Flag{
		command.Text(&o.bootstrap, "bootstrap-server", "HOST:PORT", "brokers to ask, comma-separated (KAFKA_BOOTSTRAP_SERVER)"),
		command.Text(&o.zooKeeper, "zookeeper", "HOST:PORT", "ZooKeeper, with its /chroot if any (KAFKA_ZOOKEEPER)"),
		command.Text(&o.commandConfig, "command-config", "FILE", "client properties for TLS and SASL (KAFKA_COMMAND_CONFIG)"),
		command.List(&o.connectTo, "connect-to", "ADVERTISED=ACTUAL", "reach a broker through a tunnel; repeatable (KAFKA_CONNECT_TO)", func(text string) ([]string, error) {
			return []string{text}, nil
		}),
		command.Duration(&o.timeout, "timeout", "how long one request may take (default 30s)"),
		command.Switch(&o.trace, "trace", "list each request to a broker on standard error"),
	}
}

// Given reports whether the command line itself names a cluster.
func (o *Options) Given() bool { return o.bootstrap != "" || o.zooKeeper != "" }

// Arguments repeats the connection flags that were given, for a command that
// the user will paste into the same shell.
func (o *Options) Arguments() []string {
	var words []string
	add := func(flag, value string) {
		if value != "" {
			words = append(words, flag, value)
		}
	}
	commandConfig := o.commandConfig
	if info, err := os.Stat(commandConfig); err == nil && !info.Mode().IsRegular() {
		commandConfig = "YOUR-CLIENT.properties" // a pipe ends with this run
	}
	add("--bootstrap-server", o.bootstrap)
	add("--zookeeper", o.zooKeeper)
	add("--command-config", commandConfig)
	add("--connect-to", strings.Join(o.connectTo, ","))
	return words
}

// StandaloneArguments is Arguments with the environment spelled out and paths
// made absolute, for a command that cron will run.
func (o *Options) StandaloneArguments() []string {
	full := o.withEnvironment()
	if full.zooKeeper != "" { // as a flag it would otherwise outrank the file's brokers
		full.bootstrap = strings.Join(o.brokers, ",")
	}
	if absolute, err := filepath.Abs(full.commandConfig); err == nil && full.commandConfig != "" {
		full.commandConfig = absolute
	}
	return full.Arguments()
}

// withEnvironment fills in what no flag gave. Where --zookeeper or the file of
// --command-config names the cluster, brokers in the environment, which may be
// another's, are ignored.
func (o Options) withEnvironment() Options {
	if !o.Given() && !o.fileNamesBrokers {
		o.bootstrap = os.Getenv("KAFKA_BOOTSTRAP_SERVER")
	}
	o.zooKeeper = cmp.Or(o.zooKeeper, os.Getenv("KAFKA_ZOOKEEPER"))
	o.commandConfig = cmp.Or(o.commandConfig, os.Getenv("KAFKA_COMMAND_CONFIG"))
	if tunnels := os.Getenv("KAFKA_CONNECT_TO"); len(o.connectTo) == 0 && tunnels != "" {
		o.connectTo = []string{tunnels}
	}
	return o
}

// Open connects. The caller closes the cluster.
func (o *Options) Open(ctx context.Context, session *command.Session) (*cluster.Cluster, error) {
	file, err := readClientFile(o.withEnvironment().commandConfig)
	if err != nil {
		return nil, err
	}
	for _, warning := range file.warnings {
		session.Warnf("%s", warning)
	}
	config, err := o.config(file, session)
	if err != nil {
		return nil, err
	}
	opened, err := cluster.Open(ctx, config)
	if err != nil {
		return nil, withHint(err, file.hint)
	}
	return opened, nil
}

func (o *Options) config(file clientFile, session *command.Session) (config cluster.Config, err error) {
	o.fileNamesBrokers = o.commandConfig != "" && len(file.bootstrap) > 0
	full := o.withEnvironment()
	config = cluster.Config{
		ZooKeeper:       full.zooKeeper,
		BrokersRequired: (o.bootstrap != "" || o.fileNamesBrokers) && o.zooKeeper == "",
		Security:        file.security,
		Timeout:         cmp.Or(o.timeout, defaultTimeout),
		Warnf:           session.Warnf,
	}
	if config.Bootstrap, err = parseAddresses(full.bootstrap); err != nil {
		return config, command.Usagef("--bootstrap-server: %w", err)
	}
	if len(config.Bootstrap) == 0 && !o.Given() {
		config.Bootstrap = file.bootstrap
	}
	o.brokers = config.Bootstrap
	if config.ConnectTo, err = parseTunnels(strings.Join(full.connectTo, ",")); err != nil {
		return config, command.Usagef("--connect-to: %w", err)
	}
	if len(config.Bootstrap) == 0 && config.ZooKeeper == "" {
		return config, command.Usagef("no cluster: give --bootstrap-server or --zookeeper, or set KAFKA_BOOTSTRAP_SERVER")
	}
	if o.trace {
		config.Trace = func(address, request string, version int16, took time.Duration) {
			session.Printf("trace: %s v%d to %s took %s", request, version, address, took.Round(10*time.Microsecond))
		}
	}
	return config, nil
}
