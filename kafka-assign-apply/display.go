package main

import (
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"example.com/kafka-pipekit/pkg/command"
)

// display is a bar at a terminal, and otherwise a line now and then. A quick
// job shows neither.
type display struct {
	session *command.Session
	next    time.Time
	lines   int

	container *mpb.Progress
	bar       *mpb.Bar
	caption   atomic.Pointer[string]
	restore   func()
}

func (d *display) show(done, partitions int, r reading) {
	if time.Now().Before(d.next) {
		return
	}
	caption := progressLine(done, partitions, r)
	if !command.IsTerminal(os.Stderr) {
		d.lines++
		d.next = time.Now().Add(min(time.Duration(d.lines)*5*time.Second, time.Minute))
		d.session.Printf("%s", caption)
		return
	}
	d.caption.Store(&caption)
	if d.bar == nil {
		d.container = mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(30))
		d.bar = d.container.AddBar(0, mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return *d.caption.Load() })))
		d.restore = d.session.RedirectMessages(d.container)
	}
	// Partitions count a little too, so that a job with no data has a bar.
	d.bar.SetTotal(r.total+int64(partitions), false)
	d.bar.SetCurrent(r.total - r.left + int64(done))
}

func (d *display) close() {
	if d.bar != nil {
		d.restore()
		d.bar.Abort(true)
		d.container.Wait()
	}
}

func progressLine(done, partitions int, r reading) string {
	line := fmt.Sprintf("%s of %s, %s of %s, %s", command.FormatNumber(done), command.Plural(partitions, "partition"),
		command.FormatSize(r.total-r.left), command.FormatSize(r.total), formatRate(r.rate))
	if r.rate > 0 && r.left > 0 {
		line += ", " + timeFor(r.left, r.rate) + " left"
	}
	return line
}
