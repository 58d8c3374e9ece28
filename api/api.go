// Package api serves the registry over HTTP, and describes itself in OpenAPI.
//
// Handlers only translate: package registry holds the rules, also those on who
// may call what.
package api

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/carded-mcp/carded/card"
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
}

// maxBodyBytes is far above any request that is not a document.
const maxBodyBytes = 1 << 20

type server struct {
	registry *registry.Registry
	log      *slog.Logger
	echo     *echo.Echo
	huma     huma.API
}

// New returns the API's router.
func New(config Config) *echo.Echo {
	s := &server{registry: config.Registry, log: config.Logger, echo: echo.New()}
	s.echo.HTTPErrorHandler = s.writeError
	s.echo.Use(s.observe(config.Metrics), checkSite(config.Hosts, config.CORSOrigins))
	s.huma = humaecho.NewV4(s.echo, describe(config.Version))
	s.huma.UseMiddleware(s.requireToken)

	s.routeInstance(config.Metrics)
	s.routeOrigins()
	s.routeServers()
	s.routeDecisions()
	s.routeRevocations()
	return s.echo
}

func describe(version string) huma.Config {
	schemas := huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)
	schemas.RegisterTypeAlias(reflect.TypeFor[card.Sources](), reflect.TypeFor[[]string]())
	schemas.RegisterTypeAlias(reflect.TypeFor[trust.Tools](), reflect.TypeFor[map[string][]string]())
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
	}
}

var jsonOptions = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))

func writeJSON(w io.Writer, v any) error { return json.MarshalWrite(w, v, jsonOptions) }

// public, as an operation's security, lets it go without a token.
var public = []map[string][]string{{}}

func operation(method, path, id, summary string) huma.Operation {
	return huma.Operation{Method: method, Path: path, OperationID: id, Summary: summary, MaxBodyBytes: maxBodyBytes, RejectUnknownQueryParameters: true}
}

func get(path, id, summary string) huma.Operation {
	return operation(http.MethodGet, path, id, summary)
}

func post(path, id, summary string) huma.Operation {
	return operation(http.MethodPost, path, id, summary)
}

// create is a post that answers 201.
func create(path, id, summary string) huma.Operation {
	op := post(path, id, summary)
	op.DefaultStatus = http.StatusCreated
	return op
}

func withoutToken(op huma.Operation) huma.Operation {
	op.Security = public
	return op
}

// route serves a use case whose result is the JSON body.
func route[In, Out any](s *server, op huma.Operation, call func(context.Context, registry.Actor, *In) (Out, error)) {
	routeResponse(s, op, func(ctx context.Context, actor registry.Actor, in *In) (*struct{ Body Out }, error) {
		body, err := call(ctx, actor, in)
		return &struct{ Body Out }{body}, err
	})
}

// routeResponse serves a use case whose result also sets the status or headers.
func routeResponse[In, Out any](s *server, op huma.Operation, call func(context.Context, registry.Actor, *In) (*Out, error)) {
	huma.Register(s.huma, op, func(ctx context.Context, in *In) (*Out, error) {
		actor, _ := ctx.Value(actorKey{}).(registry.Actor)
		out, err := call(ctx, actor, in)
		if err != nil {
			return nil, s.problem(err, op.Path)
		}
		return out, nil
	})
}

// Paging is the query parameters of every list.
type Paging struct {
	Cursor string `query:"cursor" doc:"The next_cursor of the page before."`
	Limit  int    `query:"limit" minimum:"1" default:"100" doc:"A page has at most 1000 items, whatever is asked."`
}

func (p Paging) page() registry.Page { return registry.Page(p) }

// InOrg is the path parameter of what belongs to one organisation.
type InOrg struct {
	Org string `path:"org"`
}

// ByID is the path parameter of one thing.
type ByID struct {
	ID string `path:"id"`
}

// file is a response that is not ours to encode.
type file struct {
	Status       int
	ContentType  string `header:"Content-Type"`
	ETag         string `header:"ETag"`
	CacheControl string `header:"Cache-Control"`
	Body         []byte
}
