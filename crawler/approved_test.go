package crawler_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
)

const crowdedEndpoint = "https://acme.example/z/mcp"

// approve makes a server come first in later crawls, as the registry does.
func (w *watch) approve(server crawler.Found) {
	w.Approved = []crawler.Approved{{ID: "srv_1", Summary: server.Summary(), Documents: server.Documents}}
}

func (r result) named(name string) (crawler.Found, bool) {
	i := slices.Index(r.names(), name)
	if i < 0 {
		return crawler.Found{}, false
	}
	return r.Servers[i], true
}

func repeated(n int, item func(name string) string) (items []string) {
	for i := range n {
		items = append(items, item(fmt.Sprintf("a%04d", i)))
	}
	return items
}

// A crowd publishes filler, and after it the approved server's card unless that is nil.
type crowd func(files fstest.MapFS, approved []byte)

func inOneList(n int, filler func(name string) string) crowd {
	return func(files fstest.MapFS, approved []byte) {
		entries := repeated(n, filler)
		if approved != nil {
			entries = append(entries, string(approved))
		}
		files[catalogPath[1:]] = file([]byte(`{"servers":[` + strings.Join(entries, ",") + "]}"))
	}
}

// inCatalogs puts n fillers before the approved server in each of two nested catalogs.
// A filler with a nil card is not there.
func inCatalogs(n int, filler func(name string) []byte) crowd {
	return func(files fstest.MapFS, approved []byte) {
		level := func(folder string) []string {
			return repeated(n, func(name string) string {
				if body := filler(folder + name); body != nil {
					files[folder+name+".json"] = file(body)
				}
				return entry("/" + folder + name + ".json")
			})
		}
		inner := level("inner")
		if approved != nil {
			inner, files["z.json"] = append(inner, entry("/z.json")), file(approved)
		}
		files["nested.json"] = file(catalogOf(inner...))
		files[catalogPath[1:]] = file(catalogOf(append(level("filler"), entry("/nested.json"))...))
	}
}

// direct carries requests to a handler, with no network between.
type direct struct{ http.Handler }

func (d direct) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	served := r.Clone(r.Context())
	if served.Body == nil {
		served.Body = http.NoBody
	}
	d.ServeHTTP(recorder, served)
	resp := recorder.Result()
	resp.Request = r
	return resp, nil
}

func TestApprovedServersComeFirst(t *testing.T) {
	t.Parallel()
	local := func(name string) []byte { return localCard(name, "read") }
	absent := func(string) []byte { return nil }
	padding := bytes.Repeat([]byte(" "), card.MaxDocumentBytes/2)
	scopes := strings.Join(repeated(2000, func(name string) string { return `"` + name + `"` }), ",")
	for name, test := range map[string]struct {
		alone, crowded crowd
		hangs          bool
	}{
		"servers in one list": {alone: inOneList(0, nil), crowded: inOneList(600, func(name string) string { return string(local(name)) })},
		"servers of its name": {alone: inOneList(0, nil), crowded: inOneList(600, func(name string) string { return string(cardOf("z", "wss://acme.example/"+name)) })},
		"facts in one list": {alone: inOneList(0, nil), crowded: inOneList(51, func(name string) string {
			return fmt.Sprintf(`{"name":%q,"command":"a","scopes":[%s]}`, name, scopes)
		})},
		"servers in catalogs": {alone: inCatalogs(0, nil), crowded: inCatalogs(300, local)},
		"pointers":            {alone: inCatalogs(0, nil), crowded: inCatalogs(2100, absent)},
		"bytes":               {alone: inCatalogs(0, nil), crowded: inCatalogs(9, func(string) []byte { return padding })},
		"time":                {alone: inCatalogs(0, nil), crowded: inCatalogs(20, absent), hangs: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				files, declared := fstest.MapFS{}, cardOf("z", crowdedEndpoint)
				w := watchFiles(t, files)
				w.Web = stalling{crawler.Files{Root: files}, func(url string) bool { return test.hangs && strings.Contains(url, "a00") }}
				w.Live = direct{liveServer("read").Stateless()}
				test.alone(files, declared)
				before := w.crawl().only()
				w.approve(before)

				test.crowded(files, cardOf("z", crowdedEndpoint, `"scopes":["write"]`))
				w.Live = direct{liveServer("read", "delete").Stateless()}
				got := w.crawl()
				i := slices.IndexFunc(got.Servers, func(s crawler.Found) bool { return slices.Contains(s.Confirmed, crowdedEndpoint) })
				if i < 0 {
					t.Fatalf("the approved server is left out; problems: %v", got.codes())
				}
				checkList(t, "growth", slices.Sorted(slices.Values(expansions(before, got.Servers[i]))), "scope.added", "tool.added")
				checkSeen(t, got.Servers[i], w.Now)
				check(t, "within the limit", len(got.Servers) <= card.MaxServers, true)
				checkList(t, "departed", got.Departed)
				w.approve(got.Servers[i])

				test.crowded(files, nil)
				got = w.crawl()
				if _, moved := got.named("z"); !moved { // to the address of a filler of its name
					checkList(t, "departed", got.Departed, "srv_1")
				}
				for _, server := range got.Servers {
					check(t, "still listed", slices.Contains(server.Confirmed, crowdedEndpoint), false)
				}
			})
		})
	}
}

func TestAnApprovedServerAgesWhileItsCatalogCannotBeRead(t *testing.T) {
	t.Parallel()
	files := fstest.MapFS{}
	w := watchFiles(t, files)
	inCatalogs(0, nil)(files, localCard("z", "read"))
	before := w.crawl().only()
	w.approve(before)

	inCatalogs(card.MaxServers, func(name string) []byte { return localCard(name, "read") })(files, nil)
	files["nested.json"] = file([]byte("{"))
	got := w.crawl()
	kept, _ := got.named("z")
	checkKept(t, kept, before)
	checkList(t, "departed", got.Departed)
}

func TestStoredDocumentsStandInForARoute(t *testing.T) {
	t.Parallel()
	files := fstest.MapFS{}
	publish := func(fillers int) {
		entries := repeated(fillers, func(name string) string { return entry("/" + name + ".json") })
		files[catalogPath[1:]] = file(catalogOf(append(entries, entry("/z.json"))...))
	}
	files["z.json"] = file(localCard("z", "read"))
	w := watchFiles(t, files)
	publish(0)
	w.approve(w.crawl().only())
	w.Memory.Routes = nil // as the first release left it
	publish(5000)
	checkSeen(t, w.crawl().only(), w.Now)
}

func TestNewMetadataOfAnApprovedServerIsNotLeftForADay(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Handle("/mcp", liveServer("read").Stateless())
	s.Put(metadataPath, metadataOf(s.URL, "read"))
	w := newWatch(t, s.URL+"/mcp")
	w.approve(w.crawl().only())
	s.Put(metadataPath+"/mcp", metadataOf(s.URL+"/mcp", "write"))
	checkList(t, "scopes", keys(w.crawl().only(), card.KindScope), "write")
}
