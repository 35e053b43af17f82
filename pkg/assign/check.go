package assign

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const maxTopicLength = 249

// CheckTopicName applies Kafka's rule. A name that passes needs no quoting in
// JSON or in a shell.
func CheckTopicName(name string) error {
	switch {
	case name == "":
		return errors.New("the topic name is empty")
	case len(name) > maxTopicLength:
		return fmt.Errorf("topic name %q is longer than %d characters", excerpt(name, 40), maxTopicLength)
	case name == "." || name == "..":
		return fmt.Errorf("a topic cannot be named %q", name)
	}
	for _, r := range name {
		if !isTopicRune(r) {
			return fmt.Errorf("topic name %q contains %+q; Kafka allows only a-z, A-Z, 0-9, '.', '_' and '-'", name, r)
		}
	}
	return nil
}

func isTopicRune(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '.' || r == '_' || r == '-'
}

// Check reports what makes the document unfit to act on, naming every bad
// partition up to a screenful. The document need not be sorted.
func (d *Document) Check() error {
	var found problems
	d = d.sorted()
	d.checkCluster(&found)
	checkPartitions(d.Partitions, true, &found)
	return found.err()
}

func (d *Document) checkCluster(found *problems) {
	if strings.ContainsFunc(d.ClusterID, unprintable) {
		found.addf("cluster_id %q has an unprintable character", excerpt(d.ClusterID, 40))
	}
	for i, broker := range d.Brokers {
		switch {
		case broker.ID < 0:
			found.addf("brokers lists the negative id %d", broker.ID)
		case i > 0 && d.Brokers[i-1].ID == broker.ID:
			found.addf("brokers lists broker %d twice", broker.ID)
		case strings.ContainsFunc(broker.Rack, unprintable):
			found.addf("broker %d: rack %q has an unprintable character", broker.ID, excerpt(broker.Rack, 40))
		}
	}
}

func checkPartitions(sorted []Partition, needReplicas bool, found *problems) {
	var badName error
	for i := range sorted {
		p := &sorted[i]
		sameTopic := i > 0 && sorted[i-1].Topic == p.Topic
		if !sameTopic {
			if badName = CheckTopicName(p.Topic); badName != nil {
				found.addf("%v", badName)
			}
		}
		switch {
		case badName != nil:
		case p.Partition < 0:
			found.addf("topic %s has the negative partition number %d", p.Topic, p.Partition)
		case sameTopic && sorted[i-1].Partition == p.Partition:
			found.addf("%s", listedTwice(&sorted[i-1], p))
		case needReplicas:
			if err := p.check(); err != nil {
				found.addf("%s %v", p.TopicPartition, err)
			}
		}
	}
}

// allValid finds every fault except a repeat that is not beside its twin.
func allValid(partitions []Partition) bool {
	var found problems
	checkPartitions(partitions, true, &found)
	return found.count == 0
}

func listedTwice(a, b *Partition) string {
	if slices.Equal(a.Replicas, b.Replicas) {
		return fmt.Sprintf("%s is listed twice; remove the duplicate", a.TopicPartition)
	}
	return fmt.Sprintf("%s is listed twice, with replicas %s and %s; keep one",
		a.TopicPartition, FormatIDs(a.Replicas), FormatIDs(b.Replicas))
}

// check returns an error that reads on from the partition's name.
func (p *Partition) check() error {
	switch {
	case p.Replicas == nil:
		return errors.New(`has no "replicas"`)
	case len(p.Replicas) == 0:
		return errors.New("has an empty replica list")
	case p.From != nil && len(p.From) == 0:
		return errors.New(`has an empty "from" list`)
	case p.LogDirs != nil && len(p.LogDirs) != len(p.Replicas):
		return fmt.Errorf("has %d replicas but %d log_dirs", len(p.Replicas), len(p.LogDirs))
	case p.Leader.Value < NoLeader:
		return fmt.Errorf("has the leader %d; no leader is written -1", p.Leader.Value)
	case p.Size.Value < 0:
		return fmt.Errorf("has the negative size %d", p.Size.Value)
	}
	for _, dir := range p.LogDirs {
		if dir == "" || strings.ContainsFunc(dir, unprintable) {
			return fmt.Errorf("has %q in log_dirs, which is neither a directory nor %q", excerpt(dir, 60), AnyLogDir)
		}
	}
	if err := checkList("replicas", p.Replicas); err != nil {
		return err
	}
	if err := checkList("from", p.From); err != nil {
		return err
	}
	return checkList("isr", p.ISR)
}

func checkList(name string, ids []BrokerID) error {
	if len(ids) > maxListLength {
		return fmt.Errorf("has more than the limit of %d brokers in %s", maxListLength, name)
	}
	for i, id := range ids {
		if id < 0 {
			return fmt.Errorf("has the negative broker id %d in %s", id, name)
		}
		if slices.Contains(ids[:i], id) {
			return fmt.Errorf("has broker %d twice in %s [%s]", id, name, FormatIDs(ids))
		}
	}
	return nil
}
