package wire

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// ErrUnsupported means that the broker is too old, or too new, for a request.
var ErrUnsupported = errors.New("not supported by this broker")

type versionRange struct{ min, max int16 }

// spoken holds the requests for which only some versions will do: the later
// ones name topics by id or change shape, the earlier ones mean something else.
var spoken = map[kmsg.Key]versionRange{
	kmsg.Produce:         {3, 12},
	kmsg.Fetch:           {4, 12},
	kmsg.ListOffsets:     {1, 9},
	kmsg.Metadata:        {1, 12}, // 0 hides dead replicas
	kmsg.OffsetCommit:    {2, 9},  // 0 writes to ZooKeeper
	kmsg.OffsetFetch:     {1, 9},
	kmsg.FindCoordinator: {0, 4},
	kmsg.ElectLeaders:    {0, 2},
	kmsg.DescribeLogDirs: {0, 5},
}

// Version is the version at which a request would be sent, or -1 if there is none.
func (c *Conn) Version(key kmsg.Key) int16 {
	theirs, offered := c.offered[key]
	ours, limited := spoken[key]
	if !limited {
		ours.max = key.Request().MaxVersion()
	}
	version := min(theirs.max, ours.max)
	if !offered || version < max(theirs.min, ours.min) {
		return -1
	}
	return version
}

// AtLeast wraps a request whose meaning depends on a field that older versions
// would drop silently, such as the type of an election.
type AtLeast struct {
	kmsg.Request
	Version int16
}

func (c *Conn) chooseVersion(request kmsg.Request) error {
	key := kmsg.Key(request.Key())
	version, needed := c.Version(key), int16(0)
	if demanding, ok := request.(AtLeast); ok {
		needed = demanding.Version
	}
	if version < needed {
		return Permanent{fmt.Errorf("%s is %w", key.Name(), ErrUnsupported)}
	}
	request.SetVersion(version)
	return nil
}
