package copying

import (
	"time"

	"example.com/kafka-pipekit/kafka-retention-toggle/internal/nextstage"
)

// filterTime is how long a move may take to start after the next stage has
// exited: that stage may be only tee or jq, with the mover behind it.
const filterTime = 10 * time.Second

// Outlook says whether a plan is still being carried out.
type Outlook int

// The last two end a hold.
const (
	Proceeding Outlook = iota
	Abandoned          // the next stage has gone, and nothing moves
	OutOfGrace
)

// Stall notices that nobody is carrying out a plan.
type Stall struct {
	Grace      time.Duration
	quietSince time.Time
	started    int
	begun      bool      // a move has been seen
	goneAt     time.Time // when the next stage was first missed
	outlived   bool      // a move began after that, so someone else is at work
}

// NewStall starts the clock, when the plan is passed on.
func NewStall(grace time.Duration, work *Work, now time.Time) *Stall {
	return &Stall{Grace: grace, quietSince: now, started: work.Started()}
}

// Observe takes the next stage's presence, and the work as it was just afterwards.
func (s *Stall) Observe(work *Work, next nextstage.Presence, now time.Time) Outlook {
	newMove := work.Started() > s.started
	s.started, s.outlived = work.Started(), s.outlived || newMove && !s.goneAt.IsZero()
	if next == nextstage.Gone && s.goneAt.IsZero() {
		s.goneAt = now
	}
	if newMove || work.Running() {
		s.quietSince, s.begun = now, true
	}
	switch quiet := now.Sub(s.quietSince); {
	case next == nextstage.Gone && !s.outlived && min(quiet, now.Sub(s.goneAt)) >= filterTime:
		return Abandoned
	case next == nextstage.Present && s.begun: // it is pacing its moves
		return Proceeding
	case quiet >= s.Grace:
		return OutOfGrace
	}
	return Proceeding
}
