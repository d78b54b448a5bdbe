package app

import (
	"os"
	"runtime"
	"runtime/debug"
)

// TuneCollector suits Go's garbage collector to a proxy, for the whole process, unless GOGC is set. A large heap is
// state that lasts, so it may grow by half, not double. A small one would be collected every hundred calls, so it is
// made to look larger with bytes that are never touched, and so never resident.
func TuneCollector() (release func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	debug.SetGCPercent(50)
	ballast := make([]byte, 8<<20)
	return func() { runtime.KeepAlive(ballast) }
}
