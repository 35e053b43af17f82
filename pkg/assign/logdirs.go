package assign

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// ParseLogDirs reads the output of kafka-log-dirs --describe, and returns for
// each partition the size of its largest replica.
func ParseLogDirs(data []byte) (sizes map[TopicPartition]int64, notes []string, err error) {
	const wanted = "output of kafka-log-dirs --describe"
	text, err := decode(data)
	if err != nil {
		return nil, nil, err
	}
	r := logDirsReader{sizes: make(map[TopicPartition]int64)}
	var rows describeReader
	saved, err := r.scanTranscript(text, &rows)
	if err != nil {
		return nil, nil, err
	}
	if rows.found() {
		return nil, nil, errors.New("the input is a topic description, not " + wanted)
	}
	document, err := saved.only(wanted)
	if err != nil {
		return nil, nil, err
	}
	if err := each("brokers", gjson.Get(document.text, "brokers"), r.readBroker); err != nil {
		return nil, nil, fmt.Errorf("the input is not %s: %w", wanted, err)
	}
	return r.sizes, r.notes, nil
}

type logDirsReader struct {
	input
	store
	sizes map[TopicPartition]int64
}

func (r *logDirsReader) readBroker(entry gjson.Result) error {
	var broker, dirs gjson.Result
	if err := fields(entry, map[string]*gjson.Result{"broker": &broker, "logDirs": &dirs}); err != nil {
		return err
	}
	return each("logDirs", dirs, func(dir gjson.Result) error {
		var path, fault, replicas gjson.Result
		if err := fields(dir, map[string]*gjson.Result{"logDir": &path, "error": &fault, "partitions": &replicas}); err != nil {
			return err
		}
		if fault.Type != gjson.Null {
			r.notef("broker %s gave no sizes for %s: %s", excerpt(broker.Raw, 20), excerpt(path.Str, 200), excerpt(fault.String(), 200))
			return nil
		}
		return each("partitions", replicas, r.readReplica)
	})
}

func (r *logDirsReader) readReplica(entry gjson.Result) error {
	var name, size, future gjson.Result
	if err := fields(entry, map[string]*gjson.Result{"partition": &name, "size": &size, "isFuture": &future}); err != nil {
		return err
	}
	hyphen := strings.LastIndexByte(name.Str, '-')
	number, err := strconv.ParseInt(name.Str[hyphen+1:], 10, 32)
	if hyphen < 1 || err != nil {
		return under("partition", mismatch(name, "a name such as orders-0"))
	}
	bytes, sizeErr := wholeNumber(size, 64)
	if bytes < 0 {
		sizeErr = mismatch(size, "a number of bytes")
	}
	isFuture, futureErr := boolOf(future)
	if !isFuture { // A future replica is a half-made copy on another disk.
		partition := TopicPartition{Topic: r.intern(name.Str[:hyphen]), Partition: int32(number)}
		r.sizes[partition] = max(r.sizes[partition], bytes)
	}
	return cmp.Or(under("size", sizeErr), under("isFuture", futureErr))
}
