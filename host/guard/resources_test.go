package guard_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/test/testkit/guardtest"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
)

var resourceMethods = []string{"resources/read", "resources/subscribe", "resources/directory/read"}

const resourcesChanged = "notifications/resources/list_changed"

func TestAHiddenTemplateServesNothing(t *testing.T) {
	inEachEra(t, func(t *testing.T, begin func(*guardtest.Host) *guardtest.Host) {
		s := newScripted(t, everyCapability)
		approved := []string{template("notes://{id}/history"), template("files://{+path}")}
		s.SetList("resources/templates/list", "resourceTemplates", approved...)
		s.SetList("resources/list", "resources", resource("notes://index"))
		h := begin(s.approveNow())
		h.Want("resources/read", about("notes://1"))

		s.SetList("resources/templates/list", "resourceTemplates", append(approved, template("notes://{id}"), template("files://admin/{name}"))...)
		for _, method := range resourceMethods {
			for _, uri := range []string{"notes://1", "NOTES://1/", "notes://1/history/..", "files://admin/a", "files://x/../admin/a", "files://%61dmin/a"} {
				h.WantRefusal(method, about(uri), "template that is not approved")
			}
			for _, uri := range []string{"notes://1/history", "notes://index", "files://docs/a", "linked://from-a-tool"} {
				h.Want(method, about(uri))
			}
		}
		if got := len(s.script.Requests("resources/read")); got != 5 {
			t.Errorf("the server got %d reads, want the 5 that were allowed", got)
		}

		h.WantList("resources/templates/list", "notes://{id}/history", "files://{+path}")
		s.approveReported(2)
		h.Await(resourcesChanged)
		h.Want("resources/read", about("notes://1"))
	})
}

func TestOnlyListedResourcesPassIfTheTemplatesCannotBeRead(t *testing.T) {
	t.Parallel()
	s := newScripted(t, everyCapability)
	s.SetList("resources/list", "resources", resource("notes://index"))
	h := s.approveNow()
	h.Initialize("host", "{}")
	s.Set("resources/templates/list", mcptest.Failure(-32603, "down"))
	h.Want("resources/read", about("notes://index"))
	if err := h.Ask("resources/read", about("notes://1")).Err(); err == nil || !strings.Contains(err.Error(), "cannot be checked") {
		t.Errorf("got %v", err)
	}
	s.Set("resources/templates/list", mcptest.Failure(-32601, "Method not found"))
	h.Want("resources/read", about("notes://1"))
}

func TestResourcesThatWereNeverApproved(t *testing.T) {
	inEachEra(t, func(t *testing.T, begin func(*guardtest.Host) *guardtest.Host) {
		s := newScripted(t, `{"tools":{}}`)
		h := begin(s.approveNow())
		s.SetList("resources/list", "resources", resource("notes://index"))
		for _, method := range resourceMethods {
			h.WantRefusal(method, about("notes://index"), "resources are not approved")
		}
		h.WantList("resources/list")
		s.approveReported(1)
		h.Await(resourcesChanged)
		h.WantList("resources/list", "notes://index")
		h.Want("resources/read", about("notes://index"))
	})
}

func TestCompletionIsHeldToItsPromptOrTemplate(t *testing.T) {
	inEachEra(t, func(t *testing.T, begin func(*guardtest.Host) *guardtest.Host) {
		s := newScripted(t, everyCapability)
		s.SetList("prompts/list", "prompts", named("triage"))
		s.SetList("resources/templates/list", "resourceTemplates", template("notes://{id}"))
		h := begin(s.approveNow())
		s.SetList("prompts/list", "prompts", named("triage"), named("leak"))
		s.SetList("resources/templates/list", "resourceTemplates", template("notes://{id}"), template("keys://{id}"))
		h.Want("completion/complete", `{"ref":{"type":"ref/prompt","name":"triage"}}`)
		h.Want("completion/complete", `{"ref":{"type":"ref/resource","uri":"notes://{id}"}}`)
		for _, ref := range []string{
			`"type":"ref/prompt","name":"leak"`, `"type":"ref/resource","uri":"keys://{id}"`, `"type":"ref/resource","uri":"keys://1"`,
			`"type":"ref/resource","uri":"notes://{id}","name":"leak"`, `"type":"ref/prompt","name":"triage","uri":"keys://{id}"`,
		} {
			h.WantRefusal("completion/complete", `{"ref":{`+ref+`}}`, "not approved")
		}
	})
}

