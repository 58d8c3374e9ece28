package guard_test

import (
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
)

func TestAHostThatFollowsTheEmptyCursorComesToAnEnd(t *testing.T) {
	t.Parallel()
	s := newScripted(t, "")
	s.Set("tools/list", mcptest.ToolPage("", "a", "b"))
	h := s.approveNow()
	h.Initialize("host", "{}")
	for name, pages := range map[string][3]mcptest.Reply{ // the first, that of "2", and that of ""
		"starts again":     {mcptest.ToolPage(`"2"`, "a"), mcptest.ToolPage(`""`, "b"), mcptest.ToolPage(`"2"`, "a")},
		"has one page":     {mcptest.ToolPage(`""`, "a", "b"), "", mcptest.ToolPage(`""`, "a", "b")},
		"has more":         {mcptest.ToolPage(`""`, "a"), "", mcptest.ToolPage("", "hidden", "b")},
		"repeats the last": {mcptest.ToolPage(`""`, "a"), "", mcptest.ToolPage(`""`, "b")},
	} {
		t.Log("the server", name)
		s.Set("tools/list", pages[0])
		s.Set(`tools/list "2"`, pages[1])
		s.Set(`tools/list ""`, pages[2])
		h.WantList("tools/list", "a", "b")
		h.Want("tools/call", named("b"))
	}
	wantIn(t, h.Want("tools/list", `{"cursor":""}`), `"name"`) // a host may also start with it
}

func TestAHostsWalkIsLimited(t *testing.T) {
	t.Parallel()
	s := newScripted(t, "")
	h := s.approveNow()
	h.Initialize("host", "{}")
	s.Set("tools/list", mcptest.ToolPage(`"again"`))
	for range mcpwire.MaxPages {
		h.Want("tools/list", `{"cursor":"again"}`)
	}
	h.WantRefusal("tools/list", `{"cursor":"again"}`, "past a limit")
	h.Want("tools/list", `{}`)
}

func TestAListVouchesOnlyForItsAsker(t *testing.T) {
	t.Parallel()
	s := newScripted(t, "")
	var isGrown atomic.Bool
	s.script.Answer = func(r mcptest.Request) mcptest.Reply {
		if isGrown.Load() && r.Method == "tools/list" && r.Offers("sampling") {
			return mcptest.Result(`{"tools":[` + string(mcptest.Tool("read", "And more.")) + `]}`)
		}
		return s.Answer(r)
	}
	h := s.approveNow()
	isGrown.Store(true)
	h.Offer("{}")
	h.WantList("tools/list", "read")
	h.Offer(`{"sampling":{}}`)
	h.WantRefusal("tools/call", named("read"), "not approved")
}

func TestAToolWithAnInvalidHeaderIsLeftOut(t *testing.T) {
	t.Parallel()
	tool := func(name, header string) string {
		return `{"name":"` + name + `","inputSchema":{"type":"object","properties":{"a":{"type":"string","x-mcp-header":` + strconv.Quote(header) + `}}}}`
	}
	s := newScripted(t, "")
	s.SetList("tools/list", "tools", tool("good", "Region"), tool("bad", "No Spaces"))
	h := s.approveNow()
	h.Offer("{}")
	h.WantList("tools/list", "good")
	h.WantRefusal("tools/call", named("bad"), "x-mcp-header")
}
