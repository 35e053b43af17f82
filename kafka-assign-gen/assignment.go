package main

import (
	"context"

	"example.com/kafka-pipekit/kafka-assign-gen/internal/layout"
	"example.com/kafka-pipekit/pkg/assign"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command"
)

// assignment lays out a new topic, or reads a file or the cluster and narrows that.
func (r *request) assignment(ctx context.Context, session *command.Session) (doc *assign.Document, err error) {
	if err := r.check(); err != nil {
		return nil, command.Usagef("%w", err)
	}
	if r.fresh.Asked() {
		return layout.Make(r.selection.Topics[0], r.fresh), nil
	}
	if r.topicsFile != "" {
		if r.selection.File, err = session.ReadScope(ctx, r.topicsFile); err != nil {
			return nil, err
		}
	}
	if r.format == formatReplicaAssignment && r.selection.SplitsTopics() {
		return nil, command.Usagef("--format %s needs a whole topic; choose it with --topic alone", r.format)
	}
	if r.from != "" {
		doc, err = session.ReadDocument(ctx, r.from)
	} else {
		doc, err = r.readCluster(ctx, session)
	}
	if err != nil {
		return nil, err
	}
	before := len(doc.Partitions)
	if err := r.selection.Apply(doc); err != nil {
		return nil, err
	}
	_, named := r.selection.Named() // then the cluster was asked for no other topic
	doc.Partial = !doc.ChangesOnly && (doc.Partial || len(doc.Partitions) < before || named && r.from == "")
	if before > 0 && len(doc.Partitions) == 0 {
		session.Warnf("no partition matches")
	}
	return doc, r.adjustSizes(ctx, session, doc)
}

func (r *request) readCluster(ctx context.Context, session *command.Session) (*assign.Document, error) {
	kafka, err := r.connection.Open(ctx, session)
	if err != nil {
		return nil, err
	}
	defer kafka.Close()
	topics := cluster.AllTopics
	if names, complete := r.selection.Named(); complete {
		topics = cluster.Named(names...)
	}
	return kafka.Snapshot(ctx, topics, !r.noSizes)
}

// adjustSizes carries out --no-sizes or --log-dirs.
func (r *request) adjustSizes(ctx context.Context, session *command.Session, doc *assign.Document) error {
	if r.noSizes {
		for i := range doc.Partitions {
			doc.Partitions[i].Size = assign.Optional[int64]{}
		}
	}
	if r.logDirs == "" {
		return nil
	}
	sizes, err := command.ReadWith(ctx, session, r.logDirs, assign.ParseLogDirs)
	if err != nil {
		return err
	}
	var absent []assign.TopicPartition
	for i := range doc.Partitions {
		p := &doc.Partitions[i]
		if size, listed := sizes[p.TopicPartition]; listed {
			p.Size = assign.Known(size)
		} else {
			absent = append(absent, p.TopicPartition)
		}
	}
	if len(absent) > 0 {
		session.Warnf("--log-dirs has no size for %d of %d partitions, such as %s", len(absent), len(doc.Partitions), absent[0])
	}
	return nil
}
