//go:build unix

package intercept

import (
	"errors"
	"syscall"
)

const canPeek = true

// isQuiet reports whether an idle connection is surely open, with nothing to read.
func isQuiet(socket syscall.Conn) (quiet bool) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return false
	}
	err = raw.Read(func(fd uintptr) bool {
		var one [1]byte
		_, _, err := syscall.Recvfrom(int(fd), one[:], syscall.MSG_PEEK)
		quiet = errors.Is(err, syscall.EAGAIN)
		return true
	})
	return err == nil && quiet
}
