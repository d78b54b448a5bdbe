//go:build !unix

package intercept

import "syscall"

// Without a way to look at an idle connection, every request goes through net/http's Transport.
const canPeek = false

func isQuiet(syscall.Conn) bool { return false }
