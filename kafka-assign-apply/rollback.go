package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/google/renameio/v2"

	"example.com/kafka-pipekit/kafka-assign-apply/internal/schedule"
	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

func (j *job) rollbackPath() string { return cmp.Or(j.rollbackFile, "rollback-"+j.hash+".json") }

// lacksFrom reports whether the plan will change a list that it does not record.
func (j *job) lacksFrom(s *survey) bool {
	return slices.ContainsFunc(slices.Concat(s.moves(), s.reorders), func(m schedule.Move) bool { return j.plan.Partitions[m.Line].From == nil })
}

// saveRollback writes the plan's inverse if it is not its own, and returns its
// lines with every "from" that is known.
func (j *job) saveRollback(s *survey) ([]assign.Partition, error) {
	lines, err := j.withOrigins(s.state)
	if err != nil || !j.lacksFrom(s) && (j.rollbackFile == "" || s.unfinished() == 0) {
		return lines, err
	}
	rollback := &assign.Document{ClusterID: j.cluster.ID(), ChangesOnly: true}
	for _, line := range lines {
		if line.From != nil {
			rollback.Partitions = append(rollback.Partitions, assign.Partition{TopicPartition: line.TopicPartition, Replicas: line.From, From: line.Replicas})
		}
	}
	if err := saveDocument(j.rollbackPath(), rollback); err != nil {
		return nil, fmt.Errorf("cannot save the current lists, so nothing was changed: %w; name another place with --rollback-file", err)
	}
	j.session.Printf("The earlier lists are in %s; to roll back, apply that file.", j.rollbackPath())
	return lines, nil
}

// withOrigins completes the plan's "from" lists from an earlier run's rollback file and the cluster.
func (j *job) withOrigins(state *cluster.State) ([]assign.Partition, error) {
	if j.rollbackFile == "" && !slices.ContainsFunc(j.plan.Partitions, func(p assign.Partition) bool { return p.From == nil }) {
		return j.plan.Partitions, nil
	}
	saved, err := j.readRollback()
	if err != nil {
		return nil, fmt.Errorf("%s: %w; name another file with --rollback-file", j.rollbackPath(), err)
	}
	lines := slices.Clone(j.plan.Partitions)
	for i := range lines {
		if line := &lines[i]; line.From == nil {
			line.From = originOf(state, line, saved[line.TopicPartition])
		}
	}
	return lines, nil
}

// originOf prefers the saved list, whose order a run may since have changed,
// unless the partition has been put on other brokers. It is nil if unknown.
func originOf(state *cluster.State, line *assign.Partition, saved []assign.BrokerID) []assign.BrokerID {
	p, progress := state.Partition(line.TopicPartition), state.Progress(line)
	switch {
	case progress == cluster.Elsewhere, progress.Arrived():
		return saved
	case saved != nil && (progress == cluster.OnItsWay && assign.ContainsAll(saved, p.Origin()) || assign.SameBrokers(saved, p.Origin())):
		return saved
	case p.UndoneBy(line):
		return p.Move.Target
	}
	return p.Origin()
}

// readRollback refuses a file that is not this plan's inverse, so that none is overwritten.
func (j *job) readRollback() (map[assign.TopicPartition][]assign.BrokerID, error) {
	data, err := os.ReadFile(j.rollbackPath())
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	document, _, err := assign.Parse(data)
	if err != nil {
		return nil, err
	}
	if err := j.cluster.CheckID(document.ClusterID); err != nil {
		return nil, errors.New("it is another cluster's")
	}
	saved := map[assign.TopicPartition][]assign.BrokerID{}
	for _, p := range document.Partitions {
		if i, planned := j.lineOf(p.TopicPartition); !planned || !slices.Equal(p.From, j.plan.Partitions[i].Replicas) {
			return nil, errors.New("it is not this plan's rollback")
		}
		saved[p.TopicPartition] = p.Replicas
	}
	return saved, nil
}

func saveDocument(file string, document *assign.Document) error {
	var text bytes.Buffer
	if err := document.Write(&text); err != nil {
		return err
	}
	if _, err := os.Stat(file); err == nil && !isRegularFile(file) {
		return fmt.Errorf("%s is not a regular file", file)
	}
	return renameio.WriteFile(file, text.Bytes(), 0o644)
}

func isRegularFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}
