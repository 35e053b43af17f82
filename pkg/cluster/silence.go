package cluster

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/cluster/internal/wire"
)

// errStillSilent ends the retries at a broker that has had all its time.
var errStillSilent = fmt.Errorf("%w", wire.ErrNoAnswer)

// inquiries are the requests that give up early on a silent broker. Changes,
// and the reads of configs that undoing them needs, always get the whole timeout.
var inquiries = []kmsg.Key{
	kmsg.ListOffsets, kmsg.Fetch, kmsg.DescribeLogDirs,
	kmsg.ListGroups, kmsg.DescribeGroups, kmsg.ConsumerGroupDescribe, kmsg.OffsetFetch, kmsg.DescribeShareGroupOffsets,
}

// silences has a row of inquiries to one silent broker share a timeout, where
// each would otherwise wait out its own.
type silences struct {
	timeout time.Duration

	mutex     sync.Mutex
	byAddress map[string]silence
}

// silence runs from the first unanswered request to the end of the latest.
type silence struct{ from, until time.Time }

// lastChance is enough for a broker that has recovered to show it.
func (s *silences) lastChance() time.Duration { return s.timeout / 60 }

// goesOn is false after a gap, and after twice the timeout, so that a broker that is merely slow gets its time again.
func (s *silences) goesOn(quiet silence, now time.Time) bool {
	return now.Sub(quiet.until) < s.timeout/5 && now.Sub(quiet.from) < 2*s.timeout
}

// patience is how long a request may wait for the broker at address.
func (s *silences) patience(address string, request kmsg.Key, now time.Time) time.Duration {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if quiet := s.byAddress[address]; s.goesOn(quiet, now) && slices.Contains(inquiries, request) {
		return max(s.timeout-now.Sub(quiet.from), s.lastChance())
	}
	return s.timeout
}

// note takes the outcome of a request that has just ended.
func (s *silences) note(address string, asked time.Time, err error) {
	if err == nil {
		s.answered(address)
	} else if errors.Is(err, wire.ErrNoAnswer) {
		s.unanswered(address, asked, time.Now())
	}
}

func (s *silences) answered(address string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.byAddress, address)
}

func (s *silences) unanswered(address string, asked, now time.Time) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if quiet := s.byAddress[address]; s.goesOn(quiet, asked) && quiet.from.Before(asked) {
		asked = quiet.from
	}
	s.byAddress[address] = silence{asked, now}
}
