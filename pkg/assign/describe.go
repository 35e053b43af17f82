package assign

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A row that lost some of its Removing Replicas would read as a higher replication factor.
var errCutMove = errors.New("may be cut in the middle of a move, as it has no line end; if it is whole, add one")

// describeReader collects the lines of kafka-topics --describe.
type describeReader struct {
	store
	partitions []Partition
	topics     map[string]*describedTopic
	current    *describedTopic
	headers    int
	moving     []TopicPartition
	marksMoves bool // the script that printed this is seen to tell moves apart
	unended    bool // the last line has no line end
	faults     problems
}

type describedTopic struct {
	name      string
	count     Optional[int32] // from the header
	factors   factors
	hasID     bool
	deleting  bool
	throttled string // the followers in its config, as 0:9,1:9
}

func (r *describeReader) found() bool { return r.topics != nil }

// read takes one line; rest is the text from there on.
func (r *describeReader) read(line passage, ended bool, rest string) error {
	if !r.found() {
		const shortestRow = len("Topic:t Partition:0 Leader:0 Replicas:0 Isr:")
		r.topics = make(map[string]*describedTopic)
		r.partitions = makeLarge[Partition](min(strings.Count(rest, "\n"), len(rest)/shortestRow, MaxPartitions) + 1)[:0]
	}
	if len(r.partitions) > MaxPartitions || len(r.topics) > MaxPartitions {
		return errTooManyPartitions
	}
	var fields describeLine
	err := fields.split(line.text)
	if r.unended = !ended; err == nil && fields.count.Known {
		err = r.readHeader(&fields)
	} else if err == nil {
		err = r.readRow(&fields)
	}
	if err != nil {
		r.faults.addf("line %d %v: %s", line.line, err, excerpt(line.text, 120))
	}
	return nil
}

func (r *describeReader) topic(fields *describeLine) *describedTopic {
	if r.current == nil || r.current.name != fields.topic {
		if r.current = r.topics[fields.topic]; r.current == nil {
			r.current = &describedTopic{name: r.intern(fields.topic)}
			r.topics[r.current.name] = r.current
		}
	}
	r.current.deleting = r.current.deleting || fields.markedForDeletion.Value == "true"
	return r.current
}

func (r *describeReader) readHeader(fields *describeLine) error {
	if !fields.factor.Known || fields.partition.Known || strings.Contains(fields.configs.Value, "Partition: ") {
		return errBrokenLine
	}
	count, countErr := describedNumber("PartitionCount", fields.count.Value)
	factor, factorErr := describedNumber("ReplicationFactor", fields.factor.Value)
	if err := cmp.Or(countErr, factorErr); err != nil {
		return err
	}
	topic := r.topic(fields)
	if topic.count.Known && topic.count.Value != count {
		return fmt.Errorf("contradicts an earlier PartitionCount of %d", topic.count.Value)
	}
	topic.count, topic.hasID, topic.factors.stated = Known(count), fields.topicID.Known, int(factor)
	_, throttled, _ := strings.Cut(fields.configs.Value, "follower.replication.throttled.replicas=")
	topic.throttled = throttled[:len(throttled)-len(strings.TrimLeft(throttled, "0123456789:,"))]
	r.headers++
	return nil
}

func (r *describeReader) readRow(fields *describeLine) error {
	var p Partition
	if err := fields.row(&p, &r.store); err != nil {
		return err
	}
	if r.unended && !fields.moving() && !ContainsAll(p.Replicas, p.ISR) {
		return errBrokenLine
	}
	r.marksMoves = r.marksMoves || fields.adding.Known || fields.elr.Known && fields.elr.Value != "N/A"
	topic := r.topic(fields)
	if factor := cmp.Or(topic.factors.stated, topic.factors.longest.length); r.unended && (fields.moving() || factor > 0 && len(p.Replicas) > factor) {
		return errCutMove
	}
	if fields.moving() {
		r.moving = append(r.moving, p.TopicPartition)
	} else {
		topic.factors.add(&p)
	}
	r.partitions = append(r.partitions, p)
	return nil
}

