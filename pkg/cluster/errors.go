package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster/internal/keeper"
	"example.com/kafka-pipekit/pkg/cluster/internal/wire"
)

// The causes that callers tell apart with errors.Is.
var (
	ErrBrokerDown     = errors.New("down")
	ErrNeedsZooKeeper = errors.New("brokers this old need ZooKeeper for it; give --zookeeper")
	ErrUnsupported    = wire.ErrUnsupported
	ErrDenied         = keeper.ErrDenied

	ErrUnknownTopic      error = kerr.UnknownTopicOrPartition
	ErrTopicExists       error = kerr.TopicAlreadyExists
	ErrInvalidAssignment error = kerr.InvalidReplicaAssignment
	ErrNotMoving         error = kerr.NoReassignmentInProgress
)

var (
	errNoSuchTopic error = &Refusal{code: kerr.UnknownTopicOrPartition}
	errLeftOut           = errors.New("the broker left it out of its reply")
)

// Refusal is an error code in a broker's reply.
type Refusal struct {
	code    *kerr.Error
	request kmsg.Key
	message string
}

// refusal is nil for code 0.
func refusal(request kmsg.Request, code int16, message *string) error {
	if code == 0 {
		return nil
	}
	r := &Refusal{code: kerr.TypedErrorForCode(code), request: kmsg.Key(request.Key())}
	if message != nil {
		r.message = *message
	}
	return r
}

func (r *Refusal) Error() string {
	if permission := missingPermission(r.request, r.code); permission != "" {
		return "denied by an ACL: this needs " + permission
	}
	if r.code == kerr.UnknownTopicOrPartition {
		return "no such topic or partition"
	}
	return fmt.Sprintf("%s (%s)", strings.TrimRight(cmp.Or(r.message, r.code.Description), ". "), r.code.Message)
}

func (r *Refusal) Is(target error) bool {
	return target == r.code || target == ErrDenied && missingPermission(r.request, r.code) != ""
}

// Transient reports whether the same call may work a moment later: a broker
// did not answer, or a leader, controller or coordinator is changing.
func Transient(err error) bool {
	if refused, ok := errors.AsType[*Refusal](err); ok {
		switch refused.code {
		case kerr.UnknownTopicOrPartition, kerr.ElectionNotNeeded, kerr.PreferredLeaderNotAvailable, kerr.EligibleLeadersNotAvailable:
			return false
		}
		return refused.code.Retriable
	}
	_, gaveUp := errors.AsType[giveUp](err)
	return !gaveUp && !wire.IsPermanent(err) && !errors.Is(err, context.Canceled) && !errors.Is(err, ErrNeedsZooKeeper) && !errors.Is(err, ErrDenied)
}

// Failures is the cause for each thing that a call could not do.
type Failures[K comparable] map[K]error

// Add records a failure, unless err is nil.
func (f Failures[K]) Add(key K, err error) {
	if err != nil {
		f[key] = err
	}
}

// AddAll records one cause for many things, unless err is nil.
func (f Failures[K]) AddAll(keys []K, err error) {
	for _, key := range keys {
		f.Add(key, err)
	}
}

// Err is nil if nothing failed. Otherwise it names the things, a line for each cause.
func (f Failures[K]) Err() error {
	const mostCauses = 10
	names, causes := map[string][]string{}, map[string]error{}
	for key, err := range f {
		text := err.Error()
		names[text], causes[text] = append(names[text], fmt.Sprint(key)), err
	}
	var lines []error
	for i, text := range slices.Sorted(maps.Keys(names)) {
		if i == mostCauses {
			lines = append(lines, fmt.Errorf("... and %d more causes", len(names)-i))
			break
		}
		slices.Sort(names[text])
		lines = append(lines, fmt.Errorf("%s: %w", assign.Some(names[text]), causes[text]))
	}
	return errors.Join(lines...)
}

// LeftOut is a partition and why it was passed over, as reports list it.
type LeftOut struct {
	assign.TopicPartition
	Reason string `json:"reason"`
}

// ListLeftOut sorts the failures for a report. It is never nil.
func ListLeftOut(reasons Failures[assign.TopicPartition]) []LeftOut {
	list := []LeftOut{}
	for _, tp := range slices.SortedFunc(maps.Keys(reasons), assign.TopicPartition.Compare) {
		list = append(list, LeftOut{tp, reasons[tp].Error()})
	}
	return list
}

// Rejected reports whether a broker turned a config change down, so that it
// certainly was not made. After any other failure it may have been.
func Rejected(err error) bool {
	return errors.Is(err, ErrDenied) || errors.Is(err, kerr.PolicyViolation) ||
		errors.Is(err, kerr.InvalidConfig) || errors.Is(err, kerr.InvalidRequest)
}
