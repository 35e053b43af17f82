package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"example.com/kafka-pipekit/kafka-group-fix/internal/diagnose"
	"example.com/kafka-pipekit/pkg/override"
)

// saveEarlier puts the CSV on disk before anything changes. Standard output
// cannot be relied on for that: a failed run writes none, and a second run
// into the same file replaces it.
func (r *run) saveEarlier(id string, plan diagnose.Mend) error {
	if len(plan.Earlier) == 0 {
		return nil
	}
	path, err := writeNewFile(r.stateDir, id, plan.CSV())
	switch {
	case err == nil:
		r.session.Printf("The earlier offsets are saved in %s", path)
	case r.stateDir != "":
		return fmt.Errorf("nothing was changed, since the earlier offsets cannot be saved in --state-dir: %w", err)
	default: // as in a container without a home; the table has shown each offset that changes
		r.session.Warnf("cannot save a copy of the earlier offsets, so keep this output: %v", err)
	}
	return nil
}

func writeNewFile(dir, group string, csv []byte) (path string, err error) {
	if dir == "" {
		if dir, err = override.DefaultStateDir(); err != nil {
			return "", err
		}
	}
	dir = filepath.Join(dir, "offsets")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	name := regexp.MustCompile(`[^A-Za-z0-9_.-]`).ReplaceAllString(group, "_")
	file, err := os.CreateTemp(dir, fmt.Sprintf("%s-%.80s-*.csv", time.Now().UTC().Format("20060102T150405Z"), name))
	if err != nil {
		return "", err
	}
	_, err = file.Write(csv)
	return file.Name(), cmp.Or(err, file.Sync(), file.Close())
}
