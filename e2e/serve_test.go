package e2e

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"strings"
	"testing"
)

func TestUpstreamAloneIsEnough(t *testing.T) {
	for _, revision := range eitherKindOfClient {
		t.Run(revision, func(t *testing.T) {
			w := newTestWiki(t)
			w.server.Start()
			cmd := command(t, "--upstream", w.server.URL+"/mcp")
			cmd.Env = append(cmd.Env, "SIGNAL_PROXY_LISTEN=127.0.0.1:0") // the default port may be taken
			p := start(t, cmd)
			url := p.clientURL()
			firstRecord, _, _ := strings.Cut(p.stderr.String(), "\n")
			wantText(t, firstRecord, url)

			agent := connectSDK(t, url, revision)
			w.comment(t, "words-of-a-person")
			agent.hearsOnce(w.page.Slug)
			wantText(t, agent.call("listComments", fmt.Sprintf(`{"pageId":%q}`, w.page.Slug))[0], "words-of-a-person")

			if code := p.terminate(); code != 0 {
				t.Errorf("exit code %d after SIGTERM", code)
			}
			if p.stdout.String() != "" || strings.Contains(p.stderr.String(), "words-of-a-person") {
				t.Error("the proxy wrote to standard output, or logged a comment")
			}
		})
	}
}

func TestUpstreamOverHTTPS(t *testing.T) {
	for name, http2 := range map[string]bool{"HTTP1": false, "HTTP2": true} {
		t.Run(name, func(t *testing.T) {
			w := newTestWiki(t)
			w.server.EnableHTTP2 = http2
			w.server.StartTLS()
			certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: w.server.Certificate().Raw})
			t.Setenv("SSL_CERT_FILE", writeFile(t, "ca.pem", string(certificate)))
			_, url := serve(t, "--upstream", w.server.URL+"/mcp")

			agent := connectSDK(t, url, "2025-11-25")
			w.comment(t, "Hello.")
			agent.hearsOnce(w.page.Slug)
		})
	}
}

func TestUpstreamWithAnUnknownCertificateIsNotTrusted(t *testing.T) {
	w := newTestWiki(t)
	w.server.Config.ErrorLog = log.New(io.Discard, "", 0) // the handshake is meant to fail
	w.server.StartTLS()
	p, url := serve(t, "--upstream", w.server.URL+"/mcp")
	response, err := http.Post(url, "application/json", strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusBadGateway {
		t.Errorf("got %s, want 502", response.Status)
	}
	p.await(&p.stderr, `WARN.*certificate`)
}
