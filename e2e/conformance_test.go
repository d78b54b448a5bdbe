//go:build interop

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// conformancePolicies makes pages of the arguments that the suite sends, so that its calls are tracked and probed.
const conformancePolicies = `
preset = "conformance"

[probe]
debounce = "50ms"
rate = 1000.0
wait = "2s"

[presets.conformance.pages.page]
id = ["message", "prompt", "region", "name", "label"]
precision = "1ms"
list = { tool = "comments_on", arguments = { page = "{id}" } }
comment = { id = "id", created = "created" }
`

func TestConformanceSuiteGivesTheSameVerdictsThroughTheProxy(t *testing.T) {
	server := goProgram(t, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server")
	for _, revision := range []struct {
		name      string
		stateless bool
		passes    int // direct, with the pinned suite and server
	}{
		{"2025-11-25", false, 82},
		{"2026-07-28", true, 165},
	} {
		t.Run(revision.name, func(t *testing.T) {
			// The suite changes the server's tools and prompts, so each run gets a new server.
			startServer := func(t *testing.T) string {
				address := unusedAddress(t)
				start(t, exec.Command(server, "-http="+address, fmt.Sprint("-stateless=", revision.stateless))).
					awaitListening(address)
				return address
			}

			direct := runSuite(t, "http://"+startServer(t)+"/mcp", revision.name)
			if got := direct.count("SUCCESS"); got < revision.passes {
				t.Fatalf("only %d checks pass without the proxy, want %d", got, revision.passes)
			}
			t.Logf("direct: %d checks pass and %d fail", direct.count("SUCCESS"), direct.count("FAILURE"))

			t.Run("with no preset that fits", func(t *testing.T) {
				_, url := serve(t, "--upstream", "http://"+startServer(t)+"/mcp")
				runSuite(t, url, revision.name).mustMatch(t, direct)
			})

			t.Run("with pages tracked and lines inserted", func(t *testing.T) {
				upstream := withCommentTool(t, startServer(t))
				_, url := serve(t, "--upstream", upstream, "--config", writeFile(t, "policies.toml", conformancePolicies))
				proxied := runSuite(t, url, revision.name)
				proxied.mustMatch(t, direct)
				if !proxied.sawLine() {
					t.Error("no result that the suite judged had a line in it")
				}
			})
		})
	}
}

// withCommentTool stands before the server at address and answers the one tool that it lacks: a list of comments,
// which holds a new one every time. It returns its own URL.
func withCommentTool(t *testing.T, address string) string {
	forward := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = "http", address
	}}
	var comments atomic.Int64
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		if gjson.GetBytes(body, "params.name").Str != "comments_on" {
			r.Body = io.NopCloser(bytes.NewReader(body))
			forward.ServeHTTP(w, r)
			return
		}
		list := fmt.Sprintf(`[{"id":"c%d","created":%q}]`, comments.Add(1), time.Now().Format(time.RFC3339Nano))
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"content":[{"type":"text","text":%q}]}}`,
			gjson.GetBytes(body, "id").Raw, list)
	}))
	t.Cleanup(front.Close)
	return front.URL + "/mcp"
}

// A verdict is one entry of the suite's checks.json.
type verdict struct {
	ID           string
	Status       string
	ErrorMessage string
	Details      json.RawMessage
}

// verdicts are keyed by scenario, check and, since a scenario may repeat a check, its occurrence.
type verdicts map[string]verdict

// scenarioTime ends the name of each scenario's folder.
var scenarioTime = regexp.MustCompile(`-\d{4}-\d\d-\d\dT[\d-]+Z$`)

func runSuite(t *testing.T, url, revision string) verdicts {
	t.Helper()
	dir := t.TempDir()
	suite := start(t, npmCommand(t, "conformance", "server", "--url", url, "--requirements", revision, "-o", dir))
	<-suite.exited // the suite has a time limit of its own for each scenario
	if code := suite.wait(); code != 0 {
		t.Errorf("the suite exited with %d", code)
	}
	files, err := filepath.Glob(filepath.Join(dir, "*", "checks.json"))
	if err != nil {
		t.Fatal(err)
	}
	all := verdicts{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var checks []verdict
		if err := json.Unmarshal(text, &checks); err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		scenario := scenarioTime.ReplaceAllString(filepath.Base(filepath.Dir(file)), "")
		occurrences := map[string]int{}
		for _, check := range checks {
			occurrences[check.ID]++
			all[fmt.Sprintf("%s/%s#%d", scenario, check.ID, occurrences[check.ID])] = check
		}
	}
	return all
}

func (v verdicts) mustMatch(t *testing.T, direct verdicts) {
	t.Helper()
	for name, want := range direct {
		if got := v[name]; got.Status != want.Status {
			t.Errorf("%s: %q through the proxy, %q direct: %s", name, got.Status, want.Status, got.ErrorMessage)
		}
	}
	for name, got := range v {
		if _, ok := direct[name]; !ok {
			t.Errorf("%s: %q through the proxy, not checked direct: %s", name, got.Status, got.ErrorMessage)
		}
	}
}

func (v verdicts) count(status string) (n int) {
	for _, check := range v {
		if check.Status == status {
			n++
		}
	}
	return n
}

func (v verdicts) sawLine() bool {
	for _, check := range v {
		if strings.Contains(string(check.Details), "[signal] new comments: ") {
			return true
		}
	}
	return false
}
