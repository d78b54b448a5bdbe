package intercept

import (
	"slices"
	"sync"
	"time"
)

const (
	parkingLimit = 10 * time.Minute
	maxParked    = 4096
	// A parked call holds its request, which no longer counts against the buffer budget.
	maxParkedBytes = 16 << 20
)

// parking holds calls whose stream ended before their reply, which may come on a later GET that resumes it.
type parking struct {
	mu     sync.Mutex
	spots  []*spot // oldest first
	bytes  int
	closed bool
}

type spot struct {
	session     string
	lastEventID string
	call        *Call
	size        int
	expiry      *time.Timer
}

func (p *parking) park(session, lastEventID string, call *Call) {
	size := cap(call.Raw) + call.offset // of the whole body that it is a part of
	if size > maxParkedBytes {
		call.finish(Outcome{})
		return
	}
	call.moveTo(nil)
	if call.observer != nil {
		call.observer.Moved(nil)
	}
	parked := &spot{session: session, lastEventID: lastEventID, call: call, size: size}
	p.mu.Lock()
	parked.expiry = time.AfterFunc(parkingLimit, func() { p.end(func(s *spot) bool { return s == parked }) })
	p.spots = append(p.spots, parked)
	p.bytes += size
	oldest, full := p.spots[0], len(p.spots) > maxParked
	p.mu.Unlock()
	p.end(func(s *spot) bool { return full && s == oldest || p.bytes > maxParkedBytes || p.closed })
}

func (p *parking) take(match func(*spot) bool) (calls []*Call) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spots = slices.DeleteFunc(p.spots, func(s *spot) bool {
		if !match(s) {
			return false
		}
		s.expiry.Stop()
		p.bytes -= s.size
		calls = append(calls, s.call)
		return true
	})
	return calls
}

func (p *parking) end(match func(*spot) bool) {
	for _, call := range p.take(match) {
		call.finish(Outcome{})
	}
}

func (p *parking) forget(session string) { p.end(func(s *spot) bool { return s.session == session }) }

func (p *parking) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.end(func(*spot) bool { return true })
}

// resume takes over the calls of the stream that this GET continues. An agent may resume from an earlier
// event than the last one relayed, so a reply is also matched within the whole session.
func (x *exchange) resume(lastEventID string) {
	x.lastEventID = lastEventID
	adopt := func(match func(*spot) bool) {
		calls := x.proxy.parking.take(func(s *spot) bool { return s.session == x.link.session && match(s) })
		for _, call := range calls {
			if call.observer != nil {
				call.observer.Moved(x.link)
			}
		}
		if len(calls) > 0 {
			x.route.onAbandon(func() { x.cancel(errAnswered) })
			x.route.add(calls...)
		}
	}
	adopt(func(s *spot) bool { return s.lastEventID == lastEventID })
	x.relay.parked = func(id []byte) *Call {
		adopt(func(s *spot) bool { return sameID(s.call.ID, id) })
		return x.route.find(id)
	}
}
