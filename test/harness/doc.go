// Package harness runs the built tools, as a user would, against real Kafka.
// Its set-up and checks use franz-go and ZooKeeper directly, so they share no
// code with the product. Every helper fails the test itself, and waits on
// conditions for up to Patience.
//
//	func TestReplace(t *testing.T) {
//		harness.Each(t, func(t *testing.T, k *harness.Kafka) {
//			k.CreateTopic("orders", harness.Assignment{{1, 3}, {3, 2}}, "retention.ms=86400000")
//			traffic := k.StartTraffic("orders")
//			k.Pipe("kafka-assign-gen --topic orders | kafka-swap-plan --replace 3=9 >plan.json").OK()
//			k.Run("kafka-assign-apply", "--execute", "plan.json").OK().StderrHas("done")
//			k.WaitReplicas("orders", 0, 1, 9)
//			traffic.Verify()
//		}) // or, to narrow: }, sandbox.Kafka3, sandbox.Kafka4)
//	}
//
// # Clusters
//
// Each gives a test the shared cluster of each generation, side by side; top-level
// tests run in turn, so do not call t.Parallel. It has brokers 0, 1, 2, 3 and 9, no
// racks, min ISR 1, and one topic: __consumer_offsets, one partition on 0, 1, 2.
// Afterwards it is healed: brokers are started, moves ended, and all other
// topics, groups, ZooKeeper consumers and dynamic configs deleted. Discard has
// it replaced instead. EachPrivate and Private start a cluster with the test's
// own sandbox.Options, which costs several seconds of CPU a broker. Generations
// is the bare loop. E2E_KAFKA=4 or E2E_KAFKA=3,4 narrows all of them.
//
// Kafka 2.3 makes its first retention check 30 seconds after a broker starts, takes
// five seconds to show a grown ISR, and shows stale leader epochs in mid-move.
//
// # Commands
//
// A Kafka is also a Shell: a scratch working directory, HOME and XDG_STATE_HOME,
// with the tools and stock scripts on PATH, and KAFKA_BOOTSTRAP_SERVER and
// KAFKA_ZOOKEEPER set. NewShell makes one with no cluster.
//
//	Run, Pipe                       a Result: Stdout, Stderr, Code; OK, Exits, StdoutHas, StderrHas
//	Start, StartPipe                a Process: Stdout, Stderr, WaitStderr, Signal, Kill, Wait, Running
//	Stock                           a stock script, given the right address flag, that must exit 0
//	WithStdin, WithEnv, WithNewHome a changed copy of the shell
//	WriteFile, ReadFile, Path       files in the working directory
//
// # Behind the product's back
//
//	Brokers   Stop, Kill, StartBrokers, Pause, Resume, Wipe, ChangeController; more in Sandbox
//	Topics    CreateTopic, CreateTopics, DeleteTopics, Topics, Spread
//	State     Partition, Partitions, WaitLeader, WaitISR, WaitReplicas, WaitInSync, WaitPartition
//	Records   Produce, ProduceRecords, Offsets, Consume, StartTraffic
//	Groups    Commit, Committed
//	Configs   TopicConfig, SetTopicConfig, BrokerConfig, SetBrokerConfig
//	Moves     Reassign, Throttle, ClearThrottles, Moving, WaitMoves
//	The rest  Client, Admin, ZooKeeper, SetZNode, Eventually
//
// # Benchmarks
//
// A benchmark measures whole processes with Shell.Measure and prints rows with
// Faster, Leaner or Report. It ignores b.N, so run it with -benchtime 1x. Large
// is the shared cluster of 3,000 partitions; Private and NewShell take a
// *testing.B too. Stock scripts keep their real JVM options in a benchmark.
//
//	func BenchmarkSnapshot(b *testing.B) {
//		k := harness.Large(b)
//		ours := k.Measure(harness.Job{Pipeline: []string{"kafka-assign-gen --no-sizes"}})
//		peer := k.Measure(harness.Job{Pipeline: []string{"kcat -L -J -b $KAFKA_BOOTSTRAP_SERVER"}})
//		harness.Faster(b, "snapshot, 3,000 partitions", ours, "kcat", peer, 1)
//	}
package harness
