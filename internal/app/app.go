// Package app builds the running proxy from its settings, and sees it through from start to shutdown.
package app

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync"

	"signalproxy/intercept"
	"signalproxy/internal/config"
	"signalproxy/internal/flow"
	"signalproxy/internal/store"
)

// Options are what an App takes from its surroundings.
type Options struct {
	Logger *slog.Logger
	// Level, if set, is the logger's level, which follows log.level.
	Level *slog.LevelVar
	// Dial, if set, opens the connections to the upstream and to the receiver of wakes.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// An App is one proxy. Run it once, with Serve.
type App struct {
	options Options
	log     *slog.Logger
	flow    *flow.Flow

	mu        sync.Mutex
	config    *config.Config
	loopback  bool
	transport interface{ Configure(intercept.Options) }
}

// New returns a proxy that is ready to run.
func New(cfg *config.Config, options Options) (*App, error) {
	a := &App{options: options, log: options.Logger, config: cfg}
	a.setLevel()
	a.flow = flow.New(cfg, flow.Options{Logger: a.log, Store: &store.Backend{}, Wakes: &http.Transport{DialContext: options.Dial, IdleConnTimeout: idleLimit}})
	return a, nil
}

func (a *App) setLevel() {
	if a.options.Level != nil {
		_ = a.options.Level.UnmarshalText([]byte(a.config.Log.Level)) // it has been checked
	}
}

func (a *App) current() *config.Config {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.config
}

func (a *App) logWarnings(cfg *config.Config) {
	for _, warning := range cfg.Warnings {
		a.log.Warn(warning)
	}
}

func (a *App) transportOptions() intercept.Options {
	cfg := a.config
	return intercept.Options{
		Upstream: cfg.UpstreamURL, PreserveHost: cfg.Upstream.PreserveHost,
		Loopback: a.loopback, AllowedHosts: cfg.AllowedHosts, AllowedOrigins: cfg.AllowedOrigins,
		RequestBytes: int(cfg.Limits.RequestBytes), ResultBytes: int(cfg.Limits.ResultBytes), BufferBytes: int(cfg.Limits.BufferBytes),
		Strict: cfg.Stop.Enabled, Dial: a.options.Dial, Warn: a.flow.Warn,
	}
}
