package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/override"
)

const bookVersion = 1

// record is an election that has begun, and all that is needed to clear up after it.
type record struct {
	assign.TopicPartition
	TopicID  string            `json:"topic_id,omitempty"`
	Original []assign.BrokerID `json:"original"` // in mid-move, the target
	// Orders are the temporary lists, if any was needed. After a run that was cut short, the cluster may have any of them.
	Orders   [][]assign.BrokerID `json:"orders,omitempty"`
	Dropped  []assign.BrokerID   `json:"dropped,omitempty"` // dead brokers that they lack
	Leader   assign.BrokerID     `json:"leader"`
	Complete []assign.BrokerID   `json:"complete,omitempty"` // brokers that hold what is being given up

	finished   bool
	unfinished error             // why not
	final      []assign.BrokerID // the list that it ends with; nil if that is not our doing
}

type bookFile struct {
	Version   int       `json:"version"`
	ClusterID string    `json:"cluster_id"`
	Elections []*record `json:"elections"`
}

// book is one cluster's records: one file, replaced whole and synced.
type book struct {
	dir, clusterID string
	records        map[assign.TopicPartition]*record
}

// openRecords finds both kinds of undo record. It reads and creates nothing.
func (r *run) openRecords() (err error) {
	dir := r.stateDir
	if dir == "" {
		if dir, err = override.DefaultStateDir(); err != nil {
			return err
		}
	}
	r.book = &book{dir: dir, clusterID: r.cluster.ID(), records: map[assign.TopicPartition]*record{}}
	r.switches = override.Open(r.cluster, override.Options{StateDir: dir})
	return nil
}

func (b *book) path() string {
	return filepath.Join(b.dir, "elections-"+url.PathEscape(b.clusterID)+".json")
}

// lock keeps a second run from taking our temporary order for a pending record.
func (b *book) lock() (unlock func() error, err error) {
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot keep undo records: %w; give --state-dir", err)
	}
	lock := flock.New(b.path() + ".lock")
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("cannot keep undo records: %w; give --state-dir", err)
	}
	if !locked {
		return nil, errors.New("another run is electing on this cluster; wait for it to end")
	}
	return lock.Close, nil
}

func (b *book) load() error {
	data, err := os.ReadFile(b.path())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = b.decode(data)
	}
	if err != nil {
		return fmt.Errorf("cannot read the undo records in %s: %w; to go on without them, give another --state-dir", b.path(), err)
	}
	return nil
}

func (b *book) decode(data []byte) error {
	var file bookFile
	switch err := json.Unmarshal(data, &file); {
	case file.Version > bookVersion:
		return fmt.Errorf("their format version is %d, so they need a newer kafka-pipekit", file.Version)
	case err != nil:
		return err
	case file.Version < 1 || file.ClusterID != b.clusterID:
		return errors.New("they are not this cluster's")
	}
	for i, record := range file.Elections {
		if record == nil || record.Topic == "" || len(record.Original) == 0 {
			return fmt.Errorf("record %d lacks its partition or original order", i+1)
		}
		b.records[record.TopicPartition] = record
	}
	return nil
}

func (b *book) sorted() []*record {
	return slices.SortedFunc(maps.Values(b.records), func(x, y *record) int { return x.Compare(y.TopicPartition) })
}

func (b *book) save() error {
	if len(b.records) == 0 {
		if err := os.Remove(b.path()); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	data, err := json.Marshal(bookFile{bookVersion, b.clusterID, b.sorted()})
	if err != nil {
		return err
	}
	return renameio.WriteFile(b.path(), append(data, '\n'), 0o600)
}

// note records an election. An unfinished one before it still knows the true original.
func (b *book) note(e election, topicID string) {
	r := b.records[e.TopicPartition]
	if r == nil || r.finished {
		earlier := r
		r = &record{TopicPartition: e.TopicPartition, TopicID: topicID, Original: e.Target()}
		if earlier != nil && earlier.lacks() != nil {
			r.Original, r.Orders, r.Dropped = earlier.Original, [][]assign.BrokerID{earlier.final}, earlier.lacks()
		}
		b.records[e.TopicPartition] = r
	}
	r.Leader, r.Complete = e.chosen.broker, e.complete()
	if len(r.Complete) == 0 {
		r.Complete = e.eligible.LastLeader
	}
	if e.order != nil {
		r.Orders = slices.CompactFunc(append(r.Orders, e.order), slices.Equal)
		r.Dropped = slices.Concat(assign.Without(r.Dropped, e.dropped), e.dropped)
	}
}

// closeFinished forgets what needs no more work.
func (b *book) closeFinished() error {
	maps.DeleteFunc(b.records, func(_ assign.TopicPartition, r *record) bool { return r.finished })
	return b.save()
}

// lacks lists the brokers that the partition has lost by our doing.
func (r *record) lacks() []assign.BrokerID {
	if r.final == nil {
		return nil
	}
	return assign.Without(r.Original, r.final)
}

func partitionsOf(records []*record) []assign.TopicPartition {
	partitions := make([]assign.TopicPartition, len(records))
	for i, r := range records {
		partitions[i] = r.TopicPartition
	}
	return partitions
}
