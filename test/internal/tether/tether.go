// Package tether ties child processes to the life of this one, so that a test
// binary that is killed or times out leaves nothing behind.
package tether

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// Group is a process group led by a shell that kills the whole group when this
// process ends. The shell is reaped only by Close, so the group's id cannot be
// recycled while it may still be signalled.
type Group struct {
	mu     sync.Mutex
	keeper *exec.Cmd
	closed bool
}

// NewGroup starts an empty group.
func NewGroup() (*Group, error) {
	keeper, _, err := afterExit("kill -s KILL 0")
	if err != nil {
		return nil, err
	}
	return &Group{keeper: keeper}, nil
}

// Start starts cmd as a member of the group.
func (g *Group) Start(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.keeper.Process.Pid}
	return cmd.Start()
}

// Signal sends a signal to every member, as a terminal does.
func (g *Group) Signal(signal syscall.Signal) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return os.ErrProcessDone
	}
	return syscall.Kill(-g.keeper.Process.Pid, signal)
}

// Close kills every member.
func (g *Group) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed {
		g.closed = true
		_ = syscall.Kill(-g.keeper.Process.Pid, syscall.SIGKILL)
		_ = g.keeper.Wait()
	}
}

// TempDir makes a directory that goes when remove is called or this process ends.
func TempDir(pattern string) (dir string, remove func(), err error) {
	if dir, err = os.MkdirTemp("", pattern); err != nil {
		return "", nil, err
	}
	// Dying processes may still be writing, hence the second attempt.
	janitor, lifeline, err := afterExit(`rm -rf "$1" || { sleep 1; rm -rf "$1"; }`, dir)
	if err != nil {
		return "", nil, err
	}
	return dir, func() { lifeline.Close(); _ = janitor.Wait() }, nil
}

// afterExit starts a shell that runs script once its standard input closes,
// which the kernel sees to however this process ends.
func afterExit(script string, args ...string) (*exec.Cmd, io.Closer, error) {
	script = "trap '' HUP INT QUIT TERM USR1 USR2; echo; read -r line; " + script
	cmd := exec.Command("/bin/sh", append([]string{"-c", script, "tether"}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return nil, nil, err
	}
	ready, err := cmd.StdoutPipe()
	if err != nil {
		return nil, nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, nil, err
	}
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		return nil, nil, fmt.Errorf("starting the shell that cleans up: %w", err)
	}
	return cmd, lifeline, nil
}
