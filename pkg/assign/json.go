package assign

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

func (in *input) readJSON(text string) error {
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return fmt.Errorf("the input is not valid JSON: %w", err)
	}
	root := gjson.Parse(text)
	if root.Get("report").Exists() {
		return errors.New("the input is a report, not an assignment or a plan")
	}
	in.doc.ClusterID, in.doc.ChangesOnly = root.Get("cluster_id").Str, root.Get("changes_only").Bool()
	for _, b := range root.Get("brokers").Array() {
		in.doc.Brokers = append(in.doc.Brokers, Broker{BrokerID(b.Get("id").Int()), b.Get("rack").Str, b.Get("down").Bool()})
	}
	if !root.Get("partitions").IsArray() {
		if !root.Get("topics").IsArray() {
			return errors.New(`the input has no "partitions" list`)
		}
		in.topics = []string{}
		for _, t := range root.Get("topics").Array() {
			in.topics = append(in.topics, t.Get("topic").Str)
		}
		return nil
	}
	var found problems
	number := func(v gjson.Result, bits int) int64 {
		n, err := strconv.ParseInt(strings.Trim(v.Raw, `"`), 10, bits)
		if err != nil {
			found.addf("%q is not a whole number", excerpt(v.Raw, 40))
		}
		return n
	}
	ids := func(v gjson.Result) []BrokerID {
		if !v.Exists() {
			return nil
		}
		list := []BrokerID{}
		for _, id := range v.Array() {
			list = append(list, BrokerID(number(id, 32)))
		}
		return list
	}
	for _, v := range root.Get("partitions").Array() {
		p := Partition{Replicas: ids(v.Get("replicas")), From: ids(v.Get("from")), ISR: ids(v.Get("isr"))}
		p.Topic, p.Partition = v.Get("topic").Str, int32(number(v.Get("partition"), 32))
		if leader := v.Get("leader"); leader.Exists() {
			p.Leader = Known(BrokerID(number(leader, 32)))
		}
		if size := v.Get("size"); size.Exists() {
			p.Size = Known(number(size, 64))
		}
		for _, dir := range v.Get("log_dirs").Array() {
			p.LogDirs = append(p.LogDirs, dir.Str)
		}
		if !namesDirectory(p.LogDirs) {
			p.LogDirs = nil
		}
		in.doc.Partitions = append(in.doc.Partitions, p)
	}
	return found.err()
}
