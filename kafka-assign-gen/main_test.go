package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"example.com/kafka-pipekit/pkg/command/commandtest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"kafka-assign-gen": main})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:  "testdata",
		Cmds: commandtest.Exits[*testscript.TestScript]("kafka-assign-gen"),
	})
}
