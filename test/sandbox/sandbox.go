// Package sandbox runs real Apache Kafka on loopback, from Maven's jars.
//
// Up starts a cluster in a directory, and Open finds it again from another
// process. Any number can run at once. Unless it is Detached, a sandbox dies
// with the process that started it, however that ends. Stop, Kill and Start
// return once the cluster has noticed.
package sandbox

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"example.com/kafka-pipekit/test/internal/tether"
)

// All that a sandbox puts in its directory.
const (
	stateFile = "sandbox.json"
	envFile   = "env"
	scriptDir = "bin"
	nodeDir   = "nodes"
)

// ErrNoSandbox is Open's error for a directory that holds none.
var ErrNoSandbox = errors.New("no sandbox")

// Sandbox is a cluster. Its exported fields are its state file; do not change them.
type Sandbox struct {
	Options
	Dir       string `json:"-"`
	FirstPort int
	KRaftID   string // the cluster id, where the cluster does not choose its own
	Install   installation

	reservation *os.File
	group       *tether.Group // nil if detached
}

// Up starts a fresh cluster in dir and returns when every broker serves.
func Up(ctx context.Context, dir string, options Options) (*Sandbox, error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if strings.ContainsAny(dir, ",:") {
		return nil, fmt.Errorf("%s has a comma or a colon, which would split it in log.dirs or PATH; choose another directory", dir)
	}
	s := &Sandbox{Options: options, Dir: dir, KRaftID: newKafkaUUID()}
	if s.Install, err = install(ctx, &options); err != nil {
		return nil, err
	}
	if err := s.claimDir(); err != nil {
		return nil, err
	}
	if err := s.boot(ctx); err != nil {
		return nil, errors.Join(err, s.Down())
	}
	return s, nil
}

// claimDir clears away a dead sandbox, and never touches anyone else's files.
func (s *Sandbox) claimDir() error {
	if err := os.MkdirAll(s.Dir, 0o755); err != nil {
		return err
	}
	lock, err := os.Open(s.Dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	if err := clearDeadSandbox(s.Dir); err != nil {
		return err
	}
	for _, name := range []string{envFile, scriptDir, nodeDir} {
		if exists(filepath.Join(s.Dir, name)) {
			return fmt.Errorf("%s is not a sandbox but has its own %q; choose another directory", s.Dir, name)
		}
	}
	if s.FirstPort, s.reservation, err = reservePorts(s.portCount()); err != nil {
		return err
	}
	state, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(s.Dir, stateFile), state, 0o600)
}

func clearDeadSandbox(dir string) error {
	old, err := load(dir)
	if errors.Is(err, ErrNoSandbox) {
		return nil
	}
	if err != nil {
		return err
	}
	// The env file comes last, so without it another process may be starting up.
	if len(old.runningNodes()) > 0 || !exists(old.EnvFile()) {
		return fmt.Errorf("a sandbox is already up in %s; take it down, or choose another directory", dir)
	}
	return old.removeFiles()
}

func (s *Sandbox) boot(ctx context.Context) (err error) {
	if !s.Detached {
		if s.group, err = tether.NewGroup(); err != nil {
			return err
		}
	}
	if err := s.writeConfigs(); err != nil {
		return err
	}
	if !s.Generation.HasZooKeeper() {
		if err := s.formatController(ctx); err != nil {
			return err
		}
	}
	if err := s.Start(ctx, s.BrokerIDs()...); err != nil {
		return err
	}
	return s.writeScripts()
}

// Open finds the sandbox that another process started in dir. Servers that it
// starts are detached.
func Open(dir string) (*Sandbox, error) {
	s, err := load(dir)
	if err != nil {
		return nil, err
	}
	s.reservation, err = joinReservation(s.FirstPort)
	return s, err
}

func load(dir string) (*Sandbox, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, stateFile)
	state, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w in %s", ErrNoSandbox, dir)
	}
	if err != nil {
		return nil, err
	}
	s := &Sandbox{Dir: dir}
	if err = json.Unmarshal(state, s); err == nil {
		err = s.Check()
	}
	if err != nil {
		return nil, fmt.Errorf("%s does not describe a sandbox: %w", path, err)
	}
	return s, nil
}

// Down kills every server and deletes the sandbox's files.
func (s *Sandbox) Down() error {
	err := end(context.Background(), syscall.SIGKILL, s.runningNodes()...)
	if s.group != nil {
		s.group.Close()
	}
	if err != nil {
		return err
	}
	s.reservation.Close()
	err = s.removeFiles()
	_ = os.Remove(s.Dir) // stays if the user keeps files there
	return err
}

func (s *Sandbox) removeFiles() error {
	for _, name := range []string{nodeDir, scriptDir, envFile, stateFile} {
		if err := os.RemoveAll(filepath.Join(s.Dir, name)); err != nil {
			return err
		}
	}
	return nil
}

func newKafkaUUID() string {
	id := make([]byte, 16)
	rand.Read(id)
	id[0] &= 0x7f // a leading dash would read as a flag
	return base64.RawURLEncoding.EncodeToString(id)
}
