package crawler_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/site"
)

func TestDiscovery(t *testing.T) {
	t.Parallel()
	at := func(path string) func(*site.Site) {
		return func(s *site.Site) { s.Put(path, localCard("a", "read")) }
	}
	signIn := mcptest.SignIn(nil, "", "Bearer")
	for name, test := range map[string]struct {
		serve  func(*site.Site)
		origin string // a path
		// want has each server's endpoint paths and tools, as in "/mcp:read,write".
		want  []string
		codes []string
	}{
		"server-card.json":     {serve: at(cardPath), want: []string{":read"}},
		"mcp.json":             {serve: at(pointerPath), want: []string{":read"}},
		"mcp-server-card.json": {serve: at("/.well-known/mcp-server-card.json"), want: []string{":read"}},
		"a pasted card":        {serve: at("/cards/a.json"), origin: "/cards/a.json", want: []string{":read"}},
		"a pasted card of any name": {
			serve: at("/card"), origin: "/card", want: []string{":read"},
		},
		"a pasted well-known path stands for the site": {serve: at(cardPath), origin: pointerPath, want: []string{":read"}},
		"wrong content type": {
			serve: func(s *site.Site) {
				s.Handle(cardPath, respond(http.StatusOK, "\ufeff"+string(localCard("a", "read")), "Content-Type", "text/html"))
			},
			want: []string{":read"},
		},
		"a pointer": {
			serve: func(s *site.Site) { s.Put(pointerPath, pointerTo("/a.json")); at("/a.json")(s) },
			want:  []string{":read"},
		},
		"a pointer to nothing": {
			serve: func(s *site.Site) { s.Put(pointerPath, pointerTo("/a.json")) },
			codes: []string{crawler.ProblemHTTPStatus},
		},
		"catalogs, nested, inline and cyclic": {
			serve: func(s *site.Site) {
				s.Put(catalogPath, catalogOf(entry("/a.json"), entry("/more.json"),
					fmt.Sprintf(`{"identifier":"b","type":"application/mcp-server-card+json","data":%s}`, localCard("b", "inline"))))
				s.Put("/more.json", catalogOf(entry(catalogPath), entry("/more.json"), entry("/c.json")))
				at("/a.json")(s)
				s.Put("/c.json", localCard("c", "nested"))
			},
			want: []string{":read", ":inline", ":nested"},
		},
		"a card beside its endpoint": {
			serve: func(s *site.Site) {
				s.Handle("/mcp", signIn)
				s.Put("/mcp/server-card", []byte(`{"name":"a","tools":["read"]}`))
			},
			origin: "/mcp", want: []string{"/mcp:read"},
		},
		"a pasted endpoint among several": {
			serve: func(s *site.Site) {
				s.Put(pointerPath, fmt.Appendf(nil, `{"servers":[%s,%s]}`, cardOf("a", "/a"), cardOf("b", "/b")))
				s.Handle("/b", liveServer("write").Stateful())
			},
			origin: "/b", want: []string{"/b:write"},
		},
		"a bare endpoint": {
			serve:  func(s *site.Site) { s.Handle("/x/y", liveServer("read").Stateful()) },
			origin: "/x/y", want: []string{"/x/y:read"},
		},
		"a bare endpoint that minds its trailing slash": {
			serve:  func(s *site.Site) { s.Handle("/mcp/", liveServer("read").Stateless()) },
			origin: "/mcp/", want: []string{"/mcp:read"},
		},
		"a bare endpoint that only answers 401": {
			serve:  func(s *site.Site) { s.Fallback(mcptest.SignIn(nil, "", "")) },
			origin: "/mcp", want: []string{"/mcp:"},
		},
		"an endpoint at the root": {
			serve: func(s *site.Site) { s.Handle("/", liveServer("read").Stateless()) },
			want:  []string{":read"},
		},
		"a handler on every path": {
			serve:  func(s *site.Site) { s.Fallback(liveServer("read").Stateful()) },
			origin: "/mcp", want: []string{"/mcp:read"},
		},
		"an SSE handler on every path": {
			serve:  func(s *site.Site) { s.Fallback(liveServer("read").SSE()) },
			origin: "/events", want: []string{"/events:read"}, codes: []string{card.ProblemSSEOnly},
		},
		"a guess at /mcp": {
			serve: func(s *site.Site) { s.Handle("/mcp", liveServer("read").Stateful()) },
			want:  []string{"/mcp:read"},
		},
		"a guess at /sse": {
			serve: func(s *site.Site) { s.Handle("/sse", liveServer("read").SSE()) },
			want:  []string{"/sse:read"}, codes: []string{card.ProblemSSEOnly},
		},
		"a guess that a challenge steers": {
			serve: func(s *site.Site) {
				s.Fallback(mcptest.SignIn(nil, "", `Bearer resource_metadata="`+s.URL+metadataPath+`/mcp"`))
				s.Put(metadataPath+"/mcp", metadataOf(s.URL+"/mcp", "read"))
			},
			want: []string{"/mcp:"},
		},
		"no guess that a challenge rules out": {
			serve: func(s *site.Site) {
				s.Fallback(mcptest.SignIn(nil, "", `Bearer resource_metadata="`+s.URL+metadataPath+`/api/v2"`))
			},
			codes: []string{crawler.ProblemNoServers},
		},
		"a site behind a password": {
			serve: func(s *site.Site) { s.Fallback(mcptest.SignIn(nil, "", `Basic realm="staff"`)) },
			codes: []string{crawler.ProblemNoServers},
		},
		"an empty site":            {serve: func(*site.Site) {}, codes: []string{crawler.ProblemNoServers}},
		"a pasted path to nothing": {serve: func(*site.Site) {}, origin: "/mcp", codes: []string{crawler.ProblemProbeFailed}},
		"a document about something else": {
			serve: func(s *site.Site) { s.Put(pointerPath, []byte(`{"hello":"world"}`)) },
			codes: []string{card.ProblemNotAServer},
		},
		"a card that disagrees with its server": {
			serve: func(s *site.Site) {
				s.Put(cardPath, cardOf("a", "/mcp", `"tools":["read"]`))
				s.Handle("/mcp", liveServer("read", "write").Stateful())
			},
			want: []string{"/mcp:read,write"}, codes: []string{card.ProblemCardDisagrees},
		},
		"sign-in does not contradict a card's transport": {
			serve: func(s *site.Site) { s.Put(cardPath, cardOf("a", "/sse")); s.Handle("/sse", signIn) },
			want:  []string{"/sse:"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			test.serve(s)
			w := newWatch(t, s.URL+test.origin)
			first := w.crawl()
			var got []string
			for _, server := range first.Servers {
				endpoints := strings.ReplaceAll(strings.Join(keys(server, card.KindEndpoint), ","), s.URL, "")
				got = append(got, endpoints+":"+strings.Join(keys(server, card.KindTool), ","))
				checkList(t, "confirmed", server.Confirmed, keys(server, card.KindEndpoint)...)
			}
			checkList(t, "servers", got, test.want...)
			checkList(t, "problems", first.codes(), test.codes...)

			for _, w.Thorough = range []bool{false, true, false} {
				again := w.crawl()
				check(t, "failed", again.Failed, false)
				if !slices.EqualFunc(again.Servers, first.Servers, func(a, b crawler.Found) bool { return a.Digest() == b.Digest() && a.SeenAt.Equal(w.Now) }) {
					t.Errorf("a later crawl finds %+v, want the same and fresh", again.Servers)
				}
			}
		})
	}
}

