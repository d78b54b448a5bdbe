//go:build !unix

package intercept

import "net"

// Without a way to look at an idle connection, every request goes through net/http's Transport.
const canPeek = false

func isQuiet(net.Conn) bool { return false }
