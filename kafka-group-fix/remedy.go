package main

import (
	"slices"
	"strings"

	"example.com/kafka-pipekit/kafka-group-fix/internal/diagnose"
	"example.com/kafka-pipekit/pkg/groups"
)

var remedies = map[diagnose.Kind]string{
	diagnose.NoCoordinator: "Consumers there can neither join nor commit. A coordinator that is loading comes back by itself; " +
		"for a partition of __consumer_offsets without a leader, see what can lead it:",
	diagnose.BeyondLogEnd: "The log was cut back, as by an unclean election, or the topic was made anew. Act soon: " +
		"once the log grows past a commit, the records in between are skipped without an error.",
	diagnose.BeforeLogStart: "Those records are gone. Left alone, a consumer fails or follows auto.offset.reset, which by default skips the rest too.",
	diagnose.MovedBackwards: "Those records are read twice. Unless someone reset the offsets, a consumer commits partitions that it has lost " +
		"in a rebalance, or another program commits under this id. Commit only owned partitions, and run no more consumers than partitions.",
	diagnose.MixedSubscriptions: "Different programs seem to share a group id, so each rebalances the other and a topic can go unread. " +
		"Give each its own group.id. During a rolling change of topics or of a pattern's matches, this passes by itself.",
	diagnose.UnownedPartitions: "Nobody reads them. Consumers notice new partitions within metadata.max.age.ms, five minutes by default; " +
		"restart one to rebalance now. If they stay unowned, make all members subscribe alike and check their assignor.",
	diagnose.Rebalances: "Reading stops at each rebalance. Look for consumers that crash, that take longer than max.poll.interval.ms " +
		"between polls, or that belong to another program; any listed above came or went.",
	diagnose.OnlyInZooKeeper: "A consumer that commits to Kafka ignores them and follows auto.offset.reset.",
	diagnose.ZooKeeperDiffers: "Consumers that commit to Kafka use Kafka's, and --execute keeps those. If ZooKeeper's are right, set them with " +
		"kafka-consumer-groups.sh --reset-offsets; if Kafka's are, delete the group's node under /consumers once no old consumer needs it.",
	diagnose.SurplusMembers: "The members above read nothing, and each start or stop of one rebalances the rest. Run fewer, or add partitions.",
	diagnose.Leaderless:     "The group cannot read there until they have a leader. See what can lead them:",
	diagnose.NotChecked:     "Something may be wrong there too. Remove the cause and run this again.",
}

// advise adds the remedy. group is nil where the finding is about one that could not be read.
func (r *run) advise(finding diagnose.Finding, group *groups.Group) advised {
	entry := advised{Finding: finding, Remedy: remedies[finding.Kind]}
	switch finding.Kind {
	case diagnose.NoCoordinator, diagnose.Leaderless:
		entry.Command = r.session.Command("kafka-unclean-fix", r.connection.Arguments()...)
	case diagnose.BeyondLogEnd, diagnose.BeforeLogStart, diagnose.OnlyInZooKeeper:
		if finding.Group == "" { // old clients allow it, but --group does not
			entry.Remedy += " Set them with kafka-consumer-groups.sh --reset-offsets."
			break
		}
		if diagnose.Busy(group) != nil {
			entry.Remedy += " Stop the group's consumers first."
		}
		entry.Remedy += " To mend the offsets:"
		entry.Command = r.session.Command(toolName, slices.Concat(r.connection.Arguments(), groupFlag(finding.Group), []string{"--execute"})...)
	}
	return entry
}

func groupFlag(id string) []string {
	if strings.HasPrefix(id, "-") {
		return []string{"--group=" + id}
	}
	return []string{"--group", id}
}
