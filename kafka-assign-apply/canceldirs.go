package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/kafka-pipekit/pkg/cluster"
)

// stopDirMoves returns, once none of the plan's copies between disks is left,
// those that it stopped and all that are not where the plan says.
func (j *job) stopDirMoves(ctx context.Context, state *cluster.State) (stopped, misplaced []misplacement, err error) {
	touched, deadline := map[cluster.Replica]bool{}, time.Now().Add(j.lagLimit())
	for pace := (pacer{}); ; {
		stored, readErr := j.readPlaced(ctx, state)
		misplaced = stored.misplaced(j.plan.Partitions)
		stopped = slices.DeleteFunc(slices.Clone(misplaced), func(m misplacement) bool { return m.started || !touched[m.Replica] })
		for _, m := range running(misplaced) {
			touched[m.Replica] = true
		}
		// Naming the present directory stops a copy, also the one back that we
		// start by naming the old directory just as a move ends.
		var stops []cluster.Placement
		for replica := range touched {
			_, copying := stored.futures[replica]
			if present, listed := stored.copies[replica]; copying && listed {
				stops = append(stops, cluster.Placement{Replica: replica, Dir: present.dir})
			}
		}
		if len(stops) == 0 {
			return stopped, misplaced, readErr
		}
		if time.Now().After(deadline) {
			return stopped, misplaced, fmt.Errorf("%s is still changing its log directory; run --cancel again", stops[0].Replica)
		}
		if err := refuse("cannot stop the change of log directory", j.cluster.PlaceReplicas(ctx, stops)); err != nil {
			deadline = time.Time{} // one more reading shows which did stop
			j.session.Warnf("%v", err)
		}
		if err := pace.wait(ctx); err != nil {
			return stopped, misplaced, err
		}
	}
}
