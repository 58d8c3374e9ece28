package operator

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path/filepath"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/carded-mcp/carded/api"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/crawler/index"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/source"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/registry"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/account"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/store/embedded"
	"github.com/carded-mcp/carded/web"
)

// Serve is `carded serve`.
type Serve struct {
	Listen          string         `default:"127.0.0.1:8420" placeholder:"ADDRESS" help:"Where to listen (default: ${default})."`
	PublicURL       *url.URL       `name:"public-url" placeholder:"URL" help:"The URL at which hosts reach the registry, if that is not where it listens."`
	AllowedHosts    []string       `placeholder:"NAME" help:"Further host names to answer to."`
	CORSOrigins     []string       `name:"cors-origins" placeholder:"URL" help:"Sites whose pages may call the API."`
	TrustedProxies  []netip.Prefix `placeholder:"CIDR" help:"Proxies whose X-Forwarded-For is believed."`
	OpenCatalogue   bool           `help:"Let anyone read the servers that all organisations can see."`
	OpenSubmissions bool           `help:"Let anyone submit an origin that they control, at a limited rate."`
	Role            replicaRole    `default:"both" enum:"both,serve,crawl" help:"What this replica does: serve, crawl or both."`

	tlsFlags
	limitFlags

	databaseFlags
	journalFlags
	KeyOverlap    time.Duration `default:"168h" help:"How long a new signing key is published before it takes over."`
	OperatorToken string        `placeholder:"TOKEN" help:"The first token: at least 16 characters, and random. Without it one is made and shown once."`
	SignInLink    bool          `help:"Print a one-time link that signs the operator in, as the first start does."`

	signInFlags
	advisoryFlags

	source.CrawlFlags
	source.IndexFlags
	CrawlInterval time.Duration `default:"1h" help:"The time between crawls of an origin, and between checks of a package."`
	CrawlWorkers  int           `default:"16" help:"Origins crawled at once in each queue."`
	ListLifetime  time.Duration `default:"1h" help:"How long a signed list is valid."`

	InventoryDays uint16 `default:"90" placeholder:"N" help:"For how many days the inventory keeps a sighting after it was last seen (default: ${default})."`

	LogLevel  slog.Level `default:"info" help:"debug, info, warn or error."`
	LogFormat string     `default:"text" enum:"text,json" help:"text or json."`
}

// replicaRole is the share of the work that one process takes.
type replicaRole string

const (
	serveOnly replicaRole = "serve"
	crawlOnly replicaRole = "crawl"
)

// limitFlags set the rate limits.
type limitFlags struct {
	RateLimitFailures  uint32 `default:"600" placeholder:"N" help:"Failed authentications a minute from one address; 0 for no limit (default: ${default})."`
	RateLimitAnonymous uint32 `default:"6000" placeholder:"N" help:"Requests without a token, and console pages, a minute from one address; 0 for no limit (default: ${default})."`
	RateLimitToken     uint32 `default:"12000" placeholder:"N" help:"Writes and costly reads a minute by one token; 0 for no limit (default: ${default})."`
}

func (f limitFlags) limits() api.Limits {
	return api.Limits{Failures: int(f.RateLimitFailures), Anonymous: int(f.RateLimitAnonymous), Token: int(f.RateLimitToken)}
}

// Limits on clients, so that slow ones cannot hold connections for ever.
const (
	headerTimeout  = 10 * time.Second
	requestTimeout = time.Minute
	// answerTimeout outlasts the slowest crawl. An event stream sets its own.
	answerTimeout  = 15 * time.Minute
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
	// drainTimeout is how long requests get to finish at shutdown.
	drainTimeout = 10 * time.Second
)

// Validate is called by kong.
func (c *Serve) Validate() error {
	switch {
	case c.CrawlInterval < time.Second || c.ListLifetime < time.Second:
		return errors.New("--crawl-interval and --list-lifetime must be at least 1s")
	case c.InventoryDays == 0:
		return errors.New("--inventory-days must be at least 1")
	case c.CrawlWorkers < 1:
		return errors.New("--crawl-workers must be at least 1; --role serve leaves scheduled crawls to other replicas")
	case c.Role == crawlOnly && c.DatabaseURL == "":
		return errors.New("--role crawl needs the --database-url of the replicas that serve")
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New("give both --tls-cert and --tls-key")
	case c.TLSCert != "" && c.PublicURL != nil && c.PublicURL.Scheme == "http":
		return errors.New("with --tls-cert, --public-url must start with https://")
	case c.PublicURL != nil && (c.PublicURL.Host == "" || c.PublicURL.Scheme != "https" && c.PublicURL.Scheme != "http"):
		return errors.New("--public-url must start with https:// or http://")
	case c.OperatorToken != "":
		return account.CheckOperatorToken(c.OperatorToken)
	}
	return nil
}

