package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/site"
)

// serveForImport starts a registry that crawls nothing, since the origins are made up.
func serveForImport(t *testing.T) *instance {
	t.Helper()
	return serve(t, "--role", "serve", "--crawl-networks", "loopback")
}

// wantImported checks what `import --json` printed. Rejections are given by their places.
func (o output) wantImported(t *testing.T, want v1.ImportCounts, rejected ...string) {
	t.Helper()
	got := decode[struct {
		v1.ImportCounts
		Rejected []string `json:"rejected"`
	}](t, o.Stdout)
	if got.ImportCounts != want || !slices.EqualFunc(got.Rejected, rejected, func(text, place string) bool { return strings.HasPrefix(text, place+": ") }) {
		t.Errorf("got %+v, want %+v and the rejections %q", got, want, rejected)
	}
}

func TestImportAFile(t *testing.T) {
	t.Parallel()
	in := serveForImport(t)
	list := tempFile(t, "servers.csv", []byte(strings.Join([]string{
		"\ufeffURL,",
		"# ours",
		"a.example",
		"  https://b.example/mcp  # the tracker",
		`"https://c.example/mcp?tools=a,b",,`,
		"",
		"https://d.example/mcp,Tracker",
		"https://e.example/caf\xe9",
		"https://f.example/mcp\u200b",
		"https://user:secret@g.example",
		"Our servers",
		"HTTPS://A.example/",
	}, "\r\n")))
	rejected := []string{"line 7", "line 8", "line 9", "line 10", "line 11"}
	in.run(t, exitNo, "import", "--json", list).wantImported(t, v1.ImportCounts{OriginsAdded: 3, OriginsKnown: 1}, rejected...)
	in.run(t, exitNo, "import", list).wantText(t, "0 added, 4 already known", "rejected: line 7")
	in.run(t, exitOK, "origins").wantText(t, "https://a.example ", "https://b.example/mcp ", "https://c.example/mcp?tools=a,b ")

	table := tempFile(t, "table.csv", []byte("Name;URL;Owner\n\"A; B\";a.example;ops.example\nH;h.example;\nshort;i.example\n;;\n"))
	in.run(t, exitNo, "import", "--json", table).wantImported(t, v1.ImportCounts{OriginsAdded: 1, OriginsKnown: 1}, "line 4")
	in.run(t, exitError, "import", tempFile(t, "empty.csv", []byte("url\n"))).wantText(t, "holds no URL")

	var long strings.Builder
	for i := range v1.MaxImportBatch + 1 {
		fmt.Fprintf(&long, "site%d.example\n", i)
	}
	result := in.run(t, exitOK, "import", "--json", tempFile(t, "long.txt", []byte(long.String())))
	result.wantImported(t, v1.ImportCounts{OriginsAdded: v1.MaxImportBatch + 1})
	if result.Stderr != "" {
		t.Errorf("progress without a terminal: %q", result.Stderr)
	}
}

func TestImportASpreadsheetAsItIsSaved(t *testing.T) {
	t.Parallel()
	in := serveForImport(t)
	in.run(t, exitOK, "import", tempFile(t, "plain.txt", []byte("a.example\nb.example\n")))
	for _, sheet := range []string{
		"sep=;\r\nName;URL\r\nA, the first;a.example\r\nB;b.example\r\n",
		"\ufeff\"sep=,\"\nOur MCP servers,,\nAs of 3.1.2027: see the wiki,,\n,,\n#,Server URL,Website\n1,a.example,x.example\n2,b.example,\n,,\n",
		"sep=|\nEndpoint|Note\nhttps://a.example|\"two\nlines, and \"\"quotes\"\"\"\nb.example|\n",
		"sep=\t\nTitle\t\nname\tmcp_url\nA\ta.example\nB\tb.example\n",
		"Our servers\na.example\nb.example\n",
		"sep=;\nServers\nAddress\na.example\nb.example\n",
		"a.example\nname,url\nB,b.example\n",
		"#,Name,URL\n1,A,a.example\n# a comment\n#2,B,b.example\n",
		"Name,URL\nA,a.example\n#C,c.example\nB,b.example\n",
	} {
		in.run(t, exitOK, "import", "--json", tempFile(t, "sheet.csv", []byte(sheet))).wantImported(t, v1.ImportCounts{OriginsKnown: 2})
	}
	above := "Title,\nC,c.example\nname,url\nA,a.example\n"
	in.run(t, exitNo, "import", "--json", tempFile(t, "sheet.csv", []byte(above))).wantImported(t, v1.ImportCounts{OriginsKnown: 1}, "line 2")
	twoInACell := "name,url\nA,a.example\nC,https://c.example/mcp;https://d.example/mcp\n"
	in.run(t, exitNo, "import", "--json", tempFile(t, "sheet.csv", []byte(twoInACell))).wantImported(t, v1.ImportCounts{OriginsKnown: 1}, "line 3")
	for _, heading := range []string{"URL,Endpoint", "Server URL,Card URL", "Website,Domain"} {
		in.run(t, exitError, "import", tempFile(t, "sheet.csv", []byte(heading+"\nc.example,d.example\n"))).wantText(t, "could each hold the URLs")
	}
}

