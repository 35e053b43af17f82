package nextstage

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
)

const asWriter = "NEXTSTAGE_TEST_WRITER"

// The writer sends a plan, then reports the reader's presence each time it is asked.
func TestMain(m *testing.M) {
	if os.Getenv(asWriter) == "" {
		os.Exit(m.Run())
	}
	stage := Find()
	<-stage.Send(func() error { _, err := fmt.Print("plan"); return err })
	for question := make([]byte, 1); ; fmt.Fprintln(os.Stderr, stage.Presence()) {
		if _, err := os.Stdin.Read(question); err != nil {
			return
		}
	}
}

func TestReaderIsFollowedAfterTheEnd(t *testing.T) {
	writer := exec.Command(os.Args[0])
	writer.Env = append(os.Environ(), asWriter+"=1")
	questions, _ := writer.StdinPipe()
	pipe, _ := writer.StdoutPipe()
	answers, _ := writer.StderrPipe()
	if err := writer.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { questions.Close(); _ = writer.Wait() }()
	expect := func(want Presence) {
		t.Helper()
		var got Presence
		fmt.Fprint(questions, "?")
		if _, err := fmt.Fscanln(answers, &got); err != nil || got != want {
			t.Errorf("presence %v, %v; want %v", got, err, want)
		}
	}
	expect(Present)
	if plan, err := io.ReadAll(pipe); string(plan) != "plan" || err != nil {
		t.Errorf("read %q, %v", plan, err)
	}
	expect(Present)
	pipe.Close()
	expect(Gone)
}
