//go:build interop

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// eagerPolicies make each call probe its page and wait for the answer, so that a test knows which result has the line.
const eagerPolicies = `
[probe]
debounce = "1ms"
rate = 1000.0
wait = "5s"
`

func TestTypeScriptClientsGetTheLineInStructuredContent(t *testing.T) {
	withEitherTypeScriptClient(t, func(t *testing.T, w *testWiki, revision string) {
		_, url := serveEagerly(t, "127.0.0.1:0", w.server.URL)
		agent := connectTypeScript(t, url, revision, w)
		agent.hearsInBothPlaces()
	})
}

func TestTypeScriptClientsOutliveARestartOfTheProxy(t *testing.T) {
	withEitherTypeScriptClient(t, func(t *testing.T, w *testWiki, revision string) {
		first, endpoint := serveEagerly(t, "127.0.0.1:0", w.server.URL)
		agent := connectTypeScript(t, endpoint, revision, w)
		agent.hearsInBothPlaces()

		if code := first.terminate(); code != 0 {
			t.Fatalf("exit code %d after SIGTERM", code)
		}
		address, err := url.Parse(endpoint)
		if err != nil {
			t.Fatal(err)
		}
		serveEagerly(t, address.Host, w.server.URL)
		// The new process cannot know which tool list the client holds.
		agent.hearsInTextAlone()
		agent.listTools()
		agent.hearsInBothPlaces()
	})
}

func TestTypeScriptClientsThatCachedTheStrictSchemaFailNoCall(t *testing.T) {
	withEitherTypeScriptClient(t, func(t *testing.T, w *testWiki, revision string) {
		direct := httptest.NewServer(w.server.Config.Handler)
		t.Cleanup(direct.Close)
		agent := connectTypeScript(t, direct.URL+"/mcp", revision, w)
		// Unless the client enforces the schema, this test proves nothing.
		wantText(t, agent.send(`{"name":"breakSchema","arguments":{}}`).Get("failure").Str, "output schema")

		// The proxy takes over the address that the client knows.
		if err := direct.Listener.Close(); err != nil {
			t.Fatal(err)
		}
		direct.CloseClientConnections()
		serveEagerly(t, direct.Listener.Addr().String(), w.server.URL)
		agent.hearsInTextAlone()
		agent.listTools()
		agent.hearsInBothPlaces()
	})
}

// withEitherTypeScriptClient gives each run a wiki with two more tools, whose output schemas forbid other members.
func withEitherTypeScriptClient(t *testing.T, test func(t *testing.T, w *testWiki, revision string)) {
	for _, revision := range eitherKindOfClient {
		t.Run(revision, func(t *testing.T) {
			w := newTestWiki(t)
			for name, output := range map[string]string{"countWords": `{"words":4}`, "breakSchema": `{"_signal":"","words":4}`} {
				w.Server().AddTool(&mcp.Tool{
					Name:        name,
					InputSchema: json.RawMessage(`{"type":"object","properties":{"pageId":{"type":"string"}}}`),
					OutputSchema: json.RawMessage(
						`{"type":"object","properties":{"words":{"type":"integer"}},"required":["words"],"additionalProperties":false}`),
				}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
					return &mcp.CallToolResult{
						Content:           []mcp.Content{&mcp.TextContent{Text: output}},
						StructuredContent: json.RawMessage(output),
					}, nil
				})
			}
			w.server.Start()
			test(t, w, revision)
		})
	}
}

func serveEagerly(t *testing.T, address, server string) (p *process, url string) {
	t.Helper()
	return serve(t, "--listen", address, "--upstream", server+"/mcp", "--config", writeFile(t, "policies.toml", eagerPolicies))
}

// A typeScriptAgent is node/agent.js, at work on the wiki's page.
type typeScriptAgent struct {
	*process
	wiki    *testWiki
	stdin   io.Writer
	answers int
}

// connectTypeScript returns a client that has cached the tool list.
func connectTypeScript(t *testing.T, url, revision string, w *testWiki) *typeScriptAgent {
	t.Helper()
	cmd := exec.Command(installed(t, "node"), filepath.Join("node", "agent.js"), url, revision)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	a := &typeScriptAgent{process: start(t, cmd), wiki: w, stdin: stdin}
	if got := a.nextAnswer().Get("revision").Str; got != revision {
		t.Fatalf("the client negotiated %q, want %s", got, revision)
	}
	a.listTools()
	return a
}

func (a *typeScriptAgent) nextAnswer() gjson.Result {
	a.t.Helper()
	a.answers++
	return gjson.Parse(a.await(&a.stdout, fmt.Sprintf(`^(?:(.*)\n){%d}`, a.answers)))
}

func (a *typeScriptAgent) send(order string) gjson.Result {
	a.t.Helper()
	if _, err := fmt.Fprintln(a.stdin, order); err != nil {
		a.t.Fatal(err)
	}
	return a.nextAnswer()
}

func (a *typeScriptAgent) listTools() {
	a.t.Helper()
	if answer := a.send(`{}`); !answer.Get(`tools.#(name=="countWords").outputSchema`).Exists() {
		a.t.Fatalf("listing the tools gave %s", answer)
	}
}

// wantResult calls the strict tool, and checks what the proxy added as a text block and as a member.
func (a *typeScriptAgent) wantResult(wantBlock, wantMember string) {
	a.t.Helper()
	result := a.send(fmt.Sprintf(`{"name":"countWords","arguments":{"pageId":%q}}`, a.wiki.page.Slug))
	if result.Get("structuredContent.words").Int() != 4 {
		a.t.Fatalf("the call failed: %s", result)
	}
	block, member := result.Get("content.1.text").Str, result.Get("structuredContent._signal").Str
	if block != wantBlock || member != wantMember {
		a.t.Fatalf("got the block %q and the member %q, want %q and %q", block, member, wantBlock, wantMember)
	}
}

// getsAComment has a person comment on the page once it is watched, and returns the line that should follow.
func (a *typeScriptAgent) getsAComment() (line string) {
	a.t.Helper()
	a.wantResult("", "")
	a.wiki.comment(a.t, "Make it Monday.")
	return fmt.Sprintf(`[signal] new comments: 1 on page %s ("Launch plan") — call listComments(pageId) for details`, a.wiki.page.Slug)
}

func (a *typeScriptAgent) hearsInBothPlaces() {
	a.t.Helper()
	line := a.getsAComment()
	a.wantResult(line, line)
	a.wantResult("", "")
}

func (a *typeScriptAgent) hearsInTextAlone() {
	a.t.Helper()
	line := a.getsAComment()
	for range 3 {
		a.wantResult(line, "")
	}
	a.wantResult("", "")
}
