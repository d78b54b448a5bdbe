package app

import (
	"net"
	"net/http"
	"sync"
	"time"
)

// firstRequestLimit is how long, at shutdown, a connection that has just opened gets to send its request.
const firstRequestLimit = 250 * time.Millisecond

// unusedConns are those that have sent nothing yet. Clients open spares, and net/http would wait five seconds for
// each at shutdown.
type unusedConns struct {
	mu    sync.Mutex
	conns map[net.Conn]struct{}
}

func (u *unusedConns) note(conn net.Conn, state http.ConnState) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if state == http.StateNew {
		u.conns[conn] = struct{}{}
	} else {
		delete(u.conns, conn)
	}
}

func (u *unusedConns) close() {
	u.mu.Lock()
	defer u.mu.Unlock()
	for conn := range u.conns {
		_ = conn.SetReadDeadline(time.Now().Add(firstRequestLimit))
	}
}
