package assign

import "fmt"

const (
	unevenNote    = "taken as they are, although their partitions differ in replication factor"
	laggingNote   = "out of sync, and taken not to be in mid-move, which this format may not show"
	midMoveAdvice = "a move may be in flight, which this format does not show; wait for it, or read the cluster with kafka-assign-gen"
)

// factors watches the lengths of a topic's replica lists. Where a format does
// not mark moves, a longer list is the only sign of one: it joins the old
// replicas with the new, and a plan made from it would keep them all.
type factors struct {
	stated            int // by a header, which copies the first partition's; 0 if unknown
	shortest, longest example
	longestLagging    int // among lists with a replica out of sync
}

type example struct {
	name   TopicPartition
	length int
}

func (f *factors) add(p *Partition) {
	length := len(p.Replicas)
	if length > f.longest.length {
		f.longest = example{p.TopicPartition, length}
	}
	if length > 0 && (length < f.shortest.length || f.shortest.length == 0) {
		f.shortest = example{p.TopicPartition, length}
	}
	if len(p.ISR) < length {
		f.longestLagging = max(f.longestLagging, length)
	}
}

func (f *factors) uneven() bool { return f.longest.length != f.shortest.length }

// settled reports whether the longer lists are wholly in sync, as a move's is not.
func (f *factors) settled() bool {
	return f.longestLagging <= f.shortest.length && (f.stated == 0 || f.longestLagging <= f.stated)
}

func (f *factors) check() error {
	switch {
	case f.stated > 0 && f.longest.length > f.stated:
		return fmt.Errorf("%s has %d replicas but ReplicationFactor is %d; %s", f.longest.name, f.longest.length, f.stated, midMoveAdvice)
	case f.uneven():
		return fmt.Errorf("%s has %d replicas but %s has %d; %s", f.longest.name, f.longest.length, f.shortest.name, f.shortest.length, midMoveAdvice)
	case f.longest.length > 0 && f.longest.length < f.stated:
		return fmt.Errorf("%s has %d replicas but ReplicationFactor is %d; the description was edited, or hides dead brokers", f.longest.name, f.longest.length, f.stated)
	}
	return nil
}
