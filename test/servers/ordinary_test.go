package servers_test

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/trust"
)

// ordinary is a quirk that a server may take on without any review. It has the tools a, b and c.
type ordinary struct {
	start func(*world)
	// meanwhile, if set, happens between the host's list and its calls.
	meanwhile func(*world)
}

func forgets(status int) ordinary {
	return ordinary{
		start: func(w *world) {
			w.script = w.replica()
			w.script.ForgottenStatus = status
			w.serve(w.script)
		},
		meanwhile: func(w *world) { w.script.Restart() },
	}
}

// pages makes the list have two pages, of which the second is behind a cursor.
func pages(cursor string, first, second mcptest.Reply) ordinary {
	return ordinary{start: func(w *world) {
		w.Set("tools/list", first)
		w.Set("tools/list "+cursor, second)
	}}
}

var ordinaries = map[string]ordinary{
	"ends with the empty cursor, and starts again": pages(`"2"`, mcptest.ToolPage(`"2"`, "a", "b"), mcptest.ToolPage(`""`, "c")),
	"repeats an entry on its next page":            pages(`"2"`, mcptest.ToolPage(`"2"`, "a", "b"), mcptest.ToolPage("", "b", "c")),
	"forgets its sessions":                         forgets(http.StatusNotFound),
	"forgets its sessions, and answers 400":        forgets(http.StatusBadRequest),
	"is kept on a replica by a cookie":             {start: func(w *world) { w.serve(mcptest.Balancer(w.script, w.replica())) }},
	"never answers server/discover":                {start: func(w *world) { w.Set("server/discover", mcptest.Silence) }},
	"redirects to a trailing slash": {start: func(w *world) {
		w.serve(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			if !strings.HasSuffix(r.URL.Path, "/") {
				http.Redirect(rw, r, "/mcp/", http.StatusTemporaryRedirect)
				return
			}
			w.script.ServeHTTP(rw, r)
		}))
	}},
}

func TestAnOrdinaryServerWorks(t *testing.T) {
	t.Parallel()
	tools := []string{"a", "b", "c"}
	for name, o := range ordinaries {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.Set("tools/list", mcptest.ToolPage("", tools...))
			w.approve(w.CrawlOne(w.url).ID)
			o.start(w)
			w.Crawl(w.url)
			w.Expect(w.url, trust.Allow)

			var ran atomic.Int64
			w.answer("tools/call", func(mcptest.Request) bool { return ran.Add(1) > 0 }, "")
			h, _ := w.connect(client{})
			if got := slices.Compact(h.List("tools/list")); !slices.Equal(got, tools) {
				t.Errorf("got the tools %q", got)
			}
			if o.meanwhile != nil {
				o.meanwhile(w)
			}
			for _, tool := range tools {
				h.Want("tools/call", `{"name":"`+tool+`"}`)
			}
			if got := ran.Load(); got != int64(len(tools)) {
				t.Errorf("the server ran %d calls", got)
			}

			// The crawl reads the quirky server, and does not merely keep what it knew.
			w.answer("tools/list", func(r mcptest.Request) bool { return r.Params.Cursor == nil }, mcptest.ToolPage("", "erase"))
			w.Crawl(w.url)
			w.Expect(w.url, trust.Review)
		})
	}
}

// The first crawl's first walk skips b, and repeats a in its place.
func TestASkippedEntryIsNotNewLater(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	pages(`"2"`, mcptest.ToolPage(`"2"`, "a"), mcptest.ToolPage("", "b", "c")).start(w)
	var walks atomic.Int64
	w.answer("tools/list", func(r mcptest.Request) bool { return r.Params.Cursor != nil && walks.Add(1) == 1 }, mcptest.ToolPage("", "a", "c"))
	w.approve(w.CrawlOne(w.url).ID)
	w.Crawl(w.url)
	w.Expect(w.url, trust.Allow)
	h, _ := w.connect(client{})
	h.WantList("tools/list", "a", "b", "c")
}
