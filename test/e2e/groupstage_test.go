//go:build e2e

package e2e

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/test/harness"
)

// groupFinding is an entry of kafka-group-fix's JSON report.
type groupFinding struct {
	Kind, Group, Summary, Command string
	Members                       []struct {
		ClientID string `json:"client_id"`
		Host     string
		Topics   []string
	}
	Offsets []struct{ Earlier, Commit, Records int64 }
}

// groupFindings requires exactly these findings, each as "GROUP KIND", and the exit code to match.
func groupFindings(t *testing.T, result harness.Result, want ...string) map[string]groupFinding {
	t.Helper()
	var report struct{ Findings []groupFinding }
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
		t.Fatalf("%v in %s", err, result)
	}
	findings := map[string]groupFinding{}
	var got []string
	for _, finding := range report.Findings {
		name := finding.Group + " " + finding.Kind
		findings[name], got = finding, append(got, name)
	}
	slices.Sort(got)
	if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Fatalf("findings %q, want %q, from %s", got, want, result)
	}
	result.Exits(3 * min(len(want), 1))
	return findings
}

// kcatMember joins a group and stays. arguments end with the topics.
func kcatMember(k *harness.Kafka, group, client string, arguments ...string) *harness.Process {
	return k.Start("kcat", append([]string{"-b", k.Bootstrap(), "-G", group, "-X", "client.id=" + client, "-X", "heartbeat.interval.ms=200"}, arguments...)...)
}

// kcatReads has a member read count records, commit and leave. It returns their offsets, a line each.
func kcatReads(k *harness.Kafka, group, topic string, count int, reset string) string {
	return kcatMember(k, group, "reader", "-X", "auto.offset.reset="+reset, "-c", fmt.Sprint(count), "-f", `%o\n`, topic).Wait().OK().Stdout
}

// franzMember is for what kcat cannot do. It polls until it is closed.
func franzMember(t *testing.T, k *harness.Kafka, options ...kgo.Opt) {
	client := k.Client(append(options, kgo.FetchMaxWait(100*time.Millisecond))...)
	go func() {
		for t.Context().Err() == nil && !client.PollFetches(t.Context()).IsClientClosed() {
			continue
		}
	}()
}

func inGroup(group string, options ...kgo.Opt) []kgo.Opt {
	return append(options, kgo.ConsumerGroup(group), kgo.HeartbeatInterval(200*time.Millisecond), kgo.AutoCommitInterval(100*time.Millisecond))
}

// waitGroupSizes waits until each group, of either protocol, is stable with so many members.
func waitGroupSizes(t *testing.T, admin *kadm.Client, sizes map[string]int) {
	t.Helper()
	for group, size := range sizes {
		harness.Eventually(t, func() error {
			classic, err := admin.DescribeGroups(t.Context(), group)
			state, members := classic[group].State, len(classic[group].Members)
			if state == "Dead" || state == "" {
				modern, _ := admin.DescribeConsumerGroups(t.Context(), group)
				state, members = modern[group].State, len(modern[group].Members)
			}
			if members != size || state != "Stable" && state != "Empty" {
				return fmt.Errorf("%s is %s with %d members (%v)", group, state, members, err) //nolint:errorlint // often nil
			}
			return nil
		})
	}
}

func deleteRecordsBefore(t *testing.T, k *harness.Kafka, topic string, offset int64) {
	t.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset(topic, 0, offset, -1)
	admin := k.Admin()
	harness.Eventually(t, func() error {
		deleted, err := admin.DeleteRecords(t.Context(), offsets)
		return errors.Join(err, deleted.Error())
	})
}

// waitCoordinators waits until each partition of __consumer_offsets has been
// loaded by its leader, which can be long after Metadata names that leader.
func waitCoordinators(t *testing.T, k *harness.Kafka) {
	t.Helper()
	homes := k.Partitions(cluster.GroupsTopic)
	for _, home := range homes {
		probe := "probe"
		for cluster.GroupPartition(probe, len(homes)) != home.Partition {
			probe = rand.Text()
		}
		harness.Eventually(t, func() error {
			led := k.WaitPartition(home.Topic, home.Partition, "to have a leader", func(p harness.Partition) bool { return p.Leader >= 0 })
			reply, err := k.Sandbox.Ask(t.Context(), led.Leader, &kmsg.DescribeGroupsRequest{Groups: []string{probe}})
			if err != nil {
				return err
			}
			return kerr.ErrorForCode(reply.(*kmsg.DescribeGroupsResponse).Groups[0].ErrorCode)
		})
	}
}

func wantCommits(t *testing.T, k *harness.Kafka, group, topic string, want ...int64) {
	t.Helper()
	for partition, offset := range want {
		if got := k.Committed(group, topic, int32(partition)); got != offset {
			t.Fatalf("%q has committed %d in %s-%d, want %d", group, got, topic, partition, offset)
		}
	}
}
