package command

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
