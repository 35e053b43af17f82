package command

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/kafka-pipekit/pkg/assign"
)

type parsed struct {
	DryRun  bool
	Brokers []assign.BrokerID
	Wait    time.Duration
	Input   string
}

func runWith(arguments ...string) (got parsed, code int, messages string) {
	var out strings.Builder
	session := newSession("tool", "tool")
	session.RedirectMessages(&out)
	tool := Tool{
		Name: "tool", TakesInput: true,
		Flags: []Flag{DryRun(&got.DryRun), BrokerIDs(&got.Brokers, "broker", ""), Duration(&got.Wait, "wait", "")},
		Action: func(_ context.Context, s *Session) error {
			got.Input = s.InputFile()
			return nil
		},
	}
	code = session.exitCode(tool.run(session, arguments))
	return got, code, out.String()
}

func TestFlagsCountWhereverTheyStand(t *testing.T) {
	for line, want := range map[string]parsed{
		"plan.json --dry-run":               {DryRun: true, Input: "plan.json"},
		"- --wait=7d":                       {Wait: 7 * 24 * time.Hour, Input: "-"},
		"--broker 010,2 help --broker 3":    {Brokers: []int32{10, 2, 3}, Input: "help"},
		"--reassignment-json-file p.json":   {Input: "p.json"},
		"-- --generate-bash-completion":     {Input: "--generate-bash-completion"},
		"--dry-run=false --wait 90s a.json": {Wait: 90 * time.Second, Input: "a.json"},
	} {
		got, code, messages := runWith(strings.Fields(line)...)
		if diff := cmp.Diff(want, got); code != exitDone || diff != "" {
			t.Errorf("%s: exit %d, %s%s", line, code, messages, diff)
		}
	}
}

func TestWrongUsageNamesTheCause(t *testing.T) {
	for line, want := range map[string]string{
		"--dryrun":            "did you mean --dry-run?",
		"--dry-run false":     "takes no value",
		"--wait --dry-run":    "--wait needs a value",
		"--wait 30":           "with a unit",
		"--wait=":             "the value is empty",
		"--wait 1s --wait 2s": "given twice",
		"--broker 0x10":       "not a broker id",
		"a.json b.json":       "one input file",
	} {
		if _, code, messages := runWith(strings.Fields(line)...); code != exitUsage || !strings.Contains(messages, want) {
			t.Errorf("%s: exit %d and %q, want 2 and %q", line, code, messages, want)
		}
	}
}

func TestAFailureOutranksRemainingWork(t *testing.T) {
	session := newSession("tool", "tool")
	session.RedirectMessages(new(strings.Builder))
	if code := session.exitCode(ErrWorkRemains); code != exitWorkRemains {
		t.Errorf("alone: exit %d", code)
	}
	if code := session.exitCode(errors.Join(ErrWorkRemains, errors.New("restoring failed"))); code != exitFailed {
		t.Errorf("with a failure: exit %d", code)
	}
}

func TestUnits(t *testing.T) {
	for text, want := range map[string]int64{"50MB": 50e6, "1GiB": 1 << 30, "1024": 1024, "1,5GB": 0, "0": 0, "-1": 0, "fast": 0} {
		if got, err := ParseSize(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("ParseSize(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"30m", "1d2h", "7d", "30d12h", "1s500ms"} {
		if duration, err := ParseDuration(text); err != nil || FormatDuration(duration) != text {
			t.Errorf("%s came back as %s, %v", text, FormatDuration(duration), err)
		}
	}
}

func TestForeignTextStaysInert(t *testing.T) {
	var out strings.Builder
	session := newSession("kafka-elect", "/usr/bin/kubectl-kafka-elect")
	session.RedirectMessages(&out)
	session.Printf("%s \x1b", session.Command("kafka-group-fix", "--group", "it's $(x)", "--group", "it's\x1b[2J"))
	if want := `kubectl kafka group-fix --group 'it'\''s $(x)' --group $'it\047s\033[2J'` + " \uFFFD\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestExactSize(t *testing.T) {
	for bytes, want := range map[int64]string{1_000_000: "1MB", 1_500_000: "1.5MB", 50 << 20: "50MiB", 1_234_567: "1234567"} {
		if got := ExactSize(bytes); got != want {
			t.Errorf("%d is spelled %s, want %s", bytes, got, want)
		}
	}
}