// Run carries out the command.
func (c *Serve) Run(ctx context.Context, out *terminal.Printer, version cli.Version) error {
	log := c.logger(out)
	oidc, err := c.oidc()
	if err != nil {
		return err
	}
	client, verifier, err := c.Clients(filepath.Join(c.DataDir, "sigstore"), false, log)
	if err != nil {
		return err
	}
	settings, err := c.IndexSettings()
	if err != nil {
		return err
	}
	indexes, err := index.New(settings, client, verifier)
	if err != nil {
		return err
	}
	secure, err := c.tlsConfig(log)
	if err != nil {
		return err
	}
	advisories, err := c.advisorySources(client)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go paceCollector(ctx)

	if c.DatabaseURL == "" {
		postgres, err := embedded.Start(ctx, c.DataDir, log)
		if err != nil {
			return err
		}
		defer func() { log.Debug("PostgreSQL stopped", "error", postgres.Stop()) }()
		c.DatabaseURL = postgres.URL()
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	local := &url.URL{Scheme: "http", Host: listener.Addr().String()}
	if secure != nil {
		local.Scheme, listener = "https", tls.NewListener(listener, secure)
	}
	site := cmp.Or(c.PublicURL, local)

	db, err := store.Open(ctx, c.DatabaseURL)
	if err != nil {
		return err
	}
	defer db.Close()
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	reg, err := registry.Start(ctx, registry.Config{
		Store: db, Crawler: crawler.New(client, verifier), Indexes: indexes, KeyFile: c.keyFile(), JournalDir: c.journalDir(c.keyFile()), KeyOverlap: c.KeyOverlap, Issuer: site.String(),
		CrawlInterval: c.CrawlInterval, CrawlWorkers: c.crawlWorkers(), ListLifetime: c.ListLifetime, Logger: log, Metrics: metrics,
		Open: access.Openness{Catalogue: c.OpenCatalogue, Submissions: c.OpenSubmissions}, DNS: c.Resolver(), OIDC: oidc, Advisories: advisories,
		InventoryMemory: time.Duration(c.InventoryDays) * 24 * time.Hour,
	})
	if err != nil {
		return err
	}
	defer reg.Stop()
	context.AfterFunc(ctx, reg.Streams.End)
	// A token is made only where people will look for it: by a replica that serves.
	var token string
	if c.Role != crawlOnly || c.OperatorToken != "" {
		if token, err = reg.Accounts.Bootstrap(ctx, c.OperatorToken); err != nil {
			return err
		}
	}

	out.Linef("carded is listening on %s", local)
	if token != "" {
		out.Linef("")
		out.Linef("This is the operator's token. It is not shown again:")
		out.Linef("")
		out.Linef("  export CARDED_URL=%s CARDED_TOKEN=%s", site, token)
		out.Linef("")
	}
	if token != "" || c.SignInLink {
		link, err := reg.SignIns.Link(ctx)
		if err != nil {
			return err
		}
		out.Linef("Open the console, signed in as the operator. The link works once:")
		out.Linef("")
		out.Linef("  %s", link)
		out.Linef("")
	}
	router := api.New(api.Config{
		Registry: reg, Logger: log, Metrics: metrics, Version: string(version),
		Hosts: append(c.AllowedHosts, site.Hostname()), CORSOrigins: c.CORSOrigins, TrustedProxies: c.TrustedProxies, Limits: c.limits(),
		Pages: func(router *echo.Echo, described *huma.OpenAPI) {
			web.Mount(router, web.Config{Registry: reg, Logger: log, ClientOf: api.ClientOf, OpenAPI: described})
		},
	})
	if c.Role == crawlOnly {
		router.Pre(api.OnlyHealthAndMetrics)
	}
	return serveHTTP(ctx, listener, log, router)
}

// crawlWorkers is how many scheduled crawls run at once in each queue.
func (c *Serve) crawlWorkers() int {
	if c.Role == serveOnly {
		return 0
	}
	return c.CrawlWorkers
}

func (c *Serve) logger(out *terminal.Printer) *slog.Logger {
	options := &slog.HandlerOptions{Level: c.LogLevel}
	if c.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(out.Err, options))
	}
	return slog.New(slog.NewTextHandler(out.Err, options))
}

// serveHTTP serves until the context ends, and then lets requests finish.
func serveHTTP(ctx context.Context, listener net.Listener, log *slog.Logger, handler http.Handler) error {
	server := &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		ReadHeaderTimeout: headerTimeout, ReadTimeout: requestTimeout, WriteTimeout: answerTimeout, IdleTimeout: idleTimeout,
		MaxHeaderBytes: maxHeaderBytes,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return fmt.Errorf("serve: %w", err)
	case <-ctx.Done():
	}

	log.Info("shutting down")
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if server.Shutdown(drain) != nil {
		server.Close()
	}
	return nil
}
