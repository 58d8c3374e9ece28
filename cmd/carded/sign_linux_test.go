package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/carded-mcp/carded/test/testkit/need"
)

// terminalWithInput returns a pseudo-terminal on which a person has typed text.
func terminalWithInput(t *testing.T, text string) *os.File {
	t.Helper()
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		need.Missing(t, "no pseudo-terminals: %v", err)
	}
	t.Cleanup(func() { keyboard.Close() })
	if err := unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0); err != nil {
		t.Fatal(err)
	}
	number, err := unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPTN)
	if err != nil {
		t.Fatal(err)
	}
	terminal, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { terminal.Close() })
	if _, err := keyboard.WriteString(text); err != nil {
		t.Fatal(err)
	}
	return terminal
}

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
			if run(t.Context(), args, terminalWithInput(t, tt.typed), &stdout, io.MultiWriter(&stderr, linkFollower{d.URL})) != 0 {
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
		cmd    signCmd
		input  io.Reader
		agreed bool
		notice string
	}{
		{"yes", signCmd{}, terminalWithInput(t, "y\n"), true, "email address"},
		{"no answer", signCmd{}, terminalWithInput(t, "\n"), false, "[y/N]"},
		{"key", signCmd{Key: "key.pem"}, terminalWithInput(t, "n\n"), false, "public key"},
		{"--yes", signCmd{Yes: true}, terminalWithInput(t, "n\n"), true, "public log"},
		{"no terminal", signCmd{}, nil, true, "public log"},
		{"private instance", signCmd{SigningConfig: "config.json"}, terminalWithInput(t, "n\n"), true, ""},
	} {
		var notice strings.Builder
		agreed := tt.cmd.baseline(&printer{in: tt.input, err: &notice})
		if agreed != tt.agreed || !strings.Contains(notice.String(), tt.notice) {
			t.Errorf("%s: got %t after %q, want %t after %q", tt.name, agreed, &notice, tt.agreed, tt.notice)
		}
	}
}
