package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/test/testkit/binary"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/need"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/trust"
)

// A guideReader follows a page of the manual in a shell, block by block.
type guideReader struct {
	shell cli
	dir   string
	// blocks are the commands still to run, with loopback in place of the examples' hosts.
	blocks []string
	// exports are the blocks so far that set variables, and screen all that was printed.
	exports, screen string
}

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	// elided is a value that the reader copies from the screen, such as rev_….
	elided = regexp.MustCompile(`[a-z-]+[_=]…`)
)

// fillIn replaces each elided value with the last one like it on the screen.
func (g *guideReader) fillIn(t *testing.T, text string) string {
	t.Helper()
	return elided.ReplaceAllStringFunc(text, func(value string) string {
		shown := regexp.MustCompile(strings.TrimSuffix(value, "…")+`[\w@:.]*\w`).FindAllString(g.screen, -1)
		if len(shown) == 0 {
			t.Fatalf("the guide asks for %s, which is not on the screen:\n%s", value, g.screen)
		}
		return shown[len(shown)-1]
	})
}

// follow runs the next block, which must hold the command.
func (g *guideReader) follow(t *testing.T, command string, status int) output {
	t.Helper()
	if len(g.blocks) == 0 || !strings.Contains(g.blocks[0], command) {
		t.Fatalf("want %q next, and the guide goes on with %q", command, g.blocks)
	}
	block := g.fillIn(t, g.blocks[0])
	result := g.shell.run(t, status, "-ec", "cd \"$0\"\n"+g.exports+block, g.dir)
	for line := range strings.Lines(block) {
		if strings.HasPrefix(line, "export ") {
			g.exports += line
		}
	}
	g.blocks, g.screen = g.blocks[1:], g.screen+result.Stdout
	t.Logf("$ %s%s%s", block, result.Stdout, result.Stderr)
	return result
}

// publishersShell has carded on its path, a home of its own, and a workflow's
// identity at the tests' Sigstore.
func publishersShell(t *testing.T) cli {
	t.Helper()
	for _, program := range []string{"sh", "curl"} {
		need.Program(t, program)
	}
	services, err := sigstore.Serve(sigstoretest.GitHubWorkflow("acme/issues", "refs/heads/main"))
	noError(t, err)
	t.Cleanup(services.Close)
	carded, home := newCLI(t), t.TempDir()
	shell := cli{binary.Program{Path: "sh", Env: carded.Env}}.with(
		"PATH="+filepath.Dir(carded.Path)+string(os.PathListSeparator)+os.Getenv("PATH"),
		"HOME="+home, "XDG_CONFIG_HOME="+home, "XDG_CACHE_HOME="+home, "no_proxy=127.0.0.1",
		"CARDED_SIGNING_CONFIG="+tempFile(t, "signing_config.json", services.SigningConfig()),
	)
	for name, value := range services.ActionsEnv() {
		shell = shell.with(name + "=" + value)
	}
	return shell
}

