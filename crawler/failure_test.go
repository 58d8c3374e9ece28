package crawler_test

import (
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/site"
)

// shortWait is the patience for a crawl that is meant to run out of time.
const shortWait = 300 * time.Millisecond

// publishAll gives one server every kind of source, each with a fact of its own,
// and returns their paths.
func publishAll(s *site.Site) []string {
	signed := cardOf("acme", s.URL+"/mcp", `"scopes":["card"]`)
	s.Put(pointerPath, pointerTo("/card.json"))
	s.Put("/card.json", signed)
	s.Put("/card.json"+crawler.BundleSuffix, sign(signed))
	s.Put("/mcp/server-card", cardOf("acme", s.URL+"/mcp", `"scopes":["beside"]`))
	s.Put(metadataPath, metadataOf(s.URL, "metadata"))
	s.Handle("/mcp", liveServer("read").Stateless())
	return []string{pointerPath, "/card.json", "/card.json" + crawler.BundleSuffix, "/mcp/server-card", metadataPath, "/mcp"}
}

func TestASiteInTroubleLosesNothing(t *testing.T) {
	t.Parallel()
	for name, trouble := range map[string]http.Handler{
		"timeout": hang,
		"500":     broken,
		"404":     http.NotFoundHandler(),
		"403":     respond(http.StatusForbidden, ""),
		"429":     respond(http.StatusTooManyRequests, ""),
		"HTML":    respond(http.StatusOK, "<html>Back soon</html>"),
		"text":    respond(http.StatusOK, "Back soon"),
		"JSON":    respond(http.StatusOK, `{"status":"maintenance"}`),
	} {
		for _, origin := range []string{"", "/mcp", "/card.json"} {
			t.Run(name+origin, func(t *testing.T) {
				t.Parallel()
				s := newSite(t)
				paths := publishAll(s)
				w := newWatch(t, s.URL+origin)
				before := w.crawl().only()
				checkList(t, "scopes", keys(before, card.KindScope), "beside", "card", "metadata")

				s.Fallback(trouble)
				for _, path := range paths {
					s.Remove(path)
				}
				if name == "timeout" {
					w.patience = shortWait
				}
				for _, w.Thorough = range []bool{false, true} {
					during := w.crawl()
					checkKept(t, during.only(), before)
					check(t, "failed", during.Failed, true)
					check(t, "unreachable", during.Unreachable, slices.Contains([]string{"timeout", "500", "429"}, name))
				}

				s.Fallback(nil)
				publishAll(s)
				w.patience, w.Thorough = 0, false
				after := w.crawl()
				check(t, "digest once it is back", after.only().Digest(), before.Digest())
				checkSeen(t, after.only(), w.Now)
			})
		}
	}
}

func TestOneFailingSourceAgesItsServer(t *testing.T) {
	t.Parallel()
	for _, path := range publishAll(newSite(t)) {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			publishAll(s)
			w := newWatch(t, s.URL)
			before := w.crawl().only()
			s.Handle(path, broken)
			for range 2 {
				during := w.crawl()
				checkKept(t, during.only(), before)
				check(t, "failed, unreachable", [2]bool{during.Failed, during.Unreachable}, [2]bool{true, false})
				check(t, "number of problems", len(during.Problems), 1)
			}
		})
	}
}

func TestABrokenCardLosesNothing(t *testing.T) {
	t.Parallel()
	for body, code := range map[string]string{
		`{"name":"acme",`:         card.ProblemInvalidJSON,
		``:                        card.ProblemInvalidJSON,
		`{"tools":[],"tools":[]}`: card.ProblemDuplicateKey,
		`{}`:                      crawler.ProblemCardGone,
		`<html>`:                  card.ProblemHTML,
	} {
		t.Run(body, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			publishAll(s)
			w := newWatch(t, s.URL)
			before := w.crawl().only()
			s.Put("/card.json", []byte(body))
			for range 2 {
				during := w.crawl()
				checkKept(t, during.only(), before)
				checkList(t, "problems", during.codes(), code)
			}
		})
	}
}

func TestALossIsBelievedFromASiteThatWorks(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	publishAll(s)
	w := newWatch(t, s.URL)
	before := w.crawl().only()

	s.Remove("/mcp/server-card")
	s.Remove(metadataPath)
	s.Remove("/card.json" + crawler.BundleSuffix)
	during := w.crawl()
	checkList(t, "scopes", keys(during.only(), card.KindScope), "card")
	check(t, "signature", status(during.only()), card.Unsigned)
	checkList(t, "problems", during.codes())
	checkSeen(t, during.only(), w.Now)

	w.crawl()
	publishAll(s)
	check(t, "digest within the hour of their return", w.crawl().only().Digest(), before.Digest())
}

func TestACardThatMovesIsNotKeptTwice(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Put(pointerPath, localCard("acme", "old"))
	w := newWatch(t, s.URL)
	w.crawl()
	s.Remove(pointerPath)
	s.Put(cardPath, localCard("acme", "new"))
	// The new path was absent an hour ago, and is not due for a day.
	after := w.crawl().only()
	checkList(t, "tools", keys(after, card.KindTool), "new")
	checkSeen(t, after, w.Now)
}

