package tracker

import (
	"math/rand/v2"
	"slices"
	"time"
)

const (
	claimLife = time.Minute
	maxTries  = 3
)

// A ClaimID ties comments to the one result that carries them. Zero is none.
type ClaimID uint64

// NewClaimID returns an id that no other process is using.
func NewClaimID() ClaimID { return ClaimID(rand.Uint64() | 1) } //nolint:gosec // it must be unique, not secret

// A Line is the news of one page.
type Line struct {
	Use
	Title string
	Count int
	Found time.Time // the date of its oldest comment, or zero
}

// A Settlement is what became of the result that held a claim.
type Settlement int

// A result that the model may not have been shown all of is tried again, up to three times in all.
const (
	Lost Settlement = iota
	Shown
	PerhapsShown
)

func (n *news) claimFor(claim ClaimID, now time.Time) {
	n.claim, n.expires = uint64(claim), now.Add(claimLife).UnixNano()
}

func (w *watch) hasFreeNews(now int64) bool {
	return slices.ContainsFunc(w.pending, func(n news) bool { return n.isFree(now) })
}

// HasNews reports whether Claim might find anything.
func (t *Tracker) HasNews(agent string) (has bool) {
	now := time.Now().UnixNano()
	View(t.agents, agent, func(a *Agent) {
		has = slices.ContainsFunc(a.watches, func(w *watch) bool { return w.hasFreeNews(now) })
	})
	return has
}

// Claim takes the news of up to limit pages for one result, the oldest first. Settle must follow.
func (t *Tracker) Claim(agent string, limit int) (claim ClaimID, lines []Line) {
	now := time.Now()
	var names []string
	View(t.agents, agent, func(a *Agent) {
		names = nil
		for _, w := range a.watches {
			if w.hasFreeNews(now.UnixNano()) {
				names = append(names, w.names...)
			}
		}
	})
	if len(names) == 0 {
		return 0, nil
	}
	// A create that was slower than the wait for it has its id noted only after the comment became news.
	own := make(map[string][]uint64, len(names))
	for _, name := range names {
		View(t.pages, name, func(p *Page) { own[name] = slices.Clone(p.own) })
	}
	claim = NewClaimID()
	t.change(agent, func(a *Agent) bool {
		lines = nil
		var ready []*watch
		for _, w := range a.watches {
			for _, name := range w.names {
				w.pending = slices.DeleteFunc(w.pending, func(n news) bool { return slices.Contains(own[name], n.id) })
			}
			if w.hasFreeNews(now.UnixNano()) {
				ready = append(ready, w)
			}
		}
		slices.SortStableFunc(ready, func(a, b *watch) int { return a.oldest(now).Compare(b.oldest(now)) })
		for _, w := range ready[:min(len(ready), limit)] {
			lines = append(lines, w.claim(claim, now))
		}
		return true
	})
	if len(lines) == 0 {
		return 0, nil
	}
	return claim, lines
}

// oldest returns the earliest date among the news that a line would count. Some upstreams list the newest first.
func (w *watch) oldest(now time.Time) (oldest time.Time) {
	for _, n := range w.pending {
		if at := time.Unix(0, n.at); n.at != 0 && n.isFree(now.UnixNano()) && (oldest.IsZero() || at.Before(oldest)) {
			oldest = at
		}
	}
	return oldest
}

func (w *watch) claim(claim ClaimID, now time.Time) Line {
	line := Line{Use: Use{w.names[0], w.ref, w.label}, Title: w.title, Found: w.oldest(now)}
	for i := range w.pending {
		if w.pending[i].isFree(now.UnixNano()) {
			w.pending[i].claimFor(claim, now)
			line.Count++
		}
	}
	return line
}

// Settle ends a claim.
func (t *Tracker) Settle(agent string, claim ClaimID, how Settlement) {
	t.change(agent, func(a *Agent) (changed bool) {
		for w := range a.all {
			kept := w.pending[:0]
			for _, n := range w.pending {
				if claim != 0 && n.claim == uint64(claim) {
					changed, n.claim, n.expires = true, 0, 0
					if how == PerhapsShown {
						n.tries++
					}
					if how == Shown || n.tries >= maxTries {
						continue
					}
				}
				kept = append(kept, n)
			}
			if w.pending = kept; len(kept) == 0 {
				w.pending = nil
			}
		}
		return changed
	})
}
