// Package guard decides how far a topic's retention can be lowered without
// deleting a record that someone has yet to read. It talks to no broker.
//
// It reasons about single records. Brokers delete only whole segments, and only
// once a segment's newest record has expired, so they delete no more than it fears.
package guard

import (
	"math"
	"strconv"
	"time"

	"example.com/kafka-pipekit/pkg/command"
)

// Forever is a retention.ms of -1, and the age of a record that cannot be dated.
const Forever = time.Duration(math.MaxInt64)

// The bounds of Lookahead.
const (
	shortestLookahead = 5 * time.Second
	longestLookahead  = 2 * time.Minute
)

// FromMillis reads a retention.ms. Anything over 292 years counts as Forever.
func FromMillis(millis int64) time.Duration {
	if millis < 0 || millis > Forever.Milliseconds() {
		return Forever
	}
	return time.Duration(millis) * time.Millisecond
}

// Millis spells a retention.ms.
func Millis(retention time.Duration) string {
	if retention == Forever {
		return "-1"
	}
	return strconv.FormatInt(retention.Milliseconds(), 10)
}

// Format spells a retention for people.
func Format(retention time.Duration) string {
	if retention == Forever {
		return "infinite"
	}
	return command.FormatDuration(retention)
}

// Lookahead is for how long one look at the readers vouches for a retention.
// A usable retention is longer, so that it also covers records not yet written.
func Lookahead(retention time.Duration) time.Duration {
	return min(max(retention/2, shortestLookahead), longestLookahead)
}

// covering is the least retention that keeps a record of this age until the next look.
func covering(age time.Duration) time.Duration {
	return sum(age, min(max(age, shortestLookahead), longestLookahead))
}

// WithMargin leaves readers room to fall further behind: a quarter more, and at least five minutes.
func WithMargin(smallestSafe time.Duration) time.Duration {
	return roundUp(sum(smallestSafe, max(smallestSafe/4, 5*time.Minute)), time.Minute)
}

// Rounded rounds up to what is worth reading: seconds, or beyond ten minutes, minutes.
func Rounded(duration time.Duration) time.Duration {
	if duration > 10*time.Minute {
		return roundUp(duration, time.Minute)
	}
	return roundUp(duration, time.Second)
}

func roundUp(duration, unit time.Duration) time.Duration {
	if duration = sum(duration, unit-1); duration == Forever {
		return Forever
	}
	return duration.Truncate(unit)
}

func sum(a, b time.Duration) time.Duration { return min(a, Forever-b) + b }
