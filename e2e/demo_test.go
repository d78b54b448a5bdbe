package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

func TestDemoTellsTheStoryFromAnyFolder(t *testing.T) {
	stdout, stderr := run(t, 0, "demo")
	const line = "[signal] new comments: 1 on page"
	wantText(t, stdout, "editPageText", "person:", "editPageText", line, `("Launch plan")`, "→ listComments", "Friday is a holiday", "getPage")
	wantText(t, stdout, `person: "stop"`, "[signal] stop requested on page", "edits received: 1", `person: "resume"`, "edits received: 2")
	wantText(t, stdout, "→ askOwner", `wiki asks: "Which day`, "Nobody answered in time", "[signal] a question was answered automatically")
	wantText(t, stdout, "→ todo_write", "X-Signal-Parent", "<signal:fork_state>", "- [~] #2 Write the announcement", "</signal:fork_state>")
	firstChapter := strings.Split(stdout, "\n== ")[1]
	if count := strings.Count(firstChapter, line); count != 1 {
		t.Errorf("the line appears %d times", count)
	}
	if stderr != "" {
		t.Errorf("the demo warns:\n%s", stderr)
	}
}

func TestDemoServesAnAgentAndAPageToCommentOn(t *testing.T) {
	p := start(t, command(t, "demo", "--serve"))
	endpoint, site := p.await(&p.stdout, `MCP endpoint: +(\S+)\n`), p.await(&p.stdout, `Wiki page: +(\S+)\n`)
	wantText(t, p.stdout.String(), "Claude Code", "claude mcp add --transport http wiki "+endpoint, "Codex", "codex mcp add wiki --url "+endpoint, "VS Code")
	if settings := p.await(&p.stdout, `(\{"servers".*)\n`); !gjson.Valid(settings) || gjson.Get(settings, "servers.wiki.url").Str != endpoint {
		t.Errorf("VS Code's settings are wrong: %s", settings)
	}

	var agents []*sdkAgent
	for _, revision := range eitherKindOfClient {
		agents = append(agents, connectSDK(t, endpoint, revision))
	}
	page := gjson.Get(agents[0].call("listPages", `{}`)[0], "0.slugId").Str
	agents[1].call("editPageText", `{"pageId":"`+page+`","find":"Friday","replace":"Thursday"}`)

	html := pageReader(t)
	wantText(t, html(http.Get(site)), "We launch on Thursday.", `action="/pages/`+page+`"`)
	wantText(t, html(http.PostForm(site+"pages/"+page, url.Values{"text": {"Why <b>Thursday</b>?"}})), "Why &lt;b&gt;Thursday")
	for _, agent := range agents {
		agent.hearsOnce(page)
	}
	if code := p.terminate(); code != 0 {
		t.Errorf("exit code %d after SIGTERM", code)
	}
}

// pageReader returns a function that reads the body of a reply, which must be a 200.
func pageReader(t *testing.T) func(*http.Response, error) string {
	return func(response *http.Response, err error) string {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode != http.StatusOK {
			t.Fatalf("%s: %v", response.Status, err)
		}
		return string(text)
	}
}

func TestDemoPageStopsAndResumesAnAgent(t *testing.T) {
	for _, revision := range eitherKindOfClient {
		t.Run(revision, func(t *testing.T) {
			p := start(t, command(t, "demo", "--serve"))
			agent, site := connectSDK(t, p.await(&p.stdout, `MCP endpoint: +(\S+)\n`), revision), p.await(&p.stdout, `Wiki page: +(\S+)\n`)
			page, html := gjson.Get(agent.call("listPages", `{}`)[0], "0.slugId").Str, pageReader(t)
			edit := func() string {
				return agent.call("editPageText", `{"pageId":"`+page+`","find":"Friday","replace":"Sunday"}`)[0]
			}
			comment := func(text string) { html(http.PostForm(site+"pages/"+page, url.Values{"text": {text}})) }
			wait := func() string { return strings.Join(agent.call("wait_for_comments", `{"timeout_seconds":10}`), "\n") }
			agent.read(page)

			comment("Is Friday right?")
			wantText(t, wait(), "[signal] new comments: 1 on page "+page)

			comment("stop")
			eventually(t, "the stop", func() bool {
				return strings.HasPrefix(agent.call("getPage", `{"pageId":"`+page+`"}`)[0], "[signal] stop requested on page "+page)
			})
			wantText(t, edit(), "[signal] stop requested on page "+page, "This call was not made.")
			wantText(t, html(http.Get(site)), "We launch on Friday.", "<kbd>stop</kbd>", "<kbd>resume</kbd>")

			comment("resume")
			eventually(t, "the write", func() bool { return !strings.HasPrefix(edit(), "[signal] stop") })
			wantText(t, html(http.Get(site)), "We launch on Sunday.")
		})
	}
}

func TestDemoQuestionIsAnsweredThroughTheAdminListener(t *testing.T) {
	for _, revision := range eitherKindOfClient {
		t.Run(revision, func(t *testing.T) {
			d := serveDemo(t)
			wantText(t, pageReader(t)(http.Get(d.status)), "<title>")
			agent := d.connect("writer", revision, &mcp.ClientOptions{
				ElicitationHandler: func(ctx context.Context, _ *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
					<-ctx.Done()
					return nil, ctx.Err()
				},
			})
			answered := make(chan string, 1)
			go func() {
				result, err := agent.session.CallTool(t.Context(), &mcp.CallToolParams{Name: "askOwner", Arguments: json.RawMessage(`{"question":"When?"}`)})
				encoded, _ := json.Marshal(result)
				answered <- fmt.Sprint(gjson.GetBytes(encoded, "content.0.text").Str, err)
			}()
			var id string
			eventually(t, "the question", func() bool {
				id = d.api(http.MethodGet, "questions", "").Get("questions.0.id").Str
				return id != ""
			})
			d.api(http.MethodPost, "questions/"+id+"/reply", `{"content":{"answer":"On Monday"}}`)
			wantText(t, <-answered, `"answer":"On Monday"`)
		})
	}
}
