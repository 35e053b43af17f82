// Package imports checks the direction of the workspace's imports.
package imports

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const root = "example.com/kafka-pipekit/"

// layers lists the shared packages from the top down.
var layers = []string{"connect", "command", "override", "groups", "cluster", "assign", "wait"}

// dependencies gives all that each of the project's packages links.
func dependencies(t *testing.T) map[string][]string {
	list := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "work")
	list.Dir = "../.."
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	linked := map[string][]string{}
	for line := range strings.Lines(string(output)) {
		fields := strings.Fields(line)
		linked[fields[0]] = fields[1:]
	}
	return linked
}

// place is a package's module and, within pkg, its layer.
func place(path string) (module string, layer int) {
	parts := append(strings.Split(strings.TrimPrefix(path, root), "/"), "")
	return parts[0], slices.Index(layers, parts[1])
}

func TestImportsRunDownward(t *testing.T) {
	for path, linked := range dependencies(t) {
		module, layer := place(path)
		for _, dependency := range linked {
			if !strings.HasPrefix(dependency, root) {
				continue
			}
			otherModule, otherLayer := place(dependency)
			if otherModule != module && otherModule != "pkg" || module == "pkg" && otherLayer < layer {
				t.Errorf("%s links %s", path, dependency)
			}
		}
	}
}

func TestThePlannerCannotConnect(t *testing.T) {
	linked := dependencies(t)[root+"kafka-swap-plan"]
	if !slices.Contains(linked, root+"pkg/assign") || slices.Contains(linked, "net") {
		t.Errorf("kafka-swap-plan must link pkg/assign and not net, but links %v", linked)
	}
}
