package main

import (
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"example.com/kafka-pipekit/kafka-retention-toggle/internal/guard"
	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/command/commandtest"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){toolName: main}) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", Cmds: commandtest.Exits[*testscript.TestScript](toolName)})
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
