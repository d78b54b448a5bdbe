package intercept

import (
	"bytes"
	"context"
	"sync"
	"time"
)

// A Call is one request of an agent's, from its arrival until its reply is written.
type Call struct {
	*Message
	Link *Link

	ctx      context.Context
	observer Observer
	kept     bool
	linger   time.Duration
	refusal  *Response
	marker   []byte
	onSent   func()

	mu     sync.Mutex
	state  callState
	sealed bool // only the upstream can reply now
	answer []byte
	route  *route
}

type callState int

const (
	awaiting callState = iota
	answered           // by the handler, and not yet written
	writing
	finished
)

// Context is done once the request that carried the call is over.
func (c *Call) Context() context.Context { return c.ctx }

// Keep keeps the call from the upstream. The handler owes it an Answer. Use it only in Open.
func (c *Call) Keep() { c.kept = true }

// Refuse gives the agent a refusal that the upstream gave to a request made in its name. Use it only in Open.
func (c *Call) Refuse(refusal *Response) { c.kept, c.refusal = true, refusal }

// Seal promises that the handler won't answer this call, which spares the work of being ready for that. Use it only
// in Open.
func (c *Call) Seal() { c.seal() }

// Linger has the reply awaited for this long after the agent has given up on it. Use it only in Open.
func (c *Call) Linger(limit time.Duration) { c.linger = limit }

// ReadIf has the observer shown a reply that contains marker, wanted or not. Use it only in Open.
func (c *Call) ReadIf(marker []byte) { c.marker = marker }

// AfterForward has do, which must not block, called once the request is on its way. Use it only in Open.
func (c *Call) AfterForward(do func()) { c.onSent = sync.OnceFunc(do) }

func announceForward(calls []*Call) {
	for _, call := range calls {
		if call.onSent != nil && !call.kept {
			call.onSent()
		}
	}
}

// Answer replies in the upstream's place, and drops the upstream's reply if one comes. It never blocks, and
// reports false if it is too late.
func (c *Call) Answer(reply []byte) bool {
	c.mu.Lock()
	inTime, way := c.state == awaiting && !c.sealed, c.route
	if inTime {
		c.state, c.answer = answered, reply
	}
	c.mu.Unlock()
	if inTime && way != nil {
		way.poke()
	}
	return inTime
}

// seal makes it too late to answer, and reports whether the call still awaits the upstream's reply.
func (c *Call) seal() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sealed = c.state == awaiting
	return c.sealed
}

func (c *Call) isMarked(reply []byte) bool { return c.marker != nil && bytes.Contains(reply, c.marker) }

// advance moves the call on to writing if it is in the given state.
func (c *Call) advance(from callState) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state != from {
		return false
	}
	c.state = writing
	return true
}

func (c *Call) status() (state callState, byHandler bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state, c.answer != nil
}

func (c *Call) wants() bool {
	state, _ := c.status()
	return state == awaiting && c.observer != nil && c.observer.Wants()
}

func (c *Call) finish(outcome Outcome) {
	c.mu.Lock()
	first, way := c.state != finished, c.route
	// A call that was forwarded and then answered stays on its route, to catch the upstream's reply.
	leaves := c.kept || c.answer == nil
	c.state = finished
	c.mu.Unlock()
	if !first {
		return
	}
	if c.observer != nil {
		c.observer.Done(outcome)
	}
	if way != nil {
		way.settled(c, leaves)
	}
}

func (c *Call) moveTo(way *route) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.route = way
}

// admit shows an agent's messages to the handler, and returns the calls among them and what to forward.
func admit(ctx context.Context, handler Handler, link *Link, messages []Message) (calls []*Call, forward [][]byte) {
	byMessage := make([]*Call, len(messages))
	swallowed := make([]bool, len(messages))
	for i := range messages {
		if message := &messages[i]; message.isRequest() {
			call := &Call{Message: message, Link: link, ctx: ctx}
			call.observer = handler.Open(call)
			byMessage[i] = call
		} else if message.Method != "" || message.isReply() {
			swallowed[i] = !handler.Sent(link, message)
		}
	}
	// Only now, since opening a later call of a batch can lead the handler to answer an earlier one.
	calls = byMessage[:0]
	for i, call := range byMessage {
		if call != nil {
			_, byHandler := call.status()
			call.kept = call.kept || byHandler
			calls = append(calls, call)
		}
		if !swallowed[i] && (call == nil || !call.kept) {
			forward = append(forward, messages[i].Raw)
		}
	}
	return calls, forward
}

// mayEndEarly reports whether the request to the upstream needs a lifetime apart from the agent's.
func (c *Call) mayEndEarly() bool {
	return !c.sealed || c.linger > 0 || c.Method == "subscriptions/listen"
}
