package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

func TestReservedPortsAreNotHandedOutAgain(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	taken := map[int]bool{}
	for range portBlocks / 2 {
		first, reservation, err := reservePorts(0)
		if err != nil || taken[first] {
			t.Fatalf("block %d was taken already, or: %v", first, err)
		}
		defer reservation.Close()
		taken[first] = true
	}
}

func TestCacheIsFilledOnceAndOnlyWhole(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	broken := errors.New("cut short")
	if _, err := cached(t.Context(), "jars", func(dir string) error {
		return errors.Join(broken, os.WriteFile(filepath.Join(dir, "half"), nil, 0o600))
	}); !errors.Is(err, broken) {
		t.Fatalf("got %v", err)
	}
	var fills atomic.Int32
	var users sync.WaitGroup
	for range 4 {
		users.Go(func() {
			dir, err := cached(t.Context(), "jars", func(dir string) error {
				fills.Add(1)
				return os.WriteFile(filepath.Join(dir, "whole"), nil, 0o600)
			})
			if err != nil || !exists(filepath.Join(dir, "whole")) || exists(filepath.Join(dir, "half")) {
				t.Errorf("%s is not what one whole fill leaves: %v", dir, err)
			}
		})
	}
	users.Wait()
	if fills.Load() != 1 {
		t.Errorf("filled %d times", fills.Load())
	}
}

func TestARecycledPidIsNotSignalled(t *testing.T) {
	bystander := exec.Command("sleep", "60")
	if err := bystander.Start(); err != nil {
		t.Fatal(err)
	}
	dead := node{t.TempDir()}
	err := errors.Join(os.WriteFile(dead.pidFile(), []byte(strconv.Itoa(bystander.Process.Pid)), 0o600),
		end(t.Context(), syscall.SIGKILL, dead), bystander.Process.Signal(syscall.SIGTERM))
	if ending := bystander.Wait(); err != nil || !strings.Contains(ending.Error(), "terminated") {
		t.Errorf("the bystander ended with %v; error %v", ending, err)
	}
}

func TestADirectoryOfOtherFilesIsLeftAlone(t *testing.T) {
	s := &Sandbox{Dir: t.TempDir()}
	if err := os.Mkdir(s.ScriptDir(), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := s.claimDir(); err == nil || !exists(s.ScriptDir()) {
		t.Errorf("a directory with its own bin was claimed: %v", err)
	}
}

func TestMissingOldJavaIsExplained(t *testing.T) {
	for _, name := range []string{"HOME", "PATH", "XDG_CACHE_HOME"} {
		t.Setenv(name, t.TempDir())
	}
	t.Setenv(oldJavaVariable, "")
	if _, err := findJava(t.Context(), &Options{Generation: Kafka2}); err == nil || !strings.Contains(err.Error(), oldJavaVariable) {
		t.Errorf("got %v", err)
	}
}
