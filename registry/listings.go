package registry

import (
	"context"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// recorder stores what was found about servers, with a new version for each
// whose surface changed.
type recorder struct {
	tx       *store.Tx
	versions []store.NewVersion
}

// record returns the server as it now stands. A new server is one with no number.
func (r *recorder) record(old *trust.Server, found crawler.Server, summary card.Summary) *trust.Server {
	server := *old
	server.State = trust.State{Summary: summary, Signatures: found.Signatures, Confirmed: found.Confirmed}
	server.SeenAt, server.Delisted = found.SeenAt, false
	if server.Digest != old.Digest {
		server.Number++
		r.versions = append(r.versions, store.NewVersion{ServerID: server.ID, Number: server.Number, Digest: server.Digest, Content: found.Server})
	}
	if old.Delisted || !server.Equal(old.State) {
		r.tx.PutServer(&server)
	} else {
		r.tx.MarkSeen(server.ID, server.SeenAt)
	}
	return &server
}

func (r *recorder) delist(server *trust.Server) {
	if !server.Delisted {
		server.Delisted = true
		r.tx.PutServer(server)
	}
}

func (r *recorder) finish(documents map[string]card.Document) {
	r.tx.AddVersions(r.versions, documents)
}

// listing is a server that no origin stands behind. Nothing about it is
// confirmed, so it affects an organisation's decisions only once approved there.
type listing struct {
	card.Server
	document  card.Document
	withdrawn bool
}

// storedListing is a listing's server before and after it was stored.
type storedListing struct{ before, after *trust.Server }

// storeListings stores listings from one source, in which a name identifies each.
func storeListings(ctx context.Context, tx *store.Tx, owner, source string, listings []listing, now time.Time) ([]storedListing, error) {
	names := make([]string, len(listings))
	for i, l := range listings {
		names[i] = l.Name
	}
	known, err := tx.LockListings(ctx, owner, source, names)
	if err != nil {
		return nil, err
	}
	rec, documents := recorder{tx: tx}, map[string]card.Document{}
	var stored []storedListing
	for _, l := range listings {
		old := known[l.Name]
		if l.withdrawn {
			if old != nil {
				rec.delist(old)
			}
			continue
		}
		if old == nil {
			old = &trust.Server{ID: newID("srv"), Source: source, Owner: owner}
		}
		known[l.Name] = rec.record(old, crawler.Server{Server: l.Server, SeenAt: now}, l.Summary())
		stored, documents[l.document.URL] = append(stored, storedListing{old, known[l.Name]}), l.document
	}
	rec.finish(documents)
	return stored, nil
}
