// Package api serves the registry over HTTP, and describes itself in OpenAPI.
//
// Handlers only translate: package registry holds the rules, also those on who
// may call what.
package api

import (
	"cmp"
	"io"
	"log/slog"
	"net/netip"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/jsonout"
	"github.com/carded-mcp/carded/registry"
	"github.com/carded-mcp/carded/trust"
)

// Config holds the API's parts and settings.
type Config struct {
	Registry *registry.Registry
	Logger   *slog.Logger
	// Metrics takes the API's own metrics, and is what /metrics serves.
	Metrics *prometheus.Registry
	Version string
	// Hosts are the names that requests may be addressed to, besides localhost
	// and IP addresses.
	Hosts []string
	// CORSOrigins are the other sites whose pages may call the API.
	CORSOrigins []string
	// TrustedProxies are those whose X-Forwarded-For is believed.
	TrustedProxies []netip.Prefix
	// Limits are the rate limits. The zero value has none.
	Limits Limits
	// Pages, if set, adds the console to the router, given the finished description.
	Pages func(*echo.Echo, *huma.OpenAPI)
	// Heartbeat and ReaderPatience replace the defaults for event streams.
	Heartbeat, ReaderPatience time.Duration
}

// maxBodyBytes is far above any request that is not a document.
const maxBodyBytes = 1 << 20

// bodyTimeout lets the largest body through a slow link.
const bodyTimeout = time.Minute

type server struct {
	registry *registry.Registry
	log      *slog.Logger
	echo     *echo.Echo
	huma     huma.API
	limiters limiters

	heartbeat, readerPatience time.Duration
}

// New returns the API's router.
func New(config Config) *echo.Echo {
	s := &server{registry: config.Registry, log: config.Logger, echo: echo.New(), limiters: config.Limits.limiters()}
	s.heartbeat, s.readerPatience = cmp.Or(config.Heartbeat, heartbeat), cmp.Or(config.ReaderPatience, readerPatience)
	s.echo.HTTPErrorHandler, s.echo.IPExtractor = s.limitFailures(s.writeError), extractIP(config.TrustedProxies)
	s.echo.Use(s.observe(config.Metrics), checkSite(config.Hosts, config.CORSOrigins))
	s.huma = humaecho.NewV4(s.echo, describe(config.Version))
	s.huma.UseMiddleware(s.identify, s.limitOperations)

	s.group("Decisions", "May a host connect, and to what?", s.routeDecisions, s.routeAllowlist, s.routeStatements, s.routeEvents)
	s.group("Servers", "The catalogue, and the origins that it is crawled from.", s.routeServers, s.routeOrigins, s.routeCredentials)
	s.group("Reviews", "The queue, rulings and probes.", s.routeReviews, s.routeProbes)
	s.group("Policy", "Rules for every server at once.", s.routePolicies)
	s.group("Revocations", "What is denied, whatever else is said.", s.routeRevocations)
	s.group("Fleet", "Devices, and what they run.", s.routeFleet, s.routeInventory)
	s.group("Access", "Organisations, tokens and the audit trail.", s.routeAccess, s.routeAudit)
	s.group("Alerts", "Webhooks and their deliveries.", s.routeWebhooks)
	s.group("Publishers", "Submissions and badges.", s.routePublishers)
	s.group("MCP Registry API", "The approved servers, for hosts that read a registry.", s.routeDirectory)
	s.group("Instance", "Health, keys and metrics.", func() { s.routeInstance(config.Metrics) })
	if config.Pages != nil {
		s.limitPages(func() { config.Pages(s.echo, s.huma.OpenAPI()) })
	}
	return s.echo
}

// group adds routes, and puts their operations under one tag.
func (s *server) group(name, description string, routes ...func()) {
	described := s.huma.OpenAPI()
	described.Tags = append(described.Tags, &huma.Tag{Name: name, Description: description})
	described.OnAddOperation = []huma.AddOpFunc{func(_ *huma.OpenAPI, op *huma.Operation) { op.Tags = []string{name} }}
	for _, route := range routes {
		route()
	}
}

// schemaName tells what an index says of a release from where a release stands.
func schemaName(t reflect.Type, hint string) string {
	if t == reflect.TypeFor[card.Release]() || t == reflect.TypeFor[*card.Release]() {
		return "IndexedRelease"
	}
	return huma.DefaultSchemaNamer(t, hint)
}

func describe(version string) huma.Config {
	schemas := huma.NewMapRegistry("#/components/schemas/", schemaName)
	schemas.RegisterTypeAlias(reflect.TypeFor[card.Sources](), reflect.TypeFor[[]string]())
	schemas.RegisterTypeAlias(reflect.TypeFor[jsontext.Value](), reflect.TypeFor[any]())
	schemas.RegisterTypeAlias(reflect.TypeFor[trust.Definitions](), reflect.TypeFor[map[string][]string]())
	format := huma.Format{
		Marshal:   writeJSON,
		Unmarshal: func(data []byte, v any) error { return json.Unmarshal(data, v) },
	}
	return huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI: "3.1.0",
			Info:    &huma.Info{Title: "carded", Version: version, Description: "Trust decisions and revocations for MCP servers."},
			Components: &huma.Components{
				Schemas:         schemas,
				SecuritySchemes: map[string]*huma.SecurityScheme{"bearer": {Type: "http", Scheme: "bearer"}},
			},
			Security: []map[string][]string{{"bearer": {}}},
		},
		OpenAPIPath: "/openapi",
		// The second is what `curl -d` calls its JSON.
		Formats:       map[string]huma.Format{"application/json": format, "json": format, echo.MIMEApplicationForm: format},
		DefaultFormat: "application/json",
		Transformers:  []huma.Transformer{dropSecrets},
	}
}

func writeJSON(w io.Writer, v any) error { return json.MarshalWrite(w, v, jsonout.Options) }
