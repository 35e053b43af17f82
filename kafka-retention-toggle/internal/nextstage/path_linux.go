package nextstage

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// lastingPath holds on to the pipe as neither reader nor writer, until the process ends.
func lastingPath() string {
	handle, err := unix.Open("/proc/self/fd/1", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	return "/proc/self/fd/" + strconv.Itoa(handle)
}
