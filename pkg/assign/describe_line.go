package assign

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// describeLine is a topic's header or a partition's row, as its fields' texts.
// Tabs may have become spaces, so only the labels divide it.
type describeLine struct {
	topic                                     string
	count, factor, topicID, configs           Optional[string]
	partition, leader, replicas, isr, elr     Optional[string]
	adding, removing, markedForDeletion, rest Optional[string]
}

var errBrokenLine = errors.New("is incomplete; it was cut or wrapped")

func (l *describeLine) split(text string) error {
	var topic Optional[string]
	for i := 0; i < len(text); i = skipBlanks(text, i) {
		colon := strings.IndexByte(text[i:], ':')
		if colon < 0 {
			return errBrokenLine
		}
		label := text[i : i+colon]
		i += colon + 1
		field, isList := l.field(label, &topic)
		switch {
		case field == &l.configs: // Its value may hold anything.
			l.topic, l.configs = topic.Value, Known(text[i:])
			return nil
		case field == &l.rest && strings.ContainsAny(label, " \t,"):
			return fmt.Errorf("has the unexpected text %q", excerpt(label, 40))
		case field != &l.rest && field.Known:
			return fmt.Errorf("has %q twice; a line break is missing", label+":")
		}
		start := skipBlanks(text, i)
		i = valueEnd(text, start, isList)
		*field = Known(text[start:i])
	}
	l.topic = topic.Value
	return nil
}

func (l *describeLine) field(label string, topic *Optional[string]) (field *Optional[string], isList bool) {
	switch label {
	case "Topic", "topic":
		return topic, false
	case "Partition", "partition":
		return &l.partition, false
	case "Leader", "leader":
		return &l.leader, false
	case "Replicas", "replicas":
		return &l.replicas, true
	case "Isr", "isr":
		return &l.isr, true
	case "Adding Replicas":
		return &l.adding, true
	case "Removing Replicas":
		return &l.removing, true
	case "Elr":
		return &l.elr, true
	case "TopicId":
		return &l.topicID, false
	case "PartitionCount":
		return &l.count, false
	case "ReplicationFactor":
		return &l.factor, false
	case "Configs":
		return &l.configs, false
	case "MarkedForDeletion":
		return &l.markedForDeletion, false
	}
	return &l.rest, true
}

// valueEnd returns start itself if the value is empty and the next label follows.
func valueEnd(text string, start int, isList bool) int {
	i := start
	if isList && i < len(text) && text[i]-'0' <= 9 {
		for i < len(text) && (text[i]-'0' <= 9 || text[i] == ',' || text[i] == ' ') {
			i++
		}
		return i
	}
	for ; i < len(text) && text[i] > ' '; i++ {
		if text[i] == ':' {
			return start
		}
	}
	if word := text[start:i]; isList && (word == "Adding" || word == "Removing") {
		return start
	}
	return i
}

func (l *describeLine) moving() bool {
	return l.adding.Value != "" || l.removing.Value != ""
}

// row reads a partition's line. In mid-move, Replicas becomes the target.
func (l *describeLine) row(p *Partition, kept *store) error {
	if !l.partition.Known || !l.leader.Known || !l.replicas.Known || !l.isr.Known || l.adding.Known != l.removing.Known {
		return errBrokenLine
	}
	var errs [6]error
	var adding, removing []BrokerID
	p.Topic, p.Leader = kept.intern(l.topic), Known(NoLeader)
	p.Partition, errs[0] = describedNumber("Partition", l.partition.Value)
	if l.leader.Value != "none" {
		p.Leader.Value, errs[1] = describedNumber("Leader", l.leader.Value)
	}
	p.Replicas, errs[2] = kept.describedIDs("Replicas", l.replicas.Value)
	p.ISR, errs[3] = kept.describedIDs("Isr", l.isr.Value)
	if l.moving() {
		adding, errs[4] = kept.describedIDs("Adding Replicas", l.adding.Value)
		removing, errs[5] = kept.describedIDs("Removing Replicas", l.removing.Value)
	}
	if err := cmp.Or(errs[:]...); err != nil || !l.moving() {
		return err
	}
	if !ContainsAll(p.Replicas, adding) || !ContainsAll(p.Replicas, removing) {
		return errors.New("adds or removes a broker that is not among its replicas; it was cut, or the move ended meanwhile, so describe the topic again")
	}
	p.Replicas = append([]BrokerID{}, Without(p.Replicas, removing)...)
	return nil
}

func describedNumber(label, text string) (int32, error) {
	number, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return 0, fmt.Errorf("has %q as %s, which is not a whole number of 32 bits", excerpt(text, 40), label)
	}
	return int32(number), nil
}

func (s *store) describedIDs(label, text string) ([]BrokerID, error) {
	ids, ok := s.plainIDs(text)
	if !ok {
		return nil, fmt.Errorf("has %q as %s, which is not a whole list of broker ids", excerpt(text, 40), label)
	}
	return ids, nil
}

// continuesRow recognises the end of a wrapped list, or the start of a line that was cut.
func continuesRow(line string, ended bool) bool {
	const label = "Topic"
	return strings.Trim(line, "0123456789, \r") == "" || !ended && line == label[:min(len(line), len(label))]
}
