package api

import (
	"net/http"
	"net/url"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust"
)

func (s *server) routeDecisions() {
	routeInOrg(s, large(post("/v1/orgs/{org}/reports", "report", "Say what a server showed, and get a decision on that")), s.registry.Decisions.Report)

	// Hosts ask this on every connection, so it skips huma's reflection.
	s.echo.GET("/v1/orgs/:org/decision", s.decide)
	op := get("/v1/orgs/{org}/decision", "decide", "Ask whether a host may connect")
	text := &huma.Schema{Type: huma.TypeString}
	op.Parameters = []*huma.Param{
		{Name: "org", In: "path", Required: true, Schema: text},
		{Name: "url", In: "query", Schema: text, Example: "https://mcp.example.com/mcp", Description: "A remote server. Give exactly one of url, package and command."},
		{Name: "package", In: "query", Schema: text, Description: "A package URL."},
		{Name: "command", In: "query", Schema: text, Description: "An argv: a JSON array, a quoted command line, or one parameter for each word."},
		{Name: "env", In: "query", Schema: text, Description: "The name of a variable or key that the host's entry sets. Repeatable, beside any of the others."},
	}
	decision := s.huma.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[trust.Decision](), true, "")
	op.Responses = map[string]*huma.Response{"200": {
		Description: "The decision, also when it is deny.",
		Content:     map[string]*huma.MediaType{echo.MIMEApplicationJSON: {Schema: decision}},
	}}
	s.huma.OpenAPI().AddOperation(&op)
}

func (s *server) decide(c echo.Context) error {
	actor, err := s.authenticate(c.Request())
	if err != nil {
		return err
	}
	question, err := readQuestion(c.Request().URL.RawQuery)
	if err != nil {
		return err
	}
	decision, err := s.registry.Decisions.Decide(actor, c.Param("org"), question)
	if err != nil {
		return err
	}
	return sendAppended(c, decision.AppendJSON)
}

var errBadQuestion = huma.NewError(http.StatusBadRequest, "give exactly one of url, package and command, and percent-encode its value")

// readQuestion refuses any other parameter. It would be the tail of a URL that
// was not encoded, and the answer would be about only the head.
func readQuestion(rawQuery string) (trust.Locator, error) {
	// Nearly every question is one URL, which needs no map.
	if escaped, ok := strings.CutPrefix(rawQuery, "url="); ok && !strings.ContainsAny(escaped, "&;") {
		if endpoint, err := url.QueryUnescape(escaped); err == nil {
			return trust.Locator{Endpoint: endpoint}, nil
		}
	}
	query, err := url.ParseQuery(rawQuery)
	env := strings.Join(query["env"], " ")
	delete(query, "env")
	switch {
	case err != nil || len(query) != 1:
	case env != "" && strings.Contains(query.Get("url"), "?") && strings.Contains(rawQuery, "?"): // env may be the URL's own
	case len(query["url"]) == 1:
		return trust.Locator{Endpoint: query.Get("url"), Env: env}, nil
	case len(query["package"]) == 1:
		return trust.Locator{Package: query.Get("package"), Env: env}, nil
	case len(query["command"]) == 1:
		return trust.Locator{Command: query.Get("command"), Env: env}, nil
	case len(query["command"]) > 1:
		return trust.Locator{Command: launch.Command(query["command"]).String(), Env: env}, nil
	}
	return trust.Locator{}, errBadQuestion
}
