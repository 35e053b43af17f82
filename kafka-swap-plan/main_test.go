package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"example.com/kafka-pipekit/pkg/command/commandtest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"kafka-swap-plan": main})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:  "testdata",
		Cmds: commandtest.Exits[*testscript.TestScript]("kafka-swap-plan"),
	})
}

func TestLinksNoNetworkCode(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for name := range strings.FieldsSeq(string(out)) {
		if name == "net" || name == "net/http" || name == "crypto/tls" {
			t.Errorf("kafka-swap-plan links %s", name)
		}
	}
}
