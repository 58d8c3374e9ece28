package e2e

import (
	"bufio"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/oidctest"
)

// workstation returns a command line with no token, a home of its own, and no
// program that could open a real browser.
func workstation(t *testing.T, registryURL string) (c cli, home string) {
	home = t.TempDir()
	return newCLI(t).with("CARDED_URL="+registryURL, "HOME="+home, "XDG_CONFIG_HOME="+home, "PATH="+t.TempDir()), home
}

// login runs carded login, plays the browser, and checks the exit status.
func (c cli) login(t *testing.T, status int, args ...string) output {
	t.Helper()
	ctx, cancel := step(t)
	defer cancel()
	var stdout strings.Builder
	command := c.Command(ctx, append([]string{"login"}, args...)...)
	command.Stdout = &stdout
	pipe, err := command.StderrPipe()
	noError(t, err)
	noError(t, command.Start())
	stderr := bufio.NewReader(pipe)
	var address string
	for !strings.HasPrefix(address, "http://") {
		line, err := stderr.ReadString('\n')
		if err != nil {
			t.Fatalf("carded login printed no address, and last: %s", address)
		}
		address = strings.TrimSpace(line)
	}

	browser := oidctest.NewBrowser(t)
	printed, err := url.Parse(address)
	noError(t, err)
	if stray := browser.Get("http://127.0.0.1:" + printed.Query().Get("port") + "/?code=stray"); stray.Status != http.StatusNotFound {
		t.Errorf("a stray request got %d", stray.Status)
	}
	for page := browser.Do(http.MethodPost, address); page.Location != ""; page = browser.Follow(page) {
		if strings.Contains(page.Location, "=carded_") {
			t.Errorf("a token is in %s", page.Location)
		}
	}
	rest, err := io.ReadAll(stderr)
	noError(t, err)
	if err := command.Wait(); command.ProcessState.ExitCode() != status {
		t.Fatalf("carded login: %v, want status %d:\n%s%s", err, status, &stdout, rest)
	}
	return output{Stdout: stdout.String(), Stderr: string(rest)}
}

func savedSessions(t *testing.T, home string) (paths []string) {
	t.Helper()
	noError(t, filepath.WalkDir(home, func(path string, _ fs.DirEntry, err error) error {
		if filepath.Base(filepath.Dir(path)) == "sessions" {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func TestLogin(t *testing.T) {
	provider := oidctest.Start(t)
	in := serve(t, "--oidc-issuer", provider.Issuer(), "--oidc-client-id", provider.ClientID, "--oidc-client-secret="+provider.ClientSecret,
		"--oidc-group", "cn=staff,dc=example=default:host", "--oidc-group", "platform=operator")
	person, home := workstation(t, in.URL)
	person.run(t, exitError, "whoami").wantText(t, "carded login")

	provider.Next(oidctest.Member("sales"))
	person.login(t, exitError).wantText(t, "none of your groups")
	provider.Next(oidctest.Member("cn=staff,dc=example"))
	person.login(t, exitOK).wantText(t, oidctest.Email+" (host in default)")
	first := runJSON[v1.Caller](t, person, exitOK, "whoami")
	provider.Next(oidctest.Member("platform"))
	person.login(t, exitOK, "--org", "default")
	second := runJSON[v1.Caller](t, person, exitOK, "whoami")

	person.run(t, exitOK, "whoami", "--url", in.URL+"/").wantText(t, "(admin in default)")
	person.run(t, exitOK, "list")
	person.with("CARDED_TOKEN="+in.token).run(t, exitOK, "whoami").wantText(t, "operator (operator)")
	person.run(t, exitError, "whoami", "--url", strings.Replace(in.URL, "127.0.0.1", "localhost", 1)).wantText(t, "needs a token")

	saved := savedSessions(t, home)
	if len(saved) != 1 {
		t.Fatalf("the saved sessions are %q, want one", saved)
	}
	info, err := os.Stat(saved[0])
	noError(t, err)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("the session's file has mode %s", info.Mode())
	}
	content := readFile(t, saved[0])

	person.run(t, exitOK, "logout").wantText(t, "Signed out")
	person.run(t, exitOK, "logout").wantText(t, "not signed in")
	if tokens := in.get(t, "/v1/tokens", in.token); strings.Contains(tokens, first.TokenID) || strings.Contains(tokens, second.TokenID) {
		t.Errorf("a session is still in force: %s", tokens)
	}

	noError(t, os.WriteFile(saved[0], content[1:], 0o600))
	person.run(t, exitError, "whoami").wantText(t, "damaged")
	noError(t, os.WriteFile(saved[0], content, 0o600))
	person.run(t, exitOK, "logout").wantText(t, "Signed out") // of a session that has already ended
	noError(t, os.WriteFile(saved[0], content, 0o600))
	in.Stop()
	person.run(t, exitError, "logout").wantText(t, "not revoked")
}

func TestLoginWithoutAProvider(t *testing.T) {
	person, _ := workstation(t, serve(t).URL)
	person.run(t, exitError, "login").wantText(t, "no identity provider")
}

func TestLoginFlagsAreCheckedAtStart(t *testing.T) {
	issuer := "--oidc-issuer=" + oidctest.Start(t).Issuer()
	const client, group = "--oidc-client-id=carded", "--oidc-group=platform=operator"
	for phrase, flags := range map[string][]string{
		"need --oidc-issuer":         {client, group},
		"must start with https":      {"--oidc-issuer=http://issuer.example", client, group},
		"needs a client id":          {issuer, group},
		"needs a mapping of a group": {issuer, client},
		"ORG:admin":                  {issuer, client, "--oidc-group=staff=default:owner"},
	} {
		args := append([]string{"serve", "--listen=127.0.0.1:0", "--data-dir", t.TempDir()}, flags...)
		newCLI(t).run(t, exitError, args...).wantText(t, phrase)
	}
}
