package intercept

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptrace"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	maxIdle           = 256
	maxResponseHeader = 1 << 20
	maxInterim        = 16
	// A connection that is no socket can't be asked whether it is open, so it is trusted for only this long.
	justUsed = time.Millisecond
)

// A direct makes the common request, a small POST over plain HTTP, on the caller's own goroutine. net/http still
// writes and parses it, but its Transport would also pass it through two more goroutines, which costs a fifth of
// the CPU of a call. Everything else goes to that Transport.
type direct struct {
	*http.Transport

	mu      sync.Mutex
	idle    []*directConn // the most recently used last
	sweeper *time.Timer
}

type directConn struct {
	net.Conn
	address string
	limit   io.LimitedReader
	reader  *bufio.Reader
	writer  *bufio.Writer
	used    time.Time
	cut     func()
}

// isCommon leaves out a large body, during whose writing the server may answer.
func isCommon(request *http.Request) bool {
	return canPeek && request.URL.Scheme == "http" && request.Method == http.MethodPost &&
		request.GetBody != nil && request.ContentLength <= copyBuffer && request.Header["Upgrade"] == nil
}

func (d *direct) RoundTrip(request *http.Request) (*http.Response, error) {
	if !isCommon(request) {
		return d.Transport.RoundTrip(request)
	}
	ctx := request.Context()
	conn, err := d.connect(ctx, request)
	if err != nil {
		return nil, err
	}
	// Request.Write tells a trace the rest.
	if trace := httptrace.ContextClientTrace(ctx); trace != nil && trace.GotConn != nil {
		trace.GotConn(httptrace.GotConnInfo{Conn: conn.Conn, Reused: !conn.used.IsZero()})
	}
	body := &directBody{pool: d, conn: conn, unwatch: context.AfterFunc(ctx, conn.cut)}
	response, err := conn.exchange(request)
	if err != nil {
		body.release(false)
		return nil, orCause(ctx, err)
	}
	body.source, body.ctx, body.reusable = response.Body, ctx, !response.Close
	response.Body = body
	return response, nil
}

func (d *direct) connect(ctx context.Context, request *http.Request) (*directConn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	address := net.JoinHostPort(request.URL.Hostname(), portOf(request.URL))
	for conn := d.takeIdle(); conn != nil; conn = d.takeIdle() {
		if conn.address == address && conn.isFit(d.IdleConnTimeout) {
			return conn, nil
		}
		conn.cut()
	}
	raw, err := d.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	conn := &directConn{Conn: raw, address: address, limit: io.LimitedReader{R: raw}, writer: bufio.NewWriter(raw), cut: func() { _ = raw.Close() }}
	conn.reader = bufio.NewReader(&conn.limit)
	return conn, nil
}

// isFit finds out an idle connection that the server has closed, since a POST can't be sent again.
func (c *directConn) isFit(idleLimit time.Duration) bool {
	idle := time.Since(c.used)
	if socket, ok := c.Conn.(syscall.Conn); ok {
		return idle < idleLimit && isQuiet(socket)
	}
	return idle < justUsed
}

func (c *directConn) exchange(request *http.Request) (*http.Response, error) {
	err := request.Write(c.writer)
	if broken := c.writer.Flush(); broken != nil {
		// A server may refuse a request by its headers, and hang up on the rest.
		response, err := c.receive(request)
		if err != nil {
			return nil, broken
		}
		response.Close = true
		return response, nil
	}
	if err != nil {
		return nil, err
	}
	return c.receive(request)
}

func (c *directConn) receive(request *http.Request) (*http.Response, error) {
	c.limit.N = maxResponseHeader
	for range maxInterim {
		response, err := http.ReadResponse(c.reader, request)
		if err != nil || response.StatusCode >= http.StatusOK {
			c.limit.N = math.MaxInt64
			return response, err
		}
	}
	return nil, errors.New("the upstream sent only interim responses")
}

func (d *direct) takeIdle() *directConn {
	d.mu.Lock()
	defer d.mu.Unlock()
	last := len(d.idle) - 1
	if last < 0 {
		return nil
	}
	conn := d.idle[last]
	d.idle = slices.Delete(d.idle, last, last+1)
	return conn
}

func (d *direct) putIdle(conn *directConn) {
	conn.used = time.Now()
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.idle) == maxIdle {
		conn.cut()
		return
	}
	if d.idle = append(d.idle, conn); d.sweeper == nil {
		d.sweeper = time.AfterFunc(d.IdleConnTimeout, func() { d.sweep(d.IdleConnTimeout) })
	}
}

// sweep closes the connections that have been idle for age, and comes back while any are left.
func (d *direct) sweep(age time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.idle = slices.DeleteFunc(d.idle, func(conn *directConn) bool {
		old := time.Since(conn.used) >= age
		if old {
			conn.cut()
		}
		return old
	})
	if len(d.idle) > 0 {
		d.sweeper.Reset(d.IdleConnTimeout)
	} else if d.sweeper != nil {
		d.sweeper.Stop()
		d.sweeper = nil
	}
}

func (d *direct) CloseIdleConnections() {
	d.sweep(0)
	d.Transport.CloseIdleConnections()
}

// A directBody gives its connection back once it has been read to its end. Its methods are for one goroutine.
type directBody struct {
	source   io.Reader
	ctx      context.Context
	pool     *direct
	conn     *directConn // nil once it is given back or closed
	unwatch  func() bool
	reusable bool
	err      error
}

func (b *directBody) Read(p []byte) (n int, err error) {
	if b.err != nil {
		return 0, b.err
	}
	if n, b.err = b.source.Read(p); errors.Is(b.err, io.EOF) {
		b.release(b.reusable)
	} else if b.err != nil {
		b.err = orCause(b.ctx, b.err)
		b.release(false)
	}
	return n, b.err
}

func (b *directBody) Close() error {
	if b.err == nil {
		b.err = http.ErrBodyReadAfterClose
	}
	b.release(b.reusable && b.source == http.NoBody)
	return nil
}

func (b *directBody) release(reuse bool) {
	if b.conn == nil {
		return
	}
	if b.unwatch() && reuse && b.conn.reader.Buffered() == 0 {
		b.pool.putIdle(b.conn)
	} else {
		b.conn.cut()
	}
	b.conn = nil
}
