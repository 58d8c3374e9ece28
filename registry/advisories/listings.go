package advisories

import (
	"context"
	"maps"
	"slices"

	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/registry/asked"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/trust"
)

// listing is a use that a server makes known.
type listing struct {
	use
	approved bool
}

// listedBy returns the uses in what a server lists now. They are its owner's.
func listedBy(server *trust.Server) (uses []use) {
	for _, pkg := range trust.PackagesOf(server.Launches()...) {
		uses = append(uses, useOf(server.Owner, pkg))
	}
	return uses
}

func listingsOf(server *trust.Server) (all []listing) {
	for _, u := range listedBy(server) {
		all = append(all, listing{use: u})
	}
	for i, baseline := range server.Baselines {
		for _, pkg := range server.Baselines[i].ApprovedPackages() {
			all = append(all, listing{useOf(baseline.Org, pkg), true})
		}
	}
	return all
}

// scan brings the listed uses up to the view.
func (a *Advisories) scan(ctx context.Context) error {
	k, now := &a.known, a.view.Now()
	k.scanning.Lock()
	defer k.scanning.Unlock()
	var edits int64
	err := a.view.Read(now, func(s *view.State) error {
		edits = s.Edits
		return nil
	})
	if err != nil || edits == k.edits {
		return err
	}
	listings, listed := map[*trust.Server][]listing{}, map[use]*trust.Server{}
	err = a.view.Scan(ctx, now, 0, func(_ *view.State, server *trust.Server) bool {
		all, unchanged := k.listings[server]
		if !unchanged {
			all = listingsOf(server)
		}
		for _, l := range all {
			if _, found := listed[l.use]; !found {
				listed[l.use] = nil
			}
			if l.approved && listed[l.use] == nil {
				listed[l.use] = server
			}
		}
		if len(all) > 0 {
			listings[server] = all
		}
		return true
	})
	if err == nil {
		k.setListed(listed)
		k.edits, k.listings = edits, listings
	}
	return err
}

// recallWanted learns what hosts asked of other replicas, or before this one started. It also has
// every record acted on again, which makes up for a replica that stopped halfway.
func (a *Advisories) recallWanted(ctx context.Context) error {
	a.outdated.Store(true)
	orgs, err := a.organizations()
	if err != nil {
		return err
	}
	for _, org := range orgs {
		counts, err := a.store.Asked(ctx, org, a.view.Now())
		if err != nil {
			return err
		}
		for _, count := range counts {
			wanted, _ := asked.Wanted(count.Subject)
			if pkg, err := launch.ParsePackage(wanted.Package); err == nil {
				a.known.want(useOf(org, pkg), false)
			}
		}
	}
	return nil
}

func (a *Advisories) organizations() (names []string, err error) {
	err = a.view.Read(a.view.Now(), func(s *view.State) error {
		names = slices.Sorted(maps.Keys(s.Organizations))
		return nil
	})
	return names, err
}
