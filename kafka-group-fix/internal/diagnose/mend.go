package diagnose

import (
	"fmt"
	"io"
	"strings"

	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
	"example.com/kafka-pipekit/pkg/groups"
)

// Change is one commit to make.
type Change struct {
	assign.TopicPartition
	From   *int64 `json:"from,omitempty"` // nil where Kafka has no commit
	To     int64  `json:"to"`
	Reason string `json:"reason"`
}

// Mend is what a group's offsets need.
type Mend struct {
	Changes []Change
	// Earlier is the group's commits before the changes, in the partitions that
	// could be measured: the stock script takes no others.
	Earlier []Commit
	LeftOut cluster.Failures[assign.TopicPartition]
}

// Commit is a line of the stock script's CSV.
type Commit struct {
	assign.TopicPartition
	Offset int64
}

// PlanMend copies ZooKeeper's offset only where Kafka has none, and brings
// every offset, copied ones too, within its log.
func PlanMend(group *groups.Group, logs Logs) Mend {
	mend := Mend{LeftOut: cluster.Failures[assign.TopicPartition]{}}
	for _, tp := range Positioned(group) {
		log, measured := logs.Measured[tp]
		if !measured {
			mend.LeftOut.Add(tp, logs.Unmeasured[tp])
			continue
		}
		commit, committed := group.Kafka[tp]
		if !committed {
			stored := group.ZooKeeper[tp]
			change := Change{TopicPartition: tp, To: log.Nearest(stored), Reason: "copied from ZooKeeper"}
			if change.To != stored {
				change.Reason = fmt.Sprintf("ZooKeeper's %d is %s", stored, outside(stored, change.To))
			}
			mend.Changes = append(mend.Changes, change)
			continue
		}
		mend.Earlier = append(mend.Earlier, Commit{tp, commit.Offset})
		if nearest := log.Nearest(commit.Offset); nearest != commit.Offset {
			mend.Changes = append(mend.Changes, Change{tp, new(commit.Offset), nearest, outside(commit.Offset, nearest)})
		}
	}
	return mend
}

func outside(offset, nearest int64) string {
	if offset < nearest {
		return command.Plural(nearest-offset, "record") + " before the log start"
	}
	return command.Plural(offset-nearest, "record") + " beyond the log end"
}

// CSV is Earlier as kafka-consumer-groups.sh --reset-offsets --from-file takes
// it for one group. Topic names need no quoting, and the group id is not in it.
func (m Mend) CSV() (csv []byte) {
	for _, commit := range m.Earlier {
		csv = fmt.Appendf(csv, "%s,%d,%d\n", commit.Topic, commit.Partition, commit.Offset)
	}
	return csv
}

// Write prints the CSV.
func (m Mend) Write(w io.Writer) error {
	_, err := w.Write(m.CSV())
	return err
}

// Busy says why a group's offsets must not be touched, or is nil.
func Busy(group *groups.Group) error {
	var clients []string
	for _, member := range group.Membership.Members {
		clients = append(clients, member.ClientID+" at "+Host(member))
	}
	switch {
	case group.Shares():
		return fmt.Errorf("group %q is a share group, which has no commits to mend; see kafka-share-groups.sh", group.ID)
	case len(clients) > 0:
		return fmt.Errorf("group %q has %s (%s); stop its consumers, then run this again", group.ID, command.Plural(len(clients), "live member"), assign.Some(clients))
	case group.Membership.Opaque:
		return fmt.Errorf("group %q has live members; stop them, then run this again", group.ID)
	case len(group.ZooKeeperMembers) > 0:
		return fmt.Errorf("group %q has %s in ZooKeeper (%s); stop its consumers, then run this again",
			group.ID, command.Plural(len(group.ZooKeeperMembers), "live member"), assign.Some(group.ZooKeeperMembers))
	}
	return nil
}

// Host is a member's address without the slash that Java puts before it.
func Host(member cluster.Member) string { return strings.TrimPrefix(member.Host, "/") }