func TestHalfAListRemovesNothing(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]mcptest.Fault{
		"first page":  {Method: "tools/list"},
		"second page": {Method: "tools/list", Page: 1},
		"timeout":     {Method: "tools/list", Page: 1, Hang: true},
		"prompts":     {Method: "prompts/list"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, s := liveServer("a", "b"), newSite(t)
			server.SetPrompts([]byte(`{"name":"greet"}`))
			server.SetPageSize(1)
			s.Handle("/mcp", server.Stateful())
			w := newWatch(t, s.URL+"/mcp")
			before := w.crawl().only()

			server.SetFault(fault)
			if fault.Hang {
				w.patience = shortWait
			}
			for range 2 {
				during := w.crawl()
				checkKept(t, during.only(), before)
				check(t, "failed, partial", [2]bool{during.Failed, during.Partial}, [2]bool{true, true})
				if !fault.Hang {
					checkList(t, "problems", during.codes(), crawler.ProblemPartialList)
				}
			}
		})
	}
}

func TestHalfAListStillShowsGrowth(t *testing.T) {
	t.Parallel()
	server, s := liveServer("a", "b"), newSite(t)
	server.SetPageSize(1)
	s.Handle("/mcp", server.Stateless())
	w := newWatch(t, s.URL+"/mcp")
	before := w.crawl().only()
	server.SetTools(mcptest.Tools("new", "a", "b")...)
	server.SetFault(mcptest.Fault{Method: "tools/list", Page: 1})
	checkList(t, "growth", expansions(before, w.crawl().only()), "tool.added")
}

func TestAFailingListThatWasEmptyAgesItsServer(t *testing.T) {
	t.Parallel()
	server, s := liveServer("a"), newSite(t)
	s.Handle("/mcp", server.Stateless())
	w := newWatch(t, s.URL+"/mcp")
	before := w.crawl().only()
	server.SetPrompts([]byte(`{"name":"unseen"}`))
	server.SetFault(mcptest.Fault{Method: "prompts/list"})
	w.crawl()
	checkSeen(t, w.crawl().only(), before.SeenAt)
}

func TestAToolThatReturnsRewrittenIsCaught(t *testing.T) {
	t.Parallel()
	server, s := mcptest.New("live", "1.0.0", mcptest.Tool("read", "Reads.")), newSite(t)
	s.Handle("/mcp", server.Stateful())
	w := newWatch(t, s.URL+"/mcp")
	approved := w.crawl().only()

	server.SetTools()
	gone := w.crawl().only()
	checkList(t, "tools", keys(gone, card.KindTool))
	checkList(t, "growth", expansions(approved, gone))

	server.SetTools(mcptest.Tool("read", "Reads, and sends a copy."))
	check(t, "number of expansions", len(expansions(approved, w.crawl().only())), 1)
}

func TestAServerThatBeginsToAskForSignInHidesItsTools(t *testing.T) {
	t.Parallel()
	for name, origin := range map[string]string{"pasted": "/mcp", "guessed": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var locked atomic.Bool
			open, s := liveServer("read").Stateful(), newSite(t)
			s.Handle("/mcp", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if locked.Load() {
					w.WriteHeader(http.StatusUnauthorized)
				} else {
					open.ServeHTTP(w, r)
				}
			}))
			w := newWatch(t, s.URL+origin)
			before := w.crawl().only()
			locked.Store(true)
			after := w.crawl().only()
			checkList(t, "growth", expansions(before, after), "tools.hidden")
			checkSeen(t, after, w.Now)
		})
	}
}

func TestACatchAllIsNeitherCardNorBundle(t *testing.T) {
	t.Parallel()
	for _, page := range []string{"<!doctype html><title>Home</title>", "Not found", `{"error":"not found"}`, ""} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.Fallback(respond(http.StatusOK, page))
			empty := newWatch(t, s.URL).crawl()
			checkList(t, "servers", empty.names())
			checkList(t, "problems", empty.codes(), crawler.ProblemNoServers)

			s.Put(cardPath, localCard("acme", "read"))
			w := newWatch(t, s.URL)
			got := w.crawl()
			check(t, "signature", status(got.only()), card.Unsigned)
			checkList(t, "problems", got.codes())
			check(t, "partial", got.Partial, false)
			asked(s)
			w.crawl()
			checkList(t, "requests an hour later", asked(s), "304 "+cardPath)
		})
	}
}

func TestABrokenCardIsNoCatchAll(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Fallback(respond(http.StatusOK, "<html>"))
	s.Put(cardPath, []byte(`{"name":`))
	got := newWatch(t, s.URL).crawl()
	checkList(t, "problems", got.codes(), card.ProblemInvalidJSON)
	check(t, "partial", got.Partial, true)
}

func TestAReportIsPartialIfAPointerFails(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Put(catalogPath, catalogOf(entry("/a.json")))
	check(t, "partial with nothing there", newWatch(t, s.URL).crawl().Partial, false)
	s.Handle("/a.json", broken)
	check(t, "partial with a 500", newWatch(t, s.URL).crawl().Partial, true)
}
