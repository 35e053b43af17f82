package assign

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func readTestdata(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// meaning spells an assignment as expected.tsv does: orders:0=1,2;orders:1=2,3.
func meaning(doc *Document) string {
	var parts []string
	for _, p := range doc.Partitions {
		parts = append(parts, fmt.Sprintf("%s:%d=%s", p.Topic, p.Partition, FormatIDs(p.Replicas)))
	}
	return strings.Join(parts, ";")
}

func wantMeaning(t *testing.T, text, want string) (*Document, []string) {
	t.Helper()
	doc, notes, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("refused: %v", err)
	}
	if got := meaning(doc); got != want {
		t.Errorf("read %s, want %s", got, want)
	}
	return doc, notes
}

func wantRefusal(t *testing.T, text, pattern string) {
	t.Helper()
	doc, _, err := Parse([]byte(text))
	if err == nil {
		t.Fatalf("read %s, want a refusal", meaning(doc))
	}
	if !regexp.MustCompile("(?is)" + pattern).MatchString(err.Error()) {
		t.Errorf("refused with %q, want a match for %q", err, pattern)
	}
}

func canonical(t testing.TB, doc *Document) string {
	t.Helper()
	var out bytes.Buffer
	if err := doc.Write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// The expected values in expected.tsv are model-labelled.
func TestSamplesHoweverTheyAreSaved(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.TrimPrefix(text, "\ufeff"))
			return encoded
		}
	}
	lineEnds := func(end string) func(string) string { return strings.NewReplacer("\r\n", end, "\n", end).Replace }
	savings := map[string]func(string) string{
		"as it is":        strings.Clone,
		"CRLF":            lineEnds("\r\n"),
		"CR":              lineEnds("\r"),
		"byte-order mark": func(text string) string { return "\ufeff" + text },
		"UTF-16LE":        utf16(unicode.LittleEndian),
		"UTF-16BE":        utf16(unicode.BigEndian),
		"spaces for tabs": strings.NewReplacer("\t", "    ").Replace,
		"from a web page": strings.NewReplacer("\t", "\u00a0 \u00a0").Replace,
		"in colour":       strings.NewReplacer("opic", "\x1b[01;31m\x1b[Kopic\x1b[m\x1b[K").Replace,
		"trimmed":         strings.TrimSpace,
	}
	for _, row := range strings.Split(strings.TrimSpace(readTestdata(t, "inputs/expected.tsv")), "\n")[1:] {
		columns := strings.Split(row, "\t")
		file, verdict, want, pattern := columns[0], columns[1], columns[2], columns[3]
		for name, save := range savings {
			t.Run(file+"/"+name, func(t *testing.T) {
				if text := save(readTestdata(t, "inputs/"+file)); verdict == "reject" {
					wantRefusal(t, text, pattern)
				} else if strings.HasSuffix(text, "Removing Replicas:") { // just as if it were cut there
					wantRefusal(t, text, "no line end")
				} else {
					wantMeaning(t, text, want)
				}
			})
		}
	}
}

// No cut may pass for a shorter plan, except between the topics of a
// description or the rows of one without headers, where it leaves no trace.
func TestNoCutGivesAShorterPlan(t *testing.T) {
	for _, file := range []string{
		"json-no-version.json", "json-comments-bom-crlf.json", "json-trailing-comma.json", "kcat-metadata.json",
		"generate-4.x-real-logdirs.txt", "execute-0.8-two-documents.txt", "execute-terminal-wrapped.txt",
		"describe-2.4-pasted-spaces.txt", "describe-4.x-elr-empty-isr.txt", "describe-2.6-move-in-flight.txt",
	} {
		text := readTestdata(t, "inputs/"+file)
		whole, _, err := Parse([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		for end := range len(text) {
			if doc, _, err := Parse([]byte(text[:end])); err == nil && meaning(doc) != meaning(whole) {
				t.Errorf("%s cut after %q read as %s", file, text[:end], meaning(doc))
			}
		}
	}
}
