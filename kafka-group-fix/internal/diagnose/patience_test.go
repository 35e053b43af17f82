package diagnose

import (
	"testing"
	"time"

	"example.com/kafka-pipekit/pkg/cluster"
)

func TestUnownedPartitionsMustLast(t *testing.T) {
	state := &cluster.State{Topics: []cluster.Topic{{Name: "orders"}}, Partitions: []cluster.Partition{{TopicPartition: orders(0)}, {TopicPartition: orders(1)}}}
	whole, half := stable(member("a", 0, 1)), stable(member("a", 0))
	type look struct {
		second     int
		membership cluster.Membership
		want       Verdict
	}
	for name, looks := range map[string][]look{
		"healthy":                        {{0, whole, Settled}},
		"unowned all along":              {{0, half, LookAgain}, {3, half, LookAgain}, {4, half, Settled}},
		"rebalancing all along":          {{0, rebalancing(), LookAgain}, {4, rebalancing(), Unsettled}},
		"a slow cooperative rebalance":   {{0, rebalancing(), LookAgain}, {4, half, LookAgain}, {5, whole, Settled}},
		"its second half comes too late": {{0, rebalancing(), LookAgain}, {4, half, LookAgain}, {5, rebalancing(), Unsettled}},
		"unowned again after one":        {{0, half, LookAgain}, {1, rebalancing(), LookAgain}, {4, half, LookAgain}, {8, half, Settled}},
	} {
		began := time.Now()
		patience := NewPatience(began)
		for _, l := range looks {
			if got := patience.Judge("g", l.membership, Members("g", l.membership, state), began.Add(time.Duration(l.second)*time.Second)); got != l.want {
				t.Errorf("%s: verdict %d after %d s, want %d", name, got, l.second, l.want)
			}
		}
	}
}
