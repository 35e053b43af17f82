// Package override changes configs for a while: it writes an undo record,
// changes the config, and later puts back exactly what was there.
//
// Runs need no lock. Every value is journalled, with the original, before it is
// written, and every decision reads the config first and the journal second. So
// a value that another run wrote is always explained by the time it is judged.
package override

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// formatVersion is the version of the records that this release writes.
const formatVersion = 1

// The keys that are changed for a while.
const (
	Retention        = "retention.ms"
	UncleanElection  = "unclean.leader.election.enable"
	LeaderRate       = "leader.replication.throttled.rate"
	FollowerRate     = "follower.replication.throttled.rate"
	LeaderReplicas   = "leader.replication.throttled.replicas"
	FollowerReplicas = "follower.replication.throttled.replicas"
)

// Target is one config of one resource.
type Target struct {
	Resource cluster.Resource `json:"resource"`
	Key      string           `json:"key"`
}

func (t Target) String() string { return t.Key + " of " + t.Resource.String() }

// IsThrottle reports whether runs share the config, each undoing only its part.
func (t Target) IsThrottle() bool { return t.isList() || t.Key == LeaderRate || t.Key == FollowerRate }

func (t Target) isList() bool { return t.Key == LeaderReplicas || t.Key == FollowerReplicas }

// Record is one run's claim on one config, as it is stored.
type Record struct {
	Version   int    `json:"version"`
	ClusterID string `json:"cluster_id"`
	Run       string `json:"run"`
	// Process tells apart those that resume one run, or work on it at once.
	Process string `json:"process,omitempty"`
	Target
	TopicID string `json:"topic_id,omitempty"`
	// Original is the override that was there before any run; nil if the value was inherited.
	Original *string `json:"original"`
	// Values is every value that the run set, the latest last; for a replica
	// list, the entries that it needs.
	Values   []string  `json:"values"`
	Deadline time.Time `json:"deadline"`
	Owner    string    `json:"owner"`
	Closed   time.Time `json:"closed,omitzero"`
}

// storageKey includes the writer, or one side of a race would replace the other's record.
func (r Record) storageKey() string {
	writer := r.Run
	if r.Process != "" {
		writer += "." + r.Process
	}
	return fmt.Sprintf("%s/%s/%s/%s", writer, r.Resource.Kind, r.Resource.Name, r.Key)
}

func (r Record) sameWriter(other Record) bool {
	return r.Run == other.Run && r.Process == other.Process
}

func (r Record) open() bool { return r.Closed.IsZero() }

// Earlier is the original override, which is unknown where the value was inherited.
func (r Record) Earlier() assign.Optional[string] {
	if r.Original == nil {
		return assign.Optional[string]{}
	}
	return assign.Known(*r.Original)
}

// Latest is the value that the run set last.
func (r Record) Latest() string {
	if len(r.Values) == 0 {
		return ""
	}
	return r.Values[len(r.Values)-1]
}

func (r Record) set(value assign.Optional[string]) bool {
	return value.Known && slices.Contains(r.Values, value.Value)
}

// after keeps the values of an earlier version of the record. Another run that
// closes or reopens it writes the version that it read, which may lack the latest.
func (r Record) after(earlier Record) Record {
	if missing := except(earlier.Values, r.Values); len(missing) > 0 && !r.IsThrottle() && r.Earlier() == earlier.Earlier() {
		r.Values = slices.Concat(missing, r.Values)
	}
	return r
}

func decodeRecord(data []byte) (Record, error) {
	var header struct {
		Version  int             `json:"version"`
		Original json.RawMessage `json:"original"`
	}
	if err := json.Unmarshal(data, &header); err != nil {
		return Record{}, err
	}
	if header.Version > formatVersion {
		return Record{}, fmt.Errorf("its format version is %d, so it needs a newer kafka-pipekit", header.Version)
	}
	var record Record
	if err := json.Unmarshal(data, &record); err != nil {
		return Record{}, err
	}
	if record.Version < 1 || record.Run == "" || record.Key == "" || record.Resource.Name == "" || header.Original == nil {
		return Record{}, errors.New("it is not an undo record")
	}
	// Cron acts on records with its own rights, which may be wider than the writer's.
	if !record.IsThrottle() && record.Key != Retention && record.Key != UncleanElection {
		return Record{}, fmt.Errorf("it is about %q, which this release never changes", record.Key)
	}
	return record, nil
}

// history is the records of one target, oldest write first.
type history []Record

func (h history) where(keep func(Record) bool) history {
	return slices.DeleteFunc(slices.Clone(h), func(r Record) bool { return !keep(r) })
}

func (h history) open() history { return h.where(Record.open) }

// explaining is the open record that accounts for a value: it set it, or the
// value is still, or again, its original.
func (h history) explaining(value assign.Optional[string]) (Record, bool) {
	for _, matches := range []func(Record) bool{
		func(r Record) bool { return r.isList() || r.set(value) },
		func(r Record) bool { return r.Earlier() == value },
	} {
		if found := h.open().where(matches); len(found) > 0 {
			return found[len(found)-1], true
		}
	}
	return Record{}, false
}

// justClosed is the records whose undoing a broker's cache may not show yet.
func (h history) justClosed(now time.Time) history {
	return h.where(func(r Record) bool { return !r.open() && now.Sub(r.Closed) < time.Minute })
}
