package assign

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// readKcat reads the output of kcat -L -J.
func (in *input) readKcat(top *topLevel, kept *store) error {
	if err := in.readCluster(top, kept); err != nil {
		return err
	}
	var found problems
	var uneven, lagging []string
	err := each("topics", top.topics, func(entry gjson.Result) error {
		name, lengths, err := in.readKcatTopic(entry, kept)
		if err != nil {
			return err
		}
		if err := lengths.check(); err != nil && !lengths.settled() {
			found.addf("%v", err)
		}
		uneven = appendIf(uneven, name, lengths.uneven())
		lagging = appendIf(lagging, name, lengths.longestLagging > 0)
		return nil
	})
	if err != nil {
		return err
	}
	in.noteTopics(unevenNote, uneven)
	in.noteTopics(laggingNote, lagging)
	if len(in.doc.Brokers) > 0 {
		in.doc.addDownBrokers()
	}
	return found.err()
}

func (in *input) readKcatTopic(entry gjson.Result, kept *store) (name string, lengths factors, err error) {
	var topic, fault, partitions gjson.Result
	if err := fields(entry, map[string]*gjson.Result{"topic": &topic, "error": &fault, "partitions": &partitions}); err != nil {
		return "", lengths, err
	}
	name = kept.intern(topic.Str)
	if err := CheckTopicName(name); err != nil {
		return "", lengths, err
	}
	if fault.Type != gjson.Null {
		return "", lengths, fmt.Errorf("kcat could not list topic %s: %s", name, excerpt(fault.String(), 200))
	}
	count, highest := int32(0), int32(-1)
	err = each("partitions", partitions, func(entry gjson.Result) error {
		p, err := readKcatPartition(name, entry, kept)
		if len(in.doc.Partitions) == MaxPartitions {
			return errTooManyPartitions
		}
		in.doc.Partitions = append(in.doc.Partitions, p)
		count, highest = count+1, max(highest, p.Partition)
		lengths.add(&p)
		return err
	})
	if err == nil && (count == 0 || highest >= count) {
		err = errors.New("some of its partitions are missing")
	}
	if err != nil {
		err = fmt.Errorf("topic %s: %w", name, err)
	}
	return name, lengths, err
}

func readKcatPartition(topic string, entry gjson.Result, kept *store) (p Partition, err error) {
	var number, fault, leader, replicas, isr gjson.Result
	if err := fields(entry, map[string]*gjson.Result{
		"partition": &number, "error": &fault, "leader": &leader, "replicas": &replicas, "isrs": &isr,
	}); err != nil {
		return p, err
	}
	if strings.Contains(fault.Str, "Replica not available") {
		return p, errors.New("the broker left a dead replica out of the list (Replica not available); read the cluster with kafka-assign-gen")
	}
	idOf := func(member gjson.Result) (int32, error) { return int32Of(member.Get("id")) }
	var errs [4]error
	p.Topic, p.Leader.Known = topic, true
	p.Partition, errs[0] = int32Of(number)
	p.Leader.Value, errs[1] = int32Of(leader)
	p.Replicas, errs[2] = kept.idList(replicas, idOf)
	p.ISR, errs[3] = kept.idList(isr, idOf)
	return p, cmp.Or(under("partition", errs[0]), under("leader", errs[1]), under("replicas", errs[2]), under("isrs", errs[3]))
}

// addDownBrokers completes a list of the live brokers with those that only replica lists name.
func (d *Document) addDownBrokers() {
	listed := make(map[BrokerID]bool)
	for _, broker := range d.Brokers {
		listed[broker.ID] = true
	}
	for i := range d.Partitions {
		for _, id := range d.Partitions[i].Replicas {
			if !listed[id] {
				listed[id] = true
				d.Brokers = append(d.Brokers, Broker{ID: id, Down: true})
			}
		}
	}
}
