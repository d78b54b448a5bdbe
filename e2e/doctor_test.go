package e2e

import (
	"net/http"
	"strings"
	"testing"
)

func TestDoctorShowsTheLineAndNoSecret(t *testing.T) {
	const credential = "Digest user=hidden-name, response=hidden-token"
	w := newTestWiki(t)
	open := w.server.Config.Handler
	w.server.Config.Handler = http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != credential || r.URL.RawQuery != "key=hidden-key" {
			rw.WriteHeader(http.StatusUnauthorized)
			return
		}
		open.ServeHTTP(rw, r)
	})
	w.server.Start()
	w.comment(t, "hidden-words")
	doctor := []string{"doctor", "--upstream", w.server.URL + "/mcp?key=hidden-key", "--page", w.page.Slug}

	stdout, stderr := run(t, 0, append(doctor, "--header", "Authorization: "+credential)...)
	wantText(t, stdout, "gitmost, chosen")
	wantText(t, stdout, "1 read")
	wantText(t, stdout, "[signal] new comments: 1 on page "+w.page.Slug+` ("Launch plan") — call listComments(pageId) for details`)
	refused, _ := run(t, 1, doctor...)
	wantText(t, refused, "--header 'Authorization: Bearer TOKEN'")
	if all := stdout + stderr + refused; strings.Contains(all, "hidden") {
		t.Errorf("a secret or a comment in:\n%s", all)
	}
}

func TestDoctorNamesBadUsageWithoutQuotingIt(t *testing.T) {
	for want, args := range map[string][]string{
		"--header number 2":    {"--header", "A: b", "--header", "Bearer hidden"},
		"a header in quotes":   {"--header", "Authorization:", "Bearer", "hidden"},
		"after --upstream":     {"http://127.0.0.1/mcp?key=hidden"},
		"from the environment": {"--header", "A: hidden", "--", binary},
	} {
		_, stderr := run(t, 2, append([]string{"doctor"}, args...)...)
		wantText(t, stderr, want)
		if strings.Contains(stderr, "hidden") {
			t.Errorf("a secret in %q", stderr)
		}
	}
}

func TestDoctorExplainsACommandThatIsNoServer(t *testing.T) {
	stdout, _ := run(t, 1, "doctor", "--", binary, "version")
	wantText(t, stdout, "it must speak MCP")
	stdout, _ = run(t, 1, "doctor", "--", binary+"-missing")
	wantText(t, stdout, "cannot start")
}
