package copying

import (
	"maps"
	"slices"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// passTime is how long a broker that has begun deleting is given to reach its next log.
const passTime = 2 * time.Second

// Expired is the records of a partition that are older than its new retention.
type Expired struct {
	assign.TopicPartition
	Leader assign.BrokerID
	Kept   int64 // the first offset that has not expired
}

// Shrinking waits for leaders to delete what has expired. They keep a segment
// that is only partly expired, so a leader is also done once it has been seen
// to delete anything, and has stopped.
type Shrinking struct {
	waiting  map[assign.TopicPartition]Expired
	seen     map[assign.TopicPartition]int64
	deleting map[assign.BrokerID]time.Time
}

// NewShrinking starts the wait.
func NewShrinking(expired []Expired) *Shrinking {
	s := &Shrinking{waiting: map[assign.TopicPartition]Expired{}, seen: map[assign.TopicPartition]int64{}, deleting: map[assign.BrokerID]time.Time{}}
	for _, e := range expired {
		s.waiting[e.TopicPartition] = e
	}
	return s
}

// Waiting lists the partitions that may still shrink.
func (s *Shrinking) Waiting() []assign.TopicPartition { return slices.Collect(maps.Keys(s.waiting)) }

// Keep stops waiting for the partitions that no longer matter.
func (s *Shrinking) Keep(matters func(Expired) bool) {
	maps.DeleteFunc(s.waiting, func(_ assign.TopicPartition, e Expired) bool { return !matters(e) })
}

// Observe takes in log starts that were read after retention was lowered. The
// first are only a baseline: the old retention may have moved them.
func (s *Shrinking) Observe(starts map[assign.TopicPartition]cluster.Offset, now time.Time) {
	for tp, start := range starts {
		if earlier, seen := s.seen[tp]; seen && start.Offset > earlier {
			s.deleting[s.waiting[tp].Leader] = now
		}
		s.seen[tp] = start.Offset
	}
	maps.DeleteFunc(s.waiting, func(tp assign.TopicPartition, e Expired) bool {
		last, began := s.deleting[e.Leader]
		return s.seen[tp] >= e.Kept || began && now.Sub(last) >= passTime
	})
}
