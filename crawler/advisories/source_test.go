package advisories

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/carded-mcp/carded/card/advisory"
	"github.com/carded-mcp/carded/crawler/fetch"
	"github.com/carded-mcp/carded/test/testkit/osvtest"
)

// open returns a source whose client may dial no address but the source's own, and one on loopback where nothing is served.
func open(location string) Source {
	return must(New(location, fetch.New(fetch.Config{Networks: must(fetch.ParseNetworks("127.0.0.2"))})))
}

func text(id string) string {
	return string(osvtest.Record{ID: id, Name: "p", Versions: []string{"1.0.0"}}.JSON())
}

type kept struct{ ids []string }

func (k *kept) keep(_ context.Context, found []Found) error {
	for _, f := range found {
		k.ids = append(k.ids, f.ID)
	}
	return nil
}

// outcome gives the ids that were kept, and then the codes of the problems and of the failure.
func (k *kept) outcome(result Result, err error) string {
	slices.Sort(k.ids)
	for _, problem := range result.Problems.First {
		k.ids = append(k.ids, problem.Code)
	}
	if failure, ok := errors.AsType[*Error](err); ok {
		k.ids = append(k.ids, "failed:"+failure.Code)
	}
	return strings.Join(k.ids, " ")
}

func read(t *testing.T, source Source) string {
	var k kept
	return k.outcome(source.Files.Read(t.Context(), Mark{}, k.keep))
}

func zipOf(namesAndContents ...string) string {
	var buffer bytes.Buffer
	w := zip.NewWriter(&buffer)
	for pair := range slices.Chunk(namesAndContents, 2) {
		must(must(w.Create(pair[0])).Write([]byte(pair[1])))
	}
	if err := w.Close(); err != nil {
		panic(err)
	}
	return buffer.String()
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	a, b := text("A"), text("B")
	for _, tt := range []struct{ name, content, want string }{
		{"deep/below/A.JSON", a, "A"},
		{"bom.json", "\ufeff" + a + "\r\n", "A"},
		{"utf16.json", must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(a)), "A"},
		{"latin1.json", strings.Replace(a, `"summary":""`, "\"summary\":\"caf\xe9\"", 1), "A"},
		{"comments.json", "// ours\n[" + a + ",]", "A"},
		{"answer.json", `{"vulns":[` + a + "," + b + `]}`, "A B"},
		{"list.json", "[" + a + `,{"id":"C","affected":7},null,` + b + "]", "A B bad_record bad_record"},
		{"lines.jsonl", a + "\n{\"id\n" + b + "\n", "A B bad_json"},
		{"first-line.jsonl", "{\"id\n" + b + "\n", "B bad_json"},
		{"half.json", a[:50], "bad_json"},
		{"empty.json", "", "bad_json"},
		{"deep.json", strings.Repeat("[", 200_000), "bad_json"},
		{"package.json", `{"name":"p"}`, "bad_record"},
		{"A.yaml", "id: A", "unreadable"},
		{"README.md", "ours", ""},
		{".git/A.json", a, ""},
		{"all.zip", zipOf("./A.json", a, "../B.json", b, "__MACOSX/._A.json", "x", "bad.json", "{"), "A B bad_json"},
		{"half.zip", zipOf("A.json", a)[:100], "bad_zip"},
		{"bomb.zip", zipOf("big.json", strings.Repeat(" ", maxFileBytes+1), "A.json", a), "A too_large"},
	} {
		folder := osvtest.NewFolder(t)
		folder.Write(tt.name, []byte(tt.content))
		if got := read(t, open(folder.Path)); got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}

func TestAFolderOpensOnlyWhatHasChanged(t *testing.T) {
	t.Parallel()
	folder := osvtest.NewFolder(t)
	write := func(name, content string, age time.Duration) {
		folder.Write(name, []byte(content))
		if err := os.Chtimes(filepath.Join(folder.Path, name), time.Time{}, time.Now().Add(-age)); err != nil {
			t.Fatal(err)
		}
	}
	write("1.json", text("A"), time.Hour)
	write("2.json", "{", time.Hour)
	source := open(folder.Path)
	got := []string{read(t, source), read(t, source)}
	write("2.json", text("B"), 2*time.Hour)
	got = append(got, read(t, source), read(t, open(filepath.Join(folder.Path, "1.json"))), read(t, open(filepath.Join(folder.Path, "none"))))
	if want := []string{"A bad_json", "bad_json", "B", "A", "failed:unreadable"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestADownloadIsConditionalAndFollowsNoRedirectToAPrivateAddress(t *testing.T) {
	t.Parallel()
	var reached atomic.Bool
	private := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer private.Close()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/all.zip":
			w.Header().Set("ETag", `"1"`)
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(zipOf("A.json", text("A"))))
		case "/away.zip":
			http.Redirect(w, r, private.URL, http.StatusFound)
		default:
			fmt.Fprint(w, "<html>")
		}
	}))
	defer site.Close()

	source := open(site.URL + "/all.zip?key=secret")
	first := must(source.Files.Read(t.Context(), Mark{}, new(kept).keep))
	second := must(source.Files.Read(t.Context(), first.Mark, new(kept).keep))
	if first.Records != 1 || !second.Unchanged || strings.Contains(source.Name, "secret") {
		t.Errorf("%s gave %+v, then %+v", source.Name, first, second)
	}
	for path, want := range map[string]string{"/away.zip": "failed:address_blocked", "/page.zip": "failed:bad_zip"} {
		if got := read(t, open(site.URL+path)); got != want || reached.Load() {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestAnAPIIsPagedAndAskedOnlyForWhatIsNew(t *testing.T) {
	t.Parallel()
	record := func(id, name string) osvtest.Record { return osvtest.Record{ID: id, Name: name, Range: "introduced=0"} }
	api := osvtest.NewAPI(t, record("A", "@acme/p"), record("B", "@acme/p"), record("C", "@acme/p"), record("D", "q"))
	names := []string{"pkg:docker/private", "pkg:npm/%40acme/p", "pkg:npm/clean", "pkg:npm/q"}
	held := map[string][]advisory.Record{}
	ask := func() string {
		var k kept
		holder := func(context.Context, []string) (map[string][]advisory.Record, error) { return held, nil }
		return k.outcome(open(api.URL+"/v1/").API.Ask(t.Context(), names, holder, k.keep))
	}
	got := []string{ask()}
	for _, id := range []string{"A", "B", "C"} {
		held[names[1]] = append(held[names[1]], must(readRecord(record(id, "@acme/p").JSON())))
	}
	got = append(got, ask())
	api.Put(osvtest.Record{ID: "B", Withdrawn: true}, osvtest.Record{ID: "D", Withdrawn: true})
	got = append(got, ask())
	api.Fail(http.StatusTooManyRequests)
	got = append(got, ask())
	if want := []string{"A B C D", "D", "B", "failed:http_status"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if asked, _ := api.Asked(); !slices.Equal(asked, []string{"@acme/p", "clean", "q"}) {
		t.Errorf("it was told of %q", asked)
	}
}
