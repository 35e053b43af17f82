package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const (
	// maxGreeting bounds the replies of a server that has yet to prove itself a broker.
	maxGreeting = 1 << 20
	// maxReply is several times the Metadata reply for a million partitions.
	maxReply = 256 << 20

	// firstCorrelation reads "\r\n\r\n", so that a web server, which would
	// wait for the end of a line, answers at once.
	firstCorrelation = 0x0d0a0d0a
)

// readFrame returns a reply's body. It allocates nothing for a reply that is
// not the awaited one, or is longer than limit.
func readFrame(socket io.Reader, correlation int32, limit uint32) ([]byte, error) {
	var header [8]byte
	n, err := io.ReadFull(socket, header[:])
	size := binary.BigEndian.Uint32(header[:])
	if err != nil || size < 4 || int32(binary.BigEndian.Uint32(header[4:])) != correlation {
		if foreign := foreignProtocol(header[:n]); foreign != nil {
			return nil, foreign
		}
		if err != nil {
			return nil, err
		}
		return nil, Permanent{errors.New("the reply is not Kafka's protocol; check the port")}
	}
	if size > limit {
		return nil, Permanent{fmt.Errorf("a reply of %d MiB is over the limit of %d MiB", size>>20, limit>>20)}
	}
	body := make([]byte, size-4)
	_, err = io.ReadFull(socket, body)
	return body, err
}

// foreignProtocol knows the first bytes of the servers that are mistaken for brokers.
func foreignProtocol(start []byte) error {
	begins := func(prefix string) bool { return bytes.HasPrefix(bytes.ToUpper(start), []byte(prefix)) }
	switch {
	case begins("HTTP/") || begins("<!DOC") || begins("<HTML") || begins("<HEAD"):
		return Permanent{errors.New("this port speaks HTTP, not Kafka's protocol; use a broker's listener")}
	case begins("\x15\x03") || begins("\x16\x03"):
		return Permanent{errors.New("this is a TLS listener; give --command-config with security.protocol=SSL or SASL_SSL")}
	case begins("SSH-"):
		return Permanent{errors.New("this port speaks SSH, not Kafka's protocol; use the tunnel's local port")}
	}
	return nil
}
