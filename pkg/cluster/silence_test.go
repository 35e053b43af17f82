package cluster

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestInquiriesShareOneTimeoutAtASilentBroker(t *testing.T) {
	const whole = 30 * time.Second
	s := silences{timeout: whole, byAddress: map[string]silence{}}
	at := func(second int64) time.Time { return time.Unix(1e9+second, 0) }
	want := func(why, address string, request kmsg.Key, second int64, patience time.Duration) {
		t.Helper()
		if got := s.patience(address, request, at(second)); got != patience {
			t.Errorf("%s: %s, want %s", why, got, patience)
		}
	}
	want("at first", "a", kmsg.Fetch, 0, whole)
	s.unanswered("a", at(0), at(12))
	want("what is left", "a", kmsg.ListGroups, 12, 18*time.Second)
	s.unanswered("a", at(12), at(30))
	want("nothing is left", "a", kmsg.ListOffsets, 31, 500*time.Millisecond)
	want("another broker", "b", kmsg.ListOffsets, 31, whole)
	want("a change", "a", kmsg.IncrementalAlterConfigs, 31, whole)
	want("the read before an undo", "a", kmsg.DescribeConfigs, 31, whole)
	want("after a gap", "a", kmsg.ListOffsets, 40, whole)
	s.unanswered("a", at(31), at(60))
	want("after twice the timeout", "a", kmsg.ListOffsets, 61, whole)
	s.unanswered("a", at(61), at(91))
	s.answered("a")
	want("after an answer", "a", kmsg.ListOffsets, 92, whole)
}
