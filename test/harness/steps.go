package harness

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/kafka-pipekit/test/proxy"
)

// Steps is a run to be killed after each of its steps in turn.
type Steps struct {
	// APIs are the requests that count as steps; nil means proxy.Changes.
	// Writes to ZooKeeper are not seen.
	APIs []kmsg.Key
	// Start puts the cluster in its first state, and starts the tool in the
	// shell given, which leads through the proxy.
	Start func(*Shell) *Process
	// Killed runs once the tool is dead, typically to run it again and check
	// the cluster. The broker carried out the step; the tool never heard so.
	Killed func(step int)
}

// KillAfterEachStep kills the tool with SIGKILL after step 1, then in a new run
// after step 2, and so on until a run ends by itself. It returns that run.
func (k *Kafka) KillAfterEachStep(steps Steps) Result {
	k.t.Helper()
	if steps.APIs == nil {
		steps.APIs = proxy.Changes
	}
	for step := 1; ; step++ {
		result, killed := k.killAfter(step, steps)
		if !killed {
			if step == 1 {
				k.t.Fatalf("ended before its first step: %s", result)
			}
			return result
		}
		k.t.Logf("killed after step %d", step)
		steps.Killed(step)
	}
}

func (k *Kafka) killAfter(step int, steps Steps) (result Result, killed bool) {
	k.t.Helper()
	reached, dead := make(chan struct{}), make(chan struct{})
	defer close(dead)
	p := proxy.Start(k.t, k.Sandbox)
	p.AfterReply(step, func() { close(reached); <-dead }, steps.APIs...)
	process := steps.Start(k.WithEnv(p.Env()))
	select {
	case <-reached:
		return process.Kill(), true
	case <-process.done:
		return process.Wait(), false
	case <-time.After(commandPatience):
		k.t.Fatalf("neither ended nor reached step %d: %s", step, process.soFar())
		return Result{}, false
	}
}
