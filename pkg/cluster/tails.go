package cluster

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"iter"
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

// Tails measures copies of partitions, leader or no leader, and returns them in
// the order given. The number of requests does not depend on the number of
// partitions, except before Kafka 2.7, where each log's last batch has to be fetched.
func (c *Cluster) Tails(ctx context.Context, state *State, replicas []Replica) ([]Tail, Failures[Replica]) {
	tails, logs := make([]Tail, len(replicas)), make([]probedLog, len(replicas))
	shares := map[assign.BrokerID][]*probedLog{}
	for i, replica := range replicas {
		logs[i] = probedLog{TopicPartition: replica.TopicPartition, Tail: &tails[i]}
		shares[replica.Broker] = append(shares[replica.Broker], &logs[i])
	}
	failures := Failures[Replica]{}
	eachBroker(shares, func(broker assign.BrokerID, share []*probedLog) func() {
		probe := tailProbe{c, broker}
		if written := probe.readEnds(ctx, share); c.version(kmsg.Fetch) >= 12 {
			probe.withoutEmptied(ctx, probe.searchEpochs(ctx, state, written))
		} else {
			probe.readLastBatches(ctx, probe.withoutEmptied(ctx, written))
		}
		return func() {
			for _, log := range share {
				if failures.Add(Replica{log.TopicPartition, broker}, log.err); log.err != nil {
					*log.Tail = Tail{}
				}
			}
		}
	})
	return tails, failures
}

// tailProbe measures the logs of one broker.
type tailProbe struct {
	cluster *Cluster
	broker  assign.BrokerID
}

// probedLog is what is known of one log so far.
type probedLog struct {
	assign.TopicPartition
	*Tail
	err error

	low, high    int32 // the epochs still to be searched
	holdsRecords bool
}

func (l *probedLog) middleEpoch() int32 { return l.low + (l.high-l.low)/2 }

func (l *probedLog) setEpoch(epoch int32, unknown error) { l.Epoch, l.NoEpoch = epoch, unknown }

func namesOf(logs []*probedLog) []assign.TopicPartition {
	names := make([]assign.TopicPartition, len(logs))
	for i, log := range logs {
		names[i] = log.TopicPartition
	}
	return names
}

// readEnds returns the logs that have ever held a record.
func (t tailProbe) readEnds(ctx context.Context, logs []*probedLog) (written []*probedLog) {
	ends, failures := t.cluster.listOffsets(ctx, t.broker, debugging, namesOf(logs), always(LogEnd))
	for i, log := range logs {
		switch log.err = failures[log.TopicPartition]; {
		case log.err != nil:
		case ends[i].Offset < 0:
			log.err = errors.New("the broker gave no log end")
		case ends[i].Offset == 0:
			*log.Tail = Tail{Empty: true, NoEpoch: errNoRecords}
		default:
			*log.Tail, written = Tail{End: ends[i].Offset, NoEpoch: errNoEpochs}, append(written, log)
		}
	}
	return written
}

// withoutEmptied marks the logs whose records have all been deleted, and returns the others.
func (t tailProbe) withoutEmptied(ctx context.Context, written []*probedLog) (others []*probedLog) {
	if len(written) == 0 {
		return nil
	}
	starts, failures := t.cluster.listOffsets(ctx, t.broker, debugging, namesOf(written), always(LogStart))
	for i, log := range written {
		switch err := failures[log.TopicPartition]; {
		case err != nil:
			log.err = err
		case starts[i].Offset >= log.End: // so it has no last epoch, whatever a search for one came to
			*log.Tail, log.err = Tail{End: log.End, Empty: true, NoEpoch: errNoRecords}, nil
		default:
			others = append(others, log)
		}
	}
	return others
}

