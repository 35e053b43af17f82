package assign

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// largeDocument spans several batches, so that it is read on several cores.
func largeDocument() *Document {
	doc := &Document{ClusterID: "q1Sh", Brokers: []Broker{{ID: 1, Rack: "a"}}}
	for i := range 6*batchSize + 17 {
		doc.Partitions = append(doc.Partitions, Partition{
			TopicPartition: TopicPartition{fmt.Sprintf("topic-%04d", i/50), int32(i % 50)},
			Replicas:       []BrokerID{BrokerID(i), BrokerID(i + 1)},
			LogDirs:        []string{AnyLogDir, fmt.Sprint("/srv/", i%3)},
		})
	}
	return doc
}

func TestConsumeKeepsNothingOfWhatItDiscards(t *testing.T) {
	want := canonical(t, largeDocument())
	for _, text := range []string{want, "// edited\n" + want, "\ufeff" + want} {
		data, err := ReadAll(iotest.HalfReader(strings.NewReader(text)))
		if err != nil {
			t.Fatal(err)
		}
		doc, _, err := Consume(data)
		if clear(data); err != nil || canonical(t, doc) != want {
			t.Errorf("the document changed on its way (%v)", err)
		}
	}
}

func TestFaultsInALargeFileKeepTheirLinesAndOrder(t *testing.T) {
	lines := strings.Split(canonical(t, largeDocument()), "\n")
	want := "23 problems:"
	for i := range 23 {
		at := 999 + i*1050
		lines[at] = strings.Replace(lines[at], `"replicas":[`, `"replicas":[true,`, 1)
		if i < screenful {
			want += fmt.Sprintf("\n  line %d, topic-%04d-48: \"replicas\": true is not a whole number", at+1, at/50)
		}
	}
	if _, _, err := Consume([]byte(strings.Join(lines, "\n"))); err == nil || err.Error() != want+"\n  and 3 more" {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestARepeatIsFoundAtEverySeam(t *testing.T) {
	count := len(largeDocument().Partitions)
	for _, seam := range []int{1, batchSize, count / 4, count / 3, count / 2, count - 1} {
		doc := largeDocument()
		doc.Partitions[seam] = doc.Partitions[seam-1]
		wantRefusal(t, canonical(t, doc), doc.Partitions[seam].String()+" is listed twice")
	}
}

func TestSortAgreesWithAPlainStableSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for size := range 200 {
		doc := new(Document)
		for i := range size {
			name := TopicPartition{fmt.Sprint("t", random.IntN(12)), random.Int32N(14) - 2}
			doc.Partitions = append(doc.Partitions, Partition{TopicPartition: name, Replicas: []BrokerID{BrokerID(i)}})
		}
		want := &Document{Partitions: slices.Clone(doc.Partitions)}
		slices.SortStableFunc(want.Partitions, func(a, b Partition) int { return a.Compare(b.TopicPartition) })
		if before := meaning(doc); canonical(t, doc) != canonical(t, want) || meaning(doc) != before {
			t.Fatalf("Write must sort, and leave its document alone: %s", before)
		}
		if doc.Sort(); meaning(doc) != meaning(want) {
			t.Fatalf("sorted to %s, want %s", meaning(doc), meaning(want))
		}
	}
}

// endless claims to fill every buffer, and so takes no memory.
type endless struct{}

func (endless) Read(buffer []byte) (int, error) { return len(buffer), nil }

func TestReadAllRefusesTooMuchAndPassesOnErrors(t *testing.T) {
	if _, err := ReadAll(endless{}); !errors.Is(err, errTooLarge) {
		t.Errorf("an endless pipe: %v", err)
	}
	sparse, err := os.Create(filepath.Join(t.TempDir(), "sparse"))
	if err != nil {
		t.Fatal(err)
	}
	defer sparse.Close()
	if err := sparse.Truncate(MaxInputBytes + 1); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadAll(sparse); !errors.Is(err, errTooLarge) {
		t.Errorf("a large file: %v", err)
	}
	for _, size := range []int64{10, 2 * smallInput} {
		broken := io.MultiReader(io.LimitReader(endless{}, size), iotest.ErrReader(io.ErrUnexpectedEOF))
		if _, err := ReadAll(broken); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("a read error after %d bytes: %v", size, err)
		}
	}
}

func TestLimitsOnCounts(t *testing.T) {
	wantRefusal(t, strings.Repeat("x\n", maxProseLines+1), "line 100001 is past the limit")
	wantRefusal(t, `{"partitions":[`+strings.Repeat("{},", MaxPartitions)+"{}]}", "limit of 5000000 partitions")
}

func TestConsumeUnsortedFindsARepeatAnywhere(t *testing.T) {
	lines := strings.Split(canonical(t, largeDocument()), ",\n")
	entries := lines[1 : len(lines)-1]
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(entries), func(i, j int) { entries[i], entries[j] = entries[j], entries[i] })
	doc, _, err := ConsumeUnsorted([]byte(strings.Join(lines, ",\n")))
	if err != nil || canonical(t, doc) != canonical(t, largeDocument()) {
		t.Fatalf("the document changed on its way (%v)", err)
	}
	for _, at := range []int{1, batchSize, len(entries) - 1} {
		text := strings.Replace(strings.Join(lines, ",\n"), entries[at], entries[0], 1)
		if _, _, err := ConsumeUnsorted([]byte(text)); err == nil || !strings.HasSuffix(err.Error(), " is listed twice; remove the duplicate") {
			t.Errorf("a repeat at entry %d: got %v", at, err)
		}
	}
}
