package released

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const firstMigration = "../../migrations/0001_registry.up.sql"

// Users' databases have run it already, so an edit would reach only new ones.
func TestTheFirstMigrationNeverChanges(t *testing.T) {
	const released = "165abfc86e9d8bb769538859839665b1e94ed76ade953a4fa276ab39f6c2bca4"
	if got := fmt.Sprintf("%x", sha256.Sum256(readFile(t, firstMigration))); got != released {
		t.Errorf("%s has the SHA-256 %s, and was released with %s; add a new migration instead", firstMigration, got, released)
	}
}

func TestEveryRowOutlivesARestoreAndAStart(t *testing.T) {
	t.Parallel()
	r := restore(t)
	var tables []string
	for _, match := range regexp.MustCompile(`CREATE TABLE (\w+)`).FindAllSubmatch(readFile(t, firstMigration), -1) {
		tables = append(tables, string(match[1]))
	}
	if len(tables) != 23 {
		t.Fatalf("found the tables %q, want 23", tables)
	}
	// A start moves the lists' sequence on, and a write marks a row as changed.
	r.exec(t, "CREATE TEMP TABLE restored (source text, content jsonb)")
	for _, table := range tables {
		r.exec(t, "INSERT INTO restored SELECT $1, to_jsonb(t) - '{changed,sequence,sequence_floor}'::text[] FROM "+table+" t", table)
	}

	r.start(t)
	for _, table := range tables {
		kept := r.count(t, "SELECT count(*) FROM restored r WHERE r.source = $1 AND EXISTS (SELECT FROM "+table+" t WHERE to_jsonb(t) @> r.content)", table)
		if want := manifest.Rows[table]; kept != want || want == 0 {
			t.Errorf("%s has %d of its %d released rows", table, kept, want)
		}
	}
	if !bytes.Equal(readFile(t, r.dataDir, "signing-key.pem"), readFile(t, "testdata/signing-key.pem")) {
		t.Error("the key file is not the released one")
	}
}

func TestWaitingJobsAreDone(t *testing.T) {
	t.Parallel()
	verifier, err := standardwebhooks.NewWebhook(manifest.WebhookSecret)
	noError(t, err)
	crawled, delivered := make(chan error, 1), make(chan error, 1)
	peer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		outcome, arrived := error(nil), crawled
		if request.URL.Path == "/hook" {
			body, _ := io.ReadAll(request.Body) // a part of it would not verify
			outcome, arrived = verifier.Verify(body, request.Header), delivered
		} else {
			http.NotFound(w, request)
		}
		select {
		case arrived <- outcome:
		default:
		}
	}))
	t.Cleanup(peer.Close)

	// No origin falls due before 2100, so only the released job can cause a crawl.
	r := restore(t)
	r.exec(t, "UPDATE origins SET url = $1, address = $1, location = $2 WHERE crawled_at IS NULL", peer.URL, strings.TrimPrefix(peer.URL, "http://"))
	r.exec(t, "UPDATE webhooks SET url = $1", peer.URL+"/hook")
	r.exec(t, "UPDATE river_job SET scheduled_at = now() WHERE finalized_at IS NULL")
	if n := r.count(t, "SELECT count(DISTINCT kind) FROM river_job WHERE finalized_at IS NULL"); n != 2 {
		t.Fatalf("%d kinds of job wait, want a crawl and a delivery", n)
	}
	r.start(t)
	for job, arrived := range map[string]chan error{"crawl": crawled, "delivery": delivered} {
		select {
		case err := <-arrived:
			noError(t, err)
		case <-step(t).Done():
			t.Errorf("the %s never came", job)
		}
	}
}
