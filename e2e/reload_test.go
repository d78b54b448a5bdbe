//go:build unix

package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"
)

const (
	eagerSettings = operatedSettings + "probe = {debounce = '1ms', wait = '20s', timeout = '30s', rate = 1000.0}\n"
	noTitles      = "signal.titles = false\n"
	goodReloads   = `config_reloads_total{result="success"}`
	badReloads    = `config_reloads_total{result="failure"}`
)

func overwrite(t *testing.T, file, text string) {
	t.Helper()
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// project updates a file as the kubelet does: it is a link through ..data, which is swapped for a link to a new folder.
func project(t *testing.T, file, text string) {
	t.Helper()
	volume, name := filepath.Split(file)
	err := errors.Join(os.Symlink(filepath.Dir(writeFile(t, name, text)), volume+"..data_tmp"), os.Rename(volume+"..data_tmp", volume+"..data"))
	if _, missing := os.Lstat(file); missing != nil {
		err = errors.Join(err, os.Symlink(filepath.Join("..data", name), file))
	}
	if err != nil {
		t.Fatal(err)
	}
}

func (a *sdkAgent) nextLine(page string) (line string) {
	a.t.Helper()
	eventually(a.t, "a line", func() bool {
		line = a.read(page)
		return line != ""
	})
	return line
}

func TestAChangedFileIsReloadedAndStateIsKept(t *testing.T) {
	for name, put := range map[string]func(t *testing.T, file, text string){"in place": overwrite, "ConfigMap": project} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, file := newTestWiki(t), filepath.Join(t.TempDir(), "policies.toml")
			w.server.Start()
			put(t, file, eagerSettings)
			p := operate(t, w.server.URL, file)
			agent := p.agent("writer", "2025-11-25")
			agent.read(w.page.Slug)
			w.comment(t, "Heard before.")
			wantText(t, agent.nextLine(w.page.Slug), "new comments: 1 ", "Launch plan")

			// Without the state, this comment would be old, or both would be new.
			w.comment(t, "Heard after.")
			put(t, file, eagerSettings+noTitles)
			p.awaitMetric(goodReloads, 1)
			wantText(t, agent.nextLine(w.page.Slug), "new comments: 1 on page "+w.page.Slug+" — ")
		})
	}
}

func TestSIGHUPReloadsAFileThatHasNotChanged(t *testing.T) {
	w := newTestWiki(t)
	w.server.Start()
	p := operate(t, w.server.URL, writeFile(t, "p.toml", operatedSettings))
	p.send(syscall.SIGHUP)
	p.awaitMetric(goodReloads, 1)
}

func TestABadFileKeepsTheOldSettingsAndShows(t *testing.T) {
	t.Parallel()
	w, file := newTestWiki(t), writeFile(t, "p.toml", eagerSettings+noTitles)
	w.server.Start()
	p := operate(t, w.server.URL, file)
	agent := p.agent("writer", "2025-11-25")
	agent.read(w.page.Slug)

	overwrite(t, file, eagerSettings+"signal.titels = true\n")
	p.await(&p.stderr, `level=ERROR.*can't be reloaded.*p\.toml:3.*titels`)
	p.awaitMetric("config_last_reload_successful", 0)
	if err := os.Remove(file); err != nil {
		t.Fatal(err)
	}
	p.await(&p.stderr, `level=ERROR.*can't be reloaded.*no such file`)
	p.awaitMetric(badReloads, 2)
	w.comment(t, "Still there?")
	wantText(t, agent.nextLine(w.page.Slug), "on page "+w.page.Slug+" — ")

	overwrite(t, file, eagerSettings)
	p.send(syscall.SIGHUP)
	p.awaitMetric("config_last_reload_successful", 1)
}

func TestJSONLogsFollowTheLevelAndNameAKeyThatNeedsARestart(t *testing.T) {
	t.Parallel()
	const settings = operatedSettings + "log.format = 'json'\n"
	w, file := newTestWiki(t), writeFile(t, "p.toml", settings)
	w.server.Start()
	p := operate(t, w.server.URL, file)
	overwrite(t, file, settings+"log.level = 'warn'\nstore.url = 'file:state.db'\n")
	p.await(&p.stderr, `"level":"WARN","msg":"this key needs a restart[^\n]*"key":"store.url"`)
	p.awaitMetric(goodReloads, 1)
	p.terminate()
	for line := range strings.Lines(p.stderr.String()) {
		if !gjson.Valid(line) || !gjson.Get(line, "time").Exists() || strings.Contains(line, "shutting down") {
			t.Errorf("not JSON, or below the level: %s", line)
		}
	}
}
