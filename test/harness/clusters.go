package harness

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"example.com/kafka-pipekit/test/sandbox"
)

var allGenerations = []sandbox.Generation{sandbox.Kafka4, sandbox.Kafka3, sandbox.Kafka2}

// Generations runs test as a subtest for each generation named, or for all three,
// side by side. It returns when all have ended.
func Generations(t *testing.T, test func(*testing.T, sandbox.Generation), only ...sandbox.Generation) {
	t.Helper()
	chosen := slices.DeleteFunc(wantedGenerations(t), func(g sandbox.Generation) bool {
		return len(only) > 0 && !slices.Contains(only, g)
	})
	if len(chosen) == 0 {
		t.Skipf("E2E_KAFKA leaves out this test's generations, %v", only)
	}
	// Not t.Parallel, which would run only as many as there are cores.
	var subtests sync.WaitGroup
	for _, generation := range chosen {
		subtests.Go(func() {
			t.Run(fmt.Sprint("kafka", generation), func(t *testing.T) { test(t, generation) })
		})
	}
	subtests.Wait()
}

func wantedGenerations(t *testing.T) []sandbox.Generation {
	t.Helper()
	list := os.Getenv("E2E_KAFKA")
	if list == "" {
		return slices.Clone(allGenerations)
	}
	var wanted []sandbox.Generation
	for field := range strings.SplitSeq(list, ",") {
		number, _ := strconv.Atoi(strings.TrimSpace(field))
		if !slices.Contains(allGenerations, sandbox.Generation(number)) {
			t.Fatalf("E2E_KAFKA=%s: want a list of 4, 3 and 2", list)
		}
		wanted = append(wanted, sandbox.Generation(number))
	}
	return wanted
}

// Each runs test on the shared cluster of each generation named, or of all three.
func Each(t *testing.T, test func(*testing.T, *Kafka), only ...sandbox.Generation) {
	t.Helper()
	Generations(t, func(t *testing.T, generation sandbox.Generation) { test(t, Shared(t, generation)) }, only...)
}

// EachPrivate is Each on fresh clusters with these options, apart from Generation.
func EachPrivate(t *testing.T, options sandbox.Options, test func(*testing.T, *Kafka), only ...sandbox.Generation) {
	t.Helper()
	Generations(t, func(t *testing.T, generation sandbox.Generation) {
		own := options
		own.Generation = generation
		test(t, Private(t, own))
	}, only...)
}

// Private starts a cluster that ends with the test.
func Private(t testing.TB, options sandbox.Options) *Kafka {
	t.Helper()
	box := up(t, options)
	t.Cleanup(func() { must(t, box.Down()) })
	return attach(t, box)
}

func up(t testing.TB, options sandbox.Options) *sandbox.Sandbox {
	t.Helper()
	options.Progress = func(message string) { t.Log(message) }
	box, err := sandbox.Up(context.Background(), scratchDir(t, "kafka"), options)
	must(t, err)
	return box
}

// sharedCluster is started on first use and lent to one test at a time.
type sharedCluster struct {
	lent sync.Mutex
	box  *sandbox.Sandbox
}

var (
	shared = map[sandbox.Generation]*sharedCluster{sandbox.Kafka2: {}, sandbox.Kafka3: {}, sandbox.Kafka4: {}}
	large  sharedCluster
)

const offsetsTopic = "__consumer_offsets"

var offsetsReplicas = []int32{0, 1, 2}

// Shared lends a generation's shared cluster until the test ends, then heals it.
func Shared(t testing.TB, generation sandbox.Generation) *Kafka {
	t.Helper()
	options := sandbox.Options{Generation: generation, Brokers: sandbox.Brokers(0, 1, 2, 3, 9)}
	return shared[generation].lend(t, options, func(*Kafka) {}, (*Kafka).heal)
}

func (c *sharedCluster) lend(t testing.TB, options sandbox.Options, furnish func(*Kafka), heal func(*Kafka) error) *Kafka {
	t.Helper()
	if !c.lent.TryLock() {
		t.Fatal("the shared cluster is in use: tests that share it must run in turn")
	}
	t.Cleanup(c.lent.Unlock)
	fresh := c.box == nil
	if fresh {
		c.box = up(t, options)
	}
	// Registered first, so that it runs once the test's processes and clients are gone.
	var k *Kafka
	t.Cleanup(func() {
		if k == nil || k.discard {
			c.takeDown()
		} else if err := heal(k); err != nil {
			t.Logf("replacing the shared cluster, which did not heal: %v", err)
			c.takeDown()
		}
	})
	k = attach(t, c.box)
	if fresh {
		k.discard = true
		// Left to Kafka, its brokers would differ from run to run.
		k.CreateTopic(offsetsTopic, Assignment{offsetsReplicas}, "cleanup.policy=compact")
		furnish(k)
		k.discard = false
	}
	return k
}

func (c *sharedCluster) takeDown() {
	if c.box != nil {
		if err := c.box.Down(); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
		c.box = nil
	}
}

func takeDownShared() {
	for _, cluster := range shared {
		cluster.takeDown()
	}
	large.takeDown()
}
