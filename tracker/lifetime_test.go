package tracker

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func (r rig) knows(agent, credential string) bool {
	known, _ := r.Begin(agent, Visit{Credential: credential, At: time.Now()})
	return known
}

func TestOnlyAnAcceptedCredentialIsKnown(t *testing.T) {
	withAgent(t, func(t *testing.T, r rig) {
		same(t, "a stranger", r.knows("bob", "token"), false)
		same(t, "state for a stranger", View(r.agents, "bob", func(*Agent) {}), false)
		same(t, "another credential", r.knows(ada, "stolen"), false)
		r.Distrust(ada, "stolen")
		same(t, "its own", r.knows(ada, "token"), true)
		r.Distrust(ada, "token")
		same(t, "once refused", r.knows(ada, "token"), false)
		r.use()
		same(t, "once accepted again", r.knows(ada, "token"), true)
		r.End(ada)
		same(t, "once ended", r.knows(ada, "token"), false)
	})
}

func TestOnlyVisitsKeepAnAgentAlive(t *testing.T) {
	withAgent(t, func(t *testing.T, r rig) {
		time.Sleep(idle - 1)
		r.use("a")
		time.Sleep(idle - 1)
		r.probe("a", dated("1", 0))
		same(t, "news just before the end", r.HasNews(ada), true)
		time.Sleep(time.Nanosecond)
		same(t, "news after it", r.HasNews(ada), false)
	})
}

func TestAPageRemembersWhoUsedIt(t *testing.T) {
	withAgent(t, func(t *testing.T, r rig) {
		began := time.Now()
		r.use("id", "slug")
		time.Sleep(time.Minute)
		r.Begin("bob", visitTo("slug"))
		same(t, "all", fmt.Sprint(r.Watchers([]string{"id", "slug"}, began)), "[ada bob]")
		same(t, "of late", fmt.Sprint(r.Watchers([]string{"id", "slug"}, time.Now())), "[bob]")
	})
}

func TestMemoryEvictsWhatWasRenewedLongestAgo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var evicted []string
		store := NewMemory[int](2, func(key string) { evicted = append(evicted, key) })
		update := func(key string, ttl time.Duration, change Change) {
			store.Update(key, ttl, func(value *int, _ bool) Change {
				if change == Changed {
					*value++
				}
				return change
			})
		}
		holds := func(want string) {
			t.Helper()
			all := map[string]int{}
			store.Each(func(key string, value *int) bool { all[key] = *value; return true })
			same(t, "the values", fmt.Sprint(all), want)
		}
		update("a", time.Second, Changed)
		update("b", time.Hour, Changed)
		update("a", time.Minute, Touched)
		update("b", KeepTTL, Changed)
		update("absent", time.Hour, Touched)
		holds("map[a:1 b:2]")
		update("c", time.Hour, Changed)
		holds("map[a:1 c:1]")
		time.Sleep(time.Minute)
		holds("map[c:1]")
		update("d", time.Hour, Changed)
		update("c", 0, Removed)
		holds("map[d:1]")
		same(t, "evicted while alive", fmt.Sprint(evicted), "[b]")
	})
}
