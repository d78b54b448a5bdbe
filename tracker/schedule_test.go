package tracker

import (
	"fmt"
	"testing"
	"time"
)

// order reserves every page that is due.
func (r rig) order(first, skip []string) string {
	var keys []string
	for {
		target, ok, _ := r.NextProbe(ada, time.Now(), first, skip)
		if !ok {
			return fmt.Sprint(keys)
		}
		keys = append(keys, target.Key)
		time.Sleep(time.Millisecond)
	}
}

func (r rig) untilDue() time.Duration {
	_, due := r.Begin(ada, visitTo())
	return time.Until(due)
}

func TestThisCallsPageGoesFirstThenTheLongestWaiting(t *testing.T) {
	withAgent(t, func(t *testing.T, r rig) {
		r.use("a")
		r.use("b")
		r.use("c")
		same(t, "at first", r.order([]string{"b"}, nil), "[b a c]")
		same(t, "within the debounce", r.order([]string{"b"}, nil), "[]")
		time.Sleep(debounce)
		same(t, "after it", r.order([]string{"c"}, nil), "[c b a]")
		time.Sleep(debounce)
		r.use("new")
		same(t, "with a new page, and one skipped", r.order(nil, []string{"c"}), "[b new]")
	})
}

func TestAFailingPageBacksOffForOneAgent(t *testing.T) {
	withAgent(t, func(t *testing.T, r rig) {
		r.use("a")
		r.Begin("bob", visitTo("a"))
		for _, wait := range []time.Duration{debounce, 2 * debounce, 4 * debounce, 8 * debounce, 16 * debounce, 16 * debounce} {
			same(t, "due", r.order(nil, nil), "[a]")
			r.Failed(ada, "a")
			same(t, "the back-off", r.untilDue(), wait)
			time.Sleep(wait)
		}
		_, due := r.Begin("bob", visitTo())
		same(t, "due for another agent", due.Before(time.Now()), true)
		r.order(nil, nil)
		r.probe("a")
		same(t, "after a success", r.untilDue(), debounce)
	})
}

func TestAProbeThatWasNeverSentIsStillDue(t *testing.T) {
	withAgent(t, func(t *testing.T, r rig) {
		r.use("a")
		r.Record(ada, &Listing{Names: []string{"a"}, Position: "2 x", ProbedAt: time.Now()})
		same(t, "a probe out of turn restarts the debounce", r.untilDue(), debounce)
		time.Sleep(debounce)
		target, _, _ := r.NextProbe(ada, time.Now(), nil, nil)
		same(t, "the position", target.Position, "2 x")
		same(t, "fresh since", time.Since(target.Fresh), debounce)
		_, ok, due := r.NextProbe(ada, time.Now(), nil, nil)
		same(t, "reserved twice", ok, false)
		same(t, "next due in", time.Until(due), debounce)
		r.Unreserve(ada, target)
		time.Sleep(time.Second)
		same(t, "due", r.order(nil, nil), "[a]")
		r.Unreserve(ada, target)
		same(t, "due after a stale undo", r.order(nil, nil), "[]")
	})
}
