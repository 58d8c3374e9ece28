package trail

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// selection checks a filter, and finds the servers and revocations that it names.
func (t *Trail) selection(ctx context.Context, actor access.Actor, org string, f v1.AuditFilter) (selection store.AuditFilter, err error) {
	if err := cmp.Or(t.gate.Enter(actor, access.Curate, org), failure.CheckText("the filter", f.Action+f.Actor+f.Who+f.Subject+f.About, false)); err != nil {
		return selection, err
	}
	if !f.Until.IsZero() && !f.Since.Before(f.Until) {
		return selection, failure.New(failure.Invalid, "since must be before until")
	}
	selection = store.AuditFilter{
		Org: org, Action: f.Action, Actor: f.Actor, Who: strings.TrimSpace(f.Who), Subject: f.Subject, About: strings.TrimSpace(f.About), Since: f.Since, Until: f.Until,
	}
	if f.Subject+selection.About == "" {
		return selection, nil
	}
	if err := t.view.CatchUpUrgently(ctx); err != nil {
		return selection, err
	}
	now := t.view.Now()
	find := finder{actor: actor, org: org, now: now}
	text := searchText(selection.About)
	err = t.view.Read(now, func(s *view.State) error {
		selection.OrSubjects = find.history(s, s.Catalog.Server(f.Subject))
		selection.OrAbout = find.revocationsOf(s, text)
		return nil
	})
	if err != nil || text == "" {
		return selection, err
	}
	return selection, t.view.Scan(ctx, now, 0, func(s *view.State, server *trust.Server) bool {
		if server.IsKnownAs(text) {
			selection.OrAbout = append(selection.OrAbout, find.history(s, server)...)
		}
		return true
	})
}

// searchText leaves out of an address what the registry does not keep of it.
func searchText(typed string) string {
	if address, err := card.ParseAddress(typed); err == nil && strings.Contains(typed, "://") {
		typed = strings.TrimSuffix(address.Site()+address.Path, "/")
	}
	return strings.ToLower(typed)
}

// finder finds subjects by only what its reader may know.
type finder struct {
	actor access.Actor
	org   string
	now   time.Time
}

// history returns the ids of a server and of its revocations.
func (f finder) history(s *view.State, server *trust.Server) []string {
	if server == nil || !f.actor.Sees(server.Owner) {
		return nil
	}
	subjects := []string{server.ID}
	for _, revocation := range s.Subjects.RevocationsOf(&s.Catalog, f.org, server, f.now) {
		if f.actor.Shown(revocation) != nil {
			subjects = append(subjects, revocation.ID)
		}
	}
	return subjects
}

// revocationsOf returns the ids of those whose target has a text.
func (f finder) revocationsOf(s *view.State, text string) (subjects []string) {
	if text == "" {
		return nil
	}
	for _, revocation := range s.History {
		if shown := f.actor.Shown(revocation); shown != nil && card.ContainsFold(shown.String(), text) {
			subjects = append(subjects, shown.ID)
		}
	}
	return subjects
}

// about names an entry's subject as people know it: a server or revocation as it is now, and
// anything else as it was then.
func about(s *view.State, actor access.Actor, entry v1.AuditEntry) string {
	nameOf := func(serverID string) string {
		if server := s.Catalog.Server(serverID); server != nil && actor.Sees(server.Owner) {
			return server.Name
		}
		return ""
	}
	if revocation := s.Catalog.Revocation(entry.Subject); revocation != nil {
		if shown := actor.Shown(revocation); shown != nil && nameOf(shown.ServerID) != "" {
			return "server " + nameOf(shown.ServerID)
		} else if shown != nil {
			return shown.String()
		}
	}
	var detail struct {
		Name string `json:"name"`
		URL  string `json:"url"`
		Site string `json:"site"`
	}
	_ = json.Unmarshal(entry.Detail, &detail) // one of another shape names nothing
	return cmp.Or(nameOf(entry.Subject), detail.Name, detail.URL, detail.Site, entry.Subject)
}
