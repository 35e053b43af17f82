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
