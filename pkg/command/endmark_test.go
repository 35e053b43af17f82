package command

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
)

func TestOnlyAMarkAndSilenceEndAnOpenPipe(t *testing.T) {
	const plan = "{\"partitions\":[\n]}\n"
	for name, c := range map[string]struct {
		first string
		pause time.Duration
		whole bool
	}{
		"a wrapper holds the pipe":    {plan + EndMark, time.Hour, false},
		"cat goes on to another":      {plan + EndMark, time.Millisecond, true},
		"a slow writer, with no mark": {plan, time.Hour, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			reader, writer := io.Pipe()
			go func() {
				_, _ = io.Copy(writer, iotest.OneByteReader(strings.NewReader(c.first)))
				time.Sleep(c.pause)
				_, _ = io.WriteString(writer, "more")
				writer.Close()
			}()
			got, err := io.ReadAll(&untilMark{pipe: reader})
			if err != nil || !strings.HasPrefix(string(got), c.first) || strings.HasSuffix(string(got), "more") != c.whole {
				t.Errorf("%s: read %q, %v", name, got, err)
			}
			reader.Close()
			time.Sleep(c.pause)
		})
	}
}
