package ingest

import (
	"context"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/registry/review"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// recorder stores what was found about servers, with a new version for each
// whose surface changed.
type recorder struct {
	watcher  *review.Watcher
	interval time.Duration
	tx       *store.Tx
	versions []store.NewVersion
	updates  []review.Update
}

func (o *Origins) recorder(tx *store.Tx) *recorder {
	return &recorder{watcher: o.watcher, interval: o.config.Interval, tx: tx}
}

// record returns the server as it now stands. A new server is one with no number.
func (r *recorder) record(old *trust.Server, found crawler.Found, summary card.Summary, status trust.ListingStatus) *trust.Server {
	server := *old
	server.State = trust.NewState(found.Surface, summary, found.Confirmed)
	server.SeenAt, server.SignedIn, server.Delisted, server.ListingStatus = found.SeenAt, found.SignedIn, false, status
	if old.OriginID != "" && old.Number > 0 {
		server.Churn = old.Churn.After(server.Digest != old.Digest)
	}
	if server.Digest != old.Digest {
		server.Number++
		r.versions = append(r.versions, store.NewVersion{ServerID: server.ID, Number: server.Number, Digest: server.Digest, Content: found.Surface})
	}
	if server.SeenAt.After(old.OutdatedAt) {
		server.OutdatedAt = time.Time{}
	}
	changed := old.Delisted || !server.Equal(old.State) || !server.OutdatedAt.Equal(old.OutdatedAt)
	// After a long gap the server may have been stale, so hosts must hear of its return.
	if changed || server.SeenAt.Sub(old.SeenAt) > 2*r.interval {
		r.tx.PutServer(&server)
	} else {
		r.tx.MarkSeen(store.Seen{ServerID: server.ID, At: server.SeenAt, Churn: server.Churn})
	}
	// An automatic approval that a race with a policy change missed is made up for here.
	if changed || r.watcher.MightApprove(&server) {
		r.updates = append(r.updates, review.Update{Before: old, After: &server, Surface: found.Surface})
	}
	return &server
}

func (r *recorder) delist(server *trust.Server) {
	if !server.Delisted {
		server.Delisted = true
		r.tx.PutServer(server)
	}
}

// finish stores the new versions with their documents, and what follows from them.
func (r *recorder) finish(ctx context.Context, documents map[string]card.Document) error {
	if err := r.tx.AddVersions(r.versions, documents); err != nil {
		return err
	}
	r.tx.ThinBehind(r.versions)
	return r.watcher.React(ctx, r.tx, r.updates)
}
