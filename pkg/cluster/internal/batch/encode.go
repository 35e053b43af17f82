// Package batch writes and reads the record batches of a small log of our own.
package batch

import (
	"bytes"
	"time"

	"github.com/segmentio/kafka-go/protocol"
)

// Record is an entry of a log. A nil Value is a tombstone.
type Record struct {
	Key, Value []byte
}

// Encode makes one uncompressed batch.
func Encode(records []Record) ([]byte, error) {
	const sizePrefix = 4 // the length that kafka-go keeps in front of a set of batches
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
