package sandbox

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/assign"
)

const (
	patience       = 4 * time.Minute // for a machine that is very busy
	requestTimeout = 20 * time.Second
)

// await polls until check passes. It gives up at once if a needed server exits.
func await(ctx context.Context, needed []node, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		for _, n := range needed {
			if !n.running() {
				return n.exitError()
			}
		}
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), err)
		}
	}
}

func (s *Sandbox) allList(ctx context.Context, ids []assign.BrokerID) error {
	return s.everyView(ctx, func(viewer assign.BrokerID, view *kmsg.MetadataResponse) error {
		if missing := assign.Without(ids, listed(view)); len(missing) > 0 {
			return fmt.Errorf("broker %d does not list %s", viewer, assign.FormatIDs(missing))
		}
		return hasController(viewer, view)
	})
}

func (s *Sandbox) noneLists(ctx context.Context, ids []assign.BrokerID) error {
	return s.everyView(ctx, func(viewer assign.BrokerID, view *kmsg.MetadataResponse) error {
		for _, id := range listed(view) {
			if slices.Contains(ids, id) {
				return fmt.Errorf("broker %d still lists %d", viewer, id)
			}
		}
		return hasController(viewer, view)
	})
}

func hasController(viewer assign.BrokerID, view *kmsg.MetadataResponse) error {
	if !slices.Contains(listed(view), view.ControllerID) {
		return fmt.Errorf("broker %d knows no live controller", viewer)
	}
	return nil
}

func listed(view *kmsg.MetadataResponse) []assign.BrokerID {
	var ids []assign.BrokerID
	for _, broker := range view.Brokers {
		ids = append(ids, broker.NodeID)
	}
	return ids
}

// everyView checks each live broker's own idea of the cluster's members.
func (s *Sandbox) everyView(ctx context.Context, check func(assign.BrokerID, *kmsg.MetadataResponse) error) error {
	for _, id := range s.Live() {
		response, err := s.Ask(ctx, id, &kmsg.MetadataRequest{Version: 7, Topics: []kmsg.MetadataRequestTopic{}})
		if err != nil {
			return err
		}
		if err := check(id, response.(*kmsg.MetadataResponse)); err != nil {
			return err
		}
	}
	return nil
}

// Ask sends one request, at the version set in it, to exactly this broker on a
// new connection: no cache, routing or retry stands between.
func (s *Sandbox) Ask(ctx context.Context, id assign.BrokerID, request kmsg.Request) (kmsg.Response, error) {
	response, err := ask(ctx, s.Address(id), request)
	if err != nil {
		return nil, fmt.Errorf("asking broker %d for %s: %w", id, kmsg.NameForKey(request.Key()), err)
	}
	return response, nil
}

func ask(ctx context.Context, address string, request kmsg.Request) (kmsg.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	if _, err := conn.Write(kmsg.NewRequestFormatter(kmsg.FormatterClientID("sandbox")).AppendRequest(nil, request, 1)); err != nil {
		return nil, err
	}
	var size uint32
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	frame, err := io.ReadAll(io.LimitReader(conn, int64(size)))
	if err != nil {
		return nil, err
	}
	header := 4 // the correlation id
	if request.IsFlexible() && request.Key() != kmsg.ApiVersions.Int16() {
		header++ // no tagged fields
	}
	if len(frame) < max(header, int(size)) {
		return nil, io.ErrUnexpectedEOF
	}
	response := request.ResponseKind()
	return response, response.ReadFrom(frame[header:])
}
