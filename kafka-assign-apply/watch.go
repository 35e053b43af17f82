package main

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
	"example.com/kafka-pipekit/pkg/wait"
)

var errStalled = errors.New("the rest has stalled")

// fatal is an error that trying again cannot cure.
type fatal struct{ error }

// sighting is one look at work in progress.
type sighting struct {
	state        *cluster.State
	transfers    []transfer
	misplaced    []misplacement
	left         int   // partitions not yet done
	waitingBytes int64 // of moves not yet started
	obstacles    obstacles
}

// addOfflineDirs names the disks of receivers whose copy is not in a working
// directory. Metadata need not show that.
func (s *sighting) addOfflineDirs(stored disks) {
	for i := range s.transfers {
		t := &s.transfers[i]
		for _, id := range t.awaited(s.state) {
			_, listed := stored.copies[cluster.Replica{TopicPartition: t.TopicPartition, Broker: id}]
			if dirs := stored.offline(id); !listed && len(dirs) > 0 {
				s.obstacles.add(offlineDir(id, dirs...).Error(), t.TopicPartition)
			}
		}
	}
}

// watch shows progress, explains a wait, and ends one that leads nowhere.
type watch struct {
	*job
	partitions int
	meter      meter
	display    display

	left     int
	advanced time.Time
	told     obstacles
	starved  bool
	failing  time.Time // since when every step has failed
}

func newWatch(j *job, partitions int) *watch {
	return &watch{job: j, partitions: partitions, advanced: time.Now(), display: display{session: j.session, next: time.Now().Add(2 * time.Second)}}
}

func (w *watch) close() { w.display.close() }

func (w *watch) observe(ctx context.Context, seen sighting) error {
	query, copying := diskQuery{}, false
	for i := range seen.transfers {
		t := &seen.transfers[i]
		query.add(t.TopicPartition, t.Leader)
		for _, id := range t.awaited(seen.state) {
			query.add(t.TopicPartition, id)
			copying = copying || seen.state.Live(id) && seen.state.Live(t.Leader)
		}
	}
	stored, failures := w.askDisks(ctx, seen.state, query)
	seen.addOfflineDirs(stored)
	reading := w.meter.read(time.Now(), seen, stored)
	blind := copying && len(failures) > 0 // without sizes, a long copy must not pass for a stall
	starved := w.throttle.rate > 0 && reading.needed >= w.throttle.rate
	if seen.left != w.left || blind || reading.grew && (!starved || reading.rate > 0) {
		w.left, w.advanced = seen.left, time.Now()
	}
	w.display.show(w.partitions-seen.left, w.partitions, reading)
	stalled := time.Since(w.advanced) > w.stallTimeout
	if stalled {
		w.session.Printf("Nothing has advanced for %s.", command.FormatDuration(w.stallTimeout))
		w.told, w.starved = nil, false
	}
	w.explain(seen.obstacles)
	if starved && !w.starved {
		w.starved = true
		w.session.Warnf("the throttle of %s is below the write rate: new writes alone take %s of it on broker %d; run again with a higher --throttle",
			formatRate(w.throttle.rate), formatRate(reading.needed), reading.neediest)
	}
	if stalled {
		return errStalled
	}
	return nil
}

// explain tells each cause once, for as long as it lasts.
func (w *watch) explain(found obstacles) {
	for _, cause := range slices.Sorted(maps.Keys(found)) {
		partitions := inOrder(slices.Clone(found[cause]))
		switch _, told := w.told[cause]; {
		case told:
		case len(partitions) == 0:
			w.session.Printf("Waiting: %s.", cause)
		default:
			w.session.Printf("Waiting on %s: %s.", assign.Some(partitions), cause)
		}
	}
	w.told = found
}

// tolerate lets a wait outlast restarts of brokers and controllers: it
// returns the error of a step only if that is final or has lasted too long.
func (w *watch) tolerate(ctx context.Context, err error) error {
	_, final := errors.AsType[fatal](err)
	switch {
	case err == nil:
		w.failing = time.Time{}
		return nil
	case final, ctx.Err() != nil, errors.Is(err, errStalled), !cluster.Transient(err):
		return err
	case w.failing.IsZero():
		w.failing = time.Now()
		w.session.Warnf("%v; trying again", err)
	case time.Since(w.failing) > w.stallTimeout:
		return err
	}
	return wait.Sleep(ctx, 250*time.Millisecond)
}

// follow repeats a look that reassigns nothing until it finds nothing left.
func (w *watch) follow(ctx context.Context, look func() (sighting, error)) error {
	defer w.close()
	var measure chore
	for pace := (pacer{}); ; {
		began := time.Now()
		seen, err := look()
		rest := min(4*time.Since(began), 10*time.Second)
		if err == nil && seen.left == 0 {
			return nil
		}
		if began = time.Now(); err == nil && measure.due() {
			err = w.observe(ctx, seen)
			measure.done(began, time.Second)
		}
		if err := w.tolerate(ctx, err); err != nil {
			return err
		}
		if err := errors.Join(pace.wait(ctx), wait.Sleep(ctx, rest)); err != nil {
			return err
		}
	}
}