// finish checks that the description is whole, and makes it the input's document.
func (r *describeReader) finish(in *input) error {
	if len(r.partitions) > MaxPartitions {
		return errTooManyPartitions
	}
	if err := r.faults.err(); err != nil {
		return err
	}
	in.doc.Partitions = r.partitions
	in.doc.Moving = slices.SortedFunc(slices.Values(r.moving), TopicPartition.Compare)
	in.doc.Sort()
	in.doc.Partitions = mergeRepeats(in.doc.Partitions)

	var found problems
	var uneven, deleting, lagging []string
	rest := in.doc.Partitions
	for _, name := range slices.Sorted(maps.Keys(r.topics)) {
		topic, end := r.topics[name], 0
		for end < len(rest) && rest[end].Topic == name {
			end++
		}
		err := CheckTopicName(name)
		if err == nil {
			err = r.checkTopic(topic, rest[:end])
		}
		if rest = rest[end:]; err != nil {
			found.addf("%v", err)
		}
		uneven = appendIf(uneven, name, topic.factors.uneven() && len(r.moving) == 0)
		deleting = appendIf(deleting, name, topic.deleting)
		lagging = appendIf(lagging, name, topic.factors.longestLagging > 0 && !r.marksMoves && !topic.hasID)
	}
	in.noteTopics(unevenNote, uneven)
	in.noteTopics("marked for deletion, so Kafka will not move them", deleting)
	in.noteTopics(laggingNote, lagging)
	if len(r.moving) > 0 {
		in.notef("took the target of each partition in mid-move (partitions: %d)", len(r.moving))
	}
	if r.headers == 0 {
		in.notef("the description has no topic headers, as after a filter, so it may not list every partition")
	}
	if r.unended {
		in.notef("the last line has no line end; if the description was cut there, later topics are missing")
	}
	return found.err()
}

func (r *describeReader) checkTopic(topic *describedTopic, rows []Partition) error {
	if !topic.count.Known && r.headers > 0 {
		return fmt.Errorf("topic %s has no header line, although others have; the start of its description is cut off", topic.name)
	}
	for i := 1; i < len(rows); i++ {
		if rows[i-1].Partition == rows[i].Partition {
			return fmt.Errorf("%s description", listedTwice(&rows[i-1], &rows[i]))
		}
	}
	if count := int(topic.count.Value); topic.count.Known && len(rows) != count {
		return fmt.Errorf("topic %s has PartitionCount %d but %d rows; the description is truncated, filtered or edited", topic.name, count, len(rows))
	} else if topic.count.Known && count > 0 && int(rows[count-1].Partition) != count-1 {
		return fmt.Errorf("topic %s has PartitionCount %d but a partition %d", topic.name, count, rows[count-1].Partition)
	}
	if r.marksMoves || topic.hasID && topic.factors.settled() {
		return nil
	}
	if err := topic.factors.check(); err != nil || topic.hasID {
		return err
	}
	return checkThrottled(topic.throttled, rows)
}

// checkThrottled finds a move that lengthens all of a topic's lists alike, by
// a follower that is throttled and not yet in sync.
func checkThrottled(followers string, rows []Partition) error {
	for follower := range strings.SplitSeq(followers, ",") {
		partition, broker, _ := strings.Cut(follower, ":")
		number, numberErr := strconv.Atoi(partition)
		id, idErr := ParseBrokerID(broker)
		if numberErr != nil || idErr != nil || number >= len(rows) {
			continue
		}
		if p := &rows[number]; slices.Contains(Without(p.Replicas, p.ISR), id) {
			return fmt.Errorf("%s has broker %d throttled and out of sync; %s", p.TopicPartition, id, midMoveAdvice)
		}
	}
	return nil
}

// mergeRepeats keeps the later of two rows that agree on a partition's replicas.
func mergeRepeats(sorted []Partition) []Partition {
	kept := 0
	for i := range sorted {
		if kept > 0 && sorted[kept-1].TopicPartition == sorted[i].TopicPartition && slices.Equal(sorted[kept-1].Replicas, sorted[i].Replicas) {
			kept--
		}
		if kept != i {
			sorted[kept] = sorted[i]
		}
		kept++
	}
	return sorted[:kept]
}

func appendIf(names []string, name string, condition bool) []string {
	if condition {
		return append(names, name)
	}
	return names
}

func (in *input) noteTopics(remark string, topics []string) {
	if len(topics) > 0 {
		in.notef("these topics are %s: %s", remark, excerpt(strings.Join(topics, ", "), 200))
	}
}
