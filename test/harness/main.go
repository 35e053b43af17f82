package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/kafka-pipekit/test/internal/tether"
)

// Patience bounds every wait. It is generous because test machines are busy.
const Patience = 2 * time.Minute

// scratch holds the clusters and working directories of this run.
var scratch string

// Main is the body of TestMain.
func Main(m *testing.M) int {
	dir, remove, err := tether.TempDir("pipekit-test-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	scratch = dir
	defer remove()
	defer takeDownShared()
	return m.Run()
}

// Eventually polls until check returns nil, and fails with its last error.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	must(t, poll(Patience, check))
}

func poll(limit time.Duration, check func() error) error {
	deadline := time.Now().Add(limit)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		err := check()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("still, after %s: %w", limit, err)
		}
		time.Sleep(pause)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func scratchDir(t testing.TB, kind string) string {
	t.Helper()
	if scratch == "" {
		t.Fatal("TestMain must call harness.Main")
	}
	dir, err := os.MkdirTemp(scratch, kind+"-") //nolint:usetesting // it may outlive the test, and must go even after kill -9
	must(t, err)
	return dir
}

// Root is the top of the checkout.
func Root(t testing.TB) string {
	t.Helper()
	root, err := findRoot()
	must(t, err)
	return root
}

var findRoot = sync.OnceValues(func() (string, error) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "example.com/kafka-pipekit/test").Output()
	if err != nil {
		return "", fmt.Errorf("finding the checkout: %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(module))), nil
})

// buildTools builds into the checkout, so that a later run relinks only what changed.
var buildTools = sync.OnceValues(func() (string, error) {
	root, err := findRoot()
	if err != nil {
		return "", err
	}
	bin := filepath.Join(root, "build", "test-bin")
	// The flags of a release, since they change start-up time and memory.
	args := []string{"build", "-trimpath", "-buildvcs=false", "-tags", "urfave_cli_no_docs", "-ldflags", "-s -w",
		"-o", bin + "/", "./test/sandbox/cmd/sandbox", "./test/harness/cmd/measure"}
	entries, err := os.ReadDir(root)
	if err != nil {
		return "", err
	}
	for _, entry := range entries {
		if _, err := os.Stat(filepath.Join(root, entry.Name(), "main.go")); err == nil && strings.HasPrefix(entry.Name(), "kafka-") {
			args = append(args, "./"+entry.Name())
		}
	}
	build := exec.Command("go", args...)
	build.Dir, build.Env = root, append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the tools: %w\n%s", err, output)
	}
	return bin, nil
})
