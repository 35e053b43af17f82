package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// wrapper has the defaults of Kafka's kafka-run-class.sh, since benchmarks
// compare against it, and honours the same variables.
const wrapper = `#!/bin/sh
exec %s ${KAFKA_HEAP_OPTS:--Xmx%s} \
  ${KAFKA_JVM_PERFORMANCE_OPTS:--server -XX:+UseG1GC -XX:MaxGCPauseMillis=20 -XX:InitiatingHeapOccupancyPercent=35 -XX:+ExplicitGCInvokesConcurrent -XX:MaxInlineLevel=15 -Djava.awt.headless=true} \
  ${KAFKA_JMX_OPTS:--Dcom.sun.management.jmxremote=true -Dcom.sun.management.jmxremote.authenticate=false -Dcom.sun.management.jmxremote.ssl=false} \
  -Dorg.slf4j.simpleLogger.defaultLogLevel=warn -cp %s $KAFKA_OPTS %s "$@"
`

// envScript leaves no setting of another cluster in force.
const envScript = `export KAFKA_BOOTSTRAP_SERVER=%s
%s
unset KAFKA_COMMAND_CONFIG KAFKA_CONNECT_TO
export PATH=%s:"$PATH"
`

// ScriptDir holds the stock scripts.
func (s *Sandbox) ScriptDir() string { return filepath.Join(s.Dir, scriptDir) }

// Env is what the env file sets, as NAME=value.
func (s *Sandbox) Env() []string {
	return []string{
		"KAFKA_BOOTSTRAP_SERVER=" + s.Bootstrap(),
		"KAFKA_ZOOKEEPER=" + s.ZooKeeper(),
		"PATH=" + s.ScriptDir() + ":" + os.Getenv("PATH"),
	}
}

// QuickScriptEnv makes the stock scripts start cheaply. It is for tests, and
// would make a benchmark unlike real life.
func (s *Sandbox) QuickScriptEnv() []string {
	return []string{
		"KAFKA_JVM_PERFORMANCE_OPTS=" + strings.Join(s.Install.frugalOptions(), " "),
		"KAFKA_JMX_OPTS=-Dlog4j2.disable.jmx=true",
	}
}

func (s *Sandbox) writeScripts() error {
	errs := []error{os.MkdirAll(s.ScriptDir(), 0o755)}
	for name, mainClass := range releases[s.Generation].scripts {
		heap := "256M"
		if strings.HasPrefix(name, "kafka-console-") {
			heap = "512M"
		}
		script := fmt.Appendf(nil, wrapper, quote(s.Install.Java), heap, quote(s.Install.classPath()), mainClass)
		errs = append(errs, os.WriteFile(filepath.Join(s.ScriptDir(), name), script, 0o755))
	}
	zooKeeper := "unset KAFKA_ZOOKEEPER"
	if s.Generation.HasZooKeeper() {
		zooKeeper = "export KAFKA_ZOOKEEPER=" + quote(s.ZooKeeper())
	}
	env := fmt.Appendf(nil, envScript, s.Bootstrap(), zooKeeper, quote(s.ScriptDir()))
	return errors.Join(append(errs, os.WriteFile(s.EnvFile(), env, 0o644))...)
}

// EnvFile is for a shell to source.
func (s *Sandbox) EnvFile() string { return filepath.Join(s.Dir, envFile) }

func quote(word string) string {
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
