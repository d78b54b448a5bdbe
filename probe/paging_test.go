package probe

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

var options = Options{Rate: 2, Burst: 3, Credentials: 8, BreakerFailures: 3, BreakerCooldown: 30 * time.Second, Rest: 20 * time.Second}

func sessionOf(prober *Prober, credential string, serve func(arguments string) (Reply, error)) *Session {
	return &Session{Prober: prober, Credential: credential, Errors: &Errors{},
		Call: func(_ context.Context, _ string, arguments []byte) (Reply, error) { return serve(string(arguments)) }}
}

func TestPagingIsFollowedToTheEnd(t *testing.T) {
	cursor, flagged := Paging{Cursor: "after", Next: "next"}, Paging{Cursor: "after", Next: "next", More: "more"}
	const first, a, b = `{"n":1}`, `{"items":[{"id":"a"}]`, `{"items":[{"id":"b"}]`
	for name, test := range map[string]struct {
		paging Paging
		pages  map[string]string
		want   string
	}{
		"none":             {Paging{}, map[string]string{first: a + `,"next":"x"}`}, "a"},
		"cursor":           {cursor, map[string]string{first: a + `,"next":"x\""}`, `{"n":1,"after":"x\""}`: b + `,"next":null}`}, "a b"},
		"object cursor":    {cursor, map[string]string{first: a + `,"next":{"k":1}}`, `{"n":1,"after":{"k":1}}`: b + `,"next":false}`}, "a b"},
		"flag":             {flagged, map[string]string{first: a + `,"next":2,"more":true}`, `{"n":1,"after":2}`: b + `,"next":3,"more":false}`}, "a b"},
		"more, no cursor":  {flagged, map[string]string{first: a + `,"more":true}`}, "bad_shape"},
		"more, no way on":  {Paging{More: "more"}, map[string]string{first: a + `,"more":true}`}, "bad_shape"},
		"stuck cursor":     {cursor, map[string]string{first: a + `,"next":1}`, `{"n":1,"after":1}`: b + `,"next":1}`}, "bad_shape"},
		"number":           {Paging{Number: "p", Size: "n"}, map[string]string{`{"n":1,"p":1}`: a + "}", `{"n":1,"p":2}`: `{"items":[]}`}, "a"},
		"a bad later page": {cursor, map[string]string{first: a + `,"next":1}`, `{"n":1,"after":1}`: "{}"}, "bad_shape"},
	} {
		t.Run(name, func(t *testing.T) {
			calls := 0
			listing, err := sessionOf(New(options), "a", func(arguments string) (Reply, error) {
				calls++
				return textReply(test.pages[arguments]), nil
			}).List(t.Context(), &Query{Arguments: []byte(first), Shape: shape, Paging: test.paging})
			same(t, "the outcome", outcome(listing.Comments, err), test.want)
			same(t, "calls", calls, len(test.pages))
			same(t, "the first comment, whatever came after", listing.Comments[0].ID, "a")
		})
	}
}

// listNumbered lists comments whose ids are the letters of ids, two to a page.
func listNumbered(t *testing.T, ids, position string, oldestFirst bool) (Listing, error) {
	t.Helper()
	return sessionOf(New(options), "a", func(arguments string) (Reply, error) {
		from := min(len(ids), 2*int(gjson.Get(arguments, "p").Int()-1))
		var items []string
		for _, id := range ids[from:min(len(ids), from+2)] {
			items = append(items, `{"id":"`+string(id)+`"}`)
		}
		return textReply(`{"items":[` + strings.Join(items, ",") + "]}"), nil
	}).List(t.Context(), &Query{
		Arguments: []byte(`{"n":2}`), Shape: shape, Paging: Paging{Number: "p", Size: "n"}, OldestFirst: oldestFirst, Position: position,
	})
}

func TestANumberedListGoesOnFromItsPosition(t *testing.T) {
	for name, test := range map[string]struct {
		ids, position string
		oldestFirst   bool
		want, next    string
	}{
		"from the start":   {"abcd", "", true, "a b c d", "2 c"},
		"from its place":   {"abcde", "2 c", true, "c d e", "3 e"},
		"one was deleted":  {"bcde", "2 c", true, "b c d e", "2 d"},
		"its page is gone": {"ax", "2 c", true, "a x", "1 a"},
		"all were deleted": {"", "2 c", true, "", "1"},
		"newest first":     {"abc", "2 c", false, "a b c", "2 c"},
	} {
		listing, err := listNumbered(t, test.ids, test.position, test.oldestFirst)
		same(t, name, outcome(listing.Comments, err), test.want)
		same(t, name+": the position", listing.Position, test.next)
	}
}

func TestAnEndlessListIsCutOffButMakesProgress(t *testing.T) {
	ids := strings.Repeat("x", 2*maxListPages) + "y"
	listing, err := listNumbered(t, ids, "", true)
	same(t, "at first", outcome(listing.Comments, err), "bad_shape")
	listing, err = listNumbered(t, ids, listing.Position, true)
	same(t, "next time", outcome(listing.Comments, err), "x x y")
}
