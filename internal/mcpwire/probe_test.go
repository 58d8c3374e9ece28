package mcpwire_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/internal/rawjson"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
)

func namesIn(list card.List) (names []string) {
	for _, item := range list.Items {
		names = append(names, rawjson.Text(rawjson.Find(item, "name")))
	}
	return names
}

func checkTools(t *testing.T, o card.Observation, err error, want ...string) {
	t.Helper()
	if got := namesIn(o.Tools()); err != nil || !o.Tools().Whole || !slices.Equal(got, want) {
		t.Errorf("tools = %q, whole %t, %v, want %q", got, o.Tools().Whole, err, want)
	}
}

func TestAllSessionsAreUnited(t *testing.T) {
	t.Parallel()
	offers := []string{"elicitation", "url", "sampling", "tasks", "text/html;profile=mcp-app", "io.modelcontextprotocol/skills"}
	server := scripted(func(r mcptest.Request) mcptest.Reply {
		if r.Method != "tools/list" {
			return ""
		}
		names := append(slices.DeleteFunc(slices.Clone(offers), func(offer string) bool { return !r.Offers(offer) }), "common")
		return mcptest.ToolPage("", append(names, fmt.Sprint("modern ", r.Modern(), ", rich ", r.Offers("sampling")))...)
	})
	server.Discovers, server.ForgottenStatus = true, http.StatusNotFound
	o, _, err := observe(t.Context(), t, server)
	checkTools(t, o, err, slices.Concat(
		[]string{"common", "modern true, rich false", "modern false, rich false"}, offers,
		[]string{"modern true, rich true", "modern false, rich true"})...)
}

func TestTheProbeServesNothingThatItOffers(t *testing.T) {
	t.Parallel()
	replies := make(chan string, 100)
	server := scripted(func(r mcptest.Request) mcptest.Reply {
		if r.Method == "" {
			replies <- r.Text
		}
		return ""
	})
	var got []string
	var once sync.Once
	o, _, err := observe(t.Context(), t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && r.Header.Get("Mcp-Protocol-Version") == "2025-11-25" && peek(r, "tools/list") {
			once.Do(func() {
				w.Header().Set("Content-Type", "text/event-stream")
				for _, method := range []string{"ping", "sampling/createMessage"} {
					fmt.Fprintf(w, "data: {\"jsonrpc\":\"2.0\",\"id\":2,\"method\":%q}\n\n", method)
					_ = http.NewResponseController(w).Flush()
					got = append(got, <-replies)
				}
			})
			server.ServeHTTP(eventWriter{w}, r)
			return
		}
		server.ServeHTTP(w, r)
	}))
	checkTools(t, o, err, "a")
	if len(got) != 2 || !strings.Contains(got[0], `"result":{}`) || !strings.Contains(got[1], `"code":-32601`) {
		t.Errorf("replies = %q", got)
	}
}

// peek reports whether a request's body has a text, and leaves it to be read.
func peek(r *http.Request, text string) bool {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return bytes.Contains(body, []byte(text))
}

// eventWriter makes an event of each write.
type eventWriter struct{ http.ResponseWriter }

func (w eventWriter) Write(p []byte) (int, error) {
	return fmt.Fprintf(w.ResponseWriter, "data: %s\n", p)
}

func TestOrdinaryRemoteServers(t *testing.T) {
	t.Parallel()
	const events = "text/event-stream"
	typed := func(contentType, text string) *mcptest.Script {
		s := framed(text)()
		s.ContentType = contentType
		return s
	}
	stateful := func() *mcptest.Script {
		s := scripted(nil)
		s.ForgottenStatus = http.StatusNotFound
		return s
	}
	restarting := func(status int) *mcptest.Script {
		s, once := stateful(), new(sync.Once)
		answer := s.Answer
		s.ForgottenStatus, s.Answer = status, func(r mcptest.Request) mcptest.Reply {
			if r.Method == mcpwire.MethodInitialized {
				once.Do(s.Restart)
			}
			return answer(r)
		}
		return s
	}
	noID := scripted(nil)
	noID.Frame = func(response string) string {
		return regexp.MustCompile(`"id":\d+`).ReplaceAllString(response, `"id":null`)
	}
	for name, server := range map[string]http.Handler{
		"events with bare CR":      typed(events, ": hello\rdata: @\r\r"),
		"events with a BOM":        typed(events, "\ufeffdata:@\r\n\r\n"),
		"events that end too soon": typed(events, "event: message\ndata: @"),
		"events called JSON":       typed("application/json", "event: message\ndata: @\n\n"),
		"JSON called events":       typed(events, "@"),
		"JSON called HTML":         typed("text/html", "\ufeff\n@"),
		"a batch":                  typed("", `[{"jsonrpc":"2.0","method":"notifications/message"},@]`),
		"ids as strings":           retypedIDs(),
		"null for an id":           noID,
		"a silent discover":        scripted(onDiscover(func() mcptest.Reply { return mcptest.Silence })),
		"an empty discover":        scripted(onDiscover(func() mcptest.Reply { return mcptest.Result("{}") })),
		"a balancer with a cookie": mcptest.Balancer(stateful(), stateful(), stateful()),
		"a restart, then 404":      restarting(http.StatusNotFound),
		"a restart, then 400":      restarting(http.StatusBadRequest),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o, _, err := observe(t.Context(), t, server)
			checkTools(t, o, err, "a")
		})
	}
}

