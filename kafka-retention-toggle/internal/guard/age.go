package guard

import (
	"math"
	"time"

	"example.com/kafka-pipekit/pkg/cluster"
)

// AgeSearch finds the longest retention that would still delete the record at
// an offset: the age of the newest record up to it, since logs are deleted from
// the front. It only asks for offsets by time, which needs no right to read.
type AgeSearch struct {
	offset int64
	now    time.Time
	// The age is over tooYoung, and at most age.
	tooYoung, age time.Duration
	asked         int
}

// NewAgeSearch starts a search that ends at once if the age is at most enough.
func NewAgeSearch(offset int64, now time.Time, enough time.Duration) *AgeSearch {
	return &AgeSearch{offset: offset, now: now.Truncate(time.Millisecond), tooYoung: max(enough, time.Second).Truncate(time.Millisecond), age: Forever}
}

// Age is never too low, at any stage, and at the end at most 2% or a second too high.
func (s *AgeSearch) Age() time.Duration { return s.age }

// Next is the position to ask for, unless the search is over.
func (s *AgeSearch) Next() (position cluster.Position, more bool) {
	switch {
	case s.asked == 0:
	case s.age-s.tooYoung <= max(time.Second, s.age/50), s.asked > 1 && s.age == Forever:
		return 0, false
	}
	return cluster.FirstAt(s.now.Add(-s.guess())), true
}

func (s *AgeSearch) guess() time.Duration {
	switch s.asked {
	case 0:
		return s.tooYoung
	case 1:
		return Forever
	}
	return time.Duration(math.Sqrt(float64(s.tooYoung) * float64(s.age))).Truncate(time.Millisecond)
}

// Learn takes the answer to Next.
func (s *AgeSearch) Learn(answer cluster.Offset) {
	guess := s.guess()
	s.asked++
	if answer.Offset == cluster.NoOffset || answer.Offset > s.offset || answer.Time.IsZero() {
		s.tooYoung = guess
		return
	}
	s.age = min(guess, max(0, s.now.Sub(answer.Time)))
	if answer.Offset == s.offset {
		s.tooYoung = s.age
	}
}
