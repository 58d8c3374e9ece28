package e2e

import (
	"crypto/rand"
	"io"
	"net/http"
	"runtime"
	"slices"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/test/testkit/binary"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
	"github.com/carded-mcp/carded/trust"
)

// An instance is a registry, with a command line that talks to it as the
// operator. It stops when the test ends.
type instance struct {
	cli
	*binary.Registry

	dataDir string
	// token is the operator's. If it is empty at the start, the registry makes one.
	token string
	// flags go to `carded serve`.
	flags []string
}

// serve starts a registry on an empty database of the tests' shared server.
func serve(t *testing.T, flags ...string) *instance {
	t.Helper()
	in := newInstance(t, append([]string{"--database-url", pgtest.URL(t)}, flags...)...)
	in.start(t)
	return in
}

// newInstance returns a registry that is yet to start. Without --database-url
// it will run its own PostgreSQL, which takes longer.
func newInstance(t *testing.T, flags ...string) *instance {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("there is no private PostgreSQL on Windows")
	}
	return &instance{cli: newCLI(t), dataDir: t.TempDir(), token: rand.Text(), flags: flags}
}

// start starts the registry, or starts it again, on a free port.
func (in *instance) start(t *testing.T) {
	t.Helper()
	ctx, cancel := step(t)
	defer cancel()
	flags := slices.Concat([]string{"--listen", "127.0.0.1:0", "--data-dir", in.dataDir}, in.flags)
	running, err := in.With("CARDED_OPERATOR_TOKEN="+in.token).Serve(ctx, flags...)
	noError(t, err)
	t.Cleanup(func() {
		if result := running.Stop(); t.Failed() {
			t.Logf("the registry's log:\n%s", result.Stderr)
		}
	})
	in.Registry, in.cli = running, in.with("CARDED_URL="+running.URL, "CARDED_TOKEN="+in.token)
}

// get returns the body at a path, asked for with a token or, if empty, with none.
func (in *instance) get(t *testing.T, path, token string) string {
	t.Helper()
	ctx, cancel := step(t)
	defer cancel()
	resp, err := apiclient.Client{URL: in.URL, Token: token}.Do(ctx, apiclient.Request{Method: http.MethodGet, Path: path})
	noError(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	noError(t, err)
	return string(body)
}

// add registers an origin, or crawls it again.
func (c cli) add(t *testing.T, origin string) v1.CrawlReport {
	t.Helper()
	return runJSON[v1.CrawlReport](t, c, exitOK, "add", origin)
}

// addServer is add for an origin that lists exactly one server.
func (c cli) addServer(t *testing.T, origin string) v1.Server {
	t.Helper()
	report := c.add(t, origin)
	if len(report.Servers) != 1 {
		t.Fatalf("%s lists %d servers, want 1; problems: %v", origin, len(report.Servers), report.Problems)
	}
	return report.Servers[0]
}

func (c cli) approve(t *testing.T, server v1.Server) {
	t.Helper()
	c.run(t, exitOK, "approve", server.ID, "--digest", server.Digest.String())
}

func (c cli) revoke(t *testing.T, target string) trust.Revocation {
	t.Helper()
	return runJSON[trust.Revocation](t, c, exitOK, "revoke", target, "--reason", "under investigation")
}

// wantDecision asks as a host would, and checks the verdict, one of its reasons
// and the exit status.
func (c cli) wantDecision(t *testing.T, target string, verdict trust.Verdict, reason string) trust.Decision {
	t.Helper()
	status := exitNo
	if verdict == trust.Allow {
		status = exitOK
	}
	decision := runJSON[trust.Decision](t, c, status, "check", target)
	if decision.Verdict != verdict || !decision.Has(reason) {
		t.Fatalf("%s: got %s for %v, want %s for %s", target, decision.Verdict, decision.Reasons, verdict, reason)
	}
	return decision
}

func wantExpansion(t *testing.T, changes card.Changes, rule card.Rule, subject string) {
	t.Helper()
	if !slices.ContainsFunc(changes, func(c card.Change) bool { return c.Rule == rule && c.Subject == subject && c.Effect == card.Expands }) {
		t.Errorf("no expanding %s of %q in %v", rule, subject, changes)
	}
}

func wantProblem(t *testing.T, report v1.CrawlReport, code string) {
	t.Helper()
	if !slices.ContainsFunc(report.Problems, func(p card.Problem) bool { return p.Code == code }) {
		t.Errorf("no problem %s in %v", code, report.Problems)
	}
}
