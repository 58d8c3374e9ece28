// Command generate made the files beside it. It builds only in a checkout of the
// released commit: see README.md.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/internal/testkit/binary"
	"github.com/carded-mcp/carded/internal/testkit/sigstoretest"
	"github.com/carded-mcp/carded/store/embedded"
)

const (
	publicURL = "https://registry.example"
	// siteIP is not 127.0.0.1, so that the tests can keep a registry from dialling it.
	siteIP = "127.0.0.2"
)

// freeze moves whatever would age to the year 2100, and one server into the past.
const freeze = `
UPDATE servers SET seen_at = CASE WHEN id = '%s' THEN '2020-01-01Z'::timestamptz ELSE '2100-01-01Z' END;
UPDATE origins SET next_crawl_at = '2100-01-01Z';
UPDATE tokens SET expires_at = '2100-01-01Z' WHERE expires_at > now();
UPDATE sign_in_codes SET expires_at = '2100-01-01Z';
UPDATE growths SET seen_at = '2100-01-01Z';
UPDATE demand SET last_at = '2100-01-01Z';
UPDATE deliveries SET created_at = '2100-01-01Z';
UPDATE river_job SET scheduled_at = '2100-01-01Z' WHERE finalized_at IS NULL;`

// manifest is manifest.json.
var manifest = struct {
	// Tokens holds each secret under a name.
	Tokens        map[string]string `json:"tokens"`
	SignInLink    string            `json:"sign_in_link"`
	WebhookSecret string            `json:"webhook_secret"`
	// FirstKey is the id of the key before the rotation.
	FirstKey string         `json:"first_key"`
	ListedAt time.Time      `json:"listed_at"`
	Rows     map[string]int `json:"rows"`
}{Tokens: map[string]string{"operator": "released-operator-token-for-tests-only"}, Rows: map[string]int{}}

var (
	ctx      = context.Background()
	sigstore = must(sigstoretest.New())
	key      = must(sigstoretest.NewKey())

	carded   binary.Program
	out      string
	postgres *embedded.Postgres
	running  *binary.Registry
)

func main() {
	out = must(filepath.Abs(os.Args[2]))
	work := must(os.MkdirTemp("", "carded-generate-"))
	defer os.RemoveAll(work)
	postgres = must(embedded.StartScratch(ctx, work, slog.New(slog.DiscardHandler)))
	defer postgres.Stop()
	defer stop()

	write("trusted_root.json", sigstore.TrustedRoot())
	write("cosign.pub", key.PublicPEM())
	carded = binary.Program{Path: os.Args[1], Env: []string{
		"CARDED_PUBLIC_URL=" + publicURL, "CARDED_LISTEN=127.0.0.1:0", "CARDED_CRAWL_NETWORKS=" + siteIP + "/32",
		"CARDED_TRUSTED_ROOT=" + out + "/trusted_root.json", "CARDED_TRUSTED_KEY=" + out + "/cosign.pub",
	}}

	db := useDatabase("original", work)
	start("--sign-in-link", "--operator-token", manifest.Tokens["operator"])
	manifest.FirstKey = field(call("", "GET", "/.well-known/jwks.json", ""), "keys", "0", "kid")
	populate()
	stop()

	// A replica that only serves leaves the crawl of a new origin waiting.
	run("", "rotate-key")
	start("--role=serve", "--key-overlap=0s", "--sign-in-link")
	manifest.SignInLink = signInLink()
	call("operator", "POST", "/v1/origins", `{"url":"`+newSite().URL+`"}`)
	stop()

	must(db.Exec(ctx, fmt.Sprintf(freeze, ids["stale"])))
	for _, table := range must(pgx.CollectRows(must(db.Query(ctx, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")), pgx.RowTo[string])) {
		manifest.Rows[table] = must(pgx.CollectOneRow(must(db.Query(ctx, "SELECT count(*) FROM "+table)), pgx.RowTo[int]))
	}
	run("", "backup", out+"/backup.zip")
	write("signing-key.pem", must(os.ReadFile(work+"/original/signing-key.pem")))

	// The answers are those of the release after a restore, which is where a test starts.
	check(useDatabase("restored", work).Close(ctx))
	run("", "restore", out+"/backup.zip")
	start()
	record()
	write("manifest.json", must(json.Marshal(manifest, json.Deterministic(true), jsontext.WithIndent("  "))))
}

func useDatabase(name, work string) *pgx.Conn {
	must(must(pgx.Connect(ctx, postgres.URL())).Exec(ctx, "CREATE DATABASE "+name))
	address := must(url.Parse(postgres.URL()))
	address.Path = "/" + name
	carded = carded.With("CARDED_DATABASE_URL="+address.String(), "CARDED_DATA_DIR="+filepath.Join(work, name))
	return must(pgx.Connect(ctx, address.String()))
}

func start(flags ...string) {
	running = must(carded.Serve(ctx, flags...))
	carded = carded.With("CARDED_URL=" + running.URL)
}

func stop() {
	if running != nil {
		running.Stop()
	}
}

func signInLink() string {
	return must(running.Await(ctx, regexp.MustCompile(`(/auth/link\S+)\n`)))[1]
}

// run runs a command with the token of that name, and returns its output.
func run(token string, args ...string) []byte {
	result := must(carded.With("CARDED_TOKEN="+manifest.Tokens[token]).Run(ctx, args...))
	if result.Status != 0 {
		log.Panicf("%q: %+v", args, result)
	}
	return []byte(result.Stdout)
}

func send(token, method, path, body string) (status int, answer []byte) {
	request := must(http.NewRequest(method, running.URL+path, strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+manifest.Tokens[token])
	}
	response := must(http.DefaultClient.Do(request))
	defer response.Body.Close()
	return response.StatusCode, must(io.ReadAll(response.Body))
}

// call is send for a request that must succeed.
func call(token, method, path, body string) []byte {
	status, answer := send(token, method, path, body)
	if status >= 300 {
		log.Panicf("%s %s: %d %s", method, path, status, answer)
	}
	return answer
}

// at returns the value at a path of member names and indexes, or nil.
func at(value []byte, path ...string) jsontext.Value {
	for _, name := range path {
		object := map[string]jsontext.Value{}
		var array []jsontext.Value
		if json.Unmarshal(value, &array) != nil {
			check(json.Unmarshal(value, &object))
		}
		for i, item := range array {
			object[fmt.Sprint(i)] = item
		}
		value = object[name]
	}
	return value
}

func field(value []byte, path ...string) (text string) {
	check(json.Unmarshal(at(value, path...), &text))
	return text
}

func items(value []byte, path ...string) (list []jsontext.Value) {
	check(json.Unmarshal(at(value, path...), &list))
	return list
}

func write(name string, content []byte) {
	path := filepath.Join(out, name)
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.WriteFile(path, content, 0o644))
}

func await(what string, done func() bool) {
	for range 600 {
		if done() {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
	log.Panicf("waited in vain until %s", what)
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
