package assign

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const entry = `{"topic":"t","partition":0,"replicas":[1,2]}`

func plan(entries ...string) string {
	return `{"partitions":[` + strings.Join(entries, ",\n") + `]}`
}

// with adds keys to the good entry.
func with(keys string) string { return plan(strings.TrimSuffix(entry, "}") + "," + keys + "}") }

func replicas(list string) string { return plan(`{"topic":"t","partition":0,"replicas":` + list + `}`) }

func TestJSONAsPeopleTypeIt(t *testing.T) {
	for name, text := range map[string]string{
		"spread out":             "\n\n{ \"partitions\" :\n[ {\n\"replicas\" : [\n1 ,\n\t2\n] , \"partition\" : 0\n, \"topic\":\"t\" } ] }\n\n",
		"quoted version":         `{"version":"1","partitions":[` + entry + `]}`,
		"quoted and padded ids":  replicas(`["01"," 2"]`),
		"from a spreadsheet":     `{"version":1.0,"partitions":[{"topic":"t","partition":0.0,"replicas":[1.0,2.0]}]}`,
		"escapes":                plan(`{"t\u006fpic":"\u0074","partition":0,"replicas":[1,2]}`),
		"trailing commas":        `{"partitions":[{"topic":"t","partition":0,"replicas":[1,2,],},],}`,
		"hash after an entry":    "{\"partitions\":[ # it's \"odd [\n" + entry + ", # was 1,3\n]}",
		"hash in a comment":      "{\"partitions\":[ /* #1 */ " + entry + "]}",
		"brackets in a comment":  "{\"partitions\":[ // ]}\n" + entry + "]}",
		"old plan commented out": "/*\n" + replicas("[7]") + "\n*/\n// " + replicas("[8]") + "\n" + plan(entry) + " // done",
		"between prompts":        "$ cat plan.json\n" + plan(entry) + "[ops@host ~]$ ",
		"fenced":                 "Here is the plan:\n```json\n" + plan(entry) + "\n```\n",
		"DOS end of file":        plan(entry) + "\r\n\x1a",
		"unknown keys":           with(`"evidence":{"topic":"x","replicas":[{"size":"]"}],"report":1},"note":"a \"#\" // b"`),
		"nulls":                  with(`"leader":null,"isr":null,"size":null,"from":null,"log_dirs":null`),
	} {
		t.Run(name, func(t *testing.T) {
			doc, _ := wantMeaning(t, text, "t:0=1,2")
			want := &Document{Partitions: []Partition{{TopicPartition: TopicPartition{Topic: "t"}, Replicas: []BrokerID{1, 2}}}}
			if diff := cmp.Diff(want, doc); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestBadJSONIsRefusedWithPlaceAndCause(t *testing.T) {
	for _, c := range [][2]string{
		{replicas("[1.5]"), `line 1, t-0: "replicas": 1.5 is not a whole number`},
		{replicas("[1e0]"), "not a whole number"},
		{replicas("[true]"), "not a whole number"},
		{replicas("[null]"), "not a whole number"},
		{replicas(`["1,2"]`), "not a whole number"},
		{replicas("[[1]]"), "not a whole number"},
		{replicas("[4294967299]"), "does not fit in 32 bits"},
		{replicas("[2147483648]"), "does not fit in 32 bits"},
		{replicas("[-1]"), "t-0 has the negative broker id -1"},
		{replicas("3"), "3 is not a list"},
		{replicas("null"), "null is not a list"},
		{replicas("[1 2]"), "line 1, column 57"},
		{replicas("[1,,2]"), "invalid JSON"},
		{replicas("[010]"), "invalid JSON"},
		{replicas("[" + strings.Repeat("1,", 2000) + "1]"), "limit of 1000 brokers"},
		{with(`"replicas":[3]`), `"replicas": the key is given twice`},
		{with(`"size":-1`), "negative size"},
		{with(`"leader":-2`), "leader -2"},
		{with(`"from":[]`), `empty "from"`},
		{with(`"isr":[1,1]`), "twice in isr"},
		{with(`"log_dirs":"any"`), "not a list of directories"},
		{with(`"log_dirs":["/a\u001b[2J","any"]`), "neither a directory"},
		{with(`"x":` + strings.Repeat("[", 70) + strings.Repeat("]", 70)), "limit of 64 levels"},
		{`{"x":"]]]]","y":` + strings.Repeat("[", 1_000_000), "limit of 64 levels"},
		{plan(entry, `{"partition":1,"replicas":[1]}`), `line 2, entry 2 of "partitions": an entry needs a "topic"`},
		{plan(`{"topic":"t","replicas":[1]}`), `needs a "topic" and a "partition"`},
		{plan(`{"topic":"t","partition":null,"replicas":[1]}`), "null is not a whole number"},
		{plan(`{"topic":"t","partition":-1,"replicas":[1]}`), "negative partition"},
		{plan(`{"topic":7,"partition":0,"replicas":[1]}`), "7 is not a string"},
		{plan(`{"topic":"a;rm","partition":0,"replicas":[1]}`), `contains ';'`},
		{plan(`{"topic":"t","partition":0}`), "election file"},
		{plan(entry, `{"topic":"t","partition":1,"replica":[1]}`), `t-1 has no "replicas"`},
		{plan(entry, entry), "t-0 is listed twice"},
		{plan(entry, "7"), "entry 2"},
		{plan(entry + "\n" + entry), "line 2, column 1"},
		{plan(entry) + "\n" + plan(entry), "several JSON objects, at lines 1 and 2"},
		{plan(entry) + plan(entry), "several JSON objects"},
		{plan(entry) + ",\n" + entry + "]}", "bracket is misplaced"},
		{entry + "\n]}", "start is cut off"},
		{"[" + entry + "]", "outside"},
		{entry, `no "partitions" list`},
		{`{}`, `no "partitions" list`},
		{`null`, "not an assignment"},
		{`{"partitions":null}`, "null is not a list"},
		{`{"partitions":{"0":[1,2]}}`, "not a list"},
		{`{"partitions":[],"partitions":[` + entry + `]}`, "given twice"},
		{`{"version":2,"partitions":[]}`, "only version 1"},
		{`{"partitions":[],"report":"status"}`, "is a report"},
		{`{"topics":[{"topic":"t"}]}`, "lists topics to move"},
		{`{"changes_only":"no","partitions":[]}`, "not true or false"},
		{`{"cluster_id":"a\u202e","partitions":[]}`, "unprintable"},
		{`{"brokers":[{"id":1,"rack":"\u009b"}],"partitions":[]}`, "unprintable"},
		{`{"brokers":[{"id":1},{"id":1}],"partitions":[]}`, "broker 1 twice"},
		{`{"brokers":[{"rack":"a"}],"partitions":[]}`, `entry 1 of "brokers": "id": missing`},
		{`{'partitions':[]}`, "double quotes"},
		{"{\"partitions\":[{\"topic\":\"a\nb\"}]}", "line 1.*wrapped"},
		{"{\"partitions\":[ /* " + entry + "]}", "invalid JSON"},
		{"/* " + plan(entry), "never ends"},
		{"# nothing\n", "empty apart from comments"},
		{"{\x00\"\x00", "UTF-16 without a byte-order mark"},
	} {
		t.Run(c[1], func(t *testing.T) { wantRefusal(t, c[0], c[1]) })
	}
}

func TestUnknownIsNeverZero(t *testing.T) {
	doc, _ := wantMeaning(t, plan(entry, `{"topic":"t","partition":1,"replicas":[9],"leader":0,"isr":[],"size":0}`), "t:0=1,2;t:1=9")
	if p := doc.Partitions[0]; p.Leader.Known || p.ISR != nil || p.Size.Known {
		t.Errorf("missing keys read as %+v", p.ISR)
	}
	if p := doc.Partitions[1]; p.Leader != Known[BrokerID](0) || p.ISR == nil || p.Size != Known[int64](0) {
		t.Errorf("zeros read as %v, %v, %v", p.Leader, p.ISR, p.Size)
	}
}

func TestAppendingToOneListLeavesTheNextAlone(t *testing.T) {
	doc, _ := wantMeaning(t, plan(entry, `{"topic":"t","partition":1,"replicas":[3]}`), "t:0=1,2;t:1=3")
	doc.Partitions[0].Replicas = append(doc.Partitions[0].Replicas, 9)
	if got := meaning(doc); got != "t:0=1,2,9;t:1=3" {
		t.Error(got)
	}
}

func TestRepairsAndChoicesAreNoted(t *testing.T) {
	for file, want := range map[string]string{
		"json-no-version.json":            "",
		"json-trailing-comma.json":        "trailing commas",
		"json-smart-quotes.json":          "typographic quotes",
		"json-logdirs-any-too-short.json": "log_dirs",
		"generate-4.x-real-logdirs.txt":   "took the proposal",
		"execute-0.8-two-documents.txt":   "took the rollback",
		"execute-terminal-wrapped.txt":    "joined the wrapped lines",
		"describe-2.6-move-in-flight.txt": "took the target",
		"kcat-metadata.json":              "taken not to be in mid-move",
		"describe-0.8.0-lowercase.txt":    "no topic headers",
		"describe-4.x-elr-empty-isr.txt":  "",
	} {
		_, notes, err := Parse([]byte(readTestdata(t, "inputs/"+file)))
		if got := strings.Join(notes, "\n"); err != nil || !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: noted %q (%v), want %q", file, got, err, want)
		}
	}
}
