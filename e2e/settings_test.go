package e2e

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestExamplePoliciesPassCheck(t *testing.T) {
	example, err := os.ReadFile(filepath.Join("..", "policies.toml"))
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"as it stands":        string(example),
		"as Notepad saves it": "\uFEFF" + strings.ReplaceAll(string(example), "\n", "\r\n"),
	} {
		t.Run(name, func(t *testing.T) {
			stdout, stderr := run(t, 0, "check", "--config", writeFile(t, "policies.toml", text))
			if !strings.HasPrefix(stdout, "ok") || stderr != "" {
				t.Errorf("check printed %q and warned %q", stdout, stderr)
			}
		})
	}
}

func TestBadSettingsExitWithFileLineAndKey(t *testing.T) {
	// Had the proxy tried to listen first, it would fail for this port being taken.
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	start := "listen = \"" + taken.Addr().String() + "\"\nupstream.url = \"http://" + taken.Addr().String() + "/mcp\"\n[probe]\n"

	for lineFour, want := range map[string][]string{
		`debounse = "5s"`:              {"debounse", "debounce"},
		`debounce = 5`:                 {"probe.debounce"},
		`parallel = 0`:                 {"probe.parallel"},
		`wait = "${NO_SUCH_VARIABLE}"`: {"probe.wait", "NO_SUCH_VARIABLE"},
		`timeout = "5s`:                nil,
	} {
		for _, name := range []string{"check", "serve"} {
			t.Run(name+" "+lineFour, func(t *testing.T) {
				_, stderr := run(t, 2, name, "--config", writeFile(t, "mine.toml", start+lineFour+"\n"))
				wantText(t, stderr, append([]string{"mine.toml:4"}, want...)...)
			})
		}
	}
}

func TestBadUsageExitsWithItsCause(t *testing.T) {
	for args, want := range map[string]string{
		"check":                      "upstream",
		"check --config absent.toml": "absent.toml",
		"check --upstraem x":         "--upstream",
		"chekc":                      "chekc",
		"check --upstream http://127.0.0.1:1/mcp --preset gitmots": "gitmost",
	} {
		t.Run(args, func(t *testing.T) {
			_, stderr := run(t, 2, strings.Fields(args)...)
			wantText(t, stderr, want)
		})
	}
}

func TestVersion(t *testing.T) {
	if stdout, _ := run(t, 0, "version"); !regexp.MustCompile(`^signal-proxy \S+ \(go1\..+\)\n$`).MatchString(stdout) {
		t.Errorf("version printed %q", stdout)
	}
}

func TestCheckServesAStdioUser(t *testing.T) {
	file := writeFile(t, "mine.toml", "[presets.desk.pages.ticket]\nid = 'n'\ncomment.id = 'id'\nlist = { tool = 'notes', arguments = { n = '{id}' } }\n")
	_, stderr := run(t, 2, "check", "--config", file)
	wantText(t, stderr, "check --stdio")
	stdout, _ := run(t, 0, "check", "--config", file, "--stdio")
	wantText(t, stdout, "ok: stdio, preset auto; your own presets: desk\n")
}
