package app

import (
	"context"
	"log/slog"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"signalproxy/internal/config"
)

// A queuedListener accepts the connections put in it, which lets synctest's clock run.
type queuedListener chan net.Conn

func (l queuedListener) Accept() (net.Conn, error) {
	if conn, open := <-l; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l queuedListener) Close() error   { close(l); return nil }
func (l queuedListener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }

func TestShutdownDoesNotWaitForAConnectionThatSentNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg, err := config.Load(config.Sources{Upstream: "http://upstream.test/mcp"})
		if err != nil {
			t.Fatal(err)
		}
		proxy, err := New(cfg, Options{Logger: slog.New(slog.DiscardHandler)})
		if err != nil {
			t.Fatal(err)
		}
		silent, accepted := net.Pipe()
		defer func() { _ = silent.Close() }()
		listener := make(queuedListener, 1)
		listener <- accepted

		ctx, stop := context.WithCancel(t.Context())
		stopped := make(chan error)
		go func() { stopped <- proxy.Serve(ctx, Listeners{Proxy: listener}) }()
		synctest.Wait()
		began := time.Now()
		stop()
		if err := <-stopped; err != nil {
			t.Fatal(err)
		}
		if took := time.Since(began); took > time.Second {
			t.Errorf("shutdown took %s", took)
		}
	})
}
