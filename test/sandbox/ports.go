package sandbox

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// Ports come in blocks from below the ephemeral range, so no outgoing
// connection takes a stopped broker's. A block is reserved by a shared lock on
// a file, which every server inherits and so holds for as long as it lives.
const (
	lowestPort    = 20000
	portsPerBlock = 100
	portBlocks    = 120
	loopback      = "127.0.0.1"
)

func reservePorts(count int) (first int, reservation *os.File, err error) {
	// Turning an exclusive lock into a shared one is not atomic, so choosers queue.
	queue, err := lockPortFile("queue", syscall.LOCK_EX)
	if err != nil {
		return 0, nil, err
	}
	defer queue.Close()
	for _, block := range rand.Perm(portBlocks) {
		first = lowestPort + block*portsPerBlock
		reservation, err = lockPortFile(strconv.Itoa(first), syscall.LOCK_EX|syscall.LOCK_NB)
		if errors.Is(err, syscall.EWOULDBLOCK) {
			continue
		}
		if err != nil {
			return 0, nil, err
		}
		if portsFree(first, count) {
			return first, reservation, syscall.Flock(int(reservation.Fd()), syscall.LOCK_SH)
		}
		reservation.Close()
	}
	return 0, nil, fmt.Errorf("no block of %d ports is free from %d up", count, lowestPort)
}

func joinReservation(first int) (*os.File, error) {
	return lockPortFile(strconv.Itoa(first), syscall.LOCK_SH)
}

func lockPortFile(name string, how int) (*os.File, error) {
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("kafka-pipekit-ports-%d", os.Getuid()))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return lockFile(filepath.Join(dir, name), how)
}

// lockFile returns the open file, so that a child can inherit its lock.
func lockFile(path string, how int) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), how); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

func portsFree(first, count int) bool {
	for port := first; port < first+count; port++ {
		listener, err := net.Listen("tcp", address(port))
		if err != nil {
			return false
		}
		listener.Close()
	}
	return true
}

func address(port int) string {
	return net.JoinHostPort(loopback, strconv.Itoa(port))
}
