package inventory

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// List returns a page of an organisation's sightings.
func (inv *Inventory) List(ctx context.Context, actor access.Actor, org string, filter v1.InventoryFilter, page paging.Page) (list v1.SightingList, err error) {
	selection, err := inv.selection(ctx, actor, org, filter)
	if err != nil {
		return list, err
	}
	after, err := placeOf(page.Cursor)
	if err != nil {
		return list, err
	}
	rows, err := inv.store.Sightings(ctx, selection, after, page.Size()+1)
	if err != nil {
		return list, err
	}
	rows, list.NextCursor = paging.Trim(rows, page, func(s store.Sighting) string { return cursorOf(place(s)) })
	list.Sightings, err = inv.describe(rows)
	return list, err
}

// selection admits the actor, and puts a filter in the store's terms.
func (inv *Inventory) selection(ctx context.Context, actor access.Actor, org string, f v1.InventoryFilter) (s store.SightingFilter, err error) {
	if err := inv.gate.EnterOrg(actor, access.Curate, org); err != nil {
		return s, err
	}
	for _, text := range []*string{&f.Server, &f.Release, &f.Person, &f.Device, &f.Host} {
		*text = strings.TrimSpace(*text)
		if err := failure.CheckText("filter", *text, false); err != nil {
			return s, err
		}
	}
	s = store.SightingFilter{Org: org, Release: f.Release, Person: f.Person, Device: f.Device, Host: f.Host, State: string(f.State), Since: later(f.Since, inv.horizon())}
	switch overdue := inv.view.Now().Add(-silence); {
	case f.State == v1.SightingRunning:
		s.Since = later(s.Since, overdue)
	case f.State == v1.SightingSilent:
		s.State, s.Before = string(v1.SightingRunning), overdue
	case f.State != "" && !slices.Contains(v1.SightingStates(), f.State):
		return s, failure.New(failure.Invalid, "the state is none of %v", v1.SightingStates())
	}
	switch f.Guarded {
	case "":
	case "yes", "no":
		s.Guarded = new(f.Guarded == "yes")
	default:
		return s, failure.New(failure.Invalid, "guarded is yes or no")
	}
	if f.Server == "" {
		return s, nil
	}
	s.Subjects = []string{}
	part := strings.ToLower(f.Server)
	err = inv.view.Scan(ctx, inv.view.Now(), 0, func(_ *view.State, server *trust.Server) bool {
		if server.VisibleTo(org) && (server.ID == f.Server || strings.Contains(strings.ToLower(server.Name), part)) {
			s.Subjects = append(s.Subjects, subjectsOf(server)...)
		}
		return true
	})
	return s, err
}

// subjectsOf returns a server's id, and the releases under which it was seen before it was known.
func subjectsOf(server *trust.Server) []string {
	subjects := []string{server.ID}
	for _, locator := range server.Locators() {
		if use := (trust.Use{Locator: locator}).Concealed(); use.Endpoint+use.Package != "" {
			subjects = append(subjects, use.String())
		}
	}
	return subjects
}

func (inv *Inventory) describe(rows []store.Sighting) (all []v1.Sighting, err error) {
	now := inv.view.Now()
	err = inv.view.Read(now, func(state *view.State) error {
		all = paging.Map(rows, func(s store.Sighting) v1.Sighting {
			described := v1.Sighting{
				ID: s.ID, Witness: v1.Witness(s.Witness), Host: s.Host, Use: s.Use, State: v1.SightingState(s.State), Guarded: s.Guarded, Monitored: s.Monitored,
				FirstSeen: s.FirstSeen, LastSeen: s.LastSeen, LastRan: s.LastRan, EndedAt: s.EndedAt, CutAt: s.CutAt,
			}
			if described.State == v1.SightingRunning && now.Sub(s.LastSeen) > silence {
				described.State = v1.SightingSilent
			}
			if server := state.Catalog.Server(s.ServerID); server != nil && server.VisibleTo(s.Org) {
				described.ServerName = server.Name
			}
			return described
		})
		return nil
	})
	return all, err
}

func place(s store.Sighting) store.SightingPlace {
	return store.SightingPlace{Device: s.Device, Release: s.String(), ID: s.ID}
}

func cursorOf(p store.SightingPlace) string {
	return base64.RawURLEncoding.EncodeToString([]byte(p.Device + "\x00" + p.Release + "\x00" + p.ID))
}

func placeOf(cursor string) (store.SightingPlace, error) {
	if cursor == "" {
		return store.SightingPlace{}, nil
	}
	text, err := base64.RawURLEncoding.DecodeString(cursor)
	parts := strings.Split(string(text), "\x00")
	if cmp.Or(err, failure.CheckText("", strings.Join(parts, " "), true)) != nil || len(parts) != 3 {
		return store.SightingPlace{}, paging.ErrBadCursor
	}
	return store.SightingPlace{Device: parts[0], Release: parts[1], ID: parts[2]}, nil
}
