package assign

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

var errNotStrictJSON = errors.New("the input is not a JSON object")

// topLevel holds the keys that tell the kinds of JSON file apart.
type topLevel struct {
	version, report, clusterID, changesOnly, partial, brokers, partitions, topics, originatingBroker gjson.Result
}

// readJSON reads any kind of JSON file. It returns errNotStrictJSON, having
// changed nothing, for other text.
func (in *input) readJSON(source passage) error {
	root := gjson.Parse(source.text)
	if !root.IsObject() {
		return errNotStrictJSON
	}
	// gjson survives bad JSON, so the outline is taken while the syntax is checked.
	valid := make(chan bool, 1)
	go func() { valid <- strictJSON(source.text) }()
	var top topLevel
	err := fields(root, map[string]*gjson.Result{
		"version": &top.version, "report": &top.report, "cluster_id": &top.clusterID,
		"changes_only": &top.changesOnly, "brokers": &top.brokers, "partitions": &top.partitions,
		"partial": &top.partial, "topics": &top.topics, "originating_broker": &top.originatingBroker,
	})
	entries := outline(top.partitions)
	if !<-valid {
		return errNotStrictJSON
	}
	if err = cmp.Or(err, top.checkKind()); err != nil {
		return err
	}

	var kept store
	if !top.partitions.Exists() && (top.originatingBroker.Exists() || top.topics.Get("0.partitions").Exists()) {
		return in.readKcat(&top, &kept)
	}
	if err := in.readCluster(&top, &kept); err != nil {
		return err
	}
	if !top.partitions.Exists() {
		return in.readTopics(top.topics, &kept)
	}
	line := source.line + strings.Count(source.text[:top.partitions.Index], "\n")
	return in.readPartitions(passage{top.partitions.Raw, line}, entries)
}

func (top *topLevel) checkKind() error {
	switch version, _ := int32Of(top.version); {
	case top.report.Exists():
		return fmt.Errorf("the input is a report (%s), not an assignment or a plan; a preview passes nothing on, so the command before this one may need --execute",
			excerpt(top.report.Raw, 40))
	case top.version.Exists() && version != 1:
		return fmt.Errorf(`the input has "version":%s, but only version 1 is known`, excerpt(top.version.Raw, 20))
	case top.partitions.Exists() && !top.partitions.IsArray():
		return under("partitions", mismatch(top.partitions, "a list"))
	case top.partitions.Exists() || top.topics.Exists():
		return nil
	case top.brokers.Get("0.logDirs").Exists():
		return errors.New("the input is kafka-log-dirs output, which has sizes but no assignment; give it to kafka-assign-gen --log-dirs")
	}
	return errors.New(`the JSON has no "partitions" list; an assignment looks like {"partitions":[{"topic":"t","partition":0,"replicas":[1,2]}]}`)
}

func (in *input) readCluster(top *topLevel, kept *store) (err error) {
	if in.doc.ClusterID, err = kept.stringOf(top.clusterID); err != nil {
		return under("cluster_id", err)
	}
	if in.doc.ChangesOnly, err = boolOf(top.changesOnly); err != nil {
		return under("changes_only", err)
	}
	if in.doc.Partial, err = boolOf(top.partial); err != nil {
		return under("partial", err)
	}
	in.doc.Partial = in.doc.Partial && !in.doc.ChangesOnly
	if top.brokers.Type == gjson.Null {
		return nil
	}
	return each("brokers", top.brokers, func(entry gjson.Result) error {
		var id, rack, down gjson.Result
		if err := fields(entry, map[string]*gjson.Result{"id": &id, "rack": &rack, "down": &down}); err != nil {
			return err
		}
		number, idErr := int32Of(id)
		name, rackErr := kept.stringOf(rack)
		isDown, downErr := boolOf(down)
		// Kafka trims broker.rack, and a stray space would pass for one more rack.
		in.doc.Brokers = append(in.doc.Brokers, Broker{ID: number, Rack: strings.TrimSpace(name), Down: isDown})
		return cmp.Or(under("id", idErr), under("rack", rackErr), under("down", downErr))
	})
}

// readTopics reads a topics-to-move file.
func (in *input) readTopics(list gjson.Result, kept *store) error {
	in.topics = []string{}
	return each("topics", list, func(entry gjson.Result) error {
		var topic gjson.Result
		if err := fields(entry, map[string]*gjson.Result{"topic": &topic}); err != nil {
			return err
		}
		if topic.Type != gjson.String {
			return under("topic", mismatch(topic, "a string"))
		}
		in.topics = append(in.topics, kept.intern(topic.Str))
		return nil
	})
}
