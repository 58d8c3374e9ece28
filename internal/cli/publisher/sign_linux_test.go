package publisher

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/test/testkit/pty"
)

// linkFollower is a person who opens each line of output that is a link to site.
type linkFollower struct{ site string }

func (f linkFollower) Write(line []byte) (int, error) {
	if link := strings.TrimSpace(string(line)); strings.HasPrefix(link, f.site+"/") {
		resp, err := http.Get(link)
		if err != nil {
			return 0, err
		}
		resp.Body.Close()
	}
	return len(line), nil
}

func TestSignCommandAtTerminal(t *testing.T) {
	for _, tt := range []struct{ name, args, typed string }{
		{"browser", "", ""},
		{"password prompt", " --key key.pem", testKeyPassword + "\n"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			d := newSigningDesk(t)
			d.encryptKey()
			t.Setenv("PATH", t.TempDir()) // no real browser may open
			var stdout, stderr strings.Builder
			args := strings.Fields("sign card.json" + tt.args + privateInstance)
			if run(t.Context(), args, pty.WithInput(t, tt.typed), &stdout, io.MultiWriter(&stderr, linkFollower{d.URL})) != 0 {
				t.Fatal(stderr.String())
			}
			d.followAdvice(stdout.String())
		})
	}
}

// The question is put directly, so that a wrong yes cannot reach the public log.
func TestSignAsksBeforePublishing(t *testing.T) {
	for _, tt := range []struct {
		name   string
		cmd    Sign
		input  io.Reader
		agreed bool
		notice string
	}{
		{"yes", Sign{}, pty.WithInput(t, "y\n"), true, "email address"},
		{"no answer", Sign{}, pty.WithInput(t, "\n"), false, "[y/N]"},
		{"key", Sign{Key: "key.pem"}, pty.WithInput(t, "n\n"), false, "public key"},
		{"--yes", Sign{Yes: true}, pty.WithInput(t, "n\n"), true, "public log"},
		{"no terminal", Sign{}, nil, true, "public log"},
		{"private instance", Sign{SigningConfig: "config.json"}, pty.WithInput(t, "n\n"), true, ""},
	} {
		var notice strings.Builder
		agreed := tt.cmd.mayPublish(&terminal.Printer{In: tt.input, Err: &notice})
		if agreed != tt.agreed || !strings.Contains(notice.String(), tt.notice) {
			t.Errorf("%s: got %t after %q, want %t after %q", tt.name, agreed, &notice, tt.agreed, tt.notice)
		}
	}
}
