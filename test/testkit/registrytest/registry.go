// Package registrytest runs a whole registry inside a test: PostgreSQL, the
// crawler, the verifier and the API, all real and all on loopback.
//
// The package under test must hand its TestMain to [pgtest.Main]. Helpers that
// return no error fail the test, so they belong on the test's own goroutine.
package registrytest

import (
	"cmp"
	"crypto/rand"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/carded-mcp/carded/api"
	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/crawler/fetch"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/registry"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/verify"
)

// Config is a replica's settings, with the test's parts filled in.
type Config struct {
	Registry registry.Config
	API      api.Config

	web      *fetch.Client
	verifier *verify.Verifier
}

// An Option changes a replica's settings. Without one, crawls happen only on request.
type Option func(*Config)

// Cluster is what the replicas of one registry share.
type Cluster struct {
	DatabaseURL string
	KeyFile     string
	// Sigstore is the only instance whose signatures verify.
	Sigstore *sigstoretest.Instance
	Clock    Clock
	// Log has all that the replicas logged, at every level.
	Log Log

	t             testing.TB
	rootFile      string
	operatorToken string
	running       map[*Registry]bool
}

// Registry is one replica. Its client is the operator, acting in the default
// organisation.
type Registry struct {
	Client
	*Cluster
	// Core is the registry behind the API.
	Core  *registry.Registry
	Store *store.Store
	// Stop shuts the replica down. The end of the test does so too.
	Stop func()
}

// Start runs a registry on an empty database.
func Start(t testing.TB, options ...Option) *Registry {
	t.Helper()
	sigstore, err := sigstoretest.New()
	check(t, err)
	dir := t.TempDir()
	c := &Cluster{
		DatabaseURL: pgtest.URL(t), KeyFile: filepath.Join(dir, "signing-key.pem"), Sigstore: sigstore,
		t: t, rootFile: filepath.Join(dir, "trusted_root.json"), operatorToken: rand.Text(), running: map[*Registry]bool{},
	}
	check(t, os.WriteFile(c.rootFile, sigstore.TrustedRoot(), 0o600))
	return c.Replica(options...)
}

// Replica starts another replica. After a Stop, that is a restart.
func (c *Cluster) Replica(options ...Option) *Registry {
	c.t.Helper()
	r, err := c.TryReplica(options...)
	check(c.t, err)
	return r
}

// TryReplica is Replica for a start that the registry may refuse.
func (c *Cluster) TryReplica(options ...Option) (*Registry, error) {
	c.t.Helper()
	db, err := store.Open(c.t.Context(), c.DatabaseURL)
	if err != nil {
		return nil, err
	}
	c.t.Cleanup(db.Close)
	config := c.config(db)
	for _, option := range options {
		option(&config)
	}
	core, err := registry.Start(c.t.Context(), config.Registry)
	if err != nil {
		return nil, err
	}
	config.API.Registry = core
	server := httptest.NewServer(api.New(config.API))

	r := &Registry{Cluster: c, Core: core, Store: db}
	r.Client = Client{Client: apiclient.Client{URL: server.URL, Token: c.operatorToken, HTTP: server.Client()}, Org: trust.DefaultOrg, tb: c.t}
	r.Stop = sync.OnceFunc(func() {
		delete(c.running, r)
		core.Streams.End()
		server.Close()
		core.Stop()
		db.Close()
	})
	c.t.Cleanup(r.Stop)
	c.running[r] = true
	c.Sync()
	return r, nil
}

func (c *Cluster) config(db *store.Store) Config {
	c.t.Helper()
	var loopback fetch.Networks
	check(c.t, loopback.UnmarshalText([]byte("loopback")))
	verifier, err := verify.New(verify.Config{RootFiles: []string{c.rootFile}})
	check(c.t, err)
	log, metrics := slog.New(slog.NewTextHandler(&c.Log, &slog.HandlerOptions{Level: slog.LevelDebug})), prometheus.NewRegistry()
	web := fetch.New(fetch.Config{Networks: loopback})
	return Config{
		web: web, verifier: verifier,
		Registry: registry.Config{
			Store: db, Crawler: crawler.New(web, verifier),
			KeyFile: c.KeyFile, Issuer: "https://registry.test", Logger: log, Metrics: metrics, Now: c.Clock.Now,
		},
		API: api.Config{Logger: log, Metrics: metrics, Version: "test"},
	}
}

// Sync returns once every replica has loaded all that is committed.
func (c *Cluster) Sync() {
	c.t.Helper()
	for r := range c.running {
		// Setting the same token again is a write that changes nothing.
		_, err := r.Core.Accounts.Bootstrap(c.t.Context(), c.operatorToken)
		check(c.t, err)
	}
}

// Advance moves the clock on. Unlike [Clock.Add] it leaves the replicas current.
func (c *Cluster) Advance(d time.Duration) {
	c.t.Helper()
	c.Clock.Add(d)
	c.Sync()
}

// SQL returns a connection of the test's own to the database.
func (c *Cluster) SQL() *pgx.Conn {
	c.t.Helper()
	conn, err := pgx.Connect(c.t.Context(), c.DatabaseURL)
	check(c.t, err)
	c.t.Cleanup(func() { conn.Close(c.t.Context()) })
	return conn
}

// As returns a client with a new token. It creates the organisation if need be;
// an operator has none.
func (r *Registry) As(role v1.Role, org string) Client {
	r.t.Helper()
	client := r.Client
	client.Org = cmp.Or(org, trust.DefaultOrg)
	r.Status(http.MethodPost, "/v1/orgs", v1.OrganizationRequest{Name: client.Org}) // it may exist
	client.Token = Post[v1.NewToken](r.Client, "/v1/tokens", v1.TokenRequest{Name: string(role), Role: role, Org: org}).Secret
	r.Sync()
	return client
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
