package main

import (
	"errors"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"example.com/kafka-pipekit/kafka-retention-toggle/internal/guard"
	"example.com/kafka-pipekit/pkg/cluster"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){toolName: main}) }

func TestScripts(t *testing.T) {
	exits := func(ts *testscript.TestScript, _ bool, args []string) {
		code := 0
		if exit, failed := errors.AsType[*exec.ExitError](ts.Exec(toolName, args[1:]...)); failed {
			code = exit.ExitCode()
		}
		if strconv.Itoa(code) != args[0] {
			ts.Fatalf("exit code %d", code)
		}
	}
	testscript.Run(t, testscript.Params{Dir: "testdata", Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits}})
}

func TestCrontabLine(t *testing.T) {
	got := crontabLine("/opt/my tools/toggle", []string{"restore", "--expired", "--state-dir", "/srv/100%"})
	if want := `* * * * * '/opt/my tools/toggle' restore --expired --state-dir '/srv/100\%' >/dev/null`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestDefaultRetention(t *testing.T) {
	for want, settings := range map[time.Duration]cluster.Settings{
		2 * time.Hour:   {"log.retention.hours": {Value: "2"}},
		3 * time.Minute: {"log.retention.hours": {Value: "2"}, "log.retention.minutes": {Value: "3"}},
		guard.Forever:   {"log.retention.hours": {Value: "2"}, "log.retention.ms": {Value: "-1"}},
	} {
		if got, err := defaultRetention(settings); got != want || err != nil {
			t.Errorf("%v: %s, %v", settings, got, err)
		}
	}
}
