package intercept

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	maxIdle           = 256
	maxResponseHeader = 1 << 20
	maxInterim        = 16
	// A connection that was in use this recently is taken to be open, without a system call to ask.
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
	limit  io.LimitedReader
	reader *bufio.Reader
	writer *bufio.Writer
	used   time.Time
	cut    func()
}

// takes leaves out a large body, during whose writing the server may answer.
func takes(request *http.Request) bool {
	return canPeek && request.URL.Scheme == "http" && request.Method == http.MethodPost &&
		request.GetBody != nil && request.ContentLength <= copyBuffer && request.Header["Upgrade"] == nil
}

func (d *direct) RoundTrip(request *http.Request) (*http.Response, error) {
	if !takes(request) {
		return d.Transport.RoundTrip(request)
	}
	ctx := request.Context()
	conn, err := d.connect(ctx, request)
	if err != nil {
		return nil, err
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
	// A POST can't be sent again, so a connection that the server has closed must be found out first.
	for conn := d.takeIdle(); conn != nil; conn = d.takeIdle() {
		if idle := time.Since(conn.used); idle < justUsed || idle < d.IdleConnTimeout && isQuiet(conn.Conn) {
			return conn, nil
		}
		conn.cut()
	}
	raw, err := d.DialContext(ctx, "tcp", net.JoinHostPort(request.URL.Hostname(), portOf(request.URL)))
	if err != nil {
		return nil, err
	}
	conn := &directConn{Conn: raw, limit: io.LimitedReader{R: raw}, writer: bufio.NewWriter(raw), cut: func() { _ = raw.Close() }}
	conn.reader = bufio.NewReader(&conn.limit)
	return conn, nil
}

func (c *directConn) exchange(request *http.Request) (*http.Response, error) {
	if err := errors.Join(request.Write(c.writer), c.writer.Flush()); err != nil {
		return nil, err
	}
	c.limit.N = maxResponseHeader
	for range maxInterim {
		response, err := http.ReadResponse(c.reader, request)
		if err != nil || response.StatusCode >= http.StatusOK {
			c.limit.N = 1<<63 - 1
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
