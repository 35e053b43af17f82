//go:build e2e

package e2e

import (
	"slices"
	"testing"

	"example.com/kafka-pipekit/test/harness"
)

// Two runs of one plan, at two rates, race for every record and config.
func TestApplyTwiceAtOnce(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		from, to := slices.Repeat(harness.Assignment{{1, 3}}, 6), slices.Repeat(harness.Assignment{{1, 9}}, 6)
		applyTopic(k, "orders", from, 1)
		k.SetBrokerConfig(1, applyLeaderRate+"=77777777")
		restored := applyKeepsConfigs(t, k, "orders")
		applyPlan(t, k, "plan.json", "orders", from, to)
		var runs []*harness.Process
		for _, rate := range []string{"50MB", "80MB"} {
			runs = append(runs, k.Start(applyTool, "--execute", "--max-per-broker", "2", "--throttle", rate, "plan.json"))
		}
		for _, run := range runs {
			run.Wait().OK()
		}
		applyAwaitOrders(k, to)
		restored()
	}, applyModern...)
}
