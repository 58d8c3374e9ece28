package publisher

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/author"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/internal/cli/source"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/test/testkit/site"
)

// publishing is a publisher's machine: a live server, and a site that serves the
// working directory as the specification asks.
type publishing struct {
	*testing.T
	site     *site.Site
	server   *mcptest.Server
	endpoint string
}

const publishingToken = "k3Vq9Zr7Lw2Xn8Bt"

func startPublishing(t *testing.T) publishing {
	t.Chdir(t.TempDir())
	for _, home := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(home, t.TempDir())
	}
	t.Setenv("CARDED_CRAWL_NETWORKS", "loopback")

	p := publishing{T: t, site: site.Start(), server: mcptest.New("issues", "1.2.0", mcptest.Tool("search", "Finds <issues>."),
		mcptest.Definition(`{"name":"count","x-new":1.50,"inputSchema":{"type":"object","maximum":9007199254740993}}`))}
	t.Cleanup(p.site.Close)
	p.server.SetInstructions("Search first.")
	p.server.SetPrompts(mcptest.Definition(`{"name":"triage","arguments":[{"name":"id"}]}`))
	p.server.SetTemplates(mcptest.Definition(`{"name":"issue","uriTemplate":"issue://{id}"}`))
	p.server.SetPageSize(1)
	p.endpoint = p.site.URL + "/mcp"
	p.site.Handle("/mcp", p.server.Stateless())

	types := map[string]string{"/" + author.CardPath: author.CardMediaType, "/" + author.CatalogPath: author.CatalogMediaType}
	p.site.Fallback(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := fs.ReadFile(os.DirFS("."), r.URL.Path[1:])
		if err != nil {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", cmp.Or(types[r.URL.Path], "application/json"))
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Cache-Control", "max-age=300")
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(body)))
		_, _ = w.Write(body)
	}))
	return p
}

// requireSignIn puts the server behind OAuth, with one scope in its challenge
// and another in its metadata.
func (p publishing) requireSignIn() {
	challenge := fmt.Sprintf(`Bearer scope="issues:read", resource_metadata="%s/oauth.json"`, p.site.URL)
	p.site.Handle("/mcp", mcptest.SignIn(p.server.Stateful(), publishingToken, challenge))
	p.site.Put("/oauth.json", fmt.Appendf(nil, `{"resource":%q,"authorization_servers":["https://id.acme.example"],"scopes_supported":["issues:write"]}`, p.endpoint))
}

