//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"example.com/kafka-pipekit/test/harness"
	"example.com/kafka-pipekit/test/sandbox"
)

var toolNames = []string{"assign-gen", "swap-plan", "assign-apply", "retention-toggle", "elect", "unclean-fix", "group-fix"}

// TestInstall builds the last commit from a git URL, outside the checkout, and
// runs the main pipeline from what make install and the deb put in place.
func TestInstall(t *testing.T) {
	top := t.TempDir()
	clone, prefix, unpacked := filepath.Join(top, "clone"), filepath.Join(top, "my prefix"), filepath.Join(top, "deb")
	inUsersShell(t, top, "git", "clone", "-q", "file://"+harness.Root(t), clone)
	if demo := inUsersShell(t, clone, "make", "demo"); !strings.Contains(demo, `"changes_only":true`) {
		t.Errorf("make demo shows no plan:\n%s", demo)
	}
	inUsersShell(t, clone, "make", "install", "PREFIX="+prefix)
	inUsersShell(t, clone, "make", "dist", "PLATFORMS=linux/"+runtime.GOARCH)
	inUsersShell(t, filepath.Join(clone, "dist"), "sha256sum", "--check", "SHA256SUMS")
	inUsersShell(t, clone, "sh", "-c", `dpkg-deb --extract dist/kafka-pipekit_*-1_`+runtime.GOARCH+`.deb "$0"`, unpacked)
	inRPM := inUsersShell(t, clone, "sh", "-c", "rpm -qlp dist/kafka-pipekit-*-1.*.rpm")
	inArchive := inUsersShell(t, clone, "sh", "-c", "tar -tzvf dist/*.tar.gz")
	for _, name := range toolNames {
		plugin := "kubectl-kafka-" + strings.ReplaceAll(name, "-", "_")
		for _, root := range []string{prefix, filepath.Join(unpacked, "usr")} {
			if target, err := os.Readlink(filepath.Join(root, "bin", plugin)); target != "kafka-"+name {
				t.Errorf("%s in %s links to %q, %v", plugin, root, target, err)
			}
		}
		if !strings.Contains(inRPM, "/usr/share/man/man1/kafka-"+name+".1.gz\n") || !strings.Contains(inArchive, plugin+" -> kafka-"+name) {
			t.Errorf("kafka-%s is not whole in the rpm or the archive:\n%s\n%s", name, inRPM, inArchive)
		}
	}
	if strings.Contains(inRPM, "/usr/bin\n") {
		t.Errorf("the rpm claims the system's directories:\n%s", inRPM)
	}

	checkSupportFiles(t, harness.NewShell(t).WithEnv("PREFIX="+prefix, "PATH="+prefix+"/bin:"+os.Getenv("PATH")))
	harness.Each(t, func(t *testing.T, k *harness.Kafka) {
		k.CreateTopic("orders", harness.Assignment{{3, 1}, {2, 3}})
		k.Produce("orders", 0, 100)
		k.WithEnv("PATH=" + unpacked + "/usr/bin:" + os.Getenv("PATH")).
			Pipe("kafka-assign-gen | kafka-swap-plan --replace 3=9 | kafka-assign-apply --execute | kafka-elect").OK()
		k.WaitReplicas("orders", 0, 9, 1)
		k.WithEnv("PATH=" + prefix + "/bin:" + os.Getenv("PATH")).
			Pipe("kubectl kafka assign-gen --topic orders | kubectl kafka swap-plan --replace 9=3 | kubectl kafka assign-apply --execute | kubectl kafka elect").OK()
		k.WaitReplicas("orders", 0, 3, 1)
		if records := k.Consume("orders", 0); len(records) != 100 {
			t.Errorf("%d records are left of 100", len(records))
		}
	}, sandbox.Kafka4)

	inUsersShell(t, clone, "env", "HOME="+top, "make", "uninstall", "PREFIX=~/my prefix") // as zsh passes it
	if left := inUsersShell(t, top, "find", prefix, "!", "-type", "d"); left != "" {
		t.Errorf("make uninstall left:\n%s", left)
	}
}

func checkSupportFiles(t *testing.T, shell *harness.Shell) {
	for _, name := range toolNames {
		shell := shell.WithEnv("TOOL=kafka-" + name)
		shell.Pipe("$TOOL --version").OK().StdoutHas("kafka-" + name + " 0.")
		help := shell.Run("kubectl", "kafka", name, "--help").OK().StdoutHas("  kubectl kafka " + name + " ")
		if strings.Contains(help.Stdout, "kafka-"+name) {
			t.Errorf("the plugin's help uses the plain name:\n%s", help.Stdout)
		}
		shell.Pipe(`$TOOL --help | awk 'length > 80 { print; wide = 1 } END { exit wide }'`).OK()
		if page := shell.Pipe(`MANWIDTH=80 man --warnings -l "$PREFIX/share/man/man1/$TOOL.1"`).OK().StdoutHas("--version"); page.Stderr != "" {
			t.Errorf("the man page of %s: %s", name, page.Stderr)
		}
		shell.Pipe(`zsh -n "$PREFIX/share/zsh/site-functions/_$TOOL"`).OK()
	}
	shell.Pipe(`. "$PREFIX/share/bash-completion/completions/kafka-retention-toggle"
		COMP_WORDS=(kafka-retention-toggle restore --exp) COMP_CWORD=2; _kafka_retention_toggle; echo "${COMPREPLY[@]}"`).OK().StdoutHas("--expired\n")
	shell.Run("fish", "-c", `source "$PREFIX/share/fish/vendor_completions.d/kafka-swap-plan.fish"; complete -C "kafka-swap-plan --repla"`).OK().StdoutHas("--replace")
}

// inUsersShell keeps the real home directory, and with it Go's caches.
func inUsersShell(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	return string(output)
}
