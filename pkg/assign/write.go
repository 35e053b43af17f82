package assign

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"unicode/utf16"
)

const writeBuffer = 64 << 10

// Write prints the canonical form: strict JSON, sorted, one partition a line.
func (d *Document) Write(w io.Writer) error {
	d = d.sorted()
	var topic string
	var opening []byte // of a line, which a topic's partitions share
	return writeLines(w, d.appendHead(nil), "partitions", len(d.Partitions), func(out []byte, i int) []byte {
		p := &d.Partitions[i]
		if i == 0 || p.Topic != topic {
			topic, opening = p.Topic, append(appendTopic(opening[:0], p.Topic), `,"partition":`...)
		}
		out = strconv.AppendInt(append(out, opening...), int64(p.Partition), 10)
		return append(p.appendDetails(out), '}')
	})
}

// writeLines completes an open object with one array that has an entry a line.
func writeLines(w io.Writer, head []byte, key string, count int, appendEntry func(out []byte, i int) []byte) error {
	buffered := bufio.NewWriterSize(w, writeBuffer)
	line := fmt.Appendf(head, ",%q:[\n", key)
	for i := range count {
		if line = appendEntry(line, i); i < count-1 {
			line = append(line, ',')
		}
		line = append(line, '\n')
		if _, err := buffered.Write(line); err != nil {
			return err
		}
		line = line[:0]
	}
	if _, err := buffered.Write(append(line, "]}\n"...)); err != nil {
		return err
	}
	return buffered.Flush()
}

func (d *Document) appendHead(out []byte) []byte {
	out = append(out, `{"version":1`...)
	if d.ClusterID != "" {
		out = appendString(append(out, `,"cluster_id":`...), d.ClusterID)
	}
	if d.ChangesOnly {
		out = append(out, `,"changes_only":true`...)
	} else if d.Partial {
		out = append(out, `,"partial":true`...)
	}
	if len(d.Brokers) == 0 {
		return out
	}
	out = append(out, `,"brokers":[`...)
	for _, broker := range d.Brokers {
		out = strconv.AppendInt(append(out, `{"id":`...), int64(broker.ID), 10)
		if broker.Rack != "" {
			out = appendString(append(out, `,"rack":`...), broker.Rack)
		}
		if broker.Down {
			out = append(out, `,"down":true`...)
		}
		out = append(out, "},"...)
	}
	return append(out[:len(out)-1], ']')
}

func appendTopic(out []byte, topic string) []byte {
	return appendString(append(out, `{"topic":`...), topic)
}

func (p *Partition) appendDetails(out []byte) []byte {
	out = appendList(out, `,"replicas":[`, p.Replicas)
	if namesDirectory(p.LogDirs) {
		out = append(out, `,"log_dirs":[`...)
		for _, dir := range p.LogDirs {
			out = append(appendString(out, dir), ',')
		}
		out[len(out)-1] = ']'
	}
	out = appendList(out, `,"from":[`, p.From)
	if p.Leader.Known {
		out = strconv.AppendInt(append(out, `,"leader":`...), int64(p.Leader.Value), 10)
	}
	out = appendList(out, `,"isr":[`, p.ISR)
	if p.Size.Known {
		out = strconv.AppendInt(append(out, `,"size":`...), p.Size.Value, 10)
	}
	return out
}

func appendList(out []byte, opening string, ids []BrokerID) []byte {
	if ids == nil {
		return out
	}
	return append(appendIDs(append(out, opening...), ids), ']')
}

func namesDirectory(logDirs []string) bool {
	for _, dir := range logDirs {
		if dir != AnyLogDir {
			return true
		}
	}
	return false
}

// appendString escapes more than JSON asks: all that a terminal might act on.
func appendString(out []byte, text string) []byte {
	out = append(out, '"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case ' ' <= r && r <= '~':
			out = append(out, byte(r))
		case unprintable(r):
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, `\u%04x`, unit)
			}
		default:
			out = append(out, string(r)...)
		}
	}
	return append(out, '"')
}
