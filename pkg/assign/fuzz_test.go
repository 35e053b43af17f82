package assign

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func addSamples(f *testing.F, patterns ...string) {
	for _, pattern := range patterns {
		files, err := filepath.Glob(filepath.Join("testdata", pattern))
		if err != nil || len(files) == 0 {
			f.Fatalf("no samples match %s: %v", pattern, err)
		}
		for _, file := range files {
			f.Add([]byte(readTestdata(f, strings.TrimPrefix(file, "testdata"))))
		}
	}
}

func wantHarmless(t *testing.T, texts []string, err error) {
	t.Helper()
	if err != nil {
		texts = append(texts, err.Error())
	}
	for _, text := range texts {
		if strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
			t.Errorf("%q could control a terminal", text)
		}
	}
}

// wantRoundTrip holds for any input: it is refused in harmless words, or it
// prints as strict JSON that reads back the same and needs no repair.
func wantRoundTrip(t *testing.T, data []byte) {
	scope, notes, err := ParseScope(data)
	if wantHarmless(t, notes, err); err != nil {
		return
	}
	var out bytes.Buffer
	if err := scope.Write(&out); err != nil || !json.Valid(out.Bytes()) {
		t.Fatalf("wrote %s: %v", &out, err)
	}
	wantHarmless(t, []string{out.String()}, nil)
	again, notes, err := ParseScope(out.Bytes())
	if diff := cmp.Diff(scope, again, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(Document{}, "Moving")); err != nil || len(notes) > 0 || diff != "" {
		t.Fatalf("%s read back with %v, %q, %s", &out, err, notes, diff)
	}
}

func FuzzJSON(f *testing.F) {
	addSamples(f, "inputs/*.json", "*.json")
	f.Add([]byte(`{"cluster_id":"q","changes_only":true,"brokers":[{"id":1,"rack":"é","down":true}],` + with(`"from":[3],"leader":-1,"isr":[],"size":5`)[1:]))
	f.Fuzz(wantRoundTrip)
}

func FuzzTerminalText(f *testing.F) {
	addSamples(f, "inputs/*.txt")
	f.Fuzz(wantRoundTrip)
}

func FuzzLogDirs(f *testing.F) {
	addSamples(f, "log-dirs.txt")
	f.Fuzz(func(t *testing.T, data []byte) {
		sizes, notes, err := ParseLogDirs(data)
		wantHarmless(t, notes, err)
		for name, size := range sizes {
			if size < 0 || name.Partition < 0 {
				t.Errorf("%q has the size %d", name, size)
			}
		}
	})
}

// The quick reader of id lists and the one for flags must agree.
func FuzzBrokerLists(f *testing.F) {
	for _, seed := range []string{"1,2,3", " 010 , 2147483647", "2147483648", "1,,2", "1:a,2:b", "1 2", "-0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ids, err := ParseBrokerIDs(text)
		quick, ok := new(store).plainIDs(text)
		if ok && len(quick) > 0 && !strings.ContainsFunc(text, unicode.IsControl) && (err != nil || !cmp.Equal(ids, quick)) {
			t.Errorf("%q is %v and %v (%v)", text, quick, ids, err)
		}
		if brokers, err := ParseBrokers(text); err == nil && len(brokers) != strings.Count(text, ",")+1 {
			t.Errorf("%q is %v", text, brokers)
		}
	})
}
