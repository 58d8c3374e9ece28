package view

import (
	"context"
	"errors"
	"slices"

	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// catalogUpdate is one reading of the catalog's feed with all the slow work done, so that
// the state is locked only to put it in place.
type catalogUpdate struct {
	cursor        store.Cursor
	organizations []compiledOrganization
	servers       []serverUpdate
	advisories    []store.PackageAdvisories
}

type compiledOrganization struct {
	*store.Organization
	policy *trust.Policy
}

// serverUpdate is a server as it now stands.
type serverUpdate struct {
	*trust.Server
	// edited means that the server itself has changed, and not just been seen or ruled on.
	edited bool
	// ruled are the organisations whose baselines were read again.
	ruled []string
}

// serversPerLock keeps a large import from holding up decisions and revocations.
const serversPerLock = 500

func (v *View) loadCatalog(ctx context.Context) error {
	if v.catalog.done == 0 {
		return v.reload(ctx)
	}
	// Only this feed changes the state's servers and organisations, or replaces the
	// state, so it can read those without the lock.
	update, err := v.readCatalog(ctx, v.catalog.cursor, v.state)
	if errors.Is(err, store.ErrNewHistory) {
		return v.reload(ctx)
	} else if err != nil {
		return err
	}
	// An approval must never be in force without the advisories that were stored before it.
	if len(update.advisories) > 0 {
		v.change(func() { v.state.applyAdvisories(update.advisories) })
	}
	for organizations, servers := update.organizations, update.servers; len(organizations)+len(servers) > 0; organizations = nil {
		n := min(len(servers), serversPerLock)
		v.change(func() { v.state.applyCatalog(organizations, servers[:n]) })
		servers = servers[n:]
	}
	if len(update.advisories) > 0 {
		v.change(func() { v.state.touchJudging(update.advisories) })
	}
	v.catalog.cursor = update.cursor
	return nil
}

func (v *View) readCatalog(ctx context.Context, since store.Cursor, state *State) (catalogUpdate, error) {
	changes, err := v.store.CatalogChanges(ctx, since)
	if err != nil {
		return catalogUpdate{}, err
	}
	update := catalogUpdate{cursor: changes.Cursor, servers: serverUpdates(changes, &state.Catalog), advisories: changes.Advisories}
	for _, org := range changes.Organizations {
		update.organizations = append(update.organizations, compiledOrganization{&org, compilePolicy(org)})
	}
	return update, v.compare(ctx, update.servers, changes.Comparisons)
}

// serverUpdates joins what has changed of each server with what has not.
func serverUpdates(changes store.CatalogChanges, known *trust.Catalog) []serverUpdate {
	updates := make([]serverUpdate, 0, len(changes.Servers))
	places := make(map[string]int, len(changes.Servers))
	for i, server := range changes.Servers {
		updates, places[server.ID] = append(updates, serverUpdate{Server: server, edited: true}), i
	}
	// A server that is not among the edited ones was in an earlier reading.
	updateOf := func(id string) *serverUpdate {
		if _, found := places[id]; !found {
			places[id], updates = len(updates), append(updates, serverUpdate{Server: new(*known.Server(id))})
		}
		return &updates[places[id]]
	}
	for _, seen := range changes.Seen {
		server := updateOf(seen.ServerID)
		server.SeenAt, server.Churn = seen.At, seen.Churn
	}
	for id, rulings := range changes.Rulings {
		update := updateOf(id)
		for _, ruling := range rulings {
			update.ruled = append(update.ruled, ruling.Org)
		}
		update.ruled = slices.Compact(slices.Sorted(slices.Values(update.ruled)))
		update.Server = update.WithRulings(update.ruled, rulings)
	}
	for _, update := range updates {
		update.Compact(update.edited, update.ruled)
	}
	return updates
}
