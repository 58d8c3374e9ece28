// Package browse reads servers and their histories. It changes nothing.
package browse

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Servers finds and describes servers.
type Servers struct {
	store *store.Store
	view  *view.View
	gate  *access.Gate
}

// New returns the servers in a database.
func New(db *store.Store, v *view.View, gate *access.Gate) *Servers { return &Servers{db, v, gate} }

// Describe presents a server with an organisation's decision on it or, without one, only
// whether it is revoked for all.
// It has the approval's note, so it is for those who curate the organisation.
func Describe(s *view.State, server *trust.Server, org string, now time.Time) v1.Server {
	described := v1.Server{
		ID: server.ID, OriginID: server.OriginID, Origin: server.Origin, Source: server.Source, Summary: server.Summary,
		Confirmed: server.Confirmed, SignedIn: server.SignedIn, SeenAt: server.SeenAt, Delisted: server.Delisted, ListingStatus: server.ListingStatus,
		Flapping: server.Churn.Flapping(), Advisories: s.Catalog.ServerAdvisories(server),
	}
	if watch := server.Watch; watch.Checked {
		described.Watch = &v1.Watch{Follows: watch.Follows, CheckedAt: server.SeenAt}
		if watch.Problem != (card.Problem{}) {
			described.Watch.Problem = &watch.Problem
		}
	}
	if org != view.Everyone {
		decision := s.Catalog.DecideServer(org, server, now)
		described.Decision, described.Reasons, described.Changes = decision.Verdict, decision.Reasons, decision.Changes
		described.MoreChanges = decision.MoreChanges
		if baseline := server.Baseline(org); baseline != nil {
			described.Approval, described.ExportName = &baseline.Ruling, s.Catalog.ExportName(org, server)
		}
		described.ReportedTools = reportedTools(server, org, now)
		described.Releases = releasesOf(s, server, org, now)
		if server.Release != nil {
			described.Upgrade, described.SignerPinned = s.Catalog.Upgrade(org, server, server.Baseline(org), now), s.Catalog.Policy(org).Pins(server.Signature)
		}
	} else if decision := s.Catalog.DecideServer(org, server, now); decision.Has(trust.ReasonRevoked) {
		described.Decision, described.Reasons = decision.Verdict, decision.Reasons[:1]
	}
	return described
}

// describeTo is [Describe] for an actor who may be a host, and then reads no admin's note.
func describeTo(actor access.Actor, s *view.State, server *trust.Server, org string, now time.Time) v1.Server {
	described := Describe(s, server, org, now)
	if described.Approval != nil && !actor.CanCurate(org) {
		approval := *described.Approval
		approval.Note, described.Approval = "", &approval
	}
	return described
}

// Get returns one server. An empty org means the actor's own.
func (b *Servers) Get(actor access.Actor, org, id string) (described v1.Server, err error) {
	now := b.view.Now()
	err = b.view.Read(now, func(s *view.State) error {
		server, err := b.gate.FindServer(s, actor, access.Browse, org, id)
		if err == nil {
			described = describeTo(actor, s, server, cmp.Or(org, actor.Home(server)), now)
		}
		return err
	})
	return described, err
}

// Decisions returns the decision on each of a server's locators, as it is when the policy is
// enforced. An empty org means the actor's own or, for an outsider, only what holds for all.
func (b *Servers) Decisions(actor access.Actor, org, id string) (all map[trust.Locator]trust.Decision, err error) {
	now := b.view.Now()
	err = b.view.Read(now, func(s *view.State) error {
		server, err := b.gate.FindServer(s, actor, access.Browse, org, id)
		if err == nil {
			all = maps.Collect(s.Catalog.DecideLocators(cmp.Or(org, actor.Home(server)), server, now))
		}
		return err
	})
	return all, err
}

// List lists servers, oldest first.
func (b *Servers) List(ctx context.Context, actor access.Actor, filter v1.ServerFilter, page paging.Page) (list v1.ServerList, err error) {
	org, now := cmp.Or(filter.Org, actor.Org), b.view.Now()
	filter.Query = strings.ToLower(strings.TrimSpace(filter.Query))
	var after int64
	err = b.view.Read(now, func(s *view.State) error {
		if err = b.gate.Check(s, actor, access.Browse, org); err == nil {
			after, err = actor.PositionOf(s, page.Cursor)
		}
		return err
	})
	if err != nil {
		return list, err
	}
	err = b.view.Scan(ctx, now, after, func(s *view.State, server *trust.Server) bool {
		if !actor.Sees(server.Owner) || org != view.Everyone && !s.Catalog.IsShown(org, server) || !selects(filter, server) {
			return true
		}
		home := cmp.Or(org, actor.Home(server))
		if filter.Refused && !isRefused(s, server, home, now) {
			return true
		}
		if filter.Query == "" || mentions(server, reportedTools(server, home, now), filter.Query) {
			described := describeTo(actor, s, server, home, now)
			described.Changes, described.MoreChanges = nil, 0
			if filter.Decision == "" || described.Decision == filter.Decision {
				list.Servers = append(list.Servers, described)
			}
		}
		return len(list.Servers) <= page.Size()
	})
	list.Servers, list.NextCursor = paging.Trim(list.Servers, page, func(s v1.Server) string { return s.ID })
	return list, err
}

func isRefused(s *view.State, server *trust.Server, org string, now time.Time) bool {
	if server.Baseline(org) == nil {
		return false
	}
	decision := s.Catalog.DecideServer(org, server, now)
	return decision.Has(trust.ReasonRejected) || decision.Has(trust.ReasonRevoked)
}

// selects applies all of the filter that is the same for every organisation.
func selects(f v1.ServerFilter, s *trust.Server) bool {
	return (s.Delisted == f.OnlyDelisted || s.Delisted && f.Delisted) && (f.OriginID == "" || s.OriginID == f.OriginID) &&
		(f.Signature == "" || s.Signature.Status == f.Signature) && (f.Transport == "" || s.Offers(f.Transport))
}

// mentions reports whether a lower-case query occurs in what people know a server by.
func mentions(s *trust.Server, reported []card.ToolSummary, query string) bool {
	has := func(text string) bool { return card.ContainsFold(text, query) }
	names := func(t card.ToolSummary) bool { return has(t.Name) }
	return s.IsKnownAs(query) || has(s.Description) || slices.ContainsFunc(s.Scopes, has) ||
		slices.ContainsFunc(s.Tools, names) || slices.ContainsFunc(reported, names)
}
