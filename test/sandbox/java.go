package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// oldJavaVariable names the home of a Java 11, for generation 2.
const oldJavaVariable = "SANDBOX_JAVA11_HOME"

func findJava(ctx context.Context, o *Options) (string, error) {
	if o.Generation == Kafka2 {
		return findOldJava(ctx, o)
	}
	if home := os.Getenv("JAVA_HOME"); home != "" {
		return javaIn(home, "JAVA_HOME")
	}
	java, err := exec.LookPath("java")
	if err != nil {
		return "", fmt.Errorf("running Kafka %s needs Java 17 or newer: put java on PATH or set JAVA_HOME", o.Generation.Version())
	}
	return filepath.EvalSymlinks(java)
}

// findOldJava exists because Kafka 2.3's ZooKeeper client fails on Java 14 and later.
func findOldJava(ctx context.Context, o *Options) (string, error) {
	if home := os.Getenv(oldJavaVariable); home != "" {
		return javaIn(home, oldJavaVariable)
	}
	prefix, err := cached(ctx, "java-11", func(dir string) error {
		if _, err := exec.LookPath("micromamba"); err != nil {
			return fmt.Errorf("running Kafka %s needs Java 11: set %s to one, or put micromamba on PATH to have it installed",
				o.Generation.Version(), oldJavaVariable)
		}
		o.report("installing Java 11 with micromamba (first use only)")
		return run(exec.CommandContext(ctx, "micromamba", "create", "-y", "-p", filepath.Join(dir, "env"), "-c", "conda-forge", "openjdk=11"))
	})
	if err != nil {
		return "", err
	}
	return javaIn(filepath.Join(prefix, "env"), "the cache")
}

func javaIn(home, origin string) (string, error) {
	java, err := filepath.EvalSymlinks(filepath.Join(home, "bin", "java"))
	if err != nil {
		return "", fmt.Errorf("%s names %s, which has no bin/java", origin, home)
	}
	return filepath.Abs(java)
}

// frugalOptions trade peak speed for a cheap start and a quiet idle.
func (in installation) frugalOptions() []string {
	options := []string{
		"-XX:+IgnoreUnrecognizedVMOptions", "-XX:-PrintWarnings", "-Xlog:disable",
		"-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:CICompilerCount=1", "-XX:-UsePerfData",
		"-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote", "-XX:MetaspaceSize=128m", "-Xmn64m",
	}
	if in.Archive != "" {
		options = append(options, "-Xshare:auto", "-XX:SharedArchiveFile="+in.Archive)
	}
	return options
}
