package harness

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"example.com/kafka-pipekit/test/sandbox"
)

// Kafka is a cluster in the hands of one test, and a shell pointed at it.
type Kafka struct {
	*Shell
	Sandbox    *sandbox.Sandbox
	Generation sandbox.Generation

	discard bool
}

func attach(t testing.TB, box *sandbox.Sandbox) *Kafka {
	t.Helper()
	shell := NewShell(t)
	path := "PATH=" + box.ScriptDir() + ":" + shell.Getenv("PATH")
	shell = shell.WithEnv(box.Env()...).WithEnv(path)
	if _, benchmark := t.(*testing.B); !benchmark {
		shell = shell.WithEnv(box.QuickScriptEnv()...)
	}
	return &Kafka{Shell: shell, Sandbox: box, Generation: box.Generation}
}

// For returns the same cluster and directory for a subtest, so that failures are its own.
func (k *Kafka) For(t testing.TB) *Kafka {
	shell := *k.Shell
	shell.t = t
	return &Kafka{Shell: &shell, Sandbox: k.Sandbox, Generation: k.Generation}
}

// Discard has a shared cluster replaced after this test, rather than healed.
func (k *Kafka) Discard() { k.discard = true }

// Stock runs a stock script that must exit 0, adding the address flag that this
// generation's script takes.
func (k *Kafka) Stock(script string, args ...string) Result {
	k.t.Helper()
	address := []string{"--bootstrap-server", k.Bootstrap()}
	if k.Generation == sandbox.Kafka2 {
		switch script {
		case "kafka-reassign-partitions.sh", "kafka-configs.sh":
			address = []string{"--zookeeper", k.Sandbox.ZooKeeper()}
		case "kafka-console-producer.sh":
			address[0] = "--broker-list"
		}
	}
	switch script {
	case "zookeeper-shell.sh":
		address = []string{k.Sandbox.ZooKeeper()}
	case "kafka-cluster.sh": // its subcommand comes first
		return k.Run(script, slices.Concat(args, address)...).OK()
	}
	return k.Run(script, slices.Concat(address, args)...).OK()
}

// Bootstrap lists the live brokers' addresses. KAFKA_BOOTSTRAP_SERVER lists all.
func (k *Kafka) Bootstrap() string {
	var addresses []string
	for _, id := range k.Sandbox.Live() {
		addresses = append(addresses, k.Sandbox.Address(id))
	}
	return strings.Join(addresses, ",")
}

// Stop shuts brokers down gracefully, and waits until the cluster has noticed.
func (k *Kafka) Stop(ids ...int32) {
	k.t.Helper()
	must(k.t, k.Sandbox.Stop(context.Background(), ids...))
}

// Kill is Stop by SIGKILL.
func (k *Kafka) Kill(ids ...int32) {
	k.t.Helper()
	must(k.t, k.Sandbox.Kill(context.Background(), ids...))
}

// StartBrokers starts brokers together, and waits until the cluster lists them.
func (k *Kafka) StartBrokers(ids ...int32) {
	k.t.Helper()
	must(k.t, k.Sandbox.Start(context.Background(), ids...))
}

// Pause freezes brokers and returns at once, before the cluster has noticed.
func (k *Kafka) Pause(ids ...int32) {
	k.t.Helper()
	must(k.t, k.Sandbox.Pause(ids...))
}

// Resume undoes Pause.
func (k *Kafka) Resume(ids ...int32) {
	k.t.Helper()
	must(k.t, k.Sandbox.Resume(context.Background(), ids...))
}

// Wipe empties the disks of stopped brokers.
func (k *Kafka) Wipe(ids ...int32) {
	k.t.Helper()
	must(k.t, k.Sandbox.Wipe(ids...))
}

// ChangeController restarts the KRaft controller, or has another broker take over.
func (k *Kafka) ChangeController() {
	k.t.Helper()
	must(k.t, k.Sandbox.ChangeController(context.Background()))
}

// Client returns a franz-go client that is closed when the test ends. It
// produces to the partition named in each record.
func (k *Kafka) Client(options ...kgo.Opt) *kgo.Client {
	k.t.Helper()
	client, err := k.newClient(options...)
	must(k.t, err)
	k.t.Cleanup(client.Close)
	return client
}

// Admin returns a kadm client that is closed when the test ends.
func (k *Kafka) Admin() *kadm.Client {
	k.t.Helper()
	return kadm.NewClient(k.Client())
}

func (k *Kafka) newClient(options ...kgo.Opt) (*kgo.Client, error) {
	if k.Bootstrap() == "" {
		return nil, errNoBroker
	}
	versions := kversion.Stable()
	if k.Generation == sandbox.Kafka2 {
		// In mid-move Kafka 2.3's Metadata has a stale leader epoch, for which the
		// leader then fences the client (KAFKA-9212). Version 6 has no epochs.
		versions.SetMaxKeyVersion(kmsg.Metadata.Int16(), 6)
	}
	return kgo.NewClient(append([]kgo.Opt{
		kgo.MaxVersions(versions),
		kgo.SeedBrokers(strings.Split(k.Bootstrap(), ",")...),
		kgo.MetadataMinAge(50 * time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 50 * time.Millisecond }),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ProducerLinger(0),
		kgo.DisableClientMetrics(),
	}, options...)...)
}

var errNoBroker = errors.New("no broker is live")

// administer makes one attempt on a new client, which has nothing stale in its cache.
func (k *Kafka) administer(act func(context.Context, *kadm.Client) error) error {
	client, err := k.newClient()
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), Patience/4)
	defer cancel()
	return act(ctx, kadm.NewClient(client))
}

func (k *Kafka) insist(act func(context.Context, *kadm.Client) error) {
	k.t.Helper()
	Eventually(k.t, func() error { return k.administer(act) })
}
