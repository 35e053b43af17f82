package assign

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"unsafe"

	"github.com/tidwall/gjson"
)

// batchSize is how many entries are read before their text is discarded.
const batchSize = 4096

// outline finds where each entry of a list starts, and where the list ends. It
// gives up just past the limit.
func outline(list gjson.Result) []int32 {
	starts := make([]int32, 0, min(strings.Count(list.Raw, "{"), MaxPartitions)+1)
	list.ForEach(func(_, entry gjson.Result) bool {
		starts = append(starts, int32(entry.Index-list.Index))
		return len(starts) <= MaxPartitions
	})
	return append(starts, int32(len(list.Raw)))
}

// readPartitions reads a valid "partitions" list, a share on each core.
func (in *input) readPartitions(list passage, starts []int32) error {
	count := len(starts) - 1
	if count > MaxPartitions {
		return errTooManyPartitions
	}
	in.doc.Partitions = makeLarge[Partition](count)
	readers := make([]entryReader, min(runtime.GOMAXPROCS(0), count/batchSize+1))
	var group sync.WaitGroup
	line := list.line + strings.Count(list.text[:starts[0]], "\n")
	for i := range readers {
		first, end := count/len(readers)*i, count/len(readers)*(i+1)
		if i == len(readers)-1 {
			end = count
		}
		readers[i] = entryReader{list: list.text, line: line, counted: starts[first], ownsText: in.ownsText}
		line += strings.Count(list.text[starts[first]:starts[end]], "\n")
		group.Go(func() { readers[i].readShare(in.doc.Partitions[first:end], starts[first:end+1], first) })
	}
	group.Wait()
	discard(starts)

	var found problems
	uneven := 0
	in.valid, in.ordered = true, true
	for i := range readers {
		seam := count / len(readers) * i
		in.valid = in.valid && !readers[i].invalid
		in.ordered = in.ordered && !readers[i].disordered && inOrder(in.doc.Partitions[max(seam-1, 0):min(seam+1, count)])
		found.merge(readers[i].found)
		uneven += readers[i].unevenLogDirs
	}
	if uneven > 0 {
		in.notef(`ignored log_dirs of the wrong length that say only "any" (partitions: %d); the stock scripts would refuse them`, uneven)
	}
	return found.err()
}

// entryReader reads consecutive entries of the list.
type entryReader struct {
	store
	list          string
	ownsText      bool
	line          int   // the line number ...
	counted       int32 // ... at this offset
	found         problems
	invalid       bool
	disordered    bool
	unevenLogDirs int
	topic         string // of the entry before
	logDirs       []string
	_             [64]byte // keeps two readers out of one cache line
}

func (r *entryReader) readShare(partitions []Partition, starts []int32, before int) {
	for first := 0; first < len(partitions); first += batchSize {
		end := min(first+batchSize, len(partitions))
		for i := first; i < end; i++ {
			p := &partitions[i]
			if named, err := r.read(p, r.list[starts[i]:starts[i+1]]); err != nil {
				name := fmt.Sprintf(`entry %d of "partitions"`, before+i+1)
				if named {
					name = excerpt(p.String(), 260)
				}
				r.found.addf("line %d, %s: %v", r.lineAt(starts[i]), name, err)
			}
		}
		// Checking a batch while it is in the cache spares two passes over them all.
		r.invalid = r.invalid || !allValid(partitions[first:end])
		r.disordered = r.disordered || !inOrder(partitions[max(first-1, 0):end])
		if r.lineAt(starts[end]); r.ownsText {
			discard(unsafe.Slice(unsafe.StringData(r.list), len(r.list))[starts[0]:starts[end]])
		}
	}
}

func (r *entryReader) lineAt(offset int32) int {
	r.line += strings.Count(r.list[r.counted:offset], "\n")
	r.counted = offset
	return r.line
}

// The keys of an entry, as a set.
const (
	keyTopic = 1 << iota
	keyPartition
	keyReplicas
	keyLogDirs
	keyFrom
	keyLeader
	keyISR
	keySize
)

var errNoName = errors.New(`an entry needs a "topic" and a "partition"`)

// read fills p from text that starts with its entry, and reports whether p got its name.
func (r *entryReader) read(p *Partition, text string) (named bool, err error) {
	entry := gjson.Parse(text)
	if !entry.IsObject() {
		return false, errNoName
	}
	var seen, good int
	entry.ForEach(func(key, value gjson.Result) bool {
		bit, fault := r.readValue(p, key.Str, &value)
		if seen&bit != 0 {
			fault = errRepeatedKey
		}
		if seen |= bit; fault != nil {
			err = cmp.Or(err, under(key.Str, fault))
		} else if value.Type != gjson.Null {
			good |= bit
		}
		return true
	})
	if named = good&keyTopic != 0 && good&keyPartition != 0; !named && err == nil {
		err = errNoName
	}
	if good&keyLogDirs != 0 && p.LogDirs == nil && len(r.logDirs) != len(p.Replicas) {
		r.unevenLogDirs++
	}
	return named, err
}

// readValue returns the key's bit, which is 0 for an unknown key. A null is an unknown value.
func (r *entryReader) readValue(p *Partition, key string, value *gjson.Result) (bit int, err error) {
	known := value.Type != gjson.Null
	switch key {
	case "topic":
		p.Topic, err = r.readTopic(*value)
		return keyTopic, err
	case "partition":
		p.Partition, err = int32Of(*value)
		return keyPartition, err
	case "replicas":
		p.Replicas, err = r.idList(*value, int32Of)
		return keyReplicas, err
	case "from":
		if bit = keyFrom; known {
			p.From, err = r.idList(*value, int32Of)
		}
	case "isr":
		if bit = keyISR; known {
			p.ISR, err = r.idList(*value, int32Of)
		}
	case "leader":
		if bit, p.Leader.Known = keyLeader, known; known {
			p.Leader.Value, err = int32Of(*value)
		}
	case "size":
		if bit, p.Size.Known = keySize, known; known {
			p.Size.Value, err = wholeNumber(*value, 64)
		}
	case "log_dirs":
		if bit = keyLogDirs; known {
			p.LogDirs, err = r.readLogDirs(*value)
		}
	}
	return bit, err
}

// readTopic shares a name only with the entry before. In a file in no order,
// looking each one up would cost more than a copy.
func (r *entryReader) readTopic(value gjson.Result) (string, error) {
	if value.Type != gjson.String {
		return r.stringOf(value)
	}
	if value.Str != r.topic {
		r.topic = strings.Clone(value.Str)
	}
	return r.topic, nil
}

// readLogDirs returns nil unless the list names a real directory.
func (r *entryReader) readLogDirs(list gjson.Result) ([]string, error) {
	r.logDirs = r.logDirs[:0]
	ok := list.IsArray()
	list.ForEach(func(_, dir gjson.Result) bool {
		r.logDirs = append(r.logDirs, dir.Str)
		ok = ok && dir.Type == gjson.String && len(r.logDirs) <= maxListLength
		return ok
	})
	if !ok {
		return nil, mismatch(list, "a list of directories, one for each replica")
	}
	if !namesDirectory(r.logDirs) {
		return nil, nil
	}
	dirs := make([]string, len(r.logDirs))
	for i, dir := range r.logDirs {
		dirs[i] = r.intern(dir)
	}
	return dirs, nil
}
