//go:build bench

package bench

import (
	"encoding/binary"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/assign"
)

// metadataReplay serves one fixed Metadata reply, of a size that no sandbox can hold.
type metadataReplay struct {
	reply kmsg.MetadataResponse

	mu      sync.Mutex
	encoded map[int16][]byte // by version, so that encoding is not measured
}

// replayMetadata returns the address at which all the cluster's brokers seem to be.
func replayMetadata(b *testing.B, cluster *assign.Document) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { listener.Close() })
	replay := &metadataReplay{reply: metadataOf(cluster, listener.Addr().(*net.TCPAddr)), encoded: map[int16][]byte{}}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go replay.serve(conn)
		}
	}()
	return listener.Addr().String()
}

func metadataOf(cluster *assign.Document, at *net.TCPAddr) kmsg.MetadataResponse {
	reply := kmsg.NewMetadataResponse()
	reply.ClusterID, reply.ControllerID = new("replayed"), cluster.Brokers[0].ID
	for _, broker := range cluster.Brokers {
		reply.Brokers = append(reply.Brokers, kmsg.MetadataResponseBroker{NodeID: broker.ID, Host: at.IP.String(), Port: int32(at.Port), Rack: &broker.Rack})
	}
	for _, p := range cluster.Partitions {
		if p.Partition == 0 {
			reply.Topics = append(reply.Topics, kmsg.MetadataResponseTopic{Topic: &p.Topic})
		}
		topic := &reply.Topics[len(reply.Topics)-1]
		topic.Partitions = append(topic.Partitions, kmsg.MetadataResponseTopicPartition{Partition: p.Partition, Leader: p.Leader.Value, Replicas: p.Replicas, ISR: p.ISR})
	}
	return reply
}

func (r *metadataReplay) serve(conn net.Conn) {
	defer conn.Close()
	for {
		var size uint32
		if binary.Read(conn, binary.BigEndian, &size) != nil {
			return
		}
		frame, _ := io.ReadAll(io.LimitReader(conn, int64(size)))
		reader := kbin.Reader{Src: frame}
		request := kmsg.RequestForKey(reader.Int16())
		request.SetVersion(reader.Int16())
		header := kbin.AppendInt32(nil, reader.Int32())
		reader.NullableString()
		if request.IsFlexible() {
			kmsg.SkipTags(&reader)
			if request.Key() != kmsg.ApiVersions.Int16() {
				header = append(header, 0)
			}
		}
		if request.ReadFrom(reader.Src) != nil {
			return
		}
		body := r.answer(request)
		reply := net.Buffers{kbin.AppendInt32(nil, int32(len(header)+len(body))), header, body}
		if _, err := reply.WriteTo(conn); err != nil {
			return
		}
	}
}

func (r *metadataReplay) answer(request kmsg.Request) []byte {
	switch request := request.(type) {
	case *kmsg.ApiVersionsRequest:
		return (&kmsg.ApiVersionsResponse{Version: request.Version, FinalizedFeaturesEpoch: -1, ApiKeys: []kmsg.ApiVersionsResponseApiKey{
			{ApiKey: kmsg.ApiVersions.Int16(), MaxVersion: 3},
			{ApiKey: kmsg.Metadata.Int16(), MaxVersion: 12},
			{ApiKey: kmsg.DescribeACLs.Int16(), MaxVersion: 1},
			{ApiKey: kmsg.AlterPartitionAssignments.Int16()},
			{ApiKey: kmsg.ListPartitionReassignments.Int16()},
		}}).AppendTo(nil)
	case *kmsg.DescribeACLsRequest:
		return (&kmsg.DescribeACLsResponse{Version: request.Version, ErrorCode: kerr.SecurityDisabled.Code}).AppendTo(nil)
	case *kmsg.MetadataRequest:
		reply := r.reply
		reply.Version = request.Version
		if request.Topics != nil {
			reply.Topics = nil
			return reply.AppendTo(nil)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.encoded[reply.Version] == nil {
			r.encoded[reply.Version] = reply.AppendTo(nil)
		}
		return r.encoded[reply.Version]
	}
	return request.ResponseKind().AppendTo(nil) // no moves
}
