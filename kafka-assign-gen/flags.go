package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"example.com/kafka-pipekit/kafka-assign-gen/internal/layout"
	"example.com/kafka-pipekit/kafka-assign-gen/internal/narrow"
	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/command"
	"example.com/kafka-pipekit/pkg/connect"
)

const description = `With no flags, prints the whole current assignment of the cluster: brokers, racks, replicas, leaders, in-sync replicas and sizes, internal topics included. A partition in mid-move is shown with its target.

--from reads a file instead, offline: reassignment JSON, or saved output of kafka-reassign-partitions, kafka-topics --describe or kcat -L -J.

--partitions lays out a new topic instead, offline. No topic is ever created.`

const examples = `kafka-assign-gen | kafka-swap-plan --replace 3=9 > assign.json
kafka-assign-gen --topic-regex 'orders.*' --broker 3
kafka-assign-gen --from describe.txt --log-dirs log-dirs.txt
kafka-assign-gen --topic orders --partitions 12 --replication-factor 3 \
  --broker-list 1:a,2:b,3:c`

// request is what the command line asks for.
type request struct {
	connection    connect.Options
	from, logDirs string
	selection     narrow.Selection
	topicsFile    string
	noSizes       bool
	fresh         layout.Spec
	format        string
}

func (r *request) flags() []command.Flag {
	return append([]command.Flag{
		command.Topics(&r.selection.Topics, "only this topic; repeatable"),
		command.TopicRegex(&r.selection.Pattern, "only topics whose whole name matches"),
		command.Text(&r.topicsFile, "topics-to-move-json-file", "FILE", "only the topics or partitions that this file names"),
		command.List(&r.selection.Numbers, "partition", "NUMBERS", "only partitions with these numbers; repeatable", parseNumbers),
		command.BrokerIDs(&r.selection.Brokers, "broker", "only partitions with a replica on one of these brokers; repeatable"),
		command.Switch(&r.noSizes, "no-sizes", "leave sizes out"),
		command.Text(&r.from, "from", "FILE", "read this file, or - for standard input, instead of a cluster"),
		command.Text(&r.logDirs, "log-dirs", "FILE", "with --from: take sizes from this output of kafka-log-dirs"),
		command.Count(&r.fresh.Partitions, "partitions", "lay out a new topic with this many partitions"),
		command.Count(&r.fresh.Factor, "replication-factor", "replicas of each new partition"),
		command.Value(&r.fresh.Brokers, "broker-list", "BROKERS", "place as Kafka does on 1,2,3 or, with racks, 1:a,2:b,3:c", assign.ParseBrokers),
		command.Optional(&r.fresh.Start, "start-index", "N", "with --broker-list: the place of the first leader in it (default 0)", parseNumber),
		command.List(&r.fresh.Groups, "group", "IDS", "place an equal run of partitions on these brokers; repeatable", parseGroup),
		command.Choice(&r.format, "format", "a document, or the string that kafka-topics --create takes (default json)", "json", formatReplicaAssignment),
	}, r.connection.Flags()...)
}

func parseNumber(text string) (int32, error) {
	number, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	if err != nil || number < 0 {
		return 0, fmt.Errorf("%q is not a whole number from 0 to 2147483647", text)
	}
	return int32(number), nil
}

func parseNumbers(text string) ([]int32, error) {
	var numbers []int32
	for field := range strings.SplitSeq(text, ",") {
		number, err := parseNumber(field)
		if err != nil {
			return nil, err
		}
		numbers = append(numbers, number)
	}
	return numbers, nil
}

func parseGroup(text string) ([][]assign.BrokerID, error) {
	group, err := assign.ParseBrokerIDs(text)
	return [][]assign.BrokerID{group}, err
}

// check refuses flags that contradict each other, so that none is silently ignored.
func (r *request) check() error {
	readers := 0
	for _, file := range []string{r.from, r.logDirs, r.topicsFile} {
		if file == command.StandardInput {
			readers++
		}
	}
	switch {
	case readers > 1:
		return errors.New("only one flag can read standard input")
	case r.logDirs != "" && r.from == "":
		return errors.New("--log-dirs needs --from; a cluster reports its own sizes")
	case r.logDirs != "" && r.noSizes:
		return errors.New("--log-dirs adds the sizes that --no-sizes leaves out; give one of them")
	case r.from != "" && r.connection.Given():
		return errors.New("--from reads a file instead of a cluster; leave out --bootstrap-server and --zookeeper")
	case !r.fresh.Asked():
		return nil
	case r.fresh.Partitions == 0 || r.fresh.Factor == 0 || len(r.selection.Topics) != 1:
		return errors.New("a fresh layout needs one --topic, --partitions and --replication-factor; to narrow an existing assignment, the flags are --partition and --broker")
	case r.from != "" || r.connection.Given():
		return errors.New("a fresh layout is made offline; leave out --from, --bootstrap-server and --zookeeper")
	case r.topicsFile != "" || r.selection.Pattern != nil || r.selection.Numbers != nil || r.selection.Brokers != nil:
		return errors.New("a fresh layout cannot be narrowed; leave out --topic-regex, --topics-to-move-json-file, --partition and --broker")
	}
	return r.fresh.Check()
}