// An upstream is another registry. For each cursor it gives its answers in turn,
// and then repeats the last.
type upstream struct {
	*site.Site
	mu      sync.Mutex
	answers map[string][]http.HandlerFunc
}

func newUpstream(t *testing.T) *upstream {
	u := &upstream{Site: site.Start(), answers: map[string][]http.HandlerFunc{}}
	t.Cleanup(u.Close)
	u.Handle("/v0.1/servers", u)
	return u
}

func (u *upstream) at(cursor string, answers ...http.HandlerFunc) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.answers[cursor] = answers
}

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	u.mu.Lock()
	defer u.mu.Unlock()
	cursor := r.URL.Query().Get("cursor")
	answers := u.answers[cursor]
	if len(answers) > 1 {
		u.answers[cursor] = answers[1:]
	}
	answers[0](w, r)
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if status == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "1")
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func upstreamPage(next string, entries ...string) http.HandlerFunc {
	return answering(http.StatusOK, fmt.Sprintf(`{"servers": [%s], "metadata": {"nextCursor": %q}}`, strings.Join(entries, ","), next))
}

// upstreamEntry has a package and an endpoint.
func upstreamEntry(name, official string) string {
	return fmt.Sprintf(`{"server": {"name": "example.acme/%[1]s", "version": "1.0.0",
		"packages": [{"registryType": "npm", "identifier": "%[1]s", "version": "1.0.0"}],
		"remotes": [{"type": "streamable-http", "url": "https://%[1]s.example/mcp"}]},
		"_meta": {"io.modelcontextprotocol.registry/official": {%[2]s}}}`, name, official)
}

func TestImportARegistry(t *testing.T) {
	t.Parallel()
	in, u := serveForImport(t), newUpstream(t)
	const second = "example.acme/b:1.0.0+a&b"
	u.at("", answering(http.StatusTooManyRequests, ""), upstreamPage(second,
		upstreamEntry("a", `"isLatest": true`), upstreamEntry("old", `"isLatest": false`), upstreamEntry("gone", `"status": "deleted"`)))
	u.at(second, answering(http.StatusBadGateway, "<html>"), answering(http.StatusOK, `{"servers": [`), upstreamPage("last",
		`{"server": {"name": "twice", "name": "over"}}`,
		"{\"server\": {\"name\": \"caf\xe9\"}}",
		fmt.Sprintf(`{"server": {"name": %q}}`, strings.Repeat("long", 1<<18)),
		`null`,
		upstreamEntry("b", `"status": "deprecated"`)))
	u.at("last", answering(http.StatusOK, `{"servers": null, "metadata": {"count": 0}}`))

	rejected := []string{"page 2, entry 1", "page 2, entry 2", "page 2, entry 3", "page 2, entry 4"}
	in.run(t, exitNo, "import", "--json", u.URL).wantImported(t, v1.ImportCounts{OriginsAdded: 2, ListingsAdded: 2}, rejected...)
	in.run(t, exitNo, "import", "--json", u.URL+"/v0.1/servers?limit=5").wantImported(t, v1.ImportCounts{OriginsKnown: 2, ListingsUnchanged: 2}, rejected...)

	u.at("", upstreamPage("", upstreamEntry("a", `"status": "deleted"`)))
	in.run(t, exitOK, "import", u.URL).wantText(t, "1 ended")
}

func TestImportGoesOnAfterAFailure(t *testing.T) {
	t.Parallel()
	in, u := serveForImport(t), newUpstream(t)
	u.at("", upstreamPage("2", upstreamEntry("a", "")))
	u.at("2", answering(http.StatusForbidden, ""), upstreamPage("2", upstreamEntry("b", "")), upstreamPage("", upstreamEntry("b", "")))

	in.run(t, exitError, "import", u.URL).wantText(t, "1 added", "page 2", "403", "run the import again")
	in.run(t, exitError, "import", u.URL).wantText(t, "1 added, 1 already known", "leads back")
	in.run(t, exitOK, "import", "--json", u.URL).wantImported(t, v1.ImportCounts{OriginsKnown: 2, ListingsUnchanged: 2})

	for _, body := range []string{"<html>", "{}"} {
		u.at("", answering(http.StatusOK, body))
		in.run(t, exitError, "import", u.URL).wantText(t, "not a page of the v0.1 registry API")
	}
}

func TestImportKeepsCredentialsWhereTheyBelong(t *testing.T) {
	t.Parallel()
	in, u, elsewhere := serveForImport(t), newUpstream(t), newUpstream(t)
	elsewhere.at("", upstreamPage(""))
	u.at("", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" || r.Header.Get("X-Api-Key") != "secret" {
			t.Errorf("the other registry got the headers %v", r.Header)
		}
		http.Redirect(w, r, elsewhere.URL+"/v0.1/servers", http.StatusFound)
	})
	in.run(t, exitError, "import", u.URL, "-H", "X-Api-Key: secret").wantText(t, "redirects to "+elsewhere.URL)
	if requests := elsewhere.Requests(); len(requests) > 0 {
		t.Errorf("the redirect was followed: %v", requests)
	}
}
