package ingest

import (
	"cmp"
	"context"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/trail"
	"github.com/carded-mcp/carded/store"
)

func countListing(c *v1.ImportCounts, l storedListing) {
	switch {
	case l.before.Number == 0:
		c.ListingsAdded++
	case l.after.Delisted:
		c.ListingsEnded++
	case l.before.Delisted || l.before.Number != l.after.Number || l.before.ListingStatus != l.after.ListingStatus:
		c.ListingsChanged++
	default:
		c.ListingsUnchanged++
	}
}

// Import registers many origins at once, and never the same one twice.
//
// Anyone can write anything in another registry, so an entry's word counts for
// nothing. Its endpoints become origins, which are then asked themselves. What
// cannot be asked, a package or a template, is kept as an unconfirmed listing.
func (o *Origins) Import(ctx context.Context, actor access.Actor, request v1.ImportRequest) (result v1.ImportResult, err error) {
	owner := cmp.Or(request.Org, actor.Org)
	if err := o.gate.Enter(actor, access.Curate, owner); err != nil {
		return result, err
	}
	if len(request.URLs)+len(request.Entries) > v1.MaxImportBatch {
		return result, failure.New(failure.Invalid, "a batch may hold at most %d URLs and entries", v1.MaxImportBatch)
	}
	var batch importBatch
	if len(request.Entries) > 0 {
		source, err := card.ParseAddress(request.Source)
		if err != nil {
			return result, failure.New(failure.Invalid, "source: %v", err)
		}
		batch.source = source.Site() + source.Path
	}
	for i, url := range request.URLs {
		batch.reject(i, batch.addOrigin(url))
	}
	for i, entry := range request.Entries {
		batch.reject(len(request.URLs)+i, batch.addEntry(entry))
	}

	err = o.view.Write(ctx, func(tx *store.Tx) error {
		result = v1.ImportResult{Rejected: batch.rejected}
		origins := make([]store.NewOrigin, len(batch.origins))
		for i, origin := range batch.origins {
			origins[i] = newOrigin(origin, owner, o.view.Now())
		}
		if result.OriginsAdded, err = tx.AddOrigins(ctx, origins); err != nil {
			return err
		}
		result.OriginsKnown = len(origins) - result.OriginsAdded
		stored, err := o.storeListings(ctx, tx, owner, batch.source, batch.listings)
		for _, l := range stored {
			countListing(&result.ImportCounts, l)
		}
		if err != nil || !result.Changed() {
			return err
		}
		return trail.Record(tx, o.view.Now(), actor, trail.Act{Org: owner, Action: "origin.imported", Subject: batch.source}, result.ImportCounts)
	})
	return result, err
}
