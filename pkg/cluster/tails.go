package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/assign"
)

// Tail is how one copy of a partition ends.
type Tail struct {
	End int64
	// Empty says that it holds no records, wherever it ends.
	Empty bool
	// Epoch is the leader epoch of the last record. If it is unknown, NoEpoch says why.
	Epoch   int32
	NoEpoch error
}

var (
	errNoRecords = errors.New("the log holds no records")
	errNoEpochs  = errors.New("the log's message format has no epochs")
)

// Tails measures each broker's own copy of some partitions, leader or no
// leader. The number of requests does not depend on the number of partitions,
// except before Kafka 2.7, where each log's last batch has to be fetched.
func (c *Cluster) Tails(ctx context.Context, state *State, shares map[assign.BrokerID][]assign.TopicPartition) (map[Replica]Tail, Failures[Replica]) {
	total := 0
	for _, share := range shares {
		total += len(share)
	}
	tails, failures := make(map[Replica]Tail, total), Failures[Replica]{}
	eachBroker(shares, func(broker assign.BrokerID, share []assign.TopicPartition) func() {
		probe := tailProbe{cluster: c, broker: broker, tails: make(map[assign.TopicPartition]Tail, len(share))}
		if written := probe.readEnds(ctx, share); c.version(kmsg.Fetch) >= 12 {
			probe.withoutEmptied(ctx, probe.searchEpochs(ctx, state, written))
		} else {
			probe.readLastBatches(ctx, probe.withoutEmptied(ctx, written))
		}
		return func() {
			for _, tp := range share {
				if err := probe.failures[tp]; err != nil {
					failures[Replica{tp, broker}] = err
				} else {
					tails[Replica{tp, broker}] = probe.tails[tp]
				}
			}
		}
	})
	return tails, failures
}

// tailProbe measures the logs of one broker.
type tailProbe struct {
	cluster  *Cluster
	broker   assign.BrokerID
	tails    map[assign.TopicPartition]Tail
	failures Failures[assign.TopicPartition]
}

// readEnds returns the partitions that have ever held a record.
func (t *tailProbe) readEnds(ctx context.Context, share []assign.TopicPartition) (written []assign.TopicPartition) {
	ends, failures := t.cluster.listOffsets(ctx, t.broker, debugging, share, always(LogEnd))
	t.failures, written = failures, make([]assign.TopicPartition, 0, len(share))
	for _, tp := range share {
		switch end, answered := ends[tp]; {
		case !answered:
		case end.Offset < 0:
			t.failures[tp] = errors.New("the broker gave no log end")
		case end.Offset == 0:
			t.tails[tp] = Tail{Empty: true, NoEpoch: errNoRecords}
		default:
			t.tails[tp], written = Tail{End: end.Offset, NoEpoch: errNoEpochs}, append(written, tp)
		}
	}
	return written
}

// withoutEmptied marks the logs whose records have all been deleted, and returns the others.
func (t *tailProbe) withoutEmptied(ctx context.Context, written []assign.TopicPartition) []assign.TopicPartition {
	if len(written) == 0 {
		return nil
	}
	starts, failures := t.cluster.listOffsets(ctx, t.broker, debugging, written, always(LogStart))
	maps.Copy(t.failures, failures)
	return slices.DeleteFunc(written, func(tp assign.TopicPartition) bool {
		end := t.tails[tp].End
		emptied := failures[tp] == nil && starts[tp].Offset >= end
		if emptied { // so it has no last epoch, whatever a search for one came to
			t.tails[tp] = Tail{End: end, Empty: true, NoEpoch: errNoRecords}
			delete(t.failures, tp)
		}
		return emptied || failures[tp] != nil
	})
}

