package released

import (
	"bytes"
	"context"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/test/testkit/binary"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
)

// publicURL is the released registry's. Its lists and the caches' names depend on it.
const publicURL = "https://registry.example"

// patience only keeps a hang from costing the whole run.
const patience = 3 * time.Minute

// manifest is testdata/manifest.json.
var manifest struct {
	// Tokens holds each secret under a name.
	Tokens        map[string]string `json:"tokens"`
	SignInLink    string            `json:"sign_in_link"`
	WebhookSecret string            `json:"webhook_secret"`
	// FirstKey is the id of the key that signed before the rotation.
	FirstKey string `json:"first_key"`
	// ListedAt is a time at which the released lists are valid.
	ListedAt time.Time `json:"listed_at"`
	// Rows counts the rows of each table.
	Rows map[string]int `json:"rows"`
}

// cardedPath builds the program when the first test needs it.
var cardedPath func() (string, error)

func TestMain(m *testing.M) {
	text, err := os.ReadFile("testdata/manifest.json")
	if err != nil {
		log.Fatal(err)
	}
	if err = json.Unmarshal(text, &manifest); err != nil {
		log.Fatal(err)
	}
	scratch, err := os.MkdirTemp("", "carded-released-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(scratch)
	cardedPath = sync.OnceValues(func() (string, error) { return binary.Build(context.Background(), "cmd/carded", scratch) })
	pgtest.Main(m)
}

// A registry is today's program with the released backup restored.
type registry struct {
	carded  binary.Program
	dataDir string
	db      *pgx.Conn
	// url is empty until it has started.
	url string
}

// restore returns a registry that is yet to start. It may dial only 127.0.0.1, and
// so none of the released sites and webhooks, which were on 127.0.0.2.
func restore(t *testing.T) *registry {
	t.Helper()
	path, err := cardedPath()
	noError(t, err)
	database, dataDir := pgtest.URL(t), t.TempDir()
	r := &registry{dataDir: dataDir, carded: binary.Program{Path: path, Env: []string{
		"CARDED_DATABASE_URL=" + database, "CARDED_DATA_DIR=" + dataDir, "CARDED_CRAWL_NETWORKS=127.0.0.1/32",
		"CARDED_TRUSTED_ROOT=testdata/trusted_root.json", "CARDED_TRUSTED_KEY=testdata/cosign.pub",
		"TZ=UTC", // as when the answers were recorded
	}}}
	r.run(t, "restore", "testdata/backup.zip")
	r.db, err = pgx.Connect(t.Context(), database)
	noError(t, err)
	t.Cleanup(func() { r.db.Close(context.Background()) })
	// The restore's own traces go, so that the rest can be compared with what the release had.
	r.exec(t, `UPDATE instance SET held = false;
		BEGIN; SET LOCAL session_replication_role = replica; DELETE FROM audit WHERE actor = 'restore'; COMMIT`)
	return r
}

func (r *registry) start(t *testing.T, flags ...string) *registry {
	t.Helper()
	running, err := r.carded.Serve(step(t), append(flags, "--listen=127.0.0.1:0", "--public-url="+publicURL)...)
	noError(t, err)
	t.Cleanup(func() {
		if result := running.Stop(); t.Failed() {
			t.Logf("the registry's log:\n%s", result.Stderr)
		}
	})
	r.url = running.URL
	return r
}

// run runs a command that must succeed, and returns its output.
func (r *registry) run(t *testing.T, args ...string) []byte {
	t.Helper()
	result, err := r.carded.Run(step(t), args...)
	noError(t, err)
	if result.Status != 0 {
		t.Fatalf("carded %q exited %d:\n%s%s", args, result.Status, result.Stdout, result.Stderr)
	}
	return []byte(result.Stdout)
}

// send makes a request with the token of that name, if any. It posts a body that is
// not nil, and follows no redirect.
func (r *registry) send(t *testing.T, token, path string, body []byte) (status int, answer []byte) {
	t.Helper()
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(step(t), method, r.url+path, bytes.NewReader(body))
	noError(t, err)
	request.Header.Set("Content-Type", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+manifest.Tokens[token])
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	noError(t, err)
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	noError(t, err)
	return response.StatusCode, answer
}

// get is send for a GET that must succeed.
func (r *registry) get(t *testing.T, token, path string) []byte {
	t.Helper()
	status, answer := r.send(t, token, path, nil)
	if status != http.StatusOK {
		t.Fatalf("GET %s: %d %s", path, status, answer)
	}
	return answer
}

func (r *registry) exec(t *testing.T, sql string, args ...any) {
	t.Helper()
	_, err := r.db.Exec(step(t), sql, args...)
	noError(t, err)
}

// count runs a query for one number.
func (r *registry) count(t *testing.T, sql string, args ...any) (n int) {
	t.Helper()
	noError(t, r.db.QueryRow(step(t), sql, args...).Scan(&n))
	return n
}

func step(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	noError(t, err)
	return content
}

func decode[T any](t *testing.T, text jsontext.Value) (value T) {
	t.Helper()
	noError(t, json.Unmarshal(text, &value))
	return value
}

// records reads a file of JSON lines in testdata.
func records[T any](t *testing.T, name string) (all []T) {
	t.Helper()
	for line := range bytes.Lines(readFile(t, "testdata", name)) {
		all = append(all, decode[T](t, line))
	}
	if len(all) == 0 {
		t.Fatalf("%s is empty", name)
	}
	return all
}
