package wait

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestBackoffGrowsToItsLongest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pause := Backoff{Next: 4 * time.Second, Longest: 10 * time.Second}
		var seconds []float64
		for range 5 {
			began := time.Now()
			if err := pause.Sleep(t.Context()); err != nil {
				t.Fatal(err)
			}
			seconds = append(seconds, time.Since(began).Seconds())
		}
		if !slices.Equal(seconds, []float64{4, 6, 9, 10, 10}) || pause.Slept != 39*time.Second {
			t.Errorf("paused %v, and counted %v", seconds, pause.Slept)
		}
	})
}

func TestASignalEndsAPause(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Sleep(ctx, time.Hour); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
