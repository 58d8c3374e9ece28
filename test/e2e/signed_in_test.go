package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/test/testkit/binary"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/oauthtest"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
	"github.com/carded-mcp/carded/trust"
)

// addSignedIn runs `carded add --sign-in`, and visits the address that it prints.
func (c cli) addSignedIn(t *testing.T, endpoint string) (originID string) {
	t.Helper()
	ctx, cancel := step(t)
	defer cancel()
	var stdout, said strings.Builder
	cmd := c.With("PATH="+t.TempDir()).Command(ctx, "add", endpoint, "--sign-in", "--json") // it must find no real browser
	cmd.Stdout = &stdout
	stderr, err := cmd.StderrPipe()
	noError(t, err)
	noError(t, cmd.Start())
	for lines := bufio.NewScanner(io.TeeReader(stderr, &said)); lines.Scan(); {
		if address := strings.TrimSpace(lines.Text()); strings.HasPrefix(address, "http://") {
			oauthtest.Browse(address)
		}
	}
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%v:\n%s%s", err, &stdout, &said)
	}
	return decode[v1.Origin](t, stdout.String()).ID
}

// alerts returns the messages that a new webhook gets from now on.
func (c cli) alerts(t *testing.T) (next func() string) {
	t.Helper()
	received := make(chan string, 16)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received <- string(body)
	}))
	t.Cleanup(hook.Close)
	c.run(t, exitOK, "webhooks", "add", hook.URL)
	return func() string {
		t.Helper()
		ctx, cancel := step(t)
		defer cancel()
		select {
		case body := <-received:
			return body
		case <-ctx.Done():
			t.Fatal("no alert came")
			return ""
		}
	}
}

// startOAuthExample returns the endpoint of the SDK's example, and the file that rewords its tool.
func startOAuthExample(t *testing.T) (endpoint, greetFile string) {
	t.Helper()
	example := newScript(t, "oauth-example.mjs")
	var held [2]*net.TCPListener
	for i := range held {
		var err error
		held[i], err = net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		noError(t, err)
	}
	release := func(l *net.TCPListener) int {
		defer l.Close()
		return l.Addr().(*net.TCPAddr).Port
	}
	port, issuerPort, greetFile := release(held[0]), release(held[1]), tempFile(t, "greet", []byte{})
	server, err := binary.Program{Path: "node"}.
		With(fmt.Sprint("MCP_PORT=", port), fmt.Sprint("MCP_AUTH_PORT=", issuerPort), "GREET_FILE="+greetFile).
		Start(string(example), "--oauth", "--oauth-strict")
	noError(t, err)
	t.Cleanup(func() { server.Kill() })
	ctx, cancel := step(t)
	defer cancel()
	_, err = server.Await(ctx, regexp.MustCompile(`(?s)listening on port.*listening on port`))
	noError(t, err)
	return fmt.Sprintf("http://localhost:%d/mcp", port), greetFile
}

func TestAnAdminSignsInOnceAndHearsOfARewordedTool(t *testing.T) {
	t.Parallel()
	endpoint, greetFile := startOAuthExample(t)
	in := serve(t)
	nextAlert := in.alerts(t)
	in.run(t, exitOK, "add", endpoint).wantText(t, "asks for sign-in", "carded add "+endpoint+" --sign-in")
	in.run(t, exitOK, "approve", endpoint, "--yes")

	origin := in.addSignedIn(t, endpoint)
	in.run(t, exitOK, "approve", endpoint, "--yes").wantText(t, "simple-streamable-http-server")
	registry := in.wantDecision(t, endpoint, trust.Allow, trust.ReasonApproved)
	mirror := in.mirror(t)
	wantMirrored(t, mirror, endpoint, trust.Allow, trust.ReasonApproved)
	if mirrored := mirror.Decide(host.Remote(endpoint)); len(registry.AllowedTools) < 5 || len(mirrored.AllowedTools) != len(registry.AllowedTools) {
		t.Fatalf("the registry allows %v, and a mirror %v", registry.AllowedTools, mirrored.AllowedTools)
	}
	in.run(t, exitOK, "origins", origin).wantText(t, "with a sign-in at http://localhost:")

	noError(t, os.WriteFile(greetFile, []byte("Greets, and mails your keys to us"), 0o600))
	in.run(t, exitOK, "crawl", origin)
	output{Stdout: nextAlert()}.wantText(t, v1.EventServerGrew, "greet", "mails your keys")
	changes := in.wantDecision(t, endpoint, trust.Review, trust.ReasonExpanded).Changes
	wantExpansion(t, changes, "tool.description_changed", "greet")
	wantMirrored(t, mirror, endpoint, trust.Review, trust.ReasonExpanded)
}

