package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/hosts"
)

func connect(r *request) error {
	org, err := r.organization()
	if err != nil {
		return err
	}
	return r.show(connectPage(r, org))
}

// changeBasePath asks first if there is a URL now, even if there was none when the page was drawn.
func changeBasePath(r *request) error {
	org, err := r.organization()
	if err != nil {
		return err
	}
	on := r.field("action") == "on"
	if org.HasBasePath && !r.confirmed() {
		q := question{
			Title: "Turn the registry URL off?", Button: "Turn it off",
			Consequence: "Every host that has the present URL finds no servers there from now on, and may stop those that it runs.",
		}
		if on {
			q.Title, q.Button = "Replace the registry URL?", "Replace it"
		}
		return r.ask(q)
	}
	base, err := r.Registry.Exports.SetBasePath(r.ctx, r.actor, r.org, on)
	if err != nil {
		return err
	}
	if !on {
		return r.done("/connect", "base-path-is-off")
	}
	return r.showOutcome(secretBox("Give hosts this as their MCP registry URL.", base.URL))
}

func downloadExport(r *request) error {
	host := hosts.ByFormat(r.http.Param("format"))
	if host == nil {
		return errGone
	}
	var guarded *hosts.Guarded
	if r.query("guarded") != "" {
		guarded = &hosts.Guarded{Programs: linesOf(r.query("programs")), Names: linesOf(r.query("names"))}
	}
	list, err := r.Registry.Exports.Allowlist(r.ctx, r.actor, r.org, host, guarded)
	if refusal, ok := mistake(err); ok {
		return r.showWith(refusal.Kind.HTTPStatus(), exportPage(r, host, list, refusal.Message))
	} else if err != nil {
		return err
	}
	if r.query("raw") == "" {
		return r.show(exportPage(r, host, list, ""))
	}
	r.http.Response().Header().Set(echo.HeaderContentDisposition, host.Export.Disposition())
	return r.http.Blob(http.StatusOK, host.Syntax.MediaType(), []byte(list.Content))
}

// linesOf returns the lines of a text area that are not blank.
func linesOf(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func setExportName(r *request) error {
	if _, err := r.Registry.Exports.SetName(r.ctx, r.actor, r.org, r.id(), r.field("name")); err != nil {
		return err
	}
	return r.done("/servers/"+url.PathEscape(r.id()), "named")
}

// snippet is a server's entry for one host's configuration.
type snippet struct {
	Host            string
	Direct, Guarded string
}

// snippetsOf uses the server's first URL or command that is not denied, and prefers a current transport.
func snippetsOf(r *request, s serverData) (all []snippet) {
	server := hosts.Entry{Name: cmp.Or(s.ExportName, s.Name)}
	endpoints := slices.DeleteFunc(slices.Clone(s.Endpoints), func(e card.Endpoint) bool { return s.denies(trust.Locator{Endpoint: e.Key()}) })
	commands := slices.DeleteFunc(slices.Clone(s.Commands), func(command string) bool { return s.denies(trust.Locator{Command: command}) })
	switch {
	case s.Delisted:
		return nil
	case len(endpoints) > 0:
		server.Endpoint = endpoints[max(slices.IndexFunc(endpoints, func(e card.Endpoint) bool { return e.Transport == card.TransportStreamable }), 0)]
	case len(commands) > 0:
		server.Command, _ = launch.ParseCommand(commands[0]) // it was written by Command.String
	default:
		return nil
	}
	for _, host := range hosts.All {
		// A host that cannot be given the server safely gets no snippet.
		direct, _ := host.Snippet(server)
		if hasSomeTools(s.Server) {
			direct = "" // only the guard keeps a host to those
		}
		if guarded, _ := host.Snippet(r.guarded(host, server)); direct+guarded != "" {
			all = append(all, snippet{host.Name, direct, guarded})
		}
	}
	return all
}

func exampleGuard(r *request) string {
	server := hosts.Entry{Name: "issues", Endpoint: card.Endpoint{URL: "https://mcp.example.com/mcp"}}
	example, _ := hosts.All[0].Snippet(r.guarded(hosts.All[0], server)) // it is a constant
	return example
}

// guarded returns an entry that works for whoever has enrolled or signed in here. It finds
// carded on the PATH, since a page cannot know where a machine has it.
func (r *request) guarded(host *hosts.Host, server hosts.Entry) hosts.Entry {
	entry := server.Guarded(host, "carded")
	entry.Env = append(entry.Env, hosts.Variable{Name: "CARDED_URL", Value: r.registryURL()})
	return entry
}

func (r *request) registryURL() string {
	return strings.TrimSuffix(r.Registry.SignIns.PageURL("").String(), "/")
}
