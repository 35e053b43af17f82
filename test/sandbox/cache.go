package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// installation is a Kafka release in the cache and the Java that runs it.
type installation struct {
	Java    string
	Libs    string
	Archive string // class-data archive; empty during the run that trains it
}

func (in installation) classPath() string { return filepath.Join(in.Libs, "*") }

func install(ctx context.Context, o *Options) (in installation, err error) {
	if in.Java, err = findJava(ctx, o); err != nil {
		return in, err
	}
	home, err := cached(ctx, "kafka-"+o.release().version, func(dir string) error {
		o.report("fetching Kafka %s with Maven (first use only)", o.release().version)
		return fetchJars(ctx, o.release(), dir)
	})
	if err != nil {
		return in, err
	}
	in.Libs = filepath.Join(home, "libs")
	if o.classLists == "" && o.Release == "" { // a rarely used release is not worth training
		in.Archive, err = classArchive(ctx, o, in)
	}
	return in, err
}

// cached returns a directory of the cache, which fill has filled exactly once.
// A marker file commits it, not a rename, since a conda prefix cannot be moved.
func cached(ctx context.Context, name string, fill func(dir string) error) (string, error) {
	root, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, "kafka-pipekit", name)
	marker := filepath.Join(dir, ".complete")
	if exists(marker) {
		return dir, nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
		return "", fmt.Errorf("waiting for another process to fill %s: %w", dir, err)
	}
	defer lock.Close()
	if exists(marker) {
		return dir, nil
	}
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o755)); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", err
	}
	return dir, os.WriteFile(marker, nil, 0o644)
}

const pom = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>com.example</groupId><artifactId>sandbox</artifactId><version>1</version>
  <dependencies>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_%[1]s</artifactId><version>%[2]s</version></dependency>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka-tools</artifactId><version>%[2]s</version></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version></dependency>
  </dependencies>
</project>
`

func fetchJars(ctx context.Context, r release, dir string) error {
	if _, err := exec.LookPath("mvn"); err != nil {
		return fmt.Errorf("fetching Kafka %s needs Maven, and mvn is not on PATH", r.version)
	}
	project := filepath.Join(dir, "pom.xml")
	if err := os.WriteFile(project, fmt.Appendf(nil, pom, r.scala, r.version), 0o644); err != nil {
		return err
	}
	// A second SLF4J binding would put a warning in every script's output.
	return run(exec.CommandContext(ctx, "mvn", "--batch-mode", "--quiet", "--file", project,
		"dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory="+filepath.Join(dir, "libs"),
		"-DexcludeArtifactIds=slf4j-log4j12,slf4j-reload4j,log4j-slf4j-impl"))
}

// run runs a command to its end, and quotes its last words if it fails.
func run(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, lastLines(output))
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
