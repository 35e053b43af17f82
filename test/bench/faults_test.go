//go:build bench

package bench

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/proxy"
	"example.com/kafka-pipekit/test/sandbox"
)

var askingCommands = []string{
	"kafka-assign-gen", "kafka-assign-gen --topic orders", "kafka-assign-apply plan.json", "kafka-assign-apply --verify plan.json",
	"kafka-elect --all", "kafka-unclean-fix", "kafka-unclean-fix --if-down 3", "kafka-group-fix", "kafka-group-fix --group billing",
	"kafka-retention-toggle lower --to 30m --topic orders", "kafka-retention-toggle status", "kafka-retention-toggle restore --expired",
}

// BenchmarkFaults times the slowest command under each lasting fault, in units of the default --timeout.
func BenchmarkFaults(b *testing.B) {
	const timeout = 30 * time.Second
	k := harness.Shared(b, sandbox.Kafka4)
	k.CreateTopic("orders", harness.Spread(10, 2, 0, 1, 2, 3, 9))
	for partition := range int32(10) {
		k.Produce("orders", partition, 10)
		k.Commit("billing", "orders", partition, 5)
	}
	k.WriteFile("plan.json", harness.PlanJSON(harness.Move{Topic: "orders", Replicas: []int32{0, 3}}))
	k.Pipe("kafka-retention-toggle lower --to 6d --topic orders --for 1h --detach --execute").OK()

	for _, fault := range []proxy.Fault{proxy.Silence, proxy.CutInHalf, proxy.Reset} {
		for _, reach := range []faultReach{{"every broker", true}, {"the busiest broker", false}} {
			results := make([]harness.Result, 2*len(askingCommands))
			var runs sync.WaitGroup // side by side, since they only wait
			for i := range results {
				p := proxy.Start(b, k.Sandbox)
				reach.spoil(p, fault, i%2 == 1)
				words := strings.Fields(askingCommands[i/2])
				runs.Go(func() { results[i] = k.WithEnv(p.Env()).Run(words[0], words[1:]...) })
				time.Sleep(50 * time.Millisecond) // or their starts would compete
			}
			runs.Wait()
			slowest := slices.MaxFunc(results, func(x, y harness.Result) int { return cmp.Compare(x.Took, y.Took) })
			harness.Report(b, harness.Row{
				Case: fmt.Sprintf("slowest command: %s at %s", fault, reach.name), Ours: harness.Cost{Wall: slowest.Took}.Time(),
				Peer: "--timeout " + timeout.String(), Ratio: float64(slowest.Took) / float64(timeout), Target: 1, AtMost: true,
			})
		}
	}
}

// faultReach is all brokers, or else broker 0, which is asked first and leads the journal and the groups.
type faultReach struct {
	name string
	all  bool
}

func (reach faultReach) spoil(p *proxy.Proxy, fault proxy.Fault, onceConnected bool) {
	p.OnReply(func(request proxy.Request) proxy.Fault {
		greeting := request.Is(kmsg.ApiVersions) || p.Count()-p.Count(kmsg.ApiVersions) == 1
		if greeting && onceConnected || !reach.all && request.Broker != 0 {
			return proxy.Pass
		}
		return fault
	})
}
