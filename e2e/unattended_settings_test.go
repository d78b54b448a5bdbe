package e2e

import (
	"strings"
	"testing"
)

func TestCheckNamesBadSettingsForUnattendedAgents(t *testing.T) {
	const start = "upstream.url = 'http://127.0.0.1:1/mcp'\n"
	for text, want := range map[string]string{
		"[questions]\ndelay = 30":                               "questions.delay",
		"[questions]\ndelay = '-1s'":                            "questions.delay: must be at least",
		"[questions]\nanswer = ''":                              "questions.answer: must not be empty",
		"[questions]\nhold = 'perhaps'":                         "questions.hold",
		"[questions]\nuse_default = true":                       "did you mean questions.use_defaults?",
		"[todo]\nenable = true":                                 "did you mean todo.enabled?",
		"[todo]\nparent_header = 'My Parent'":                   `todo.parent_header: "My Parent" is not a header's name`,
		"[todo]\nparent_header = 'x-signal-agent'":              "todo.parent_header: must differ from tracker.agent_header",
		"[admin]\ntoken = 'hunter2'":                            "admin.token: needs admin.listen",
		"[admin]\nlisten = '9090'":                              "admin.listen: expected a host and port",
		"[admin]\nlisten = ':8080'":                             "admin.listen: is the same as listen",
		"[admin]\ntoken = \"hunter2\\nmore\"\nlisten = ':9090'": "admin.token: has a character that a header can't carry",
		"[presets.gitmost]\ntodo.tool = 'setTasks'":             "todo: needs content and status",
	} {
		t.Run(want, func(t *testing.T) {
			_, stderr := run(t, 2, "check", "--config", writeFile(t, "mine.toml", start+text+"\n"))
			wantText(t, stderr, "mine.toml:3", want)
			if strings.Contains(stderr, "hunter2") {
				t.Errorf("the token is shown: %s", stderr)
			}
		})
	}
}

func TestCheckWarnsOfAShortAdminToken(t *testing.T) {
	_, stderr := run(t, 0, "check", "--stdio", "--config", writeFile(t, "mine.toml", "[admin]\nlisten = ':9090'\ntoken = 'short'\n"))
	wantText(t, stderr, "admin.token is short")
}