// searchEpochs bisects, for all logs at once, for the oldest epoch that
// reaches the log end. A fetch from beyond the end is answered with where the
// named epoch ends, and with no records. Later epochs that a replica led but
// never wrote to end there too, which is why the oldest is wanted. It returns
// the logs for which no answer showed that they still hold records.
func (t tailProbe) searchEpochs(ctx context.Context, state *State, written []*probedLog) (maybeEmptied []*probedLog) {
	for _, log := range written {
		if log.high = state.Partition(log.TopicPartition).LeaderEpoch; log.high < 0 {
			log.high = math.MaxInt32 - 1
		}
	}
	for open := written; len(open) > 0; {
		answers := t.fetch(ctx, consumer, open, func(log *probedLog, p *kmsg.FetchRequestTopicPartition) {
			p.FetchOffset, p.LastFetchedEpoch = log.End+1, log.middleEpoch()
		})
		open = nil
		for log, answer := range answers {
			switch found, asked := answer.DivergingEpoch, log.middleEpoch(); {
			case answer.ErrorCode == kerr.OffsetOutOfRange.Code: // newer than any that it knows
				log.high = asked - 1
			case found.Epoch < 0 || found.EndOffset > log.End:
				log.err = errors.New("the log is still being written")
				continue
			case found.EndOffset == log.End:
				log.setEpoch(found.Epoch, nil)
				log.high, log.holdsRecords = min(found.Epoch, asked)-1, answer.LogStartOffset >= 0 && answer.LogStartOffset < log.End
			default:
				log.low = asked + 1
			}
			if log.low <= log.high {
				open = append(open, log)
			}
		}
	}
	return slices.DeleteFunc(written, func(log *probedLog) bool { return log.holdsRecords })
}

// readLastBatches takes the epoch from the header of each log's last batch. A
// reply has room for only so many, but always for the first.
func (t tailProbe) readLastBatches(ctx context.Context, logs []*probedLog) {
	const localCopy = -3 // the replica id that may read any copy past its high watermark
	const epochAt, magicAt = 12, 16
	for len(logs) > 0 {
		answers := t.fetch(ctx, localCopy, logs, func(log *probedLog, p *kmsg.FetchRequestTopicPartition) {
			p.FetchOffset, p.PartitionMaxBytes = log.End-1, 2<<20
		})
		var crowdedOut []*probedLog
		for log, answer := range answers {
			switch batch := answer.RecordBatches; {
			case len(batch) <= magicAt:
				log.setEpoch(0, errNoRecords)
				crowdedOut = append(crowdedOut, log)
			case batch[magicAt] < 2 || int32(binary.BigEndian.Uint32(batch[epochAt:])) < 0:
				log.setEpoch(0, errNoEpochs)
			default:
				log.setEpoch(int32(binary.BigEndian.Uint32(batch[epochAt:])), nil)
			}
		}
		if len(crowdedOut) == len(logs) {
			return
		}
		logs = crowdedOut
	}
}

// fetch yields the answers that are fine or out of range, and notes the others in their logs.
func (t tailProbe) fetch(ctx context.Context, replicaID int32, logs []*probedLog, fill func(*probedLog, *kmsg.FetchRequestTopicPartition)) iter.Seq2[*probedLog, *kmsg.FetchResponseTopicPartition] {
	request := kmsg.NewPtrFetchRequest()
	request.ReplicaID, request.MaxBytes, request.SessionEpoch = replicaID, 32<<20, -1
	for _, group := range byTopic(logs, func(log *probedLog) string { return log.Topic }) {
		topic := kmsg.FetchRequestTopic{Topic: group.topic, Partitions: make([]kmsg.FetchRequestTopicPartition, len(group.items))}
		for i, log := range group.items {
			p := &topic.Partitions[i]
			p.Default()
			p.Partition = log.Partition
			fill(log, p)
		}
		request.Topics = append(request.Topics, topic)
	}
	reply, lost := askBroker[*kmsg.FetchResponse](ctx, t.cluster, t.broker, request)
	answers := make(map[assign.TopicPartition]*kmsg.FetchResponseTopicPartition, len(logs))
	if lost == nil {
		lost = refusal(request, reply.ErrorCode, nil)
		for _, topic := range reply.Topics {
			for i := range topic.Partitions {
				answers[assign.TopicPartition{Topic: topic.Topic, Partition: topic.Partitions[i].Partition}] = &topic.Partitions[i]
			}
		}
	}
	return func(yield func(*probedLog, *kmsg.FetchResponseTopicPartition) bool) {
		for _, log := range logs {
			answer := answers[log.TopicPartition]
			if lost != nil || answer == nil {
				log.err = cmp.Or(lost, errLeftOut)
			} else if err := refusal(request, answer.ErrorCode, nil); errors.Is(err, ErrDenied) {
				log.setEpoch(0, err)
			} else if err != nil && !errors.Is(err, kerr.OffsetOutOfRange) {
				log.err = err
			} else if !yield(log, answer) {
				return
			}
		}
	}
}
