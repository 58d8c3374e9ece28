package e2e

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/trust"
)

// crawlWork counts the crawl queues that replicas work, and the crawls ever queued.
// A replica enters its queues before it listens, and makes no scheduled crawl but
// from one of them.
func crawlWork(t *testing.T, db *pgx.Conn) (queues, jobs int) {
	t.Helper()
	noError(t, db.QueryRow(t.Context(), `SELECT
		(SELECT count(*) FROM river_queue WHERE starts_with(name, 'crawl')),
		(SELECT count(*) FROM river_job WHERE kind = 'crawl')`).Scan(&queues, &jobs))
	return queues, jobs
}

func TestOneReplicaServesWhileAnotherCrawls(t *testing.T) {
	t.Parallel()
	server, pub := serve(t, "--role", "serve"), newPublisher(t)
	pub.publish(t)
	server.run(t, exitOK, "import", tempFile(t, "origins.txt", []byte(pub.URL+"\n")))
	// A sweep for due origins is made at the start, so this replica has its chance.
	server.Stop()
	server.start(t)
	server.wantDecision(t, pub.endpoint, trust.Deny, trust.ReasonUnknown)
	db, err := pgx.Connect(t.Context(), server.flags[1])
	noError(t, err)
	defer db.Close(t.Context())
	if queues, jobs := crawlWork(t, db); queues > 0 || jobs > 0 {
		t.Fatalf("a replica that only serves works %d crawl queues, and has queued %d crawls", queues, jobs)
	}

	crawler := newInstance(t, append(server.flags[:2:2], "--role", "crawl", "--signing-key", filepath.Join(server.dataDir, keyFileName))...)
	crawler.token = server.token
	crawler.start(t)
	ctx, cancel := step(t)
	defer cancel()
	for found := (v1.ServerList{}); len(found.Servers) == 0; time.Sleep(50 * time.Millisecond) {
		noError(t, apiclient.Client{URL: server.URL, Token: server.token}.Call(ctx, apiclient.Request{Method: http.MethodGet, Path: "/v1/servers"}, &found))
	}
	server.wantDecision(t, pub.endpoint, trust.Review, trust.ReasonNotApproved)
	if queues, jobs := crawlWork(t, db); queues == 0 || jobs != 1 {
		t.Errorf("the crawler works %d crawl queues, and has queued %d crawls", queues, jobs)
	}

	crawler.get(t, "/readyz", "")
	if metrics := crawler.get(t, "/metrics", crawler.token); !strings.Contains(metrics, "carded_crawls_total") {
		t.Errorf("the crawler's metrics are:\n%s", metrics)
	}
	crawler.run(t, exitError, "check", pub.endpoint).wantText(t, "only crawls")
}

func TestRateLimitFlagsReachTheAPIAndTheConsole(t *testing.T) {
	t.Parallel()
	in := serve(t, "--rate-limit-failures", "1", "--rate-limit-token", "1", "--rate-limit-anonymous", "1")
	stranger := in.with("CARDED_TOKEN=wrong")
	stranger.run(t, exitError, "whoami")
	stranger.run(t, exitError, "whoami").wantText(t, "too many requests from this address")
	in.run(t, exitOK, "orgs", "create", "first")
	in.run(t, exitError, "orgs", "create", "second").wantText(t, "too many requests with this token")

	in.get(t, "/sign-in", "")
	resp, err := http.Get(in.URL + "/sign-in")
	noError(t, err)
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusTooManyRequests || resp.Header.Get("Retry-After") == "" {
		t.Errorf("the second page got %s with %v", resp.Status, resp.Header)
	}
}

func TestSignHasItsOwnClientIDVariable(t *testing.T) {
	t.Parallel()
	help := newCLI(t).run(t, exitOK, "sign", "--help")
	help.wantText(t, "$CARDED_SIGN_OIDC_CLIENT_ID")
	if strings.Contains(help.Stdout, "$CARDED_OIDC_CLIENT_ID") {
		t.Errorf("sign reads the variable of serve:\n%s", help.Stdout)
	}
}