func (p publishing) check(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

// carded runs a command, which must end with the status and print the text.
func (p publishing) carded(status int, text string, args ...string) string {
	p.Helper()
	var output strings.Builder
	if got := run(p.Context(), args, nil, &output, &output); got != status || !strings.Contains(output.String(), text) {
		p.Fatalf("%v: exit %d, want %d with %q in:\n%s", args, got, status, text, &output)
	}
	if strings.Contains(output.String(), publishingToken) {
		p.Errorf("%v prints the token:\n%s", args, &output)
	}
	return output.String()
}

func (p publishing) read(path string) string {
	p.Helper()
	body, err := os.ReadFile(path)
	p.check(err)
	return string(body)
}

func (p publishing) written() string {
	p.Helper()
	return p.read(author.CardPath) + p.read(author.PointerPath) + p.read(author.CatalogPath)
}

// crawl returns the one server at a URL, which must have no problems.
func (p publishing) crawl(url string, flags source.Flags) card.Surface {
	p.Helper()
	p.check(flags.CrawlNetworks.UnmarshalText([]byte("loopback")))
	report, err := flags.Read(p.Context(), url)
	p.check(err)
	if len(report.Servers) != 1 || len(report.Problems) > 0 {
		p.Fatalf("the crawl found %d servers, and the problems %v", len(report.Servers), report.Problems)
	}
	return report.Servers[0].Surface
}

// sign signs the card, and returns the file of the root that verifies it.
func (p publishing) sign() string {
	p.Helper()
	sigstore, err := sigstoretest.New()
	p.check(err)
	bundle, err := sigstore.Sign([]byte(p.read(author.CardPath)), sigstoretest.GitHubWorkflow("acme/issues", "refs/tags/v1.2.0"), time.Now())
	p.check(err)
	root := filepath.Join(p.TempDir(), "root.json")
	p.check(os.WriteFile(author.CardPath+crawler.BundleSuffix, bundle, 0o600))
	p.check(os.WriteFile(root, sigstore.TrustedRoot(), 0o600))
	return root
}

func TestInitStatesWhatTheServerShows(t *testing.T) {
	for name, handler := range map[string]func(*mcptest.Server) http.Handler{
		"stateless": (*mcptest.Server).Stateless, "stateful": (*mcptest.Server).Stateful,
	} {
		t.Run(name, func(t *testing.T) {
			p := startPublishing(t)
			p.site.Handle("/mcp", handler(p.server))
			bare := p.crawl(p.endpoint, source.Flags{})
			p.carded(0, "carded submit "+p.site.URL, "init", p.endpoint)

			server := p.crawl(p.site.URL, source.Flags{})
			for _, fact := range server.Facts {
				if fact.Sources != card.Declared|card.Observed && fact.Kind != card.KindToolList {
					t.Errorf("the %s %s is only %s", fact.Kind, fact.Key, fact.Sources)
				}
			}
			if changes := card.Diff(bare, server); changes.Expands() {
				t.Errorf("publishing the card expands the server: %v", changes)
			}
			first := p.written()
			p.carded(0, "unchanged", "init", p.site.URL)
			if p.written() != first {
				t.Error("a rerun changed the files")
			}
		})
	}
}

func TestInitSignLint(t *testing.T) {
	p := startPublishing(t)
	p.requireSignIn()
	header := "Authorization: Bearer " + publishingToken
	p.carded(terminal.ExitError, "add --header", "init", p.endpoint)
	p.carded(terminal.ExitError, "refused the --header", "init", p.endpoint, "-H", "Authorization: Bearer expired")
	p.carded(0, "2 tools, 1 prompt, 1 resource template, 2 scopes", "init", p.endpoint+"?key="+publishingToken, "-H", header)
	if strings.Contains(p.written(), publishingToken) {
		t.Fatalf("the files hold the token:\n%s", p.written())
	}
	p.carded(0, "warning unsigned", "lint", p.site.URL)

	root := p.sign()
	server := p.crawl(p.site.URL, source.Flags{CrawlFlags: source.CrawlFlags{TrustedRoot: []string{root}}})
	var signed []string
	for _, fact := range server.Facts {
		if !fact.Sources.Has(card.Signed) {
			t.Errorf("the %s %s is not signed", fact.Kind, fact.Key)
		}
		signed = append(signed, fact.Key)
	}
	for _, key := range []string{p.endpoint, "search", "count", "issues:read", "issues:write", "oauth2", "https://id.acme.example"} {
		if !slices.Contains(signed, key) {
			t.Errorf("%s is missing from %v", key, signed)
		}
	}
	const clean = "0 errors, 0 warnings."
	for _, args := range [][]string{{p.site.URL}, {p.site.URL, "-H", header}, {"."}, {".", "--origin", p.site.URL}, {author.CardPath}} {
		p.carded(0, clean, append([]string{"lint", "--trusted-root", root}, args...)...)
	}

	p.server.SetTools(mcptest.Tools("search", "delete")...)
	p.carded(terminal.ExitNo, "card_disagrees", "lint", p.site.URL, "-H", header, "--trusted-root", root)
	p.carded(0, "is stale", "init", p.endpoint, "-H", header)
	p.carded(terminal.ExitNo, "error stale_bundle\n  "+filepath.FromSlash(author.CardPath), "lint", ".")
}

func TestInitIgnoresAnOlderCard(t *testing.T) {
	p := startPublishing(t)
	older := fmt.Appendf(nil, `{"name":"older","endpoint":%q,"scopes":["older"],"tools":["older"]}`, p.endpoint)
	for _, path := range []string{"/" + author.CardPath, "/" + author.PointerPath, "/mcp/server-card", "/.well-known/oauth-protected-resource"} {
		p.site.Put(path, older)
	}
	p.carded(0, "", "init", p.endpoint)
	if strings.Contains(p.written(), "older") {
		t.Errorf("the older card shows:\n%s", p.written())
	}
}

func TestInitWritesNothingWhenItRefuses(t *testing.T) {
	p := startPublishing(t)
	p.carded(terminal.ExitError, "give either", "init")
	p.carded(terminal.ExitError, "--server-version", "init", "--version", "1.2.0", "--", "server")
	p.carded(terminal.ExitError, "no MCP server answered", "init", p.site.URL+"/other")
	p.carded(terminal.ExitError, "credential", "init", p.endpoint, "--endpoint", "https://acme.example/mcp?api_key="+publishingToken)
	p.carded(terminal.ExitError, "password", "init", p.endpoint, "--endpoint", "https://me:"+publishingToken+"@acme.example/mcp")

	p.server.SetInstructions("Your key is " + publishingToken)
	p.carded(terminal.ExitError, "would hold a credential", "init", p.endpoint, "-H", "X-Api-Key: "+publishingToken)
	p.server.SetInstructions("")

	p.server.SetFault(mcptest.Fault{Method: "tools/list", Page: 1})
	p.carded(terminal.ExitError, "only a part", "init", p.endpoint)
	p.server.SetFault(mcptest.Fault{})

	p.requireSignIn()
	p.site.Handle("/oauth.json", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	p.carded(terminal.ExitError, "OAuth metadata", "init", p.endpoint, "-H", "Authorization: Bearer "+publishingToken)

	if entries, err := os.ReadDir("."); err != nil || len(entries) > 0 {
		t.Errorf("the directory holds %v (%v)", entries, err)
	}
}

func TestInitNeedsForceForAnotherFile(t *testing.T) {
	p := startPublishing(t)
	p.check(writePublic(author.PointerPath, []byte(`{"name":"mine"}`)))
	p.carded(terminal.ExitError, "--force", "init", p.endpoint)
	if _, err := os.Stat(author.CardPath); err == nil || p.read(author.PointerPath) != `{"name":"mine"}` {
		t.Error("a refused run wrote files")
	}
	p.carded(0, "example.acme/a 3.0.0", "init", p.endpoint, "--force", "--name", "example.acme/a", "--server-version", "3.0.0")
}

// TestInitStdioServer is the server that TestInitOverStdio launches.
func TestInitStdioServer(t *testing.T) {
	if os.Getenv("INIT_TEST_STDIO") == "" {
		t.Skip("only runs as a child process")
	}
	_ = mcptest.New("local", "1.0.0", mcptest.Tools("search")...).Run(t.Context(), &mcp.StdioTransport{})
}

func TestInitOverStdio(t *testing.T) {
	program, err := os.Executable()
	p := startPublishing(t)
	p.check(err)
	t.Setenv("INIT_TEST_STDIO", "1")
	command := []string{"--", program, "-test.run=^TestInitStdioServer$"}
	p.carded(terminal.ExitError, "--endpoint", append([]string{"init"}, command...)...)
	p.carded(0, "example.acme/local 1.0.0: 1 tool", append([]string{"init", "--endpoint", "https://acme.example/mcp"}, command...)...)
	if strings.Contains(p.written(), filepath.Base(program)) {
		t.Errorf("the files hold the command:\n%s", p.written())
	}
	p.carded(0, "0 errors, 1 warning.", "lint", ".", "--origin", "acme.example")
}
