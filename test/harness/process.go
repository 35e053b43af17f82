package harness

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"example.com/kafka-pipekit/test/internal/tether"
)

// commandPatience is longer than Patience, since a command may be a throttled move.
const commandPatience = 5 * time.Minute

// Process is a command in the background. It is killed when the test ends.
type Process struct {
	t              testing.TB
	line           string
	group          *tether.Group
	stdout, stderr liveOutput
	done           chan struct{}
	code           int
	took           time.Duration
}

// Start starts a program in the background, in its own process group.
func (s *Shell) Start(program string, args ...string) *Process {
	s.t.Helper()
	cmd := exec.Command(s.lookPath(program), args...)
	group, err := tether.NewGroup()
	must(s.t, err)
	s.t.Cleanup(group.Close)
	p := &Process{t: s.t, line: strings.Join(append([]string{program}, args...), " "), group: group, done: make(chan struct{})}
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.Dir, s.env, &p.stdout, &p.stderr
	if s.stdin != nil {
		cmd.Stdin = strings.NewReader(*s.stdin)
	}
	began := time.Now()
	must(s.t, group.Start(cmd))
	go func() {
		defer close(p.done)
		_ = cmd.Wait()
		p.took, p.code = time.Since(began), cmd.ProcessState.ExitCode()
		if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
			p.code = 128 + int(status.Signal())
		}
	}()
	return p
}

// Stdout is the standard output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr is the standard error so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Running reports whether the command has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Signal signals the command and all that it started, as a terminal would.
func (p *Process) Signal(signal syscall.Signal) {
	p.t.Helper()
	must(p.t, p.group.Signal(signal))
}

// Kill is kill -9 followed by Wait.
func (p *Process) Kill() Result {
	p.t.Helper()
	p.group.Close()
	return p.Wait()
}

// Wait waits for the command to end.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(commandPatience):
		p.t.Fatalf("still running after %s: %s", commandPatience, p.soFar())
	}
	result := p.soFar()
	result.Code, result.Took = p.code, p.took
	return result
}

// WaitStdout waits until standard output holds text.
func (p *Process) WaitStdout(text string) {
	p.t.Helper()
	p.waitFor(&p.stdout, text)
}

// WaitStderr waits until standard error holds text.
func (p *Process) WaitStderr(text string) {
	p.t.Helper()
	p.waitFor(&p.stderr, text)
}

func (p *Process) waitFor(output *liveOutput, text string) {
	p.t.Helper()
	Eventually(p.t, func() error {
		p.t.Helper()
		running := p.Running()
		if strings.Contains(output.String(), text) {
			return nil
		}
		if !running {
			p.t.Fatalf("ended without printing %q: %s", text, p.Wait())
		}
		return fmt.Errorf("no %q from %s", text, p.soFar())
	})
}

func (p *Process) soFar() Result {
	return Result{t: p.t, Command: p.line, Stdout: p.Stdout(), Stderr: p.Stderr(), Code: -1}
}

type liveOutput struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (o *liveOutput) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.Write(data)
}

func (o *liveOutput) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.String()
}

// Result is a finished command. Its checks end the test if they fail, and can be chained.
type Result struct {
	Command        string
	Stdout, Stderr string
	Code           int // 128 plus the signal, if one ended it
	Took           time.Duration

	t testing.TB
}

func (r Result) String() string {
	return fmt.Sprintf("%s\nexit code %d\n--- stdout\n%s\n--- stderr\n%s", r.Command, r.Code, abridge(r.Stdout), abridge(r.Stderr))
}

func abridge(text string) string {
	const end = 4000
	if len(text) <= 2*end {
		return text
	}
	return text[:end] + "\n[...]\n" + text[len(text)-end:]
}

// OK requires exit code 0.
func (r Result) OK() Result {
	r.t.Helper()
	return r.Exits(0)
}

// Exits requires an exit code.
func (r Result) Exits(code int) Result {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("want exit code %d from %s", code, r)
	}
	return r
}

// StdoutHas requires every text on standard output.
func (r Result) StdoutHas(texts ...string) Result {
	r.t.Helper()
	return r.has("stdout", r.Stdout, texts)
}

// StderrHas requires every text on standard error.
func (r Result) StderrHas(texts ...string) Result {
	r.t.Helper()
	return r.has("stderr", r.Stderr, texts)
}

func (r Result) has(stream, output string, texts []string) Result {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(output, text) {
			r.t.Fatalf("want %q on the %s of %s", text, stream, r)
		}
	}
	return r
}