func TestPublishersGuide(t *testing.T) {
	t.Parallel()
	in, pub := serve(t, "--open-submissions", "--role", "serve"), newPublisher(t)
	guide := strings.NewReplacer("https://mcp.acme.example", pub.URL, "https://registry.example", in.URL).
		Replace(string(readFile(t, "..", "..", "docs", "publishers", "README.md")))
	g := &guideReader{shell: publishersShell(t), dir: t.TempDir()}
	for _, match := range shellBlock.FindAllStringSubmatch(guide, -1) {
		if strings.Contains(match[1], "https://") {
			t.Fatalf("this would leave loopback: %s", match[1])
		}
		g.blocks = append(g.blocks, match[1])
	}
	live := mcptest.New("issues", "1.0.0", mcptest.Tool("search", "Search issues."))
	pub.Handle("/mcp", live.Stateless())
	deployed := t.TempDir()
	pub.Fallback(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		http.FileServer(http.Dir(deployed)).ServeHTTP(w, r)
	}))
	deploy := func() {
		noError(t, os.RemoveAll(deployed))
		noError(t, os.CopyFS(deployed, os.DirFS(filepath.Join(g.dir, "site"))))
	}
	wantBadge := func(status string) {
		t.Helper()
		image := g.fillIn(t, regexp.MustCompile(`!\[carded\]\(.*\)`).FindString(guide))
		path := strings.TrimSuffix(strings.TrimPrefix(image, "![carded]("+in.URL), ")")
		if svg := in.get(t, path, ""); !strings.Contains(g.screen, image) || !strings.Contains(svg, ">"+status+"<") {
			t.Errorf("%s was not printed, or does not say %s: %s", image, status, svg)
		}
	}

	g.follow(t, "carded init", exitOK)
	g.follow(t, "carded sign", exitOK)
	deploy()
	g.follow(t, "carded lint", exitOK)
	if asked := g.follow(t, "carded submit", exitNo); asked.Stderr != "" {
		t.Errorf("a warning: %s", asked.Stderr)
	}
	g.follow(t, "carded-proof.txt", exitOK)
	g.shell.run(t, exitNo, "-c", g.exports+"carded submit "+pub.URL).wantText(t, "Not yet", "404")
	deploy()
	g.follow(t, "carded submit", exitOK).wantText(t, "acme/issues")
	g.follow(t, "export", exitOK)
	in.wantDecision(t, pub.endpoint, trust.Review, trust.ReasonNotApproved)
	in.run(t, exitOK, "approve", pub.endpoint, "--yes")

	live.SetInfo("issues", "1.0.1")
	g.follow(t, "carded init", exitOK)
	deploy()
	g.follow(t, "carded crawl", exitOK).wantText(t, "1.0.1")
	g.follow(t, "curl", exitOK).wantFields(t, "servers.0.id")
	g.shell.run(t, exitOK, "-ec", g.exports+lastScript(t, "sign-card.yml")).wantFields(t, "servers.0.id")
	g.follow(t, "carded origins", exitOK).wantText(t, "server-card.json.sigstore.json")
	in.wantDecision(t, pub.endpoint, trust.Allow, trust.ReasonApproved)
	wantBadge("signed")

	g.shell.run(t, exitError, "-c", g.exports+"carded revoke acme/issues --reason leaks").wantText(t, "give its id")
	g.shell.run(t, exitOK, "-c", g.exports+"$(carded revoke acme/issues --reason leaks 2>&1 | grep -o 'carded crawl ori_[[:alnum:]]*')").wantText(t, "srv_")
	g.follow(t, "carded revoke", exitOK)
	in.wantDecision(t, pub.endpoint, trust.Deny, trust.ReasonRevoked)
	wantBadge("revoked")
	g.follow(t, "carded lift", exitOK)
	in.wantDecision(t, pub.endpoint, trust.Allow, trust.ReasonApproved)
	g.follow(t, "carded withdraw", exitOK)
	in.wantDecision(t, pub.endpoint, trust.Review, trust.ReasonDelisted)
	wantBadge("withdrawn")
	if len(g.blocks) > 0 {
		t.Errorf("not followed: %q", g.blocks)
	}

	// A publisher cannot look a server up, so its id must do.
	g.shell.run(t, exitOK, "-c", g.exports+g.fillIn(t, "carded revoke srv_… --reason gone"))
}

// lastScript returns the last one of a GitHub workflow in deploy.
func lastScript(t *testing.T, workflow string) string {
	t.Helper()
	scripts := strings.Split(string(readFile(t, "..", "..", "deploy", "github", workflow)), "run: |\n")
	return scripts[len(scripts)-1]
}

func TestSubmitWarnsOfAnotherRegistrysProof(t *testing.T) {
	t.Parallel()
	in, home := serve(t, "--public-url", "https://registry.example"), t.TempDir()
	c := in.with("HOME="+home, "XDG_CONFIG_HOME="+home)
	c.with("CARDED_TOKEN=").run(t, exitError, "submit", exampleEndpoint).wantText(t, "needs a token")
	c.run(t, exitNo, "submit", exampleEndpoint).wantText(t, "@registry.example", "Warning", "_carded.mcp.acme.example")
}
