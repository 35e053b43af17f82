// Package wait pauses in a way that a signal can end.
package wait

import (
	"context"
	"time"
)

// Sleep waits, unless the context ends first; then it returns the context's error.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Backoff spaces the turns of a loop, each pause half as long again as the one before.
type Backoff struct {
	Next, Longest time.Duration
	Slept         time.Duration // so far; a limit on it gives a slow cluster as many turns as a fast one
}

// Sleep makes the next pause, as the function Sleep does.
func (b *Backoff) Sleep(ctx context.Context) error {
	pause := b.Next
	b.Next, b.Slept = min(pause*3/2, b.Longest), b.Slept+pause
	return Sleep(ctx, pause)
}

// Polling is the Backoff for a change that usually shows within milliseconds.
func Polling() *Backoff { return &Backoff{Next: 2 * time.Millisecond, Longest: 250 * time.Millisecond} }
