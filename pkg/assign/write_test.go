package assign

import (
	"strings"
	"testing"
)

func TestCanonicalFilesPassThroughUnchanged(t *testing.T) {
	for _, text := range []string{
		`{"version":1,"cluster_id":"q1Sh","brokers":[{"id":1,"rack":"a"},{"id":2,"rack":"b"},{"id":3,"down":true},{"id":9,"rack":"c"}],"partitions":[
{"topic":"orders","partition":0,"replicas":[1,3,2],"leader":1,"isr":[1,2],"size":52428800},
{"topic":"orders","partition":1,"replicas":[3],"log_dirs":["/srv/a"],"leader":-1,"isr":[],"size":0}
]}`,
		`{"version":1,"cluster_id":"q1Sh","changes_only":true,"partitions":[
{"topic":"orders","partition":0,"replicas":[1,9,2],"from":[1,3,2],"size":52428800}
]}`,
		"{\"version\":1,\"partitions\":[\n]}",
		"{\"version\":1,\"partitions\":[\n{\"topic\":\"a\",\"partition\":0}\n]}",
		"{\"version\":1,\"topics\":[\n{\"topic\":\"a\"},\n{\"topic\":\"b\"}\n]}",
	} {
		scope, _, err := ParseScope([]byte(text))
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		var out strings.Builder
		if err := scope.Write(&out); err != nil || out.String() != text+"\n" {
			t.Errorf("wrote %s (%v), want %s", &out, err, text)
		}
	}
}
