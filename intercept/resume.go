package intercept

import (
	"slices"
	"sync"
	"time"
)

const (
	parkingLimit = 10 * time.Minute
	maxParked    = 4096
)

// parking holds calls whose stream ended before their reply, which may come on a later GET that resumes it.
type parking struct {
	mu     sync.Mutex
	spots  []*spot // oldest first
	closed bool
}

type spot struct {
	session     string
	lastEventID string
	call        *Call
	expiry      *time.Timer
}

func (p *parking) park(session, lastEventID string, call *Call) {
	call.moveTo(nil)
	if call.observer != nil {
		call.observer.Moved(nil)
	}
	parked := &spot{session: session, lastEventID: lastEventID, call: call}
	p.mu.Lock()
	parked.expiry = time.AfterFunc(parkingLimit, func() { p.end(func(s *spot) bool { return s == parked }) })
	p.spots = append(p.spots, parked)
	oldest, full, closed := p.spots[0], len(p.spots) > maxParked, p.closed
	p.mu.Unlock()
	if full || closed {
		p.end(func(s *spot) bool { return s == oldest || closed })
	}
}

func (p *parking) take(match func(*spot) bool) (calls []*Call) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spots = slices.DeleteFunc(p.spots, func(s *spot) bool {
		if !match(s) {
			return false
		}
		s.expiry.Stop()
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
