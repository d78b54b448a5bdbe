package tracker

import (
	"flag"
	"os"
	"testing"
)

// TestMain seeds the property tests. A -rapid.seed on the command line is parsed later, and wins.
func TestMain(m *testing.M) {
	if os.Getenv("RAPID_SEED") == "" {
		_ = flag.Set("rapid.seed", "1")
	}
	_ = flag.Set("rapid.nofailfile", "true")
	m.Run()
}
