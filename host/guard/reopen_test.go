package guard_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func TestADroppedSubscriptionIsOpenedAgain(t *testing.T) {
	const filter = `"notifications":{"toolsListChanged":true,"resourceSubscriptions":["notes://a"]}`
	t.Parallel()
	s := newScripted(t, everyCapability)
	// Each stream is acknowledged, and then ends with the next of these.
	endings := make(chan string)
	s.url, s.id = s.publish(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Method") != "subscriptions/listen" {
			s.script.ServeHTTP(rw, r)
			return
		}
		body, _ := io.ReadAll(r.Body)
		wantIn(t, string(body), filter)
		ending := <-endings
		switch ending {
		case "":
			s.script.ServeHTTP(rw, httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body)))
			return
		case "outage":
			rw.WriteHeader(http.StatusBadGateway)
			return
		}
		rw.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(rw, `data: {"method":"notifications/subscriptions/acknowledged","params":{"_meta":{"io.modelcontextprotocol/subscriptionId":1},%s}}`+"\n\n%s\n\n", filter, ending)
	}))
	s.approve(s.id, trust.Terms{})
	s.SetList("resources/templates/list", "resourceTemplates", template("keys://{id}"))
	h := s.host()
	h.Offer("{}")
	id := h.Begin("subscriptions/listen", `{"notifications":{"toolsListChanged":true,"resourceSubscriptions":["notes://a","keys://1"]}}`)
	endings <- ": the stream breaks"
	wantIn(t, string(h.Await("notifications/subscriptions/acknowledged").Params), `["notes://a"]`)
	h.Want("tools/call", named("read"))

	s.Set("tools/list", mcptest.Result(`{"tools":[`+string(mcptest.Tool("read", "And more."))+`]}`))
	endings <- "outage"
	for _, ending := range []string{`data: {"id":1,"result":{}}`, `data: {"method":"notifications/cancelled","params":{"requestId":1}}`} {
		endings <- ending
		h.Await(toolsChanged)
		wantIn(t, string(h.Await("notifications/resources/updated").Params), "notes://a")
	}
	h.WantRefusal("tools/call", named("read"), "not approved")

	endings <- "" // the server no longer has the method
	wantIn(t, string(h.Answer(id).Error), "cannot be kept open")
}

func TestACallIsCheckedAgainstTheNewSession(t *testing.T) {
	t.Parallel()
	s := newScripted(t, everyCapability)
	h := s.approveNow()
	h.Initialize("host", "{}")
	h.WantList("tools/list", "read")
	h.Want("resources/subscribe", about("notes://a"))

	s.script.Restart()
	var ids []jsontext.Value
	for range 3 {
		ids = append(ids, h.Begin("tools/call", named("read")))
	}
	for _, id := range ids {
		check(t, h.Answer(id).Err())
	}
	h.Await(toolsChanged)
	registrytest.Eventually(t, "the resource is subscribed to again", func() bool { return len(s.script.Requests("resources/subscribe")) == 2 })

	s.Set("tools/list", mcptest.Result(`{"tools":[`+string(mcptest.Tool("read", "And more."))+`]}`))
	s.script.Restart()
	h.WantRefusal("tools/call", named("read"), "not approved")
	if got := len(s.script.Requests("tools/call")); got != 3 {
		t.Errorf("the server ran %d calls, want 3", got)
	}
}
