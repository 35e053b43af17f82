package main

import (
	"context"
	"time"

	"example.com/kafka-pipekit/pkg/wait"
)

// pacer spaces polls: closely after something has happened, then further apart.
// After the first moments, an event is seen late by a small part of the wait for it.
type pacer struct{ pause time.Duration }

func (p *pacer) hurry() { p.pause = 0 }

func (p *pacer) wait(ctx context.Context) error {
	p.pause = min(p.pause+p.pause/12+time.Millisecond, 250*time.Millisecond)
	return wait.Sleep(ctx, p.pause)
}

// chore is work that recurs, and the less often the longer it takes, so that a
// huge cluster is asked no harder than a small one.
type chore struct{ next time.Time }

func (c *chore) due() bool { return !time.Now().Before(c.next) }

// done sets the next turn of work that began at a given time.
func (c *chore) done(began time.Time, atLeast time.Duration) {
	const rest, longest = 10, 30 * time.Second
	c.next = time.Now().Add(max(atLeast, min(rest*time.Since(began), longest)))
}
