package sandbox

import (
	"errors"
	"fmt"
	"path"
	"slices"

	"example.com/kafka-pipekit/pkg/assign"
)

// Options describe a sandbox. Generation and Brokers are required.
type Options struct {
	Generation Generation
	Brokers    []assign.Broker
	// Release replaces the generation's usual release, say by OldRelease.
	Release string

	// Properties go to every broker and to the KRaft controller, and beat the
	// sandbox's own. BrokerProperties beat those, for one broker.
	Properties       Properties
	BrokerProperties map[assign.BrokerID]Properties
	// CoordinatorProperties go to the KRaft controller or ZooKeeper alone.
	CoordinatorProperties Properties

	LogDirs    int        // per broker; 0 means 1
	Chroot     string     // such as /kafka; ignored on KRaft
	Listeners  []Listener // besides PLAINTEXT, which brokers and the sandbox itself use
	JVMOptions []string   // for every server; a later -Xmx beats the sandbox's
	FormatArgs []string   // for kafka-storage.sh format, such as --add-scram; KRaft only

	// Detached lets the servers outlive this process.
	Detached bool
	// Progress, if set, hears about slow first-time steps.
	Progress func(message string) `json:"-"`

	// classLists is where a training run's JVMs record the classes they load.
	classLists string
}

// Properties are lines of a Java properties file, unescaped.
type Properties map[string]string

// Listener is an extra listener on every broker. It binds 127.0.0.1.
type Listener struct {
	Name     string // in upper case, such as SECURE
	Protocol string // PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL
	Host     string // the advertised host; 127.0.0.1 if empty
	// Advertised replaces a broker's whole advertised host:port, say by a proxy's.
	Advertised map[assign.BrokerID]string
}

// Brokers lists brokers without racks, for Options.
func Brokers(ids ...assign.BrokerID) []assign.Broker {
	brokers := make([]assign.Broker, len(ids))
	for i, id := range ids {
		brokers[i].ID = id
	}
	return brokers
}

// Check reports what is wrong with the options.
func (o *Options) Check() error {
	if o.Chroot != "" && (o.Chroot != path.Join("/", o.Chroot) || o.Chroot == "/") {
		return fmt.Errorf("%q is not a ZooKeeper path such as /kafka", o.Chroot)
	}
	if _, known := releases[o.Generation]; !known {
		return fmt.Errorf("there is no Kafka generation %d; choose 4, 3 or 2", o.Generation)
	}
	if len(o.Brokers) == 0 {
		return errors.New("a sandbox needs at least one broker")
	}
	if ids := o.BrokerIDs(); len(slices.Compact(slices.Sorted(slices.Values(ids)))) != len(ids) {
		return fmt.Errorf("brokers %s name an id twice", assign.FormatIDs(ids))
	}
	if o.portCount() > portsPerBlock {
		return fmt.Errorf("these brokers need %d ports, and a sandbox has %d", o.portCount(), portsPerBlock)
	}
	return nil
}

// BrokerIDs lists every broker, running or not.
func (o *Options) BrokerIDs() []assign.BrokerID {
	ids := make([]assign.BrokerID, len(o.Brokers))
	for i, broker := range o.Brokers {
		ids[i] = broker.ID
	}
	return ids
}

func (o *Options) portCount() int {
	return 1 + len(o.Brokers)*(1+len(o.Listeners))
}

func (o *Options) report(format string, args ...any) {
	if o.Progress != nil {
		o.Progress(fmt.Sprintf(format, args...))
	}
}
