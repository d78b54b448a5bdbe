package flow

import (
	"slices"
	"time"

	"signalproxy/internal/preset"
	"signalproxy/probe"
	"signalproxy/tracker"
)

// An arrival is some of a page's comments, from a probe or from the agent's own listing.
type arrival struct {
	page     preset.Page
	comments []probe.Comment
	whole    bool
	skew     time.Duration
	position string
	probedAt time.Time
	claim    tracker.ClaimID // if the agent is being shown them
}

// names returns the page's keys, the main one first. A comment's word for its page is what joins two names.
func (a *arrival) names(site string) []string {
	key := a.page.Key(site)
	if len(a.comments) > 0 && a.page.IsAlias() {
		if main, ok := a.page.Sibling(a.comments[0].Page); ok && main.Key(site) != key {
			return []string{main.Key(site), key}
		}
	}
	return []string{key}
}

// intake is the one way in for comments. It reports whether the page now has news but no title.
func (r *reader) intake(a *arrival) (needsTitle bool) {
	listing := &tracker.Listing{
		Names: a.names(r.site), Comments: make([]tracker.Comment, len(a.comments)), Whole: a.whole,
		Skew: a.skew, Precision: a.page.Kind.Precision, Claim: a.claim, ProbedAt: a.probedAt, Position: a.position,
	}
	for i, comment := range a.comments {
		listing.Comments[i] = tracker.Comment{ID: comment.ID, Created: comment.Created}
	}
	if len(listing.Names) > 1 {
		r.f.tracker.Link(listing.Names)
	}
	if a.claim == 0 && len(a.comments) > 0 && slices.Contains(r.f.tracker.News(r.agent, listing), true) {
		isOwn := r.f.tracker.Own(slices.Concat(slices.Compact([]string{a.page.Kind.Place(""), a.page.Kind.Place(r.site)}), listing.Names))
		for i := range listing.Comments {
			listing.Comments[i].Silent = isOwn(listing.Comments[i].ID)
		}
	}
	return r.f.tracker.Record(r.agent, listing)
}
