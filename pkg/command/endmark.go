package command

import (
	"bytes"
	"io"
	"time"
)

// EndMark follows a document whose writer runs on. Closing the pipe is not
// enough, since a wrapper such as timeout or sudo holds it open too. To JSON it is only white space.
const EndMark = "\t \t\n"

// markPatience is for whatever may follow a saved copy of a marked document, as from cat.
const markPatience = time.Second

// untilMark ends a pipe that has fallen silent after an EndMark.
type untilMark struct {
	pipe   io.Reader
	latest []byte
}

func (u *untilMark) Read(into []byte) (n int, err error) {
	const ending = "}\n" + EndMark
	if string(u.latest) == ending {
		n, err = u.readBriefly(into)
	} else {
		n, err = u.pipe.Read(into)
	}
	u.latest = append(u.latest, into[max(0, n-len(ending)):n]...)
	u.latest = u.latest[max(0, len(u.latest)-len(ending)):]
	return n, err
}

// readBriefly reads into a buffer of its own, since a read cannot be taken back.
func (u *untilMark) readBriefly(into []byte) (int, error) {
	type result struct {
		data []byte
		err  error
	}
	done := make(chan result, 1)
	go func(first []byte) {
		n, err := u.pipe.Read(first)
		done <- result{first[:n], err}
	}(make([]byte, min(len(into), bytes.MinRead)))
	select {
	case got := <-done:
		return copy(into, got.data), got.err
	case <-time.After(markPatience):
		return 0, io.EOF
	}
}
