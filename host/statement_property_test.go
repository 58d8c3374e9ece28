package host_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/trust"
)

var (
	// launches are what a trial may approve.
	launches = []string{
		"npx -y files@1.1.0", "npx -y files@2.0.0 --root {folder}", "uvx files==1.0.0", "node /opt/files/server.js",
		"docker run -i --rm acme/files:1.0.0@sha256:" + strings.Repeat("ab", 32), "sh -c 'cd /srv && npx files@1.1.0'",
	}
	// spellings are what its hosts run.
	spellings = slices.Concat(launches, []string{
		"npx files", "pnpm dlx files@^1", "cmd /c npx -y files@latest --root /home", "/usr/bin/npx -y files@1.1.0", "pipx run files",
		"docker run -i --rm acme/files:1.0.0", "/bin/sh -c 'cd /srv && npx files@1.1.0'", "node /opt/files/server.js --debug", "npx -y other",
	})
)

func (s *trial) approveLaunch(t *rapid.T) {
	question := rapid.SampledFrom(launches).Draw(t, "launch")
	argv := strings.Fields(question)
	if script, isShell := strings.CutPrefix(question, "sh -c "); isShell {
		argv = []string{"sh", "-c", strings.Trim(script, "'")}
	}
	server, err := s.admin.In(s.admin.Org).AddLocalServer(t.Context(), v1.LocalServerRequest{Command: argv})
	if err != nil {
		t.Fatal(err)
	}
	s.launched = server.ID
	// The registry refuses to approve what is revoked, which changes nothing.
	s.admin.Status(http.MethodPost, s.admin.OrgPath("/approvals"), v1.ApprovalRequest{Reviewed: s.admin.Review(server.ID).Reviewed, Terms: trust.Terms{AllowUnpinned: oneIn(t, 3, "unpinned")}})
}

// checkStatement wants the statement about a question to come to what the whole mirror says,
// by its stream alone. Only what time changes takes a refresh.
func (s *trial) checkStatement(t *rapid.T, locator trust.Locator) {
	narrow := s.narrow[locator]
	if narrow == nil {
		narrow = host.StartMirror(t.Context(), host.Config{URL: s.r.URL, Token: s.admin.Token, Org: s.admin.Org, Now: s.r.Clock.Now, Subject: []trust.Locator{locator}})
		s.narrow[locator] = narrow
	}
	timeout, want := time.After(time.Minute), guardsView(s.mirror, locator)
	for {
		changed := narrow.Changed()
		got := guardsView(narrow, locator)
		if strings.Contains(got, host.ReasonUnavailable) || strings.Contains(got+want, trust.ReasonStale) {
			if err := narrow.Refresh(t.Context()); err != nil {
				t.Fatal(err)
			}
			got = guardsView(narrow, locator)
		}
		if got == want {
			return
		}
		select {
		case <-changed:
		case <-timeout:
			t.Fatalf("%s:\nstatement %s\nmirror    %s", locator, got, want)
		}
	}
}

// guardsView is all that a guard learns from a mirror, about the pinned command too.
func guardsView(m *host.Mirror, locator trust.Locator) string {
	permit := m.Permit(locator)
	view := fmt.Sprint(essence(permit.Decision), permit.Decision.Run, permit.Monitored)
	if pinned, ok := m.Pin(strings.Fields(locator.Command)); ok {
		view += fmt.Sprint(pinned, essence(m.Decide(host.Command(pinned...))))
	}
	return view
}
