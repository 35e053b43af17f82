package override

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// DefaultStateDir is where records go that must not depend on a topic.
func DefaultStateDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "kafka-pipekit"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w; give --state-dir", err)
	}
	return filepath.Join(home, ".local", "state", "kafka-pipekit"), nil
}

// fileStore keeps one cluster's records in one file, a line each, replaced whole under a lock.
type fileStore struct{ path string }

func (s fileStore) String() string { return s.path }

func (s fileStore) prepare(context.Context) error { return os.MkdirAll(filepath.Dir(s.path), 0o700) }

func (s fileStore) read(context.Context) ([]entry, bool, error) {
	data, err := os.ReadFile(s.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, false, err
	}
	var entries []entry
	for i, line := range bytes.Split(data, []byte("\n")) {
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		key := fmt.Sprintf("line %d", i+1) // what cannot be read is kept, and reported
		if record, err := decodeRecord(line); err == nil {
			key = record.storageKey()
		}
		entries = append(entries, entry{key, line})
	}
	return entries, true, nil
}

// replacing does on writing what a topic's readers do, since a file keeps no earlier versions.
func replacing(stored, line []byte) ([]byte, error) {
	earlier, earlierErr := decodeRecord(stored)
	if record, err := decodeRecord(line); err == nil && earlierErr == nil {
		return json.Marshal(record.after(earlier))
	}
	return line, nil
}

func (s fileStore) write(ctx context.Context, entries []entry) error {
	if err := s.prepare(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	lock := flock.New(s.path + ".lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("cannot lock it: %w", err)
	}
	defer lock.Close()
	stored, _, err := s.read(ctx)
	if err != nil {
		return err
	}
	lines, replaced := map[string][]byte{}, map[string]bool{}
	for _, line := range stored {
		lines[line.key] = line.value
	}
	for i, entry := range entries {
		if entries[i].value, err = replacing(lines[entry.key], entry.value); err != nil {
			return err
		}
		replaced[entry.key] = true
	}
	var data []byte
	for _, entry := range append(slices.DeleteFunc(stored, func(e entry) bool { return replaced[e.key] }), entries...) {
		if entry.value != nil {
			data = append(append(data, entry.value...), '\n')
		}
	}
	if err := renameio.WriteFile(s.path, data, 0o600); err != nil {
		return err
	}
	// The config changes next, so the rename has to outlast a power cut.
	dir, err := os.Open(filepath.Dir(s.path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
