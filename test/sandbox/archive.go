package sandbox

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// classArchive returns a class-data archive, which spares each JVM the reading
// of thousands of classes. It fits one build of Java only.
func classArchive(ctx context.Context, o *Options, in installation) (string, error) {
	java, err := os.Stat(in.Java)
	if err != nil {
		return "", err
	}
	build := sha256.Sum256(fmt.Append(nil, in.Java, java.ModTime().Unix()))
	const file = "classes.jsa"
	dir, err := cached(ctx, fmt.Sprintf("classes-%s-%x", o.Generation.Version(), build[:4]), func(dir string) error {
		o.report("preparing Kafka %s for quick starts (first use only)", o.Generation.Version())
		lists := filepath.Join(dir, "training")
		defer os.RemoveAll(lists)
		if err := train(ctx, o.Generation, lists); err != nil {
			return err
		}
		merged, err := mergeClassLists(lists)
		if err != nil {
			return err
		}
		return run(exec.CommandContext(ctx, in.Java, "-Xshare:dump", "-Xmx512m", "-XX:SharedClassListFile="+merged,
			"-XX:SharedArchiveFile="+filepath.Join(dir, file), "-cp", in.classPath()))
	})
	return filepath.Join(dir, file), err
}

// train puts a small cluster through everyday work, noting the classes it loads.
func train(ctx context.Context, generation Generation, lists string) (err error) {
	s, err := Up(ctx, filepath.Join(lists, "sandbox"), Options{Generation: generation, Brokers: Brokers(1, 2), classLists: lists})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Down()) }()
	servers := "--bootstrap-server " + s.Bootstrap()
	producerServers, adminServers := servers, servers
	if generation == Kafka2 {
		producerServers, adminServers = "--broker-list "+s.Bootstrap(), "--zookeeper "+s.ZooKeeper()
	}
	for i, script := range []string{
		"kafka-topics.sh " + servers + " --create --topic t --partitions 1 --replication-factor 2",
		"echo record | kafka-console-producer.sh " + producerServers + " --topic t",
		"kafka-console-consumer.sh " + servers + " --topic t --from-beginning --max-messages 1 --timeout-ms 120000",
		"kafka-configs.sh " + adminServers + " --alter --entity-type topics --entity-name t --add-config retention.ms=1000",
		`echo '{"version":1,"partitions":[{"topic":"t","partition":0,"replicas":[1]}]}' >plan.json; ` +
			"kafka-reassign-partitions.sh " + adminServers + " --execute --reassignment-json-file plan.json",
	} {
		cmd := exec.CommandContext(ctx, "/bin/sh", "-c", script)
		cmd.Dir = lists
		cmd.Env = append(append(os.Environ(), s.Env()...), s.QuickScriptEnv()...)
		cmd.Env = append(cmd.Env, fmt.Sprintf("KAFKA_OPTS=-XX:DumpLoadedClassList=script-%d.classes", i))
		if err := run(cmd); err != nil {
			return fmt.Errorf("%s: %w", script, err)
		}
	}
	// A JVM writes the end of its list only when it exits in good order.
	if err := s.Stop(ctx, 1, 2); err != nil {
		return err
	}
	return s.coordinator().terminate(ctx)
}

func mergeClassLists(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	var merged strings.Builder
	seen := map[string]bool{}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".classes" {
			continue
		}
		list, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return "", err
		}
		for line := range strings.Lines(string(list)) {
			// Ids mean something only within one list.
			class, _, _ := strings.Cut(strings.TrimSpace(line), " id: ")
			if !seen[class] && strings.HasSuffix(line, "\n") && !strings.Contains(line, " source: ") {
				seen[class] = true
				merged.WriteString(class + "\n")
			}
		}
	}
	path := filepath.Join(dir, "merged")
	return path, os.WriteFile(path, []byte(merged.String()), 0o644)
}
