package command

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"example.com/kafka-pipekit/pkg/assign"
)

// Flag is one option. The constructors below cover the usual kinds; a value
// that is already in the destination is the default, and Usage should name it.
type Flag struct {
	Name        string
	Placeholder string // what help shows for the value; empty for a switch
	Usage       string
	Repeatable  bool
	Set         func(value string) error
	hidden      bool
}

func (f Flag) isSwitch() bool { return f.Placeholder == "" }

func (f Flag) takesPath() bool { return f.Placeholder == "FILE" || f.Placeholder == "DIR" }

func (f Flag) parser(invalid *error) cli.Flag {
	return &cli.GenericFlag{Name: f.Name, Value: &flagValue{flag: f, invalid: invalid}}
}

// flagValue keeps its own wording of an error, which the flag package would bury.
type flagValue struct {
	flag    Flag
	given   bool
	invalid *error
}

func (v *flagValue) String() string { return "" }

func (v *flagValue) Set(value string) error {
	var err error
	switch {
	case v.given && !v.flag.Repeatable:
		err = errors.New("given twice")
	case value == "": // an unset shell variable must not widen the scope
		err = errors.New("the value is empty")
	default:
		err = v.flag.Set(value)
	}
	v.given = true
	if err != nil {
		*v.invalid = fmt.Errorf("--%s: %w", v.flag.Name, err)
	}
	return err
}

// Value is a flag given at most once, read by parse.
func Value[T any](into *T, name, placeholder, usage string, parse func(string) (T, error)) Flag {
	return Flag{Name: name, Placeholder: placeholder, Usage: usage, Set: func(text string) (err error) {
		*into, err = parse(text)
		return err
	}}
}

// Optional is a Value that remembers whether it was given.
func Optional[T comparable](into *assign.Optional[T], name, placeholder, usage string, parse func(string) (T, error)) Flag {
	return Value(into, name, placeholder, usage, func(text string) (assign.Optional[T], error) {
		value, err := parse(text)
		return assign.Known(value), err
	})
}

// List is a repeatable flag; what parse makes of each use is appended.
func List[T any](into *[]T, name, placeholder, usage string, parse func(string) ([]T, error)) Flag {
	return Flag{Name: name, Placeholder: placeholder, Usage: usage, Repeatable: true, Set: func(text string) error {
		values, err := parse(text)
		*into = append(*into, values...)
		return err
	}}
}

// Switch is a flag without a value.
func Switch(into *bool, name, usage string) Flag {
	return Value(into, name, "", usage, func(text string) (bool, error) {
		on, err := strconv.ParseBool(text)
		if err != nil {
			return false, fmt.Errorf("%q is neither true nor false", text)
		}
		return on, nil
	})
}

// Text is a string flag. The placeholders FILE and DIR make shells complete paths.
func Text(into *string, name, placeholder, usage string) Flag {
	return Value(into, name, placeholder, usage, func(text string) (string, error) { return text, nil })
}

// Choice is a flag that takes one of a few words.
func Choice(into *string, name, usage string, choices ...string) Flag {
	return Value(into, name, strings.Join(choices, "|"), usage, func(text string) (string, error) {
		if !slices.Contains(choices, text) {
			return "", fmt.Errorf("%q is not one of %s", text, strings.Join(choices, ", "))
		}
		return text, nil
	})
}

// Count is a flag for a whole number of at least 1.
func Count(into *int, name, usage string) Flag { return Value(into, name, "N", usage, ParseCount) }

// Duration is a flag such as 90s, 30m or 7d.
func Duration(into *time.Duration, name, usage string) Flag {
	return Value(into, name, "DURATION", usage, ParseDuration)
}

// Size is a flag such as 50MB, 1GiB or plain bytes.
func Size(into *int64, name, usage string) Flag { return Value(into, name, "SIZE", usage, ParseSize) }

// BrokerIDs is a repeatable flag such as 3,4.
func BrokerIDs(into *[]assign.BrokerID, name, usage string) Flag {
	return List(into, name, "IDS", usage, assign.ParseBrokerIDs)
}

// Topics is the --topic flag: repeatable, or comma-separated.
func Topics(into *[]string, usage string) Flag {
	return List(into, "topic", "NAME", usage, func(text string) ([]string, error) {
		var topics []string
		for topic := range strings.SplitSeq(text, ",") {
			topic = strings.TrimSpace(topic)
			if err := assign.CheckTopicName(topic); err != nil {
				return nil, err
			}
			topics = append(topics, topic)
		}
		return topics, nil
	})
}

// TopicRegex is the --topic-regex flag. As in Kafka, it matches whole names.
func TopicRegex(into **regexp.Regexp, usage string) Flag {
	return Value(into, "topic-regex", "REGEX", usage, func(text string) (*regexp.Regexp, error) {
		if _, err := regexp.Compile(text); err != nil {
			return nil, err
		}
		return regexp.Compile("^(?:" + text + ")$")
	})
}

// DryRun is the --dry-run flag of every tool that can change a cluster.
func DryRun(into *bool) Flag {
	return Switch(into, "dry-run", "show what would be done and change nothing, whatever else is given")
}

// StateDir is the --state-dir flag of the tools that keep undo records in the cluster.
func StateDir(into *string) Flag {
	return Text(into, "state-dir", "DIR", "keep undo records in files there instead of in the cluster")
}
