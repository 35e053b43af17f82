package guard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/groups"
	"example.com/kafka-pipekit/pkg/override"
)

const cleanupPolicy = "cleanup.policy"

var tieringKeys = []string{"remote.storage.enable", "confluent.tier.enable"}

// ConfigKeys are the configs that NewTopic needs.
var ConfigKeys = append([]string{override.Retention, cleanupPolicy}, tieringKeys...)

// Topic is what is known of a topic at one look.
type Topic struct {
	Name      string
	Retention time.Duration // in force
	Source    cluster.Source
	Override  assign.Optional[string]
	Internal  bool
	// Exempt is why deleting by age would do more than drop old local records.
	Exempt string
	// Temporary says that the journal holds the value to go back to.
	Temporary bool

	Partitions []Partition // nil until the readers have been looked at
	// Unchecked is why the readers may not all be known.
	Unchecked error
}

// Partition is a log and those who have yet to read some of it.
type Partition struct {
	assign.TopicPartition
	Leader     assign.BrokerID
	Start, End int64
	Behind     []Reader      // slowest first
	Age        time.Duration // of what the slowest will read next
}

// Reader is a group's place in a partition. Without a commit it may need
// everything; without a Group it stands for readers that cannot be seen.
type Reader struct {
	Group     string
	Offset    int64
	Committed bool
}

// NewTopic reads a topic's configs.
func NewTopic(topic cluster.Topic, settings cluster.Settings) (*Topic, error) {
	millis, err := settings.Int(override.Retention)
	t := &Topic{
		Name: topic.Name, Retention: FromMillis(millis),
		Source: settings[override.Retention].Source, Override: settings.Override(override.Retention),
		Internal: topic.Internal,
	}
	switch {
	case t.Internal:
		t.Exempt = "it is internal"
	case strings.Contains(settings[cleanupPolicy].Value, "compact"):
		t.Exempt = "it is compacted, so an old record may be a key's only value"
	case slices.ContainsFunc(tieringKeys, func(key string) bool { return strings.EqualFold(settings[key].Value, "true") }):
		t.Exempt = "it is tiered, so retention.ms deletes its remote data too"
	}
	return t, err
}

// Behind lists who has yet to read some of a log, slowest first. topicGroups
// are all that read any partition of its topic.
func Behind(start, end int64, positions []groups.Position, topicGroups []string) []Reader {
	var readers []Reader
	seen := map[string]bool{}
	for _, position := range positions {
		seen[position.Group] = true
		reader := Reader{Group: position.Group, Offset: position.Offset, Committed: true}
		if reader.Offset < start || reader.Offset > end { // it will be reset, perhaps to the start
			reader.Offset = start
		}
		readers = append(readers, reader)
	}
	for _, group := range topicGroups {
		if !seen[group] {
			readers = append(readers, Reader{Group: group, Offset: start})
		}
	}
	if len(readers) == 0 {
		readers = []Reader{{Offset: start}}
	}
	slices.SortStableFunc(readers, func(a, b Reader) int { return cmp.Compare(a.Offset, b.Offset) })
	return slices.DeleteFunc(readers, func(r Reader) bool { return r.Offset >= end })
}

// Watch says what looks after the readers once retention is lowered. The zero
// value is a hold, which keeps looking.
type Watch struct {
	Unwatched time.Duration   // how long nobody will look
	Running   map[string]bool // the groups that have members
}

// Need is the smallest safe retention, and what sets it.
type Need struct {
	Retention time.Duration
	Partition *Partition // nil if everything has been read
	Reader    Reader
	Unwatched time.Duration // the part of Retention that allows for nobody looking
}

// Need finds the reader that needs the most. Unwatched, a reader is taken to
// stay where it is, unless it is running and close to the end.
func (t *Topic) Need(watch Watch) Need {
	need := Need{Retention: covering(0)}
	for i := range t.Partitions {
		p := &t.Partitions[i]
		if len(p.Behind) == 0 {
			continue
		}
		here := Need{Partition: p, Reader: p.Behind[0]}
		stalled := slices.IndexFunc(p.Behind, func(r Reader) bool { return !watch.Running[r.Group] || p.Age > longestLookahead })
		if watch.Unwatched > 0 && stalled >= 0 {
			here.Reader, here.Unwatched = p.Behind[stalled], watch.Unwatched
		}
		if here.Retention = sum(covering(p.Age), here.Unwatched); need.Partition == nil || here.Retention > need.Retention {
			need = here
		}
	}
	return need
}

// String names the cause.
func (n Need) String() string {
	if n.Partition == nil {
		return "new records could be deleted before anyone has read them"
	}
	age := "of unknown age"
	if n.Partition.Age != Forever {
		age = "up to " + Format(Rounded(n.Partition.Age)) + " old"
	}
	var text string
	switch name := n.Partition.TopicPartition; {
	case n.Reader.Group == "":
		text = fmt.Sprintf("%s has no visible commit, and records %s", name, age)
	case !n.Reader.Committed:
		text = fmt.Sprintf("group %s reads the topic but has no commit on %s, whose records are %s", n.Reader.Group, name, age)
	default:
		text = fmt.Sprintf("group %s has yet to read %s from offset %d, %s", n.Reader.Group, name, n.Reader.Offset, age)
	}
	if n.Unwatched > 0 {
		text += ", and with --detach nobody looks again for " + Format(n.Unwatched)
	}
	return text
}
