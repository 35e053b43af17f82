package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
)

// node is one server's directory. The server inherits a lock on a file there,
// so the lock, never the pid alone, says whether it still runs.
type node struct{ dir string }

func (n node) name() string       { return filepath.Base(n.dir) }
func (n node) configFile() string { return filepath.Join(n.dir, "server.properties") }
func (n node) logFile() string    { return filepath.Join(n.dir, "server.log") }
func (n node) pidFile() string    { return filepath.Join(n.dir, "pid") }
func (n node) lockFile() string   { return filepath.Join(n.dir, "running.lock") }
func (n node) pauseFile() string  { return filepath.Join(n.dir, "paused") }

func (n node) running() bool {
	lock, err := lockFile(n.lockFile(), syscall.LOCK_SH|syscall.LOCK_NB)
	if err == nil {
		lock.Close()
	}
	return errors.Is(err, syscall.EWOULDBLOCK)
}

func (n node) paused() bool { return exists(n.pauseFile()) && n.running() }

// launch starts a server unless it is running already.
func (s *Sandbox) launch(n node, mainClass string) error {
	if n.running() {
		return nil
	}
	lock, err := lockFile(n.lockFile(), syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := errors.Join(os.RemoveAll(n.pidFile()), os.RemoveAll(n.pauseFile())); err != nil {
		return err
	}
	log, err := os.OpenFile(n.logFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()

	cmd := exec.Command(s.Install.Java, append(s.javaArgs(n.name()), mainClass, n.configFile())...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = n.dir, log, log
	cmd.ExtraFiles = []*os.File{lock, s.reservation}
	if s.group != nil {
		err = s.group.Start(cmd)
	} else {
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		err = cmd.Start()
	}
	if err != nil {
		return fmt.Errorf("starting %s: %w", n.name(), err)
	}
	go func() { _ = cmd.Wait() }()
	if err := os.WriteFile(n.pidFile(), []byte(strconv.Itoa(cmd.Process.Pid)), 0o644); err != nil {
		return errors.Join(err, cmd.Process.Kill())
	}
	return nil
}

func (s *Sandbox) javaArgs(name string) []string {
	const logger = "-Dorg.slf4j.simpleLogger."
	args := append(s.Install.frugalOptions(), "-Xms128m", "-Xmx512m",
		"-Djava.awt.headless=true", "-Djava.net.preferIPv4Stack=true",
		"-Dzookeeper.jmx.log4j.disable=true", "-Dlog4j2.disable.jmx=true",
		logger+"showDateTime=true", logger+"dateTimeFormat=HH:mm:ss.SSS", logger+"showShortLogName=true",
		logger+"log.state.change.logger=warn", logger+"log.org.apache.zookeeper=warn")
	if s.classLists != "" {
		args = append(args, "-XX:DumpLoadedClassList="+filepath.Join(s.classLists, name+".classes"))
	}
	return append(append(args, s.JVMOptions...), "-cp", s.Install.classPath())
}

// signal does nothing to a server that has ended.
func (n node) signal(signal syscall.Signal) error {
	if !n.running() {
		return nil
	}
	text, err := os.ReadFile(n.pidFile())
	if err != nil {
		return err
	}
	pid, err := strconv.Atoi(string(text))
	if err != nil || pid <= 1 {
		return fmt.Errorf("%s holds no process id", n.pidFile())
	}
	// On Linux this pins the process, so a lock still held afterwards proves it ours.
	process, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	defer func() { _ = process.Release() }()
	if !n.running() {
		return nil
	}
	if err := process.Signal(signal); !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	return nil
}

func (n node) terminate(ctx context.Context) error {
	return end(ctx, syscall.SIGTERM, n)
}

// end signals servers all at once, and waits until they are gone.
func end(ctx context.Context, signal syscall.Signal, nodes ...node) error {
	var errs []error
	for _, n := range nodes {
		errs = append(errs, n.signal(signal), n.signal(syscall.SIGCONT))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return await(ctx, nil, func() error {
		for _, n := range nodes {
			if n.running() {
				return fmt.Errorf("%s is still running; see %s", n.name(), n.logFile())
			}
		}
		return nil
	})
}

func (n node) exitError() error {
	log, _ := os.ReadFile(n.logFile())
	// The cause comes well before the end, which tells of shutting down.
	if cause := bytes.LastIndex(log, []byte("] ERROR ")); cause >= 0 {
		log = log[bytes.LastIndexByte(log[:cause], '\n')+1:]
		return fmt.Errorf("%s has exited; its last error:\n%s", n.name(), log[:min(len(log), quotedBytes)])
	}
	return fmt.Errorf("%s has exited; the end of its log:\n%s", n.name(), lastLines(log))
}

const quotedBytes = 3000

func lastLines(output []byte) []byte {
	if len(output) > quotedBytes {
		_, output, _ = bytes.Cut(output[len(output)-quotedBytes:], []byte("\n"))
	}
	return bytes.TrimSpace(output)
}
