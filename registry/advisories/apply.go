package advisories

import (
	"cmp"
	"context"
	"maps"
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card/advisory"
	"github.com/carded-mcp/carded/registry/alert"
	"github.com/carded-mcp/carded/store"
)

// How many packages are looked for in one query, and acted on in one transaction.
const (
	namesPerQuery       = 1000
	namesPerTransaction = 20
)

// actOnNews applies the stored records to the new uses or, if records have changed, to every package.
func (a *Advisories) actOnNews(ctx context.Context) error {
	if err := a.scan(ctx); err != nil {
		return err
	}
	if !a.outdated.Swap(false) {
		return a.apply(ctx, namesOf(a.known.short(applied)))
	}
	// A package that is no longer known may still have a revocation to lift.
	names, err := a.store.PackagesWithAdvisories(ctx)
	if err == nil {
		err = a.apply(ctx, slices.Compact(slices.Sorted(slices.Values(append(names, a.known.names()...)))))
	}
	if err != nil {
		a.outdated.Store(true)
	}
	return err
}

// apply makes the revocations, the advisories in the view and the alerts of some packages agree with
// the stored records. It returns once this replica decides by them.
func (a *Advisories) apply(ctx context.Context, names []string) error {
	for batch := range slices.Chunk(names, namesPerQuery) {
		uses := map[string]map[use]grounds{}
		for _, name := range batch {
			uses[name] = a.known.of(name)
		}
		advised, err := a.store.AdvisedPackages(ctx, batch)
		if err != nil {
			return err
		}
		for some := range slices.Chunk(advised, namesPerTransaction) {
			if err := a.view.Write(ctx, func(tx *store.Tx) error { return a.applyIn(ctx, tx, some, uses) }); err != nil {
				return err
			}
		}
		for _, done := range uses {
			a.known.advance(done, applied)
		}
	}
	return nil
}

func (a *Advisories) applyIn(ctx context.Context, tx *store.Tx, names []string, uses map[string]map[use]grounds) error {
	if err := tx.LockAdvisories(ctx); err != nil {
		return err
	}
	records, err := tx.AdvisoryRecords(ctx, names)
	if err != nil {
		return err
	}
	lists := map[string]advisory.List{}
	for name, naming := range byPackage(records) {
		for _, record := range naming {
			lists[name] = append(lists[name], advisory.Entry{Advisory: record.Advisory, Affected: record.Packages[name]})
		}
	}
	made, err := tx.AutomaticRevocationsOf(ctx, causePrefix, names)
	if err != nil {
		return err
	}
	for _, name := range names {
		tx.PutPackageAdvisories(name, lists[name])
		if err := a.revokeMalware(ctx, tx, planFor(name, lists[name], uses[name], made)); err != nil {
			return err
		}
		if err := a.announce(ctx, tx, lists[name], uses[name]); err != nil {
			return err
		}
	}
	return nil
}

// announce alerts each organisation once to each advisory of a release that it approved.
// Malware has the alert of its revocation.
func (a *Advisories) announce(ctx context.Context, tx *store.Tx, list advisory.List, uses map[use]grounds) error {
	for _, u := range slices.SortedFunc(maps.Keys(uses), use.compare) {
		server := uses[u].approved
		if server == nil || u.pkg.Version != "" && server.Baseline(u.org).Coverage.IsRetired(u.pkg, a.view.Now()) {
			continue
		}
		var news []advisory.Advisory
		for _, found := range list.Of(u.pkg) {
			if found.Malware {
				continue
			}
			isNews, err := tx.NoteAdvisoryAlert(ctx, u.org, u.pkg.String(), found.Names())
			if err != nil {
				return err
			}
			if isNews {
				news = append(news, found)
			}
		}
		if len(news) == 0 {
			continue
		}
		if err := a.alerts.Announce(ctx, tx, u.org, v1.EventAdvisory, alert.Advisories(server, u.pkg, news)); err != nil {
			return err
		}
	}
	return nil
}

// compare puts everyone's uses first.
func (u use) compare(other use) int {
	return cmp.Or(cmp.Compare(u.org, other.org), cmp.Compare(u.pkg.Version, other.pkg.Version))
}
