package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"signalproxy/internal/preset"
	"signalproxy/probe"
	"signalproxy/rewrite"
)

// probePage tries each kind of page that the id could be, until one can be read.
func (e *exam) probePage(ctx context.Context, chosen *preset.Preset) {
	pages := e.findPages(chosen)
	rate, burst := e.Config.Budget(chosen)
	prober := probe.New(probe.Options{Rate: rate, Burst: burst, BreakerFailures: len(pages) + 1})
	session := &probe.Session{Prober: prober, Errors: &chosen.Errors, Call: e.catalog.Caller(e.link)}
	var failures []error
	for _, page := range pages {
		listing, err := e.list(ctx, session, page)
		if err == nil {
			table := tableOf(chosen, page)
			e.pass("probe", callOf(page))
			e.countComments(listing.Comments, table)
			e.pass("line", rewrite.Line(1, page.Label, e.readTitle(ctx, session, page, table), page.Kind.Hint))
			return
		}
		failures = append(failures, err)
		if kind := probe.KindOf(err); kind == probe.Unauthorized || kind == probe.RateLimited {
			break // another try would count against the account
		}
	}
	for i, err := range failures {
		e.fail("probe", callOf(pages[i])+" failed: "+causeOf(err), adviseOnProbe(err, tableOf(chosen, pages[i])))
	}
}

func (e *exam) findPages(chosen *preset.Preset) []preset.Page {
	pages := chosen.ParsePage(e.Page)
	if len(pages) == 0 {
		var forms []string
		for _, kind := range chosen.Kinds() {
			forms = append(forms, kind.IDForm())
		}
		e.fail("probe", "--page is no id that the preset knows", "Write it as "+strings.Join(slices.Compact(forms), " or ")+".")
		return nil
	}
	tool := pages[0].Kind.List.Tool
	if pages = slices.DeleteFunc(pages, func(page preset.Page) bool { return !e.catalog.Has(page.Kind.List.Tool) }); len(pages) == 0 {
		e.fail("probe", "the upstream lacks "+tool+", which lists such a page's comments", "Turn that tool on in the server.")
	}
	return pages
}

func (e *exam) list(ctx context.Context, session *probe.Session, page preset.Page) (probe.Listing, error) {
	ctx, cancel := context.WithTimeout(ctx, e.Config.Probe.Timeout)
	defer cancel()
	return session.List(ctx, page.Query(""))
}

func callOf(page preset.Page) string {
	return page.Kind.List.Tool + " " + string(page.Arguments(&page.Kind.List.Lookup))
}

func tableOf(chosen *preset.Preset, page preset.Page) string {
	return "[presets." + chosen.Name + ".pages." + page.Kind.Name() + "]"
}

// causeOf leaves out the text of a broken connection, which can hold what the upstream sent.
func causeOf(err error) string {
	if probe.KindOf(err) == probe.Unreachable {
		return "the connection broke"
	}
	return strings.TrimPrefix(err.Error(), string(probe.KindOf(err))+": ")
}

func adviseOnProbe(err error, table string) string {
	switch probe.KindOf(err) {
	case probe.Timeout:
		return "Raise probe.timeout: it covers the whole listing."
	case probe.Unauthorized:
		return "Check the token, whether it is in --header or in the server's own settings."
	case probe.RateLimited:
		return "Wait, and try again. If the proxy meets this too, lower probe.rate or raise probe.debounce."
	case probe.ToolError:
		return "Check the id given to --page, and that this credential may read the page's comments."
	case probe.Refused:
		return "Check that this credential may call the tool, and list.arguments under " + table + "."
	case probe.BadShape:
		return "Compare the tool's result with list and comment under " + table + ". For a very large one, raise limits.result_bytes."
	default:
		return "See the server's log, and try again."
	}
}

func (e *exam) countComments(comments []probe.Comment, table string) {
	undated := 0
	for _, comment := range comments {
		if comment.Created.IsZero() {
			undated++
		}
	}
	if undated == 0 {
		e.pass("comments", fmt.Sprintf("%d read", len(comments)))
		return
	}
	e.warn("comments", fmt.Sprintf("%d read, %d with no usable date; those count as old on a page's first probe", len(comments), undated),
		"Point comment.created under "+table+" at a time with a zone, if the server gives one.")
}

func (e *exam) readTitle(ctx context.Context, session *probe.Session, page preset.Page, table string) string {
	const without = "Lines will have no title. "
	lookup := &page.Kind.Title
	switch {
	case !e.Config.Signal.Titles:
		e.skip("title", "none: signal.titles is off", "")
		return ""
	case lookup.Tool == "":
		e.skip("title", "none: the preset names no tool for it", "")
		return ""
	case !e.catalog.Has(lookup.Tool):
		e.warn("title", "the upstream lacks "+lookup.Tool, without+"Turn that tool on in the server.")
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, e.Config.Probe.Timeout)
	defer cancel()
	data, err := session.Fetch(ctx, lookup.Tool, page.Arguments(&lookup.Lookup))
	title := rewrite.Defang(probe.Text(data, lookup.Path))
	switch {
	case err != nil:
		e.warn("title", lookup.Tool+" failed: "+causeOf(err), without+"Check that this credential may read the page, and title under "+table+".")
	case title == "":
		e.warn("title", fmt.Sprintf("%s gave no text at %q", lookup.Tool, lookup.Path), without+"If the page has one, correct title.path under "+table+".")
	default:
		e.pass("title", title)
	}
	return title
}
