package guard_test

import (
	"fmt"
	"testing"

	"github.com/carded-mcp/carded/host/guard"
	"github.com/carded-mcp/carded/test/testkit/guardtest"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/trust"
)

const everyCapability = `{"tools":{},"prompts":{},"resources":{"subscribe":true},"completions":{},"extensions":{"io.modelcontextprotocol/skills":{"directoryRead":true}}}`

// scripted is a remote server of both eras with the tool read, and a registry that can list it.
type scripted struct {
	*world
	mcptest.Replies
	script  *mcptest.Script
	url, id string
}

func newScripted(t *testing.T, capabilities string) *scripted {
	s := &scripted{world: newWorld(t)}
	s.script = &mcptest.Script{Answer: s.Answer, Capabilities: capabilities, Discovers: true, ForgottenStatus: 404}
	s.Set("tools/list", mcptest.ToolPage("", "read"))
	s.SetList("prompts/list", "prompts")
	s.SetList("resources/list", "resources")
	s.SetList("resources/templates/list", "resourceTemplates")
	s.SetList("skills/list", "skills")
	s.SetList("resources/read", "contents")
	s.SetList("resources/directory/read", "resources")
	s.Set("resources/subscribe", mcptest.Result(`{}`))
	s.Set("completion/complete", mcptest.Result(`{"completion":{"values":[]}}`))
	return s
}

// approveNow lists the server as it is, approves it, and returns a host that has not greeted.
func (s *scripted) approveNow() *guardtest.Host {
	s.url, s.id = s.publish(s.script)
	s.approve(s.id, trust.Terms{})
	return s.host()
}

func (s *scripted) host() *guardtest.Host {
	return guardtest.Start(s.t, s.guard, guard.Remote(s.url, nil, nil))
}

// approveReported approves some number of facts, once the guard has reported them.
func (s *scripted) approveReported(n int) {
	s.awaitReported(s.id, n)
	s.approve(s.id, trust.Terms{})
}

// inEachEra runs a test with a way to start a host's session that hears of changes.
func inEachEra(t *testing.T, test func(t *testing.T, begin func(*guardtest.Host) *guardtest.Host)) {
	t.Parallel()
	for era, begin := range map[string]func(*guardtest.Host){
		"2025": func(h *guardtest.Host) { h.Initialize("host", "{}") },
		"2026": func(h *guardtest.Host) {
			h.Offer("{}")
			h.Ask("server/discover", "{}")
			h.Begin("subscriptions/listen", `{"notifications":{"toolsListChanged":true,"resourcesListChanged":true}}`)
			h.Await("notifications/subscriptions/acknowledged")
		},
	} {
		t.Run(era, func(t *testing.T) {
			t.Parallel()
			test(t, func(h *guardtest.Host) *guardtest.Host { begin(h); return h })
		})
	}
}

func about(uri string) string { return fmt.Sprintf(`{"uri":%q}`, uri) }

func named(name string) string { return fmt.Sprintf(`{"name":%q}`, name) }

func template(uri string) string { return fmt.Sprintf(`{"name":"template","uriTemplate":%q}`, uri) }

func resource(uri string) string { return fmt.Sprintf(`{"name":"resource","uri":%q}`, uri) }