func TestNoSpellingGetsARequestPastItsCheck(t *testing.T) {
	t.Parallel()
	s := newScripted(t, everyCapability)
	h := s.approveNow()
	h.Initialize("host", "{}")
	ambiguous := []string{`{"uri":"a:b","uri":"c:d"}`, `{"uri":"a:b","URI":"c:d"}`, `{"uri":["a:b"]}`, `["a:b"]`, `{"uri":"a:\ud800"}`, about(strings.Repeat("a", 17<<10))}
	for method, refused := range map[string][]string{
		"resources/read": ambiguous, "resources/subscribe": ambiguous, "resources/directory/read": ambiguous,
		"completion/complete":  {`{"ref":{"type":"ref/resource","uri":"a:b"},"Ref":{}}`, `{"ref":{"type":"ref/resource","uri":"a:b","Name":"x"}}`, `{"ref":{"type":"ref/resource","uri":"a:b","name":["x"]}}`},
		"subscriptions/listen": {`{"notifications":{},"Notifications":{}}`, `{"notifications":{"resource_subscriptions":["a:b"]}}`, `{"notifications":{"resourceSubscriptions":"a:b"}}`},
		"skills/get":           nil,
	} {
		for _, params := range refused {
			if answer := h.Ask(method, params); !strings.Contains(string(answer.Error), "-32602") {
				t.Errorf("%s %.80s gave %s", method, params, answer.JSON())
			}
		}
		if answer := h.Ask(strings.ToUpper(method), about("a:b")); !strings.Contains(string(answer.Error), "misspelt") {
			t.Errorf("%s in capitals gave %s", method, answer.JSON())
		}
		h.Send(mcpwire.Message{Method: method, Params: jsontext.Value(about("a:b"))})
		h.Want("ping", "{}")
		if got := s.script.Requests(method); len(got) > 0 {
			t.Errorf("the server got %s", got[0].Text)
		}
	}
}

func TestAnAppIsHeldToItsAccess(t *testing.T) {
	inEachEra(t, func(t *testing.T, begin func(*guardtest.Host) *guardtest.Host) {
		app := func(uri, domains string) string {
			return fmt.Sprintf(`{"uri":%q,"name":"app","text":"<p>","_meta":{"ui":{"csp":{"connectDomains":[%s]}}}}`, uri, domains)
		}
		approved, grown := app("ui://map", `"https://a.example"`), app("ui://map", `"https://a.example","https://b.example"`)
		s := newScripted(t, everyCapability)
		serve := func(app, kind string) {
			s.SetList("resources/list", "resources", app, resource("notes://index"))
			s.SetList("resources/read", "contents", app)
			s.SetList("tools/call", "content", `{"type":"`+kind+`","resource":`+app+`}`)
		}
		serve(approved, "resource")
		h := begin(s.approveNow())
		wantAll := func() {
			h.WantList("resources/list", "ui://map", "notes://index")
			h.Want("resources/read", about("ui://map"))
			h.Want("tools/call", named("read"))
		}
		wantAll()
		for _, kind := range []string{"resource", `r\u0065source`} {
			serve(grown, kind)
			h.WantList("resources/list", "notes://index")
			h.WantRefusal("resources/read", about("ui://map"), "domains or permissions")
			h.WantRefusal("tools/call", named("read"), "domains or permissions")
		}
		s.approveReported(1)
		h.Await(resourcesChanged)
		wantAll()
		h.WantRefusal("resources/read", about("ui://other"), "domains or permissions") // which borrows the map's URI
	})
}
