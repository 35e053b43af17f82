//go:build bench

package bench

import (
	"os"
	"testing"

	"example.com/kafka-pipekit/test/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }
