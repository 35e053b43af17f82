package harness

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Shell runs commands in a scratch directory, apart from the user's settings.
type Shell struct {
	Dir  string // the working directory
	Home string // HOME; XDG_STATE_HOME is its .local/state

	t     testing.TB
	env   []string
	stdin *string
}

// NewShell returns a shell that has the tools and no cluster.
func NewShell(t testing.TB) *Shell {
	t.Helper()
	bin, err := buildTools()
	must(t, err)
	env := slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "KAFKA_") || strings.HasPrefix(setting, "XDG_") || strings.HasPrefix(setting, "SANDBOX_DIR=")
	})
	shell := &Shell{t: t, Dir: scratchDir(t, "work"), env: append(env, "PATH="+bin+":"+os.Getenv("PATH"))}
	t.Cleanup(func() { os.RemoveAll(shell.Dir) })
	return shell.WithNewHome()
}

// WithEnv returns a copy with these NAME=value settings. NAME= unsets.
func (s *Shell) WithEnv(settings ...string) *Shell {
	changed := *s
	changed.env = slices.Clone(s.env)
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		changed.env = slices.DeleteFunc(changed.env, func(old string) bool { return strings.HasPrefix(old, name+"=") })
		if value != "" {
			changed.env = append(changed.env, setting)
		}
	}
	return &changed
}

// WithNewHome returns a copy with an empty home directory, as on another host.
func (s *Shell) WithNewHome() *Shell {
	home := scratchDir(s.t, "home")
	changed := s.WithEnv("HOME="+home, "XDG_STATE_HOME="+filepath.Join(home, ".local", "state"))
	changed.Home = home
	return changed
}

// WithStdin returns a copy whose commands read text from a pipe, not /dev/null.
func (s *Shell) WithStdin(text string) *Shell {
	changed := *s
	changed.stdin = &text
	return &changed
}

// Getenv is a variable as commands see it.
func (s *Shell) Getenv(name string) string {
	for _, setting := range slices.Backward(s.env) {
		if value, found := strings.CutPrefix(setting, name+"="); found {
			return value
		}
	}
	return ""
}

// Run runs a tool, a stock script or any other program to its end.
func (s *Shell) Run(program string, args ...string) Result {
	s.t.Helper()
	return s.Start(program, args...).Wait()
}

// Pipe runs a bash script, with pipefail, to its end.
func (s *Shell) Pipe(script string) Result {
	s.t.Helper()
	return s.StartPipe(script).Wait()
}

// StartPipe starts a bash script, with pipefail, in the background.
func (s *Shell) StartPipe(script string) *Process {
	s.t.Helper()
	return s.Start("bash", "-o", "pipefail", "-c", script)
}

// Path is the full name of a file in the working directory.
func (s *Shell) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.Dir, name)
}

// WriteFile writes a file in the working directory and returns its full name.
func (s *Shell) WriteFile(name, text string) string {
	s.t.Helper()
	must(s.t, os.WriteFile(s.Path(name), []byte(text), 0o600))
	return s.Path(name)
}

// ReadFile reads a file of the working directory.
func (s *Shell) ReadFile(name string) string {
	s.t.Helper()
	text, err := os.ReadFile(s.Path(name))
	must(s.t, err)
	return string(text)
}

// lookPath searches the shell's PATH, where exec.LookPath would search ours.
func (s *Shell) lookPath(program string) string {
	s.t.Helper()
	if strings.Contains(program, "/") {
		return program
	}
	for _, dir := range filepath.SplitList(s.Getenv("PATH")) {
		path := filepath.Join(dir, program)
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return path
		}
	}
	s.t.Fatalf("%s is not on PATH", program)
	return ""
}
