package main

import (
	"fmt"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
)

// ledger is the room that is left for copies about to start. Directories that
// may share a volume count as one here: a wrong guess only makes a move wait
// for another, whose data then tells the disks apart.
type ledger struct {
	stored  disks
	volumes map[assign.BrokerID][]*volume
}

func newLedger(stored disks, inFlight []claim) *ledger {
	l := &ledger{stored: stored, volumes: map[assign.BrokerID][]*volume{}}
	for id, dirs := range stored.dirs {
		l.volumes[id] = volumesOf(dirs, mayShare)
	}
	l.charge(inFlight)
	return l
}

// destinations lists the volumes on which a claim may land.
func (l *ledger) destinations(c claim) []*volume {
	if c.Dir == "" {
		return openVolumes(l.volumes[c.Broker])
	}
	return slices.DeleteFunc(slices.Clone(l.volumes[c.Broker]), func(v *volume) bool { return !v.has(c.Dir) })
}

func (l *ledger) charge(claims []claim) {
	for _, c := range claims {
		for _, v := range l.destinations(c) {
			v.room -= c.bytes
		}
	}
}

// fit says why the claims of one move must wait. Otherwise it returns them,
// with a directory wherever the broker's own choice might be too small. A
// cause has no figures, so that it is told once and not whenever they change.
func (l *ledger) fit(claims ...claim) ([]claim, error) {
	claims = slices.Clone(claims)
	for i, c := range claims {
		if slices.Contains(l.stored.offline(c.Broker), c.Dir) {
			return nil, offlineDir(c.Broker, c.Dir)
		}
		volumes := l.destinations(c)
		tooSmall := func(v *volume) bool { return v.room < c.bytes }
		switch {
		case c.bytes == 0, !slices.ContainsFunc(volumes, tooSmall):
		case c.Dir != "":
			return nil, fmt.Errorf("log directory %s of broker %d has too little room; free some space there", c.Dir, c.Broker)
		case tooSmall(roomiest(volumes)):
			return nil, fmt.Errorf("no log directory of broker %d has enough room; free some space there", c.Broker)
		default:
			claims[i].Dir = roomiest(volumes).openDir()
		}
	}
	return claims, nil
}

// book is fit, and promises the room. It returns the directories to ask for.
func (l *ledger) book(claims ...claim) (placements []cluster.Placement, err error) {
	claims, err = l.fit(claims...)
	l.charge(claims)
	for _, c := range claims {
		if c.Dir != "" {
			placements = append(placements, c.Placement)
		}
	}
	return placements, err
}

func offlineDir(broker assign.BrokerID, dirs ...string) error {
	return fmt.Errorf("log directory %s of broker %d is offline, as after a full or failed disk; mend it and restart that broker", assign.Some(dirs), broker)
}
