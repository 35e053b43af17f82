//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/proxy"
	"example.com/kafka-pipekit/test/sandbox"
)

const faultTimeout = 8 * time.Second

// faultCauses is what a tool says of each fault that does not pass.
var faultCauses = map[proxy.Fault]string{
	proxy.Silence:   "no answer in time (--timeout)",
	proxy.Stall:     "no answer in time (--timeout)",
	proxy.CutInHalf: "closed the connection",
	proxy.Reset:     "connection reset",
}

var sizeField = regexp.MustCompile(`,"size":\d+`)

// How long each command takes to give up is in BenchmarkFaults.
func TestFaultsWhileReading(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		k.CreateTopic("orders", harness.Spread(20, 3, 0, 1, 2, 3, 9))
		want := k.Run("kafka-assign-gen", "--topic", "orders").OK().Stdout
		apis := []kmsg.Key{kmsg.ApiVersions, kmsg.Metadata, kmsg.DescribeLogDirs}
		if k.Generation != sandbox.Kafka2 {
			apis = append(apis, kmsg.ListPartitionReassignments)
		}
		var cases sync.WaitGroup // side by side, since they mostly wait
		for fault := range faultCauses {
			for _, api := range apis {
				cases.Go(func() {
					t.Run(fmt.Sprint(fault, " at ", api.Name()), func(t *testing.T) { readThroughFault(t, k.For(t), fault, api, want) })
				})
			}
		}
		cases.Wait()

		p := proxy.Start(t, k.Sandbox)
		p.Break(proxy.Reset, 1, kmsg.ApiVersions)
		k.WithEnv(p.Env()).Run("kafka-assign-gen", "--bootstrap-server", k.Sandbox.Address(1)).OK()
	})
}

func readThroughFault(t *testing.T, k *harness.Kafka, fault proxy.Fault, api kmsg.Key, want string) {
	p, cause := proxy.Start(t, k.Sandbox), faultCauses[fault]
	snapshot := func() harness.Result {
		// Without ZooKeeper, which would stand in for brokers that cannot be reached.
		return k.WithEnv(p.Env(), "KAFKA_ZOOKEEPER=").Run("kafka-assign-gen", "--topic", "orders", "--timeout", faultTimeout.String())
	}
	p.Break(fault, 1, api)
	// Where only one broker can answer, its silence uses up the request's time.
	switch once, silent := snapshot(), fault == proxy.Silence || fault == proxy.Stall; {
	case silent && api == kmsg.DescribeLogDirs:
		if once.OK().StderrHas("cannot read sizes", cause); sizeField.ReplaceAllString(once.Stdout, "") != sizeField.ReplaceAllString(want, "") {
			t.Errorf("want the assignment from %s", once)
		}
	case silent && api == kmsg.ListPartitionReassignments && k.Generation.HasZooKeeper():
		once.Exits(1).StderrHas(cause)
	case once.OK().Stdout != want:
		t.Errorf("after one fault, want %s from %s", want, once)
	}

	p.Break(fault, proxy.Always, api)
	always := snapshot().StderrHas(cause)
	if api == kmsg.DescribeLogDirs {
		if always.OK().Stdout != sizeField.ReplaceAllString(want, "") {
			t.Errorf("want the assignment without sizes from %s", always)
		}
	} else if always.Exits(1).Stdout != "" {
		t.Errorf("want no output from %s", always)
	}
}

// The broker carries out each change, but the tool does not hear of it and asks again.
func TestFaultsWhileChanging(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		k.CreateTopic("orders", harness.Assignment{{1, 2}}, "retention.ms=86400000")
		p := proxy.Start(t, k.Sandbox)
		shell := k.WithEnv(p.Env())
		for i, fault := range []proxy.Fault{proxy.CutInHalf, proxy.Reset, proxy.Silence} {
			var broken sync.Map
			p.OnReply(func(request proxy.Request) proxy.Fault {
				// Silence is for the request that another broker can be asked.
				if !request.Is(proxy.Changes...) || fault == proxy.Silence && !request.Is(kmsg.AlterPartitionAssignments) {
					return proxy.Pass
				}
				if _, again := broken.LoadOrStore(request.API, true); again {
					return proxy.Pass
				}
				return fault
			})
			target := []int32{3, 9, 0}[i]
			k.WriteFile("plan.json", fmt.Sprintf(`{"partitions":[{"topic":"orders","partition":0,"replicas":[%d,2]}]}`, target))
			shell.Pipe("kafka-assign-apply --timeout 10s --throttle 50MB --execute plan.json | kafka-elect").OK()
			if got := k.WaitPartition("orders", 0, "in sync", harness.Partition.InSync); got.Leader != target || len(got.Replicas) != 2 {
				t.Errorf("%s: %+v", fault, got)
			}
			if topic, broker := k.TopicConfig("orders"), k.BrokerConfig(2); len(topic) != 1 || len(broker) != 0 {
				t.Errorf("%s left the topic config %v and the broker config %v", fault, topic, broker)
			}
			if _, hit := broken.Load(kmsg.AlterPartitionAssignments); !hit {
				t.Errorf("%s never struck", fault)
			}
		}
	}, sandbox.Kafka4)
}

// The write lands, but the tool never hears so: it must end with the config as it was.
func TestSilenceWhileLowering(t *testing.T) {
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		k.CreateTopic("orders", harness.Assignment{{1, 2}}, "retention.ms=86400000")
		p := proxy.Start(t, k.Sandbox)
		for _, api := range []kmsg.Key{kmsg.IncrementalAlterConfigs, kmsg.Produce} {
			p.Break(proxy.Silence, 1, api)
			result := k.WithEnv(p.Env()).Run("kafka-retention-toggle", "lower", "--to", "30m", "--topic", "orders", "--for", "4s", "--timeout", "4s", "--execute")
			if p.Count(api) == 0 || result.Code != 0 && !strings.Contains(result.Stderr, "no answer in time") {
				t.Errorf("at %s, want a retry or the cause from %s", api.Name(), result)
			}
			awaitTopicConfig(t, k, "orders", harness.Config{"retention.ms": "86400000"})
		}
	}, sandbox.Kafka4)
}
