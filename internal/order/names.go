package order

import (
	"time"

	"signalproxy/tracker"
)

// A State is something about a page that may have been set under one of its names before the others were known.
// Its slices must be replaced, never changed in place, since copies of it are handed out.
type State interface{ LastChange() time.Time }

// Read returns the state under whichever name changed last. The main name wins a tie.
func Read[T State](store tracker.Store[T], names []string) (latest T) {
	for _, name := range names {
		tracker.View(store, name, func(state *T) {
			if (*state).LastChange().After(latest.LastChange()) {
				latest = *state
			}
		})
	}
	return latest
}

// Update changes the state under the main name, starting from a later one under another if there is one.
func Update[T State](store tracker.Store[T], names []string, ttl time.Duration, change func(state *T) (changed bool)) {
	other := Read(store, names[1:])
	store.Update(names[0], ttl, func(stored *T, _ bool) tracker.Change {
		state := *stored
		if other.LastChange().After(state.LastChange()) {
			state = other
		}
		if !change(&state) {
			return tracker.Unchanged
		}
		*stored = state
		return tracker.Changed
	})
}

// KeepLater merges two versions of a state that changed apart.
func KeepLater[T State](stored, local *T) {
	if (*local).LastChange().After((*stored).LastChange()) {
		*stored = *local
	}
}
