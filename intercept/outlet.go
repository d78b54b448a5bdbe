package intercept

import (
	"context"
	"io"
	"net"
	"sync"
)

// An outlet is the stream to an agent. Its lock is held for a whole frame, so that frames from several
// goroutines never mix. After a failure it drops what it is given: the upstream may still have to be read.
type outlet struct {
	sync.Mutex
	to      io.Writer
	flusher interface{ Flush() error } // nil if writes aren't buffered
	agent   context.Context            // done once the agent has hung up
	framing framing
	ragged  bool // the upstream stopped in the middle of a frame
	err     error
}

func (o *outlet) write(data []byte) {
	if o.err == nil {
		// A write to a closed socket can succeed, so ask first.
		o.err = o.agent.Err()
	}
	if o.err == nil && len(data) > 0 {
		_, o.err = o.to.Write(data)
	}
}

func (o *outlet) writeEdited(frame []byte, edits []Edit) {
	at := 0
	for _, edit := range edits {
		o.write(frame[at:edit.Start])
		o.write(edit.Text)
		at = edit.End
	}
	o.write(frame[at:])
}

// writeOwn sends a message of the proxy's own, in a frame of its own.
func (o *outlet) writeOwn(message []byte) {
	if o.ragged {
		o.write([]byte(o.framing.end()))
		o.ragged = false
	}
	o.write(o.framing.wrap(message))
	o.flush()
}

func (o *outlet) flush() {
	if o.err == nil && o.flusher != nil {
		o.err = o.flusher.Flush()
	}
}

// close waits for the frame being written, and lets no other start.
func (o *outlet) close() {
	o.Lock()
	defer o.Unlock()
	o.err = net.ErrClosed
}
