// Package nextstage hands a plan to the next program of a pipeline, and keeps
// track of whether that program is still there.
package nextstage

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Presence is what is known of the program that reads standard output.
type Presence int

// Unknown is for a file, a terminal, or a closed pipe that the system cannot look at.
const (
	Unknown Presence = iota
	Present
	Gone
)

const standardOutput = 1

// Stage is the other end of standard output.
type Stage struct {
	Piped bool
	// path opens the pipe anew once standard output is closed; empty if nothing does.
	path string
}

// Find looks at standard output.
func Find() *Stage {
	info, err := os.Stdout.Stat()
	if err != nil || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 {
		return &Stage{}
	}
	return &Stage{Piped: true, path: lastingPath()}
}

// Send runs write and then closes standard output, so that the reader sees the
// end. It returns at once, since a reader that is slow must block nothing else.
func (s *Stage) Send(write func() error) <-chan error {
	done := make(chan error, 1)
	go func() {
		err := write()
		if err == nil && s.Piped {
			err = closeOutput()
		}
		done <- err
	}()
	return done
}

// closeOutput leaves the descriptor taken, or the next connection would get it.
func closeOutput() error {
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	return unix.Dup2(int(null.Fd()), standardOutput)
}

// Presence asks whether the pipe has a reader, before or after Send.
func (s *Stage) Presence() Presence {
	if !s.Piped {
		return Unknown
	}
	if hungUp(standardOutput) {
		return Gone
	}
	// A writer that stayed would keep the reader from seeing the end.
	writer, err := unix.Open(s.path, unix.O_WRONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		if info, _ := os.Stat(s.path); errors.Is(err, unix.ENXIO) && info != nil && info.Mode()&os.ModeNamedPipe != 0 {
			return Gone
		}
		return Unknown
	}
	defer unix.Close(writer)
	if hungUp(writer) {
		return Gone
	}
	return Present
}

func hungUp(descriptor int) bool {
	polled := []unix.PollFd{{Fd: int32(descriptor), Events: unix.POLLOUT}}
	_, err := unix.Poll(polled, 0)
	return err == nil && polled[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
}
