package override

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// keepClosed is how long a closed record stays before a later Set removes it.
const keepClosed = time.Hour

// Options says where a run keeps its records, and under what name.
type Options struct {
	// StateDir keeps the records in files; if empty they live in JournalTopic.
	StateDir string
	// Run is random if empty. A run that must be resumable, from any host,
	// passes its plan's hash.
	Run string
	// Plan keeps a new JournalTopic off the brokers that it is emptying.
	Plan []assign.Partition
}

// Journal is one run's view of the undo records. It is not safe for concurrent use.
type Journal struct {
	cluster *cluster.Cluster
	store   store
	run     string
	process string // empty unless others can share the run

	records    map[string]numbered
	unreadable cluster.Failures[string]
	sequence   int
	// held is what this process has set and not yet undone. It outlives any
	// trouble with the store.
	held map[Target]Record
}

type numbered struct {
	Record
	sequence int
}

// Open reads nothing and creates nothing yet.
func Open(c *cluster.Cluster, options Options) *Journal {
	j := &Journal{
		cluster: c, run: cmp.Or(options.Run, rand.Text()[:12]),
		store:   &topicStore{cluster: c, log: c.Log(JournalTopic), plan: options.Plan},
		records: map[string]numbered{}, unreadable: cluster.Failures[string]{}, held: map[Target]Record{},
	}
	if options.Run != "" {
		j.process = rand.Text()[:6]
	}
	if options.StateDir != "" {
		j.store = fileStore{filepath.Join(options.StateDir, "overrides-"+url.PathEscape(c.ID())+".jsonl")}
	}
	return j
}

// Pending lists the open records of every run, by target and then oldest first.
// If only some records are unreadable, the others come with the error.
func (j *Journal) Pending(ctx context.Context) ([]Record, error) {
	if err := j.refresh(ctx); err != nil {
		return nil, err
	}
	var pending []Record
	for _, records := range j.histories() {
		pending = append(pending, records.open()...)
	}
	sortByTarget(pending)
	return pending, j.damage()
}

// Held lists what this process has set, or may have, and has not undone. It
// does not touch the store.
func (j *Journal) Held() []Record {
	held := slices.Collect(maps.Values(j.held))
	sortByTarget(held)
	return held
}

// Forget closes records and leaves the configs as they are.
func (j *Journal) Forget(ctx context.Context, records []Record) error {
	closed := slices.Clone(records)
	for i := range closed {
		closed[i].Closed = time.Now().UTC()
		delete(j.held, closed[i].Target)
	}
	return j.write(ctx, closed)
}

func sortByTarget(records []Record) {
	slices.SortStableFunc(records, func(a, b Record) int {
		return cmp.Or(cmp.Compare(a.Resource.Kind, b.Resource.Kind), cmp.Compare(a.Resource.Name, b.Resource.Name), cmp.Compare(a.Key, b.Key))
	})
}

func (j *Journal) refresh(ctx context.Context) error {
	entries, whole, err := j.store.read(ctx)
	if err != nil {
		return j.storeError("read", err)
	}
	if whole {
		clear(j.records)
		clear(j.unreadable)
	}
	for _, entry := range entries {
		earlier := j.records[entry.key].Record
		delete(j.records, entry.key)
		delete(j.unreadable, entry.key)
		if entry.value == nil {
			continue
		}
		record, err := decodeRecord(entry.value)
		if err != nil {
			j.unreadable[entry.key] = err
		} else if record.ClusterID == j.cluster.ID() { // a mirrored topic can hold another cluster's
			j.remember(record.after(earlier))
		}
	}
	return nil
}

func (j *Journal) remember(record Record) {
	j.sequence++
	j.records[record.storageKey()] = numbered{record, j.sequence}
}

func (j *Journal) damage() error {
	if err := j.unreadable.Err(); err != nil {
		return fmt.Errorf("the journal (%s) has records that cannot be read: %w", j.store, err)
	}
	return nil
}

// histories counts a throttle that this process holds as open: a cancel, or a
// second run of the plan, may have closed its record just after it was set again.
func (j *Journal) histories() map[Target]history {
	histories := map[Target]history{}
	for target, claim := range j.held {
		if target.IsThrottle() && !j.storedOpen(claim) {
			histories[target] = history{claim}
		}
	}
	for _, record := range slices.SortedFunc(maps.Values(j.records), func(a, b numbered) int { return cmp.Compare(a.sequence, b.sequence) }) {
		histories[record.Target] = append(histories[record.Target], record.Record)
	}
	return histories
}

func (j *Journal) storedOpen(claim Record) bool {
	stored, found := j.records[claim.storageKey()]
	return found && stored.open()
}

func (j *Journal) write(ctx context.Context, records []Record, removed ...string) error {
	if len(records) == 0 {
		return nil
	}
	var entries []entry
	for _, key := range removed { // first, since one of them may be written anew
		entries = append(entries, entry{key: key})
	}
	records = slices.Clone(records)
	for i, record := range records {
		records[i] = record.after(j.records[record.storageKey()].Record)
		value, err := json.Marshal(records[i])
		if err != nil {
			return err
		}
		entries = append(entries, entry{record.storageKey(), value})
	}
	if err := j.store.write(ctx, entries); err != nil {
		return j.storeError("write", err)
	}
	for _, record := range records {
		j.remember(record)
	}
	return nil
}

// sweep drops the records that were closed long ago, and returns their keys. It
// needs a view that has just been refreshed: a run may open its key again.
func (j *Journal) sweep() (keys []string) {
	for key, record := range j.records {
		if !record.open() && time.Since(record.Closed) > keepClosed {
			keys = append(keys, key)
			delete(j.records, key)
		}
	}
	return keys
}

func (j *Journal) storeError(verb string, err error) error {
	if _, inCluster := j.store.(*topicStore); inCluster {
		return fmt.Errorf("cannot %s the journal (%s): %w; repair it, or keep new records in files with --state-dir", verb, j.store, err)
	}
	return fmt.Errorf("cannot %s the journal (%s): %w", verb, j.store, err)
}

var owner = sync.OnceValue(func() string {
	name := strconv.Itoa(os.Getuid())
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	host, _ := os.Hostname() // only for people to read
	return name + "@" + host
})
