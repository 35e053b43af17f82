package cluster

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestInternalTopicsThatBrokersDoNotFlag(t *testing.T) {
	want := map[string]bool{"__remote_log_metadata": true, JournalTopic: true, "_schemas": false, "orders": false}
	reply := &kmsg.MetadataResponse{}
	for name := range want {
		reply.Topics = append(reply.Topics, kmsg.MetadataResponseTopic{Topic: &name})
	}
	state := stateOf(kmsg.NewPtrMetadataRequest(), reply, AllTopics)
	for name, internal := range want {
		if state.Topic(name).Internal != internal {
			t.Errorf("%s: internal is not %t", name, internal)
		}
	}
}