func TestAGuessedEndpointStaysPut(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Handle("/mcp", liveServer("read").Stateful())
	w := newWatch(t, s.URL)
	before := w.crawl().only()
	s.Fallback(mcptest.SignIn(nil, "", "Bearer"))
	w.Thorough = true
	check(t, "digest", w.crawl().only().Digest(), before.Digest())
}

func TestAProbeKeepsRawJSONAndCallsNoTool(t *testing.T) {
	t.Parallel()
	const tool = `{"execution":{"new":true},"inputSchema":{"maximum":9007199254740993,"type":"object"},"name":"read"}`
	server := mcptest.New("live", "1.0.0", []byte(tool))
	s := newSite(t)
	s.Handle("/mcp", server.Stateless())
	w := newWatch(t, s.URL+"/mcp")
	first := w.crawl()
	check(t, "tool", string(first.only().Facts.Of(card.KindTool)[0].Value), tool)
	if stored := first.Documents[first.only().Documents[0]].Body; !strings.Contains(string(stored), tool) {
		t.Errorf("the stored document %s lacks the tool", stored)
	}

	server.SetTools([]byte(strings.Replace(tool, "993", "992", 1)))
	if len(expansions(first.only(), w.crawl().only())) == 0 {
		t.Error("an edit beyond the precision of a float went unseen")
	}
	checkList(t, "tool calls", server.Calls())
}

