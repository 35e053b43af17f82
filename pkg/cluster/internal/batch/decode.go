package batch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// maxBatch is several times the largest batch that we write.
	maxBatch = 4 << 20
	// maxLog bounds what a Decoder keeps, however well the log compresses.
	maxLog = 1 << 30
	// recordOverhead is what a Record takes beside its key and value.
	recordOverhead = 48
)

// Every format begins with an offset and a length, and has its version in the same place.
const lengthAt, lengthEnd, magicAt = 8, 12, 16

var (
	errDamaged      = errors.New("it is damaged")
	errBatchTooLong = fmt.Errorf("it is over the limit of %d MiB", maxBatch>>20)
	errLogTooLong   = fmt.Errorf("the log is over the limit of %d MiB", maxLog>>20)
)

// Decoder collects a log's records, a Fetch reply at a time. It uses kmsg,
// since kafka-go's reader allocates whatever a batch's counts claim.
type Decoder struct {
	Records []Record
	Next    int64 // the first offset that is still wanted

	kept     int
	expander expander
	scratch  kmsg.Record
}

// Decode adds the records of the whole batches, and moves Next past them.
func (d *Decoder) Decode(batches []byte) error {
	from := d.Next
	for batch, rest := cutBatch(batches); batch != nil; batch, rest = cutBatch(rest) { // brokers cut the last one short
		if err := d.decodeBatch(batch); err != nil {
			return fmt.Errorf("the batch at offset %d: %w", d.Next, err)
		}
	}
	if d.Next <= from {
		return fmt.Errorf("no whole batch at offset %d", from)
	}
	return nil
}

// cutBatch returns nil unless a whole batch comes first.
func cutBatch(batches []byte) (batch, rest []byte) {
	if len(batches) <= magicAt {
		return nil, batches
	}
	size := lengthEnd + int(binary.BigEndian.Uint32(batches[lengthAt:]))
	if size <= magicAt || size > len(batches) {
		return nil, batches
	}
	return batches[:size], batches[size:]
}

func (d *Decoder) decodeBatch(encoded []byte) error {
	const checkedFrom, control = 21, 0x20
	if len(encoded) > maxBatch {
		return errBatchTooLong
	}
	if encoded[magicAt] < 2 {
		return d.decodeOldBatch(encoded)
	}
	var batch kmsg.RecordBatch
	if batch.ReadFrom(encoded) != nil || uint32(batch.CRC) != crc32.Checksum(encoded[checkedFrom:], crc32.MakeTable(crc32.Castagnoli)) {
		return errDamaged
	}
	records, err := d.expander.expand(codecOf(batch.Attributes), batch.Records)
	if err != nil {
		return err
	}
	for left := batch.NumRecords; left > 0 && batch.Attributes&control == 0; left-- {
		length, lengthBytes := binary.Varint(records)
		if lengthBytes <= 0 || length < 0 || length > int64(len(records)-lengthBytes) || d.scratch.ReadFrom(records[:lengthBytes+int(length)]) != nil {
			return errDamaged
		}
		if err := d.keep(batch.FirstOffset+int64(d.scratch.OffsetDelta), d.scratch.Key, d.scratch.Value); err != nil {
			return err
		}
		records = records[lengthBytes+int(length):]
	}
	d.Next = max(d.Next, batch.FirstOffset+int64(batch.LastOffsetDelta)+1) // compaction may have removed the last records
	return nil
}

// decodeOldBatch reads the formats from before Kafka 0.11, in which an upgraded
// cluster may still store what we write. There a compressed message wraps others.
func (d *Decoder) decodeOldBatch(encoded []byte) error {
	wrapper, err := readMessage(encoded)
	if err != nil {
		return err
	}
	codec := codecOf(int16(wrapper.Attributes))
	if codec == uncompressed {
		return d.keep(wrapper.Offset, wrapper.Key, wrapper.Value)
	}
	wrapped, err := d.expander.expand(codec, wrapper.Value)
	if err != nil {
		return err
	}
	var messages []kmsg.MessageV1
	for len(wrapped) > 0 {
		encoded, wrapped = cutBatch(wrapped)
		message, err := readMessage(encoded)
		if err != nil {
			return err
		}
		messages = append(messages, message)
	}
	for _, message := range messages { // the wrapper has the offset of the last
		if err := d.keep(wrapper.Offset-messages[len(messages)-1].Offset+message.Offset, message.Key, message.Value); err != nil {
			return err
		}
	}
	return nil
}

func readMessage(encoded []byte) (message kmsg.MessageV1, err error) {
	if len(encoded) > magicAt && encoded[magicAt] == 0 {
		var old kmsg.MessageV0
		err = old.ReadFrom(encoded)
		message = kmsg.MessageV1{Offset: old.Offset, CRC: old.CRC, Attributes: old.Attributes, Key: old.Key, Value: old.Value}
	} else {
		err = message.ReadFrom(encoded)
	}
	if err != nil || uint32(message.CRC) != crc32.ChecksumIEEE(encoded[magicAt:]) {
		return message, errDamaged
	}
	return message, nil
}

func (d *Decoder) keep(offset int64, key, value []byte) error {
	if offset < d.Next {
		return nil
	}
	if d.kept += recordOverhead + len(key) + len(value); d.kept > maxLog {
		return errLogTooLong
	}
	d.Records, d.Next = append(d.Records, Record{slices.Clone(key), slices.Clone(value)}), offset+1
	return nil
}
