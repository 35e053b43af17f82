package wire

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func header(size uint32) string {
	return string(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, size), firstCorrelation))
}

// answering serves one connection with these bytes.
func answering(t *testing.T, reply string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		if socket, err := listener.Accept(); err == nil {
			defer socket.Close()
			_, _ = io.WriteString(socket, reply)
			_ = socket.(*net.TCPConn).CloseWrite()
			_, _ = io.Copy(io.Discard, socket)
		}
	}()
	return listener.Addr().String()
}

func allocatedBy(act func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	act()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestOtherServersAreNamedAndCostLittleMemory(t *testing.T) {
	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()
	for address, cause := range map[string]string{
		web.Listener.Addr().String():                        "speaks HTTP",
		answering(t, "<!DOCTYPE HTML>"):                     "speaks HTTP",
		answering(t, "\x15\x03\x03\x00\x02\x02\x50"):        "TLS listener",
		answering(t, "SSH-2.0-OpenSSH_9.2\r\n"):             "speaks SSH",
		answering(t, "-ERR unknown command\r\n"):            "not Kafka's protocol",
		answering(t, ""):                                    "closed the connection",
		answering(t, header(200<<20)):                       "200 MiB is over the limit of 1 MiB",
		answering(t, header(10)+"\x00\x00\x7f\xff\xff\xff"): "malformed ApiVersions reply",
	} {
		var err error
		allocated := allocatedBy(func() { _, err = new(Dialer).Dial(t.Context(), address) })
		if err == nil || !strings.Contains(err.Error(), cause) || allocated > 1<<20 {
			t.Errorf("got %v after allocating %d bytes, want %q", err, allocated, cause)
		}
	}
}

func TestABrokersReplyIsBounded(t *testing.T) {
	_, err := readFrame(strings.NewReader(header(1<<31)), firstCorrelation, maxReply)
	if !IsPermanent(err) || !strings.Contains(err.Error(), "over the limit of 256 MiB") {
		t.Errorf("got %v", err)
	}
}

// What a reply allocates must follow its length, never the counts in it.
func FuzzReply(f *testing.F) {
	f.Add([]byte(header(12) + "\x00\x00\x00\x00\xff\xff\xff\x07"))
	f.Add([]byte("HTTP/1.1 400 Bad Request\r\n"))
	f.Add([]byte(header(3)))
	f.Fuzz(func(t *testing.T, data []byte) {
		const limit = 1 << 16
		allocated := allocatedBy(func() {
			if body, err := readFrame(bytes.NewReader(data), firstCorrelation, limit); err == nil {
				_ = (&kmsg.MetadataResponse{Version: 12}).ReadFrom(body)
				_ = (&kmsg.DescribeLogDirsResponse{Version: 4}).ReadFrom(body)
			}
		})
		if allocated > 16*limit+100*uint64(len(data)) {
			t.Errorf("%d bytes allocated %d", len(data), allocated)
		}
	})
}
