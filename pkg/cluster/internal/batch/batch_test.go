package batch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/segmentio/kafka-go/compress"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var (
	sample = []Record{{[]byte("a"), []byte("1")}, {[]byte("b"), nil}, {[]byte("c"), []byte("3")}}
	codecs = []codec{gzipCodec, snappyCodec, lz4Codec, zstdCodec}
)

// rewritten encodes the sample as a broker would have stored it after edit.
func rewritten(t testing.TB, edit func(*kmsg.RecordBatch)) []byte {
	t.Helper()
	encoded, err := Encode(sample)
	var batch kmsg.RecordBatch
	if err = errors.Join(err, batch.ReadFrom(encoded)); err != nil {
		t.Fatal(err)
	}
	edit(&batch)
	return sealed(batch.AppendTo(nil))
}

// sealed mends the length and checksum, which anyone can do for a forged batch.
func sealed(batch []byte) []byte {
	binary.BigEndian.PutUint32(batch[lengthAt:], uint32(len(batch)-lengthEnd))
	if batch[magicAt] < 2 {
		binary.BigEndian.PutUint32(batch[lengthEnd:], crc32.ChecksumIEEE(batch[magicAt:]))
	} else {
		binary.BigEndian.PutUint32(batch[17:], crc32.Checksum(batch[21:], crc32.MakeTable(crc32.Castagnoli)))
	}
	return batch
}

func compressed(t testing.TB, c codec, plain []byte) []byte {
	t.Helper()
	var out bytes.Buffer
	writer := compress.Compression(c).Codec().NewWriter(&out)
	_, err := io.Copy(writer, bytes.NewReader(plain))
	if err = errors.Join(err, writer.Close()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func oldMessages(t testing.TB, c codec) (set []byte) {
	for i, record := range sample {
		set = append(set, sealed((&kmsg.MessageV1{Offset: int64(i), Magic: 1, Key: record.Key, Value: record.Value}).AppendTo(nil))...)
	}
	if c == uncompressed {
		return set
	}
	return sealed((&kmsg.MessageV1{Offset: 2, Magic: 1, Attributes: int8(c), Value: compressed(t, c, set)}).AppendTo(nil))
}

func storedForms(t testing.TB) [][]byte {
	forms := [][]byte{rewritten(t, func(*kmsg.RecordBatch) {}), oldMessages(t, uncompressed), oldMessages(t, gzipCodec)}
	for _, c := range codecs {
		forms = append(forms, rewritten(t, func(b *kmsg.RecordBatch) { b.Attributes, b.Records = int16(c), compressed(t, c, b.Records) }))
	}
	return forms
}

func TestEveryStoredFormIsReadFromTheWantedOffset(t *testing.T) {
	for i, stored := range storedForms(t) {
		cutShort := stored[:magicAt+2]
		d := Decoder{Next: 1}
		if err := d.Decode(slices.Concat(stored, cutShort)); err != nil || d.Next != 3 || !cmp.Equal(d.Records, sample[1:]) {
			t.Errorf("form %d: %q, next %d, %v", i, d.Records, d.Next, err)
		}
		if err := d.Decode(cutShort); err == nil {
			t.Errorf("form %d: no error without a whole batch", i)
		}
		stored[len(stored)-1] ^= 1
		if err := new(Decoder).Decode(stored); !errors.Is(err, errDamaged) {
			t.Errorf("form %d with a flipped bit: %v", i, err)
		}
	}
}

func TestReadingGoesOnPastCompactedRecords(t *testing.T) {
	var d Decoder
	if err := d.Decode(rewritten(t, func(b *kmsg.RecordBatch) { b.FirstOffset, b.LastOffsetDelta = 10, 7 })); err != nil || d.Next != 18 || !cmp.Equal(d.Records, sample) {
		t.Errorf("%q, next %d, %v", d.Records, d.Next, err)
	}
}

func TestForgedBatchesAllocateLittle(t *testing.T) {
	manyHeaders := binary.AppendVarint([]byte{20, 0, 0, 0, 1, 1}, math.MaxInt32)
	forgeries := [][]byte{
		rewritten(t, func(b *kmsg.RecordBatch) { b.NumRecords = math.MaxInt32 }),
		rewritten(t, func(b *kmsg.RecordBatch) { b.Records = binary.AppendVarint(nil, math.MaxInt64) }),
		rewritten(t, func(b *kmsg.RecordBatch) { b.Records = manyHeaders }),
		rewritten(t, func(b *kmsg.RecordBatch) {
			b.Attributes, b.Records = int16(snappyCodec), binary.AppendUvarint(nil, math.MaxInt32)
		}),
	}
	zeros := make([]byte, 10*maxBatch)
	for _, c := range codecs {
		forgeries = append(forgeries, rewritten(t, func(b *kmsg.RecordBatch) { b.Attributes, b.Records = int16(c), compressed(t, c, zeros) }))
	}
	for i, forged := range forgeries {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := new(Decoder).Decode(forged)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; err == nil || allocated > 5*maxBatch {
			t.Errorf("forgery %d: %d bytes allocated, error %v", i, allocated, err)
		}
	}
	if err := (&Decoder{kept: maxLog}).Decode(storedForms(t)[0]); !errors.Is(err, errLogTooLong) {
		t.Errorf("past the limit of a log: %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	for _, stored := range storedForms(f) {
		f.Add(stored)
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		if len(stored) > 21 {
			stored = sealed(slices.Clone(stored))
		}
		var d Decoder
		if err := d.Decode(stored); err == nil && d.Next <= 0 {
			t.Errorf("no error, and no progress: next is %d", d.Next)
		}
	})
}
