package override

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// JournalTopic holds the undo records of a cluster.
const JournalTopic = cluster.JournalTopic

type topicStore struct {
	cluster *cluster.Cluster
	log     *cluster.Log
	plan    []assign.Partition
	next    int64
	checked bool
}

func (s *topicStore) String() string { return "topic " + JournalTopic }

func (s *topicStore) read(ctx context.Context) ([]entry, bool, error) {
	records, next, err := s.log.Read(ctx, s.next)
	if errors.Is(err, cluster.ErrUnknownTopic) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	s.next = next
	entries := make([]entry, len(records))
	for i, record := range records {
		entries[i] = entry{string(record.Key), record.Value}
	}
	return entries, false, nil
}

func (s *topicStore) write(ctx context.Context, entries []entry) error {
	if err := s.prepare(ctx); err != nil {
		return err
	}
	records := make([]cluster.Record, len(entries))
	for i, entry := range entries {
		records[i] = cluster.Record{Key: []byte(entry.key), Value: entry.value}
	}
	_, err := s.log.Append(ctx, records)
	return err
}

func (s *topicStore) prepare(ctx context.Context) (err error) {
	if !s.checked {
		err = s.createOrCheck(ctx)
		s.checked = err == nil
	}
	return err
}

// createOrCheck creates the topic, or makes sure that the one there keeps its records.
func (s *topicStore) createOrCheck(ctx context.Context) error {
	const policy = "cleanup.policy"
	resource := cluster.TopicResource(JournalTopic)
	configs, failures := s.cluster.Configs(ctx, []cluster.Resource{resource}, policy)
	if err := failures[resource]; !errors.Is(err, cluster.ErrUnknownTopic) {
		if found := configs[resource][policy].Value; err == nil && found != "compact" {
			return fmt.Errorf("its %s is %q, so it would forget records; set it to compact", policy, found)
		}
		return err
	}
	state, err := s.cluster.Metadata(ctx, cluster.AllTopics)
	if err != nil {
		return err
	}
	replicas := journalBrokers(state.Brokers, brokersToSpare(s.plan, state))
	return s.log.Create(ctx, replicas, map[string]string{
		policy:                "compact",
		"compression.type":    "uncompressed", // old message formats spell lz4 in a way that only Kafka reads
		"min.insync.replicas": strconv.Itoa(max(1, len(replicas)-1)),
		UncleanElection:       "false",
		"segment.bytes":       strconv.Itoa(4 << 20), // every run reads the segment that is not yet compacted
	})
}

// brokersToSpare lists those that a plan takes replicas from and gives none.
// Rather than leave the journal a single copy, it spares only those left empty.
func brokersToSpare(plan []assign.Partition, state *cluster.State) []assign.BrokerID {
	planned, receiving := map[assign.TopicPartition]bool{}, map[assign.BrokerID]bool{}
	for _, line := range plan {
		planned[line.TopicPartition] = true
		for _, id := range line.Replicas {
			receiving[id] = true
		}
	}
	losing, keeping := map[assign.BrokerID]bool{}, map[assign.BrokerID]bool{}
	for _, p := range state.Partitions {
		for _, id := range p.Replicas {
			if planned[p.TopicPartition] {
				losing[id] = !receiving[id]
			} else {
				keeping[id] = true
			}
		}
	}
	spared := slices.DeleteFunc(state.LiveIDs(), func(id assign.BrokerID) bool { return !losing[id] })
	if len(state.Brokers)-len(spared) < 2 {
		return slices.DeleteFunc(spared, func(id assign.BrokerID) bool { return keeping[id] })
	}
	return spared
}

// journalBrokers picks up to three brokers on as many racks, sparing those
// that are being emptied unless there are no others.
func journalBrokers(live []assign.Broker, avoid []assign.BrokerID) []assign.BrokerID {
	staying := slices.DeleteFunc(slices.Clone(live), func(b assign.Broker) bool { return slices.Contains(avoid, b.ID) })
	if len(staying) == 0 {
		staying = live
	}
	var onNewRack, others []assign.BrokerID
	seen := map[string]bool{}
	for _, broker := range staying {
		if seen[broker.Rack] {
			others = append(others, broker.ID)
		} else {
			seen[broker.Rack], onNewRack = true, append(onNewRack, broker.ID)
		}
	}
	return slices.Concat(onNewRack, others)[:min(3, len(staying))]
}
