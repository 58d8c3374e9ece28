package crawler_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/crawler/fetch"
)

func TestAnUnchangedCardCostsOneRequest(t *testing.T) {
	t.Parallel()
	for _, path := range []string{cardPath, "/card.json", "/card"} {
		s := newSite(t)
		s.Put(path, localCard("acme", "read"))
		w := newWatch(t, s.URL+path)
		w.crawl()
		first := len(s.Requests())

		w.crawl()
		s.ResetRequests()
		w.crawl()
		check(t, path+": number of requests", len(s.Requests()), 1)
		checkList(t, "requests", asked(s), "304 "+path)

		w.crawlAfter(24 * time.Hour)
		check(t, path+": number of requests a day later", len(s.Requests()), first)
	}
}

func TestADateIsAValidatorUnlessThorough(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Handle("/card.json", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", epoch, bytes.NewReader(localCard("acme", "read")))
	}))
	w := newWatch(t, s.URL+"/card.json")
	w.crawl()
	for thorough, want := range map[bool]string{false: "304 /card.json", true: "200 /card.json"} {
		asked(s)
		w.Thorough = thorough
		w.crawl()
		check(t, "first request", asked(s)[0], want)
	}
}

func TestA304FromANewRedirectIsNotBelieved(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, tool := range []string{"old", "new"} {
		s.Handle("/"+tool, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			http.ServeContent(w, r, "", epoch, bytes.NewReader(localCard("acme", tool)))
		}))
	}
	s.Handle(cardPath, redirect("/old"))
	w := newWatch(t, s.URL)
	w.crawl()
	s.Handle(cardPath, redirect("/new"))
	checkList(t, "tools", keys(w.crawl().only(), card.KindTool), "new")
}

func TestCacheControl(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Handle(cardPath, respond(http.StatusOK, string(localCard("acme", "read")), "Cache-Control", "max-age=31536000"))
	w := newWatch(t, s.URL)
	before := w.crawl().only()
	asked(s)

	checkKept(t, w.crawlAfter(59*time.Minute).only(), before)
	checkList(t, "requests while it is fresh", asked(s))
	checkSeen(t, w.crawlAfter(time.Minute).only(), w.Now)
	checkList(t, "requests after an hour", asked(s), "200 "+cardPath)

	w.Thorough = true
	w.crawlAfter(time.Minute)
	check(t, "a thorough crawl asks", slices.Contains(asked(s), "200 "+cardPath), true)
}

func TestRetryAfter(t *testing.T) {
	t.Parallel()
	for _, path := range []string{pointerPath, "/mcp"} {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			publishAll(s)
			w := newWatch(t, s.URL)
			before := w.crawl().only()
			s.Handle(path, respond(http.StatusTooManyRequests, "", "Retry-After", "10800"))
			until := w.crawl().RetryAt
			check(t, "pause", until.Sub(w.Now), 3*time.Hour)

			publishAll(s)
			s.ResetRequests()
			for range 2 {
				during := w.crawl()
				checkKept(t, during.only(), before)
				checkList(t, "problems", during.codes(), crawler.ProblemRateLimited)
				check(t, "same pause", during.RetryAt.Equal(until), true)
			}
			check(t, "number of requests", len(s.Requests()), 0)
			checkSeen(t, w.crawl().only(), w.Now)
		})
	}
}

// watchFiles watches a web root, for limits that would take long to reach over HTTP.
func watchFiles(tb testing.TB, files fstest.MapFS) *watch {
	w := newWatch(tb, "acme.example")
	w.Web, w.Live = crawler.Files{Root: files}, nil
	return w
}

func file(data []byte) *fstest.MapFile { return &fstest.MapFile{Data: data} }

// catalogFiles is a web root with a catalog of n cards.
func catalogFiles(n int, cardFor func(name string) []byte) fstest.MapFS {
	files := fstest.MapFS{}
	var entries []string
	for i := range n {
		name := fmt.Sprintf("s%04d", i)
		files[name+".json"] = file(cardFor(name))
		entries = append(entries, entry("/"+name+".json"))
	}
	files[catalogPath[1:]] = file(catalogOf(entries...))
	return files
}

func TestLimits(t *testing.T) {
	t.Parallel()
	small := func(name string) []byte { return localCard(name, "read") }
	chain, wide := fstest.MapFS{pointerPath[1:]: file(pointerTo("/0.json"))}, catalogFiles(0, nil)
	for i := range 10 {
		chain[fmt.Sprint(i, ".json")] = file(pointerTo(fmt.Sprint("/", i+1, ".json")))
	}
	for _, path := range []string{cardPath, pointerPath, catalogPath} {
		var entries []string
		for i := range 1500 {
			entries = append(entries, entry(fmt.Sprint(path, "/", i)))
		}
		wide[path[1:]] = file(catalogOf(entries...))
	}
	for name, test := range map[string]struct {
		files   fstest.MapFS
		servers int
	}{
		"servers":   {catalogFiles(card.MaxServers+1, small), card.MaxServers},
		"depth":     {chain, 0},
		"documents": {wide, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := watchFiles(t, test.files).crawl()
			check(t, "number of servers", len(got.Servers), test.servers)
			check(t, "crawl_limit", slices.Contains(got.codes(), crawler.ProblemCrawlLimit), true)
			check(t, "partial", got.Partial, true)
			check(t, "at most 3000 requests", len(got.Fetches) <= 3000, true)
		})
	}
}

func TestATooLargeCardIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Handle(cardPath, respond(http.StatusOK, "{", "Content-Length", fmt.Sprint(card.MaxDocumentBytes+1)))
	checkList(t, "problems", newWatch(t, s.URL).crawl().codes(), card.ProblemTooLarge)
}

// stalling is a web on which some URLs never answer.
type stalling struct {
	crawler.Files
	stalls func(url string) bool
}

func (s stalling) Get(ctx context.Context, r fetch.Request) (fetch.Response, error) {
	if s.stalls(r.URL) {
		<-ctx.Done()
		return fetch.Response{}, ctx.Err()
	}
	return s.Files.Get(ctx, r)
}

func TestHostsThatHangDoNotStarveTheRest(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		files := catalogFiles(20, func(name string) []byte { return localCard(name, "read") })
		w := watchFiles(t, files)
		w.crawl()
		// Sixteen cards hang, which is twice as many as are asked for at once.
		w.Web = stalling{crawler.Files{Root: files}, func(url string) bool {
			return strings.Contains(url, "/s00") && url < "https://acme.example/s0016"
		}}
		began := time.Now()
		w.crawl()
		check(t, "ended in time", time.Since(began) <= crawler.MaxDuration, true)
		w.crawl()
		for range 3 {
			got := w.crawl()
			check(t, "number of servers", len(got.Servers), 20)
			for _, server := range got.Servers[16:] {
				checkSeen(t, server, w.Now)
			}
		}
	})
}
