package config

import (
	"strings"
	"testing"
)

const presetWithoutAuthors = `
preset = "plain"
presets.plain.pages.page.id = ["page"]
presets.plain.pages.page.hint = "comments(page)"
presets.plain.pages.page.list = { tool = "comments", arguments = { page = "{id}" }, items = "items" }
presets.plain.pages.page.comment = { id = "id", text = "text" }
`

func TestSteeringThatCannotWorkIsNamed(t *testing.T) {
	const hooks, wake = "webhook.listen = ':9000'\n", "wake.url = 'http://127.0.0.1:9001'\n"
	for _, test := range []struct{ text, want string }{
		{hooks, "f.toml:1: webhook.listen: needs webhook.notion_secret or webhook.github_secret"},
		{hooks + "upstream.url = 'http://a'\nlisten = ':9000'\nwebhook.github_secret = 'hunter2'", "webhook.listen: is the same as listen"},
		{hooks + "preset = 'notion'\nwebhook.github_secret = 'hunter2'", "f.toml:3: webhook.github_secret: the preset notion has no pages"},
		{"webhook.upstream_headers = { 'A B' = 'hunter2' }", "this is not a valid header"},
		{"webhook.pages = ['']", "webhook.pages: has an empty entry"},
		{"engage.enabled = true\nengage.mode = 'addressed'", "f.toml:2: engage.mode: nothing could address the agent; set engage.names or authors.self"},
		{"engage.enabled = true\nengage.ambient_pages = ['a']", "engage.ambient_pages: nothing could address the agent on other pages"},
		{"engage.mode = 'adressed'", `did you mean "addressed"?`},
		{"engage.names = ['Aria', 'A']", `f.toml:1: engage.names: "A" is under two characters`},
		{`engage.names = ["e\u0308"]`, "is under two characters"},
		{"engage.names = [' A']", "is under two characters"},
		{"stop.enabled = true" + presetWithoutAuthors, "f.toml:1: stop.enabled: the preset plain gives no author ids"},
		{"engage.enabled = true" + presetWithoutAuthors, "f.toml:1: engage.enabled: the preset plain gives no author ids"},
		{"stop.hold = '0s'", "stop.hold: must be at least"},
		{"preset = 'gitmost'\nauthors.self = ['auto']", `f.toml:2: authors.self: the preset gitmost has no who-am-I tool for "auto"`},
		{"authors.trusted = ['']", "authors.trusted: has an empty entry"},
		{wake, "wake.secret: wake.url needs a secret"},
		{wake + "wake.secret = 'hunter2='", "f.toml:2: wake.secret: wake.url needs a secret"},
		{wake + "wake.secret = 'whsec_'", "wake.secret: wake.url needs a secret"},
		{wake + "wake.secret = 'whsec_hunter2!'", "wake.secret: wake.url needs a secret"},
		{wake + "wake.secret = 'whsec_YQ=='", "16 bytes or more"},
		{hooks, "set a random one"},
		{"upstream.url = 'http://a'\nwebhook = { listen = ':8080', github_secret = 's' }", "webhook.listen: is the same as listen"},
		{"upstream.url = 'http://a'\nlisten = '[::]:9000'\nwebhook = { listen = '127.0.0.1:9000', github_secret = 's' }", "webhook.listen: is the same as listen"},
		{"preset = 'gitmost'\nauthors.self = ['Auto']", "has no who-am-I tool"},
		{"wake.url = 'localhost:9001'", "wake.url: expected a URL"},
	} {
		refused(t, file(test.text), test.want)
	}
}

func TestSteeringThatWorksInPartIsWarnedOf(t *testing.T) {
	for text, want := range map[string]string{
		"preset = 'atlassian'\nstop.enabled = true": "have no author ids, so they can't stop or address an agent",
		"engage.enabled = true":                     "never hear a page again after stand_down",
		"wake.secret = 's'":                         "wake.url is not",
		"webhook.github_secret = 's'":               "webhook.listen is not",
		"upstream.url = 'http://a'\nwebhook.listen = ':9000'\nwebhook.notion_secret = 's'": "without webhook.upstream_headers",
	} {
		if got := strings.Join(load(t, file(text)).Warnings, "\n"); !strings.Contains(got, want) {
			t.Errorf("%q:\n got %q\nwant %s", text, got, want)
		}
	}
}

func TestSteeringThatWorksPassesInSilence(t *testing.T) {
	for _, text := range []string{
		"preset = 'gitmost'\nstop.enabled = true",
		"engage = { enabled = true, mode = 'addressed', names = ['Zoë', '小明'] }",
		"preset = 'notion'\nauthors.self = ['auto']\nengage = { enabled = true, mode = 'addressed' }",
		"preset = 'github'\nwebhook = { listen = ':9000', github_secret = 's' }",
		"wake = { url = 'http://127.0.0.1:9001', secret = 'whsec_c2VjcmV0c2VjcmV0c2VjcmV0' }",
		"webhook = { listen = ':8080', github_secret = 's' }", // on stdio
		presetWithoutAuthors,
	} {
		if warnings := load(t, file(text)).Warnings; len(warnings) > 0 {
			t.Errorf("%q warns: %q", text, warnings)
		}
	}
}
