package ingest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// listing is a server that no origin stands behind. Nothing about it is
// confirmed, so it affects an organisation's decisions only once approved there.
type listing struct {
	card.Surface
	document  card.Document
	status    trust.ListingStatus
	withdrawn bool
}

// ListedDocument gives what a source said a URL of its own, since it came from none.
func ListedDocument(source string, body []byte) card.Document {
	return card.Document{URL: fmt.Sprintf("%s#%x", source, sha256.Sum256(body)), Body: body}
}

// storedListing is a listing's server before and after it was stored.
// A new one had no number before.
type storedListing struct{ before, after *trust.Server }

// storeListings stores listings from one source, in which a name identifies each.
func (o *Origins) storeListings(ctx context.Context, tx *store.Tx, owner, source string, listings []listing) ([]storedListing, error) {
	last := make(map[string]int, len(listings))
	for i, l := range listings {
		last[l.Name] = i
	}
	known, err := tx.LockListings(ctx, owner, source, slices.Collect(maps.Keys(last)))
	if err != nil {
		return nil, err
	}
	rec, documents := o.recorder(tx), map[string]card.Document{}
	var stored []storedListing
	for i, l := range listings {
		switch old := known[l.Name]; {
		case last[l.Name] != i: // the last word on a name counts
		case !l.withdrawn:
			if old == nil {
				old = &trust.Server{ID: ids.New("srv"), Source: source, Owner: owner}
			}
			stored = append(stored, storedListing{old, rec.record(old, crawler.Found{Surface: l.Surface, SeenAt: o.view.Now()}, l.Summary(), l.status)})
			documents[l.document.URL] = l.document
		case old != nil && !old.Delisted:
			ended := *old
			ended.ListingStatus = l.status
			rec.delist(&ended)
			stored = append(stored, storedListing{old, &ended})
		}
	}
	return stored, rec.finish(ctx, documents)
}