func TestResourceMetadata(t *testing.T) {
	t.Parallel()
	const named = "/oauth/about"
	for name, test := range map[string]struct {
		path, resource string // SITE stands for the site's URL
		believed       bool
		codes          []string
	}{
		"named by the challenge":  {named, "SITE/mcp", true, nil},
		"at the endpoint's path":  {metadataPath + "/mcp", "SITE/mcp/", true, nil},
		"at the root":             {metadataPath, "SITE/mcp", true, nil},
		"about the origin":        {metadataPath, "SITE", true, nil},
		"about another path":      {metadataPath, "SITE/other", false, nil},
		"named, of another site":  {named, "https://other.example/mcp", false, []string{crawler.ProblemForeignResource}},
		"about a longer endpoint": {metadataPath + "/mcp", "SITE/mcp/admin", false, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			challenge := `Bearer scope="challenged"`
			if test.path == named {
				challenge += `, resource_metadata="` + s.URL + named + `"`
			}
			s.Handle("/mcp", mcptest.SignIn(nil, "", challenge))
			s.Put(test.path, metadataOf(strings.Replace(test.resource, "SITE", s.URL, 1), "supported"))
			got := newWatch(t, s.URL+"/mcp").crawl()
			checkList(t, "problems", got.codes(), test.codes...)
			if test.believed {
				checkList(t, "scopes", keys(got.only(), card.KindScope), "challenged", "supported")
				checkList(t, "authorization servers", keys(got.only(), card.KindAuthorizationServer), "https://login.example")
			} else {
				checkList(t, "scopes", keys(got.only(), card.KindScope), "challenged")
			}
		})
	}
}

func TestHeadersStayWithTheOrigin(t *testing.T) {
	t.Parallel()
	home, other := newSite(t), newSite(t)
	other.Fallback(liveServer("foreign").Stateless())
	home.Put(pointerPath, fmt.Appendf(nil, `{"servers":[%s,%s,%s,%s]}`,
		cardOf("a", "/mcp"), cardOf("b", other.URL+"/listed"), cardOf("c", "/moved"), cardOf("d", "/sse")))
	home.Handle("/mcp", mcptest.SignIn(liveServer("private").Stateful(), "secret", "Bearer"))
	home.Handle("/moved", redirect(other.URL+"/redirected"))
	home.Handle("/sse", postBackTo(other.URL+"/posted"))
	other.Handle("/posted", broken)

	w := newWatch(t, home.URL)
	w.Header = http.Header{"Authorization": {"Bearer secret"}, "X-Api-Key": {"secret"}}
	signedIn := w.crawl().Servers[0]
	checkList(t, "tools", keys(signedIn, card.KindTool), "private")
	checkList(t, "auth", keys(signedIn, card.KindAuth))

	reached := map[string]bool{}
	for _, r := range other.Requests() {
		reached[r.Path] = true
		if strings.Contains(fmt.Sprint(r.Header), "secret") {
			t.Errorf("%s %s on another site got %v", r.Method, r.Path, r.Header)
		}
	}
	check(t, "all three ways were tried", reached["/listed"] && reached["/redirected"] && reached["/posted"], true)
}

// postBackTo opens an HTTP+SSE session whose messages are to be sent to url.
func postBackTo(url string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "event: endpoint\ndata: %s\n\n", url)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
}

func TestParseOrigin(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"Acme.Example.":                     "https://acme.example",
		"acme.example:443/mcp/#top":         "https://acme.example/mcp/",
		"https://acme.example" + cardPath:   "https://acme.example",
		"https://acme.example/mcp?to=a@b.c": "https://acme.example/mcp?to=a@b.c",
		"https://me:secret@acme.example":    "",
		"wss://acme.example":                "",
		"":                                  "",
	} {
		origin, err := crawler.ParseOrigin(text)
		if origin.URL != want || (err != nil) != (want == "") {
			t.Errorf("ParseOrigin(%q) = %q, %v, want %q", text, origin.URL, err, want)
		}
	}
}
