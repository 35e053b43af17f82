// Command measure runs its arguments as the stages of a pipeline, and prints the
// wall time and CPU time in nanoseconds and the summed peak memory in bytes.
//
// It is a program of its own because a child's peak memory starts from its
// parent's, and a benchmark's own can be far above what it measures.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

func main() {
	code, err := measure(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "measure:", err)
		os.Exit(125)
	}
	os.Exit(code)
}

func measure(scripts []string) (code int, err error) {
	began := time.Now()
	stages, err := start(scripts)
	if err != nil {
		return 0, err
	}
	var cpu time.Duration
	var peak int64
	for _, stage := range stages {
		if stage.Wait() != nil {
			code = stage.ProcessState.ExitCode()
		}
		cpu += stage.ProcessState.UserTime() + stage.ProcessState.SystemTime()
		peak += stage.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	}
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	fmt.Println(int64(time.Since(began)), int64(cpu), peak)
	return code, nil
}

func start(scripts []string) (stages []*exec.Cmd, err error) {
	input := os.Stdin
	for i, script := range scripts {
		stage := exec.Command("bash", "-o", "pipefail", "-c", script)
		stage.Stdin, stage.Stderr = input, os.Stderr
		var next, output *os.File
		if i < len(scripts)-1 {
			if next, output, err = os.Pipe(); err != nil {
				return nil, err
			}
			stage.Stdout = output
		}
		if err := stage.Start(); err != nil {
			return nil, err
		}
		input.Close()
		output.Close()
		stages, input = append(stages, stage), next
	}
	return stages, nil
}
