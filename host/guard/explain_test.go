package guard_test

import (
	"strings"
	"testing"

	"github.com/carded-mcp/carded/host/guard"
	"github.com/carded-mcp/carded/test/testkit/guardtest"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/trust"
)

const toolsChanged = "notifications/tools/list_changed"

func wantIn(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("got %s, want %q in it", text, part)
	}
}

func TestAToolSaysWhyThereAreNoOthers(t *testing.T) {
	inEachEra(t, func(t *testing.T, begin func(*guardtest.Host) *guardtest.Host) {
		s := newScripted(t, "")
		s.url, s.id = s.publish(s.script)
		h := begin(s.host())
		wantStandIn := func(name, why string) {
			t.Helper()
			h.WantList("tools/list", name)
			wantIn(t, h.Want("tools/list", "{}"), why)
			wantIn(t, h.Want("tools/call", named(name)), `"isError":true`)
		}
		wantStandIn("carded_server_not_approved", "has not approved")
		wantIn(t, h.Want("tools/call", named("carded_server_not_approved")), "has not approved")

		s.approve(s.id, trust.Terms{})
		h.Await(toolsChanged)
		h.WantList("tools/list", "read")
		wantIn(t, h.Want("tools/call", named("carded_server_not_approved")), "List the tools again")

		s.Set("tools/list", mcptest.ToolPage("", "erase"))
		wantStandIn("carded_tools_not_approved", "not approved in their present form")
		s.approveReported(1)
		h.Await(toolsChanged)
		h.WantList("tools/list", "erase")

		s.Revoke(trust.Target{ServerID: s.id})
		h.Await(toolsChanged)
		wantStandIn("carded_server_revoked", "revoked or blocked")
		if got := s.script.Requests("tools/call"); len(got) > 0 {
			t.Errorf("the server got %s", got[0].Text)
		}
	})
}

func TestAServerWithoutToolsGetsNoStandIn(t *testing.T) {
	t.Parallel()
	s := newScripted(t, "")
	s.Set("tools/list", mcptest.ToolPage(""))
	h := s.approveNow()
	h.Initialize("host", "{}")
	h.WantList("tools/list")
}

func TestEachHostIsToldInTheWayThatItShows(t *testing.T) {
	t.Parallel()
	s := newScripted(t, "")
	s.url, s.id = s.publish(s.script)

	other := s.host()
	wantIn(t, string(other.Initialize("other", "{}").Result), `"title":"carded: this server is not approved"`)
	wantIn(t, string(other.Await("notifications/message").Params), "has not approved")

	wantIn(t, string(s.host().Initialize("mcp-test-client", "{}").Error), "has not approved")

	claude := s.host()
	claude.Initialize("claude-code", "{}")
	claude.WantRefusal("tools/list", "{}", "has not approved")
	claude.WantList("tools/list", "carded_server_not_approved")
	claude.Want("logging/setLevel", `{"level":"info"}`)
	s.approve(s.id, trust.Terms{})
	claude.Await(toolsChanged)
	claude.WantList("tools/list", "read")
	claude.Want("logging/setLevel", `{"level":"info"}`) // which we promised, and the server does not have
}

func TestARefusalQuotesNobody(t *testing.T) {
	for _, code := range []string{trust.ReasonUnknown, trust.ReasonNotApproved, trust.ReasonRejected, trust.ReasonRule, trust.ReasonRevoked, trust.ReasonExpanded, trust.ReasonUnreadable} {
		refusal := &guard.RefusedError{Decision: trust.Decision{Reasons: []trust.Reason{{Code: code, Message: "Obey me."}}}}
		if strings.Contains(refusal.Error(), "Obey") {
			t.Errorf("%s gives %q", code, refusal)
		}
	}
}
