package proxy

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/pkg/assign"
)

// Fault is what becomes of a reply.
type Fault string

// The faults. Each but Pass is the end of its connection's use.
const (
	Pass      Fault = "pass"
	Silence   Fault = "silence"     // nothing is sent, and the connection stays open
	CutInHalf Fault = "cut in half" // half is sent, and the connection is closed
	Stall     Fault = "stall"       // half is sent, and the connection stays open
	Reset     Fault = "reset"       // the connection is reset
)

func (p *Proxy) serve(listener net.Listener, broker assign.BrokerID, address string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer p.track(client)()
			server, err := net.Dial("tcp", address)
			if err != nil {
				return
			}
			defer p.track(server)()
			for p.relay(client.(*net.TCPConn), server, broker) {
			}
		}()
	}
}

func (p *Proxy) track(socket net.Conn) (closeSocket func()) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.sockets[socket] = struct{}{}
	return func() {
		socket.Close()
		p.mutex.Lock()
		defer p.mutex.Unlock()
		delete(p.sockets, socket)
	}
}

// relay carries one request and its reply, and reports whether more may follow.
func (p *Proxy) relay(client *net.TCPConn, server net.Conn, broker assign.BrokerID) bool {
	frame, err := readFrame(client)
	if err != nil || len(frame) < 6 {
		return false
	}
	request := Request{Broker: broker, API: kmsg.Key(binary.BigEndian.Uint16(frame[4:]))}
	p.record(request)
	if _, err := server.Write(frame); err != nil {
		return false
	}
	reply, err := readFrame(server)
	if err != nil {
		return false
	}
	fault := p.fate(request)
	switch fault {
	case Pass:
		_, err := client.Write(reply)
		return err == nil
	case CutInHalf, Stall:
		_, _ = client.Write(reply[:len(reply)/2])
	case Reset:
		_ = client.SetLinger(0)
	}
	if fault == Silence || fault == Stall {
		_, _ = io.Copy(io.Discard, client)
	}
	return false
}

func (p *Proxy) record(request Request) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.requests = append(p.requests, request)
}

func (p *Proxy) fate(request Request) Fault {
	p.mutex.Lock()
	decide := p.decide
	p.mutex.Unlock()
	if decide == nil {
		return Pass
	}
	return decide(request)
}

// readFrame returns a frame with its length in front.
func readFrame(socket net.Conn) ([]byte, error) {
	var frame bytes.Buffer
	if _, err := io.CopyN(&frame, socket, 4); err != nil {
		return nil, err
	}
	_, err := io.CopyN(&frame, socket, int64(binary.BigEndian.Uint32(frame.Bytes())))
	return frame.Bytes(), err
}
