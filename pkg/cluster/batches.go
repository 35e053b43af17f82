package cluster

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/segmentio/kafka-go/protocol"
)

// sizePrefix is the length that kafka-go keeps in front of a set of batches.
const sizePrefix = 4

func encodeBatch(records []Record) ([]byte, error) {
	encoded := make([]protocol.Record, len(records))
	for i, record := range records {
		encoded[i] = protocol.Record{Time: time.Now(), Key: protocol.NewBytes(record.Key), Value: protocol.NewBytes(record.Value)}
	}
	var batch bytes.Buffer
	if _, err := (&protocol.RecordSet{Version: 2, Records: protocol.NewRecordReader(encoded...)}).WriteTo(&batch); err != nil {
		return nil, err
	}
	return batch.Bytes()[sizePrefix:], nil
}

// decodeBatches hands the library one batch at a time, because it drops the
// error of any but the first, and cannot tell where a compacted batch ends.
func decodeBatches(batches []byte, from int64, records []Record) ([]Record, int64, error) {
	const lengthAt, lengthEnd, magicAt, lastDeltaAt, lastDeltaEnd = 8, 12, 16, 23, 27
	next := from
	for len(batches) >= lastDeltaEnd {
		size := lengthEnd + int(binary.BigEndian.Uint32(batches[lengthAt:]))
		if size > len(batches) || size < lastDeltaEnd { // brokers cut the last one short
			break
		}
		batch := batches[:size]
		last := int64(binary.BigEndian.Uint64(batch))
		if batch[magicAt] >= 2 {
			last += int64(binary.BigEndian.Uint32(batch[lastDeltaAt:]))
		}
		var err error
		if records, err = decodeBatch(batch, from, records); err != nil {
			return nil, 0, fmt.Errorf("the batch that ends at offset %d: %w", last, err)
		}
		batches, next = batches[size:], max(next, last+1)
	}
	if next == from {
		return nil, 0, fmt.Errorf("no whole batch at offset %d", from)
	}
	return records, next, nil
}

func decodeBatch(batch []byte, from int64, records []Record) ([]Record, error) {
	var set protocol.RecordSet
	framed := append(binary.BigEndian.AppendUint32(nil, uint32(len(batch))), batch...)
	if _, err := set.ReadFrom(bytes.NewBuffer(framed)); err != nil || set.Records == nil {
		return records, err
	}
	for {
		record, err := set.Records.ReadRecord()
		if errors.Is(err, io.EOF) {
			return records, nil
		}
		if err != nil {
			return nil, err
		}
		key, keyErr := protocol.ReadAll(record.Key)
		value, valueErr := protocol.ReadAll(record.Value)
		if err := cmp.Or(keyErr, valueErr); err != nil {
			return nil, err
		}
		if record.Offset >= from {
			records = append(records, Record{record.Offset, key, value})
		}
	}
}