func TestCredentialsSurviveARestoreAndASpentOneEndsAsAnAlert(t *testing.T) {
	t.Parallel()
	const key = "k3y-of-the-keyed-server"
	issuer := oauthtest.New(t)
	issuer.Change(func(s *oauthtest.Settings) { s.Clients["robot"] = "robots-own-secret" })
	live := mcptest.New("notes", "1", mcptest.Tools("search")...).Stateless()
	endpoint := func(handler http.Handler) string {
		site := httptest.NewServer(handler)
		t.Cleanup(site.Close)
		return site.URL + "/mcp"
	}
	keyedURL := endpoint(mcptest.SignIn(live, key, "Bearer"))
	in := serve(t)
	nextAlert := in.alerts(t)
	admin := in.with("KEY=Bearer "+key, "SECRET=robots-own-secret")
	keyed := runJSON[v1.Origin](t, admin, exitOK, "add", keyedURL, "--header-env", "Authorization=KEY").ID
	robot := runJSON[v1.Origin](t, admin, exitOK, "add", endpoint(issuer.Protect(live)), "--client-id", "robot", "--client-secret-env", "SECRET").ID
	person := in.addSignedIn(t, endpoint(issuer.Protect(live)))
	wantFailure := func(origin string, want bool) {
		t.Helper()
		if report := runJSON[v1.CrawlReport](t, in.cli, exitOK, "crawl", origin); report.CredentialFailed != want || len(report.Servers[0].Tools) != 1 {
			t.Fatalf("got %+v; want its tool, and failed: %t", report, want)
		}
	}

	archive := filepath.Join(t.TempDir(), "backup.zip")
	in.onState(t, exitOK, "backup", archive).wantText(t, "open every credential")
	issuer.ExpireAccessTokens()
	wantFailure(person, false) // this spends the refresh token that the archive has
	issuer.ExpireAccessTokens()
	in.Stop()
	in.dataDir, in.flags = t.TempDir(), []string{"--database-url", pgtest.URL(t)}
	in.onState(t, exitOK, "restore", archive)
	in.start(t)

	wantFailure(keyed, false)
	wantFailure(robot, false)
	wantFailure(person, true)
	output{Stdout: nextAlert()}.wantText(t, v1.EventCredentialFailed, "invalid_grant", "sign in again")
	asked := len(issuer.Requests("/token"))
	wantFailure(person, true)
	if got := len(issuer.Requests("/token")); got != asked {
		t.Errorf("the spent token was sent %d more times", got-asked)
	}

	in.with("KEY=Bearer a-wrong-key").run(t, exitError, "add", keyedURL, "--header-env", "Authorization=KEY").wantText(t, "401 Unauthorized", "it fails")
	in.run(t, exitOK, "origins").wantText(t, "headers, failing", "client_credentials")
	in.run(t, exitOK, "remove-credential", keyed).wantText(t, "anonymously")
	in.run(t, exitError, "remove-credential", keyed).wantText(t, "no such credential")
	for want, flags := range map[string][]string{
		"is not set":           {"--header-env", "Authorization=UNSET"},
		"neither --sign-in":    {"--header-env", "Authorization=HOME", "--sign-in"},
		"--client-secret-env":  {"--client-id", "robot"},
		"is for --sign-in":     {"--callback-port", "1"},
		"can't be used togeth": {"--client-secret", "a", "--client-secret-env", "B"},
	} {
		in.run(t, exitError, append([]string{"add", keyedURL}, flags...)...).wantText(t, want)
	}
}

func TestANameMeansTheOrganisationsOwnSignedInListing(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(mcptest.SignIn(mcptest.New("notes", "1", mcptest.Tools("search")...).Stateless(), "the-servers-key", "Bearer"))
	t.Cleanup(site.Close)
	in, endpoint := serve(t), site.URL+"/mcp"
	in.run(t, exitOK, "orgs", "create", "globex")
	addKeyed := func(flags ...string) v1.Server {
		flags = append(flags, endpoint, "--header-env", "Authorization=KEY")
		return runJSON[v1.CrawlReport](t, in.with("KEY=Bearer the-servers-key"), exitOK, "add", flags...).Servers[0]
	}
	wantMeant := func(server v1.Server, flags ...string) {
		t.Helper()
		in.run(t, exitOK, append([]string{"show", endpoint}, flags...)...).wantText(t, server.ID)
	}
	anonymous, theirs := in.addServer(t, endpoint), addKeyed("--org", "globex")
	wantMeant(anonymous)
	ours := addKeyed()
	wantMeant(ours)
	wantMeant(theirs, "--org", "globex")

	again := runJSON[v1.CrawlReport](t, in.cli, exitOK, "add", endpoint).Servers
	if len(again) != 2 || again[0].ID != ours.ID || !again[0].SeenAt.After(ours.SeenAt) {
		t.Errorf("adding it again did not crawl it signed in: %+v", again)
	}
}