// searchEpochs bisects, for all partitions at once, for the oldest epoch that
// reaches the log end. A fetch from beyond the end is answered with where the
// named epoch ends, and with no records. Later epochs that a replica led but
// never wrote to end there too, which is why the oldest is wanted. It returns
// the partitions for which no answer showed that the log still holds records.
func (t *tailProbe) searchEpochs(ctx context.Context, state *State, written []assign.TopicPartition) (maybeEmptied []assign.TopicPartition) {
	type search struct {
		low, high    int32
		holdsRecords bool
	}
	searches := make(map[assign.TopicPartition]search, len(written))
	middle := func(s search) int32 { return s.low + (s.high-s.low)/2 }
	for _, tp := range written {
		newest := state.Partition(tp).LeaderEpoch
		if newest < 0 {
			newest = math.MaxInt32 - 1
		}
		searches[tp] = search{high: newest}
	}
	for open := slices.Clone(written); len(open) > 0; {
		answers := t.fetch(ctx, consumer, open, func(tp assign.TopicPartition, p *kmsg.FetchRequestTopicPartition) {
			p.FetchOffset, p.LastFetchedEpoch = t.tails[tp].End+1, middle(searches[tp])
		})
		open = open[:0]
		for tp, answer := range answers {
			left, end := searches[tp], t.tails[tp].End
			switch found, asked := answer.DivergingEpoch, middle(left); {
			case answer.ErrorCode == kerr.OffsetOutOfRange.Code: // newer than any that it knows
				left.high = asked - 1
			case found.Epoch < 0 || found.EndOffset > end:
				t.failures[tp] = errors.New("the log is still being written")
				continue
			case found.EndOffset == end:
				t.tails[tp], left.high = Tail{End: end, Epoch: found.Epoch}, min(found.Epoch, asked)-1
				left.holdsRecords = answer.LogStartOffset >= 0 && answer.LogStartOffset < end
			default:
				left.low = asked + 1
			}
			if searches[tp] = left; left.low <= left.high {
				open = append(open, tp)
			}
		}
	}
	return slices.DeleteFunc(written, func(tp assign.TopicPartition) bool { return searches[tp].holdsRecords })
}

// readLastBatches takes the epoch from the header of each log's last batch. A
// reply has room for only so many, but always for the first.
func (t *tailProbe) readLastBatches(ctx context.Context, partitions []assign.TopicPartition) {
	const localCopy = -3 // the replica id that may read any copy past its high watermark
	const epochAt, magicAt = 12, 16
	for len(partitions) > 0 {
		answers := t.fetch(ctx, localCopy, partitions, func(tp assign.TopicPartition, p *kmsg.FetchRequestTopicPartition) {
			p.FetchOffset, p.PartitionMaxBytes = t.tails[tp].End-1, 2<<20
		})
		var crowdedOut []assign.TopicPartition
		for tp, answer := range answers {
			switch batch := answer.RecordBatches; {
			case len(batch) <= magicAt:
				t.noEpoch(tp, errNoRecords)
				crowdedOut = append(crowdedOut, tp)
			case batch[magicAt] < 2 || int32(binary.BigEndian.Uint32(batch[epochAt:])) < 0:
				t.noEpoch(tp, errNoEpochs)
			default:
				t.tails[tp] = Tail{End: t.tails[tp].End, Epoch: int32(binary.BigEndian.Uint32(batch[epochAt:]))}
			}
		}
		if len(crowdedOut) == len(partitions) {
			return
		}
		partitions = crowdedOut
	}
}

func (t *tailProbe) noEpoch(tp assign.TopicPartition, why error) {
	t.tails[tp] = Tail{End: t.tails[tp].End, NoEpoch: why}
}

// fetch returns the answers that are fine or out of range, and notes the others.
func (t *tailProbe) fetch(ctx context.Context, replicaID int32, partitions []assign.TopicPartition, fill func(assign.TopicPartition, *kmsg.FetchRequestTopicPartition)) map[assign.TopicPartition]*kmsg.FetchResponseTopicPartition {
	request := kmsg.NewPtrFetchRequest()
	request.ReplicaID, request.MaxBytes, request.SessionEpoch = replicaID, 32<<20, -1
	for _, group := range numbersByTopic(partitions) {
		topic := kmsg.FetchRequestTopic{Topic: group.topic, Partitions: make([]kmsg.FetchRequestTopicPartition, len(group.items))}
		for i, number := range group.items {
			p := &topic.Partitions[i]
			p.Default()
			p.Partition = number
			fill(assign.TopicPartition{Topic: group.topic, Partition: number}, p)
		}
		request.Topics = append(request.Topics, topic)
	}
	reply, err := askBroker[*kmsg.FetchResponse](ctx, t.cluster, t.broker, request)
	if err == nil {
		err = refusal(request, reply.ErrorCode, nil)
	}
	if err != nil {
		t.failures.AddAll(partitions, err)
		return nil
	}
	all := make(map[assign.TopicPartition]*kmsg.FetchResponseTopicPartition, len(partitions))
	for _, topic := range reply.Topics {
		for i, p := range topic.Partitions {
			all[assign.TopicPartition{Topic: topic.Topic, Partition: p.Partition}] = &topic.Partitions[i]
		}
	}
	answers := make(map[assign.TopicPartition]*kmsg.FetchResponseTopicPartition, len(partitions))
	for _, tp := range partitions {
		if all[tp] == nil {
			t.failures[tp] = errLeftOut
			continue
		}
		switch err := refusal(request, all[tp].ErrorCode, nil); {
		case err == nil || errors.Is(err, kerr.OffsetOutOfRange):
			answers[tp] = all[tp]
		case errors.Is(err, ErrDenied):
			t.noEpoch(tp, err)
		default:
			t.failures[tp] = err
		}
	}
	return answers
}
