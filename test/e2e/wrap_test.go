package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host/config"
	"github.com/carded-mcp/carded/host/wrap"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/need"
	"github.com/carded-mcp/carded/trust/hosts"
)

// connectWrapped starts the first entry of a file as a host would, with more arguments.
func (c cli) connectWrapped(t *testing.T, path string, more ...string) *mcp.ClientSession {
	t.Helper()
	document, err := config.Named(path).Read()
	noError(t, err)
	entry := document.Entries[0].Node
	c.Path = entry.Get("command").Text
	for _, variable := range entry.Get("env").Members() {
		c = c.with(variable.Key + "=" + variable.Text)
	}
	ctx, cancel := step(t)
	t.Cleanup(cancel)
	command := c.Command(ctx, append([]string{entry.Get("args").Children[0].Text}, more...)...)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "host"}, nil).Connect(ctx, &mcp.CommandTransport{Command: command}, nil)
	noError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return session
}

func TestWrap(t *testing.T) {
	t.Parallel()
	everything := filepath.Join(need.NodeModules(t), "@modelcontextprotocol/server-everything/dist/index.js")
	var seen atomic.Pointer[http.Header]
	notes := mcptest.New("notes", "1", mcptest.Tools("read")...).Stateful()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen.Store(new(r.Header.Clone()))
		notes.ServeHTTP(w, r)
	}))
	t.Cleanup(site.Close)
	in, home := serve(t), t.TempDir()
	in.approve(t, in.addServer(t, site.URL+"/mcp"))
	in.addAndApproveCommand(t, []string{"node", everything, "stdio"})

	claude, codex := filepath.Join(home, ".claude.json"), filepath.Join(home, ".codex", "config.toml")
	files := map[string]string{
		claude: fmt.Sprintf(`{"projects": {"/p": {"mcpServers": {"local": {"command": "node", "args": [%q, "stdio"], "env": {"KEY": "hush"}}}}},
			"mcpServers": {"helped": {"type": "http", "url": "https://a.example", "headersHelper": "hush"}}}`, everything),
		codex: fmt.Sprintf(`[mcp_servers.remote]
			url = "%s/mcp"
			bearer_token_env_var = "BEARER"
			http_headers = { X-Fixed = 'hush, "a"' }
			env_http_headers = { X-Set = "SET", X-Unset = "UNSET" }`, site.URL),
	}
	noError(t, os.Mkdir(filepath.Dir(codex), 0o700))
	for path, content := range files {
		noError(t, os.WriteFile(path, []byte(content), 0o600))
	}
	wantOriginals := func() {
		t.Helper()
		for path, content := range files {
			if got := string(readFile(t, path)); got != content {
				t.Fatalf("%s holds %s", path, got)
			}
		}
	}
	c := in.with("HOME="+home, "XDG_CACHE_HOME=", "XDG_CONFIG_HOME=", "BEARER=b", "SET=s")

	dry := c.run(t, exitNo, "wrap", "--dry-run", claude, codex)
	dry.wantText(t, "2 of 3 servers would change", "headersHelper")
	if strings.Contains(dry.Stdout+dry.Stderr, "hush") || !strings.Contains(dry.Stderr, "not enrolled") {
		t.Errorf("got %+v, want a warning and no secret", dry)
	}
	wantOriginals()

	key := decode[v1.NewEnrollment](t, in.run(t, exitOK, "enrollments", "create", "laptops", "--json").Stdout).Key
	c.Env = []string{"HOME=" + home, "XDG_CACHE_HOME=", "XDG_CONFIG_HOME=", "BEARER=b", "SET=s"}
	c.with("CARDED_URL="+in.URL).run(t, exitOK, "enroll", key)
	if got := runJSON[wrap.Result](t, c, exitNo, "wrap", claude, codex); got.Servers[0].Outcome != wrap.Wrapped || len(got.Warnings) > 0 {
		t.Errorf("got %+v on an enrolled device", got)
	}

	result, err := c.connectWrapped(t, claude).CallTool(t.Context(), &mcp.CallToolParams{Name: "get-env"})
	noError(t, err)
	if env := result.Content[0].(*mcp.TextContent).Text; !strings.Contains(env, "hush") || strings.Contains(env, "CARDED_") {
		t.Error("the server lacks its entry's variables, or has the guard's")
	}
	// In the first, the variables name the local server and the arguments the remote one.
	for _, session := range []*mcp.ClientSession{c.connectWrapped(t, claude, site.URL+"/mcp"), c.connectWrapped(t, codex)} {
		_, err = session.CallTool(t.Context(), &mcp.CallToolParams{Name: "read"})
		noError(t, err)
	}
	if h := *seen.Load(); h.Get("Authorization") != "Bearer b" || h.Get("X-Fixed") != `hush, "a"` || h.Get("X-Set") != "s" || h["X-Unset"] != nil {
		t.Errorf("the server got the headers %v", h)
	}
	c.run(t, exitOK, "audit", codex).wantText(t, "guarded")

	c.run(t, exitOK, "wrap", "--undo", claude, codex)
	wantOriginals()
}

func TestWrapKnowsTheVariableOfEachFlagOfTheGuards(t *testing.T) {
	t.Parallel()
	help := newCLI(t).run(t, exitOK, "guard", "--help").Stdout
	flags := regexp.MustCompile(`(?m)^ {2,6}(--[a-z-]+)(=?)`).FindAllStringSubmatch(help, -1)
	if len(flags) == 0 {
		t.Fatal(help)
	}
	for _, flag := range flags {
		if name := flag[1]; name != "--version" && name != "--print-client-metadata" {
			_, _, err := hosts.ReadGuardArgs([]string{name + "=x"})
			if err != nil || hosts.GuardFlagTakesValue(name) != (flag[2] != "") || !strings.Contains(help, "$"+hosts.GuardVariable(name)+")") {
				t.Errorf("%s is not read as the guard reads it", name)
			}
		}
	}
}