func TestAPageThatQuotesAGreetingIsNoServer(t *testing.T) {
	t.Parallel()
	if o, _, err := observe(t.Context(), t, framed("<pre>@</pre>")()); err == nil || o.Greeting != nil {
		t.Errorf("observed %s, %v", o.Greeting, err)
	}
}

func TestAnAnswerThatIsNoMessageIsUnreadable(t *testing.T) {
	t.Parallel()
	server := scripted(nil)
	server.Frame = func(response string) string {
		return strings.Replace(response, `{"jsonrpc":"2.0","id":2`, "\x1f\x8b", 1)
	}
	if o, _, err := observe(t.Context(), t, server); err == nil || !o.Tools().Unreadable {
		t.Errorf("unreadable %t, %v", o.Tools().Unreadable, err)
	}
}

func TestUnreadableLists(t *testing.T) {
	t.Parallel()
	for name, result := range map[string]string{
		"no JSON":          `{"tools":[{"name":"a","default":NaN}]}`,
		"two results":      `{"tools":[]},"result":{"tools":[{"name":"a"}]}`,
		"too many entries": `{"tools":[` + strings.Repeat("{},", card.MaxEntries) + `{}]}`,
		"too many bytes":   `{"tools":["` + strings.Repeat("a", card.MaxDocumentBytes) + `"]}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o, _, err := observe(t.Context(), t, answering(map[string]mcptest.Reply{"tools/list": mcptest.Result(result)}))
			if _, partial := errors.AsType[*mcpwire.ListError](err); !partial || !o.Tools().Unreadable || o.Tools().Whole {
				t.Errorf("unreadable %t, whole %t, %v", o.Tools().Unreadable, o.Tools().Whole, err)
			}
		})
	}
}

// answering has a reply for each method, or for each method and URI.
func answering(replies map[string]mcptest.Reply) *mcptest.Script {
	s := scripted(func(r mcptest.Request) mcptest.Reply { return replies[strings.TrimSpace(r.Method+" "+r.Params.URI)] })
	s.Capabilities = `{"tools":{},"resources":{},"extensions":{"io.modelcontextprotocol/skills":{}}}`
	return s
}

func TestSkillsAndApps(t *testing.T) {
	t.Parallel()
	const skill = `{"uri":"skill://a/SKILL.md"}`
	app := func(uri, domain string) string {
		return fmt.Sprintf(`{"_meta":{"ui":{"csp":{"connectDomains":[%q]}}},"uri":%q}`, domain, uri)
	}
	server := answering(map[string]mcptest.Reply{
		"tools/list":                        mcptest.Result(`{"tools":[{"name":"a","_meta":{"ui":{"resourceUri":"ui://named"}}},{"name":"b","_meta":{"ui/resourceUri":"ui://gone"}}]}`),
		"skills/list":                       mcptest.Result(`{"skills":[` + skill + `]}`),
		"resources/list":                    mcptest.Result(`{"resources":[{"uri":"file:///data"},` + app("ui://listed", "one") + `]}`),
		"resources/read skill://a/SKILL.md": mcptest.Result(`{"contents":[{"text":"Be kind."}]}`),
		"resources/read ui://listed":        mcptest.Result(`{"contents":[` + app("ui://listed", "two") + `]}`),
		"resources/read ui://named":         mcptest.Result(`{"contents":[` + app("ui://named", "three") + `]}`),
	})
	o, _, err := observe(t.Context(), t, server)
	checkTools(t, o, err, "a", "b")
	got := fmt.Sprintf("%s %s", o.Lists[card.KindSkill].Items, o.Apps.Items)
	want := fmt.Sprintf("[%s %s] [%s %s %s]", skill, card.SkillText("skill://a/SKILL.md", "Be kind."),
		app("ui://listed", "one"), app("ui://listed", "two"), app("ui://named", "three"))
	if got != want || o.HasGaps() {
		t.Errorf("got  %s\nwant %s\ngaps %t", got, want, o.HasGaps())
	}
	if slices.ContainsFunc(server.Requests("resources/read"), func(r mcptest.Request) bool { return r.Params.URI == "file:///data" }) {
		t.Error("plain data was read")
	}
}

func TestPlainResourcesLeaveNoGap(t *testing.T) {
	t.Parallel()
	for _, reply := range []mcptest.Reply{
		mcptest.Failure(-32603, "no database"), mcptest.Result(`{"resources":[` + strings.Repeat("{},", card.MaxEntries) + `{}]}`),
	} {
		if o, _, err := observe(t.Context(), t, answering(map[string]mcptest.Reply{"resources/list": reply})); err != nil || o.HasGaps() {
			t.Errorf("gaps %t, %v", o.HasGaps(), err)
		}
	}
}

func TestAnOutageOfOneEraIsAGapAndNoFailure(t *testing.T) {
	t.Parallel()
	server := scripted(nil)
	o, _, err := observe(t.Context(), t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if peek(r, mcpwire.MethodDiscover) {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		server.ServeHTTP(w, r)
	}))
	checkTools(t, o, err, "a")
	if !o.HasGaps() {
		t.Errorf("sessions %s have no gap", o.Sessions)
	}
}
