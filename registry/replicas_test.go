package registry_test

import (
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/store/embedded"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func TestWritesReachEveryReplica(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	replica := r.Replica()
	site, server := approved(r)
	registrytest.Eventually(t, "the approval arrives", func() bool { return replica.Decide(site.Endpoint).Verdict == trust.Allow })

	replica.RevokeForAll(trust.Target{ServerID: server.ID})
	replica.Expect(site.Endpoint, trust.Deny, trust.ReasonRevoked)
	registrytest.Eventually(t, "the revocation arrives", func() bool { return r.Decide(site.Endpoint).Verdict == trust.Deny })

	r.Stop()
	r.Replica().Expect(site.Endpoint, trust.Deny, trust.ReasonRevoked)
}

// setReachable lets sessions into a database, or ends them and refuses new ones.
func setReachable(t *testing.T, databaseURL string, reachable bool) {
	t.Helper()
	u, err := url.Parse(databaseURL)
	if err != nil {
		t.Fatal(err)
	}
	neighbour, err := pgx.Connect(t.Context(), pgtest.URL(t))
	if err != nil {
		t.Fatal(err)
	}
	defer neighbour.Close(t.Context())
	name := strings.TrimPrefix(u.Path, "/")
	statements := []string{"ALTER DATABASE " + name + " ALLOW_CONNECTIONS true"}
	if !reachable {
		statements = []string{
			"ALTER DATABASE " + name + " ALLOW_CONNECTIONS false",
			"SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = '" + name + "'",
		}
	}
	for _, sql := range statements {
		if _, err := neighbour.Exec(t.Context(), sql); err != nil {
			t.Fatal(err)
		}
	}
}

func TestFailsClosedWithoutTheDatabase(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, _ := approved(r)
	get := func(path string) int { return r.Status(http.MethodGet, path, nil) }
	r.RevocationList("")

	setReachable(t, r.DatabaseURL, false)
	registrytest.Eventually(t, "lists are withheld", func() bool { return get("/v1/revocations.jws") == http.StatusServiceUnavailable })
	wantStatus(t, "a list never signed", get(r.OrgPath("/revocations.jws")), http.StatusServiceUnavailable)
	revocation := v1.RevocationRequest{Target: trust.Target{Endpoint: site.Endpoint}, Reason: "compromised"}
	for range 20 { // through the dead connections, and on to refused ones
		wantStatus(t, "a write", r.Status(http.MethodPost, "/v1/revocations", revocation), http.StatusServiceUnavailable)
	}
	r.Expect(site.Endpoint, trust.Allow)

	r.Clock.Add(5*time.Minute + time.Second)
	wantStatus(t, "decision", get(r.DecisionPath(site.Endpoint)), http.StatusServiceUnavailable)
	wantStatus(t, "readiness", get("/readyz"), http.StatusServiceUnavailable)
	wantStatus(t, "liveness", get("/healthz"), http.StatusOK)

	setReachable(t, r.DatabaseURL, true)
	registrytest.Eventually(t, "the replica recovers", func() bool { return get("/v1/revocations.jws") == http.StatusOK })
	r.Expect(site.Endpoint, trust.Allow)
}

func runPostgres(t *testing.T, program string, args ...string) {
	t.Helper()
	dir, err := embedded.FindPrograms(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if out, err := exec.CommandContext(t.Context(), filepath.Join(dir, program), args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, out)
	}
}

func TestSequenceSurvivesARestore(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, server := approved(r)
	backup := filepath.Join(t.TempDir(), "backup")
	runPostgres(t, "pg_dump", "--format=custom", "--file", backup, "--dbname", r.DatabaseURL)

	last := r.RevocationList("").Sequence
	wantRise := func(what string) {
		t.Helper()
		sequence := r.RevocationList("").Sequence
		if sequence <= last {
			t.Fatalf("after %s the sequence went from %d to %d", what, last, sequence)
		}
		last = sequence
	}
	r.RevokeForAll(trust.Target{ServerID: server.ID})
	wantRise("a revocation")
	moved := site.Card()
	moved.Endpoints = []string{site.URL + "/v2"}
	r.Publish(site, moved)
	wantRise("a move")

	r.Stop()
	runPostgres(t, "pg_restore", "--clean", "--single-transaction", "--dbname", r.DatabaseURL, backup)
	r = r.Replica()
	wantRise("a restore")
	r.Expect(site.Endpoint, trust.Allow)
	r.RevokeForAll(trust.Target{ServerID: server.ID})
	wantRise("revoking again")
}

func TestOnlyThePinnedKeyStarts(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	missing := filepath.Join(t.TempDir(), "missing.pem")
	for file, want := range map[string]string{missing: "does not hold it", registrytest.Start(t).KeyFile: "not this database's signing key"} {
		_, err := r.TryReplica(func(c *registrytest.Config) { c.Registry.KeyFile = file })
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := os.Stat(missing); err == nil {
		t.Error("a second key was made")
	}
}

func TestNoReplicaServesAnOlderList(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	replica := r.Replica()
	replica.RevocationList("")
	// A write without a notification is one that the replica has not heard of yet.
	var sequence int64
	if err := r.SQL().QueryRow(t.Context(), "UPDATE instance SET sequence_floor = sequence_floor + 1 RETURNING sequence_floor").Scan(&sequence); err != nil {
		t.Fatal(err)
	}
	if got := replica.RevocationList("").Sequence; got != sequence {
		t.Errorf("sequence = %d, want %d", got, sequence)
	}
}
