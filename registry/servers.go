package registry

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/trust"
)

// Server is a server at a glance, as one organisation sees it.
type Server struct {
	ID       string `json:"id"`
	OriginID string `json:"origin_id,omitempty"`
	Origin   string `json:"origin,omitempty"`
	Source   string `json:"source,omitempty" doc:"Who listed a server that has no origin."`
	card.Summary
	Confirmed []string  `json:"confirmed_endpoints" doc:"The endpoints that the origin may speak for, in canonical form."`
	SeenAt    time.Time `json:"seen_at" doc:"When the oldest of the server's sources last answered."`
	Delisted  bool      `json:"delisted,omitzero"`
	// Decision, Reasons and Changes are about the server as a whole.
	Decision trust.Verdict   `json:"decision,omitempty"`
	Reasons  []trust.Reason  `json:"reasons,omitempty"`
	Approval *trust.Approval `json:"approval,omitempty" doc:"The organisation's latest approval."`
	Changes  card.Changes    `json:"changes,omitempty" doc:"What changed since the approval. Lists leave it out."`
}

// ReportOf presents a crawl that no registry has stored, so its servers have no ids.
func ReportOf(crawl crawler.Report) Report {
	report := Report{Servers: []Server{}, Problems: crawl.Problems}
	for _, found := range crawl.Servers {
		report.Servers = append(report.Servers, Server{Summary: found.Summary(), Confirmed: append([]string{}, found.Confirmed...), SeenAt: found.SeenAt})
	}
	return report
}

// describe presents a server with an organisation's decision on it, or with none.
func (s *state) describe(server *trust.Server, org string, now time.Time) Server {
	described := Server{
		ID: server.ID, OriginID: server.OriginID, Origin: server.Origin, Source: server.Source, Summary: server.Summary,
		Confirmed: server.Confirmed, SeenAt: server.SeenAt, Delisted: server.Delisted,
	}
	if org != everyone {
		standing := s.catalog.Standing(org, server, now)
		described.Decision, described.Reasons, described.Changes = standing.Verdict, standing.Reasons, standing.Changes
		if consent := server.Consent(org); consent != nil {
			described.Approval = &consent.Approval
		}
	}
	return described
}

// home returns the organisation whose decision on a server the actor sees unless
// it names another.
func (a Actor) home(server *trust.Server) string {
	if !a.seesDecisions() {
		return everyone
	}
	return cmp.Or(a.Org, server.Owner, DefaultOrg)
}

// server returns a server that the actor may see and, if given, the organisation too.
func (s *state) server(actor Actor, p permission, org, id string) (*trust.Server, error) {
	if err := s.enter(actor, p, cmp.Or(org, actor.Org)); err != nil {
		return nil, err
	}
	server := s.catalog.Server(id)
	if server == nil || !actor.sees(server.Owner) || org != everyone && !server.VisibleTo(org) {
		return nil, noSuch("server")
	}
	return server, nil
}

func (r *Registry) server(actor Actor, p permission, org, id string) (server *trust.Server, err error) {
	err = r.view.read(r.now(), func(s *state) error {
		server, err = s.server(actor, p, org, id)
		return err
	})
	return server, err
}

// orgServer is [Registry.server] for an actor who curates one organisation.
func (r *Registry) orgServer(actor Actor, org, id string) (*trust.Server, error) {
	if err := r.enterOrg(actor, curate, org); err != nil {
		return nil, err
	}
	return r.server(actor, curate, org, id)
}

// Server returns one server. An empty org means the actor's own.
func (r *Registry) Server(actor Actor, org, id string) (described Server, err error) {
	now := r.now()
	err = r.view.read(now, func(s *state) error {
		server, err := s.server(actor, browse, org, id)
		if err == nil {
			described = s.describe(server, cmp.Or(org, actor.home(server)), now)
		}
		return err
	})
	return described, err
}

// ServerFilter selects servers. Its zero value selects all that are still listed.
type ServerFilter struct {
	// Org is whose servers and decisions to show; by default the actor's own.
	Org string
	// Query is text to find in a name, description, address, tool or scope.
	Query     string
	Decision  trust.Verdict
	Signature card.SignatureStatus
	// Transport is one that the server must offer; stdio stands for packages and commands.
	Transport string
	OriginID  string
	Delisted  bool
}

// ServerList is a page of servers.
type ServerList struct {
	Servers    []Server `json:"servers"`
	NextCursor string   `json:"next_cursor"`
}

// Servers lists servers, oldest first.
func (r *Registry) Servers(ctx context.Context, actor Actor, filter ServerFilter, page Page) (list ServerList, err error) {
	org, now := cmp.Or(filter.Org, actor.Org), r.now()
	filter.Query = strings.ToLower(strings.TrimSpace(filter.Query))
	var after int64
	err = r.view.read(now, func(s *state) error {
		if err = s.enter(actor, browse, org); err == nil {
			after, err = s.positionOf(actor, page.Cursor)
		}
		return err
	})
	if err != nil {
		return list, err
	}
	err = r.view.scan(ctx, now, after, func(s *state, server *trust.Server) bool {
		if actor.sees(server.Owner) && (org == everyone || server.VisibleTo(org)) && filter.selects(server) {
			described := s.describe(server, cmp.Or(org, actor.home(server)), now)
			if described.Changes = nil; filter.Decision == "" || described.Decision == filter.Decision {
				list.Servers = append(list.Servers, described)
			}
		}
		return len(list.Servers) <= page.size()
	})
	list.Servers, list.NextCursor = trim(list.Servers, page, func(s Server) string { return s.ID })
	return list, err
}

// positionOf reads a cursor that is a server's id. A position would count the
// servers of others.
func (s *state) positionOf(actor Actor, cursor string) (int64, error) {
	if cursor == "" {
		return 0, nil
	}
	last := s.catalog.Server(cursor)
	if last == nil || !actor.sees(last.Owner) {
		return 0, errBadCursor
	}
	return last.Position, nil
}

// selects applies all of the filter that is the same for every organisation.
func (f ServerFilter) selects(s *trust.Server) bool {
	return (f.Delisted || !s.Delisted) && (f.OriginID == "" || s.OriginID == f.OriginID) &&
		(f.Signature == "" || s.Signature.Status == f.Signature) && (f.Transport == "" || s.Offers(f.Transport)) &&
		(f.Query == "" || mentions(s, f.Query))
}

// mentions reports whether a lower-case query occurs in what people know a server by.
func mentions(s *trust.Server, query string) bool {
	has := func(text string) bool { return card.ContainsFold(text, query) }
	return has(s.Name) || has(s.Description) || has(s.Origin) || s.ID == query ||
		slices.ContainsFunc(s.Endpoints, func(e card.Endpoint) bool { return has(e.URL) }) ||
		slices.ContainsFunc(s.Tools, func(t card.ToolSummary) bool { return has(t.Name) }) ||
		slices.ContainsFunc(s.Scopes, has) || slices.ContainsFunc(s.Packages, has) || slices.ContainsFunc(s.Commands, has)
}
