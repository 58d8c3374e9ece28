package registry

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/store"
)

// MaxImportBatch is the most URLs and entries that one import request may hold.
const MaxImportBatch = 1000

// ImportRequest is a batch of origins, or of another registry's entries.
type ImportRequest struct {
	Org     string            `json:"org,omitempty" doc:"The only organisation to see them; by default the caller's or, for an operator, all."`
	URLs    []string          `json:"urls,omitempty" doc:"Sites, cards or endpoints to register."`
	Source  string            `json:"source,omitempty" doc:"The URL of the registry that the entries come from."`
	Entries []json.RawMessage `json:"entries,omitempty" doc:"Items of its /v0.1/servers, as it gave them."`
}

// ImportCounts counts what an import did.
type ImportCounts struct {
	OriginsAdded      int `json:"origins_added"`
	OriginsKnown      int `json:"origins_known"`
	ListingsAdded     int `json:"listings_added"`
	ListingsChanged   int `json:"listings_changed"`
	ListingsUnchanged int `json:"listings_unchanged"`
	ListingsEnded     int `json:"listings_ended"`
}

// Add counts another batch in.
func (c *ImportCounts) Add(other ImportCounts) {
	c.OriginsAdded += other.OriginsAdded
	c.OriginsKnown += other.OriginsKnown
	c.ListingsAdded += other.ListingsAdded
	c.ListingsChanged += other.ListingsChanged
	c.ListingsUnchanged += other.ListingsUnchanged
	c.ListingsEnded += other.ListingsEnded
}

// Changed reports whether the import made any difference.
func (c *ImportCounts) Changed() bool {
	return c.OriginsAdded+c.ListingsAdded+c.ListingsChanged+c.ListingsEnded > 0
}

func (c *ImportCounts) countListing(l storedListing) {
	switch {
	case l.before.Number == 0:
		c.ListingsAdded++
	case l.after.Delisted:
		c.ListingsEnded++
	case l.before.Delisted || l.before.Number != l.after.Number:
		c.ListingsChanged++
	default:
		c.ListingsUnchanged++
	}
}

// ImportResult is the outcome of one batch.
type ImportResult struct {
	ImportCounts
	// Rejected are the items that could not be read, or only in part. The rest are imported.
	Rejected []Rejection `json:"rejected"`
}

// Rejection is an item of a batch that was left out.
type Rejection struct {
	Index   int    `json:"index" doc:"Its place in the batch: the URLs from 0, and then the entries."`
	Message string `json:"message"`
}

// Import registers many origins at once, and never the same one twice.
//
// Anyone can write anything in another registry, so an entry's word counts for
// nothing. Its endpoints become origins, which are then asked themselves. What
// cannot be asked, a package or a template, is kept as an unconfirmed listing.
func (r *Registry) Import(ctx context.Context, actor Actor, request ImportRequest) (result ImportResult, err error) {
	owner := cmp.Or(request.Org, actor.Org)
	if err := r.enter(actor, curate, owner); err != nil {
		return result, err
	}
	if len(request.URLs)+len(request.Entries) > MaxImportBatch {
		return result, errorf(Invalid, "a batch may hold at most %d URLs and entries", MaxImportBatch)
	}
	var batch importBatch
	if len(request.Entries) > 0 {
		source, err := card.ParseAddress(request.Source)
		if err != nil {
			return result, errorf(Invalid, "source: %v", err)
		}
		batch.source = source.Site() + source.Path
	}
	for i, url := range request.URLs {
		batch.reject(i, batch.addOrigin(url))
	}
	for i, entry := range request.Entries {
		batch.reject(len(request.URLs)+i, batch.addEntry(entry))
	}

	err = r.write(ctx, func(tx *store.Tx) error {
		result = ImportResult{Rejected: batch.rejected}
		origins := make([]store.NewOrigin, len(batch.origins))
		for i, origin := range batch.origins {
			origins[i] = newOrigin(origin, owner, r.now())
		}
		if result.OriginsAdded, err = tx.AddOrigins(ctx, origins); err != nil {
			return err
		}
		result.OriginsKnown = len(origins) - result.OriginsAdded
		stored, err := r.storeListings(ctx, tx, owner, batch.source, batch.listings)
		for _, l := range stored {
			result.countListing(l)
		}
		if err != nil || !result.Changed() {
			return err
		}
		return record(r, tx, actor, act{org: owner, action: "origin.imported", subject: batch.source}, result.ImportCounts)
	})
	return result, err
}
