package intercept

import (
	"bytes"
	"slices"
	"sync"
)

const (
	maxOpenCalls = 4096
	maxNotes     = 64
)

// A route is one way back to an agent: the calls whose replies will take it, and the proxy's own messages
// that wait for it.
type route struct {
	changed chan struct{}

	mu      sync.Mutex
	calls   []*Call
	notes   [][]byte
	out     *outlet // nil until a stream is open
	abandon func()  // called when the handler has answered all that was forwarded
	closed  bool
}

func newRoute() *route { return &route{changed: make(chan struct{}, 1)} }

func (r *route) add(calls ...*Call) {
	var crowdedOut []*Call
	r.mu.Lock()
	r.calls = append(r.calls, calls...)
	room := maxOpenCalls
	if r.closed {
		room = 0
	}
	if excess := len(r.calls) - room; excess > 0 {
		crowdedOut = slices.Clone(r.calls[:excess])
		r.calls = slices.Delete(r.calls, 0, excess)
	}
	r.mu.Unlock()
	for _, call := range crowdedOut {
		call.finish(Outcome{})
	}
	anyAnswered := false
	for _, call := range calls {
		call.moveTo(r)
		state, _ := call.status()
		anyAnswered = anyAnswered || state == answered
	}
	if anyAnswered {
		r.poke()
	}
}

func (r *route) settled(call *Call, leaves bool) {
	if leaves {
		r.remove(call)
	}
	r.signal()
}

func (r *route) remove(call *Call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = slices.DeleteFunc(r.calls, func(c *Call) bool { return c == call })
}

func (r *route) signal() {
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// find returns the forwarded call that a reply with this id belongs to. Of several with one id, it prefers
// the oldest that still waits.
func (r *route) find(id []byte) (found *Call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, same := range []func(a, b []byte) bool{bytes.Equal, sameID} {
		for _, call := range r.calls {
			if call.kept || !same(call.ID, id) {
				continue
			}
			state, byHandler := call.status()
			if state == awaiting {
				return call
			}
			if byHandler {
				found = call
			}
		}
		if found != nil {
			break
		}
	}
	return found
}

func sameID(a, b []byte) bool { return IDKey(a) == IDKey(b) }

// any reports whether the route has a call for which test is true.
func (r *route) any(test func(call *Call, state callState) bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.calls, func(call *Call) bool {
		state, _ := call.status()
		return test(call, state)
	})
}

func isUnfinished(_ *Call, state callState) bool  { return state != finished }
func awaitsHandler(c *Call, state callState) bool { return c.kept && state == awaiting }
func isHandlers(c *Call, state callState) bool    { return c.kept || state == answered }
func needsUpstream(c *Call, _ callState) bool {
	state, byHandler := c.status()
	return !c.kept && !byHandler && state != finished
}

func (r *route) note(message []byte) {
	r.mu.Lock()
	room := len(r.notes) < maxNotes
	if room {
		r.notes = append(r.notes, message)
	}
	out := r.out
	r.mu.Unlock()
	if room && out != nil {
		go r.drain(out)
	}
}

// poke acts on an answer of the handler's.
func (r *route) poke() {
	r.mu.Lock()
	out, abandon := r.out, r.abandon
	r.mu.Unlock()
	r.signal()
	letGo := func() {
		if abandon != nil && !r.any(needsUpstream) {
			abandon()
		}
	}
	if out == nil {
		letGo()
		return
	}
	go func() {
		r.drain(out) // first, or a frame that is half written would be cut short
		letGo()
	}()
}

func (r *route) onAbandon(abandon func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.abandon = abandon
}

// stream starts to write the proxy's own messages to out.
func (r *route) stream(out *outlet) {
	r.mu.Lock()
	r.out = out
	r.mu.Unlock()
	r.drain(out)
}

func (r *route) drain(out *outlet) {
	out.Lock()
	defer out.Unlock()
	if out.err != nil {
		return // the calls may yet be resumed on another route
	}
	r.mu.Lock()
	notes := r.notes
	r.notes = nil
	r.mu.Unlock()
	for _, note := range notes {
		out.writeOwn(note)
	}
	for _, call := range r.takeAnswered() {
		out.writeOwn(call.answer)
		call.finish(Outcome{Written: out.err == nil})
	}
}

func (r *route) takeAnswered() (taken []*Call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, call := range r.calls {
		if call.advance(answered) {
			taken = append(taken, call)
		}
	}
	return taken
}

// empty takes every call off the route, for good.
func (r *route) empty() []*Call {
	r.mu.Lock()
	defer r.mu.Unlock()
	calls := r.calls
	r.calls, r.closed = nil, true
	return calls
}
