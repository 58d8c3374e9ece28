package registry

import (
	"context"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// recorder stores what was found about servers, with a new version for each
// whose surface changed.
type recorder struct {
	registry *Registry
	tx       *store.Tx
	versions []store.NewVersion
	updates  []update
}

// record returns the server as it now stands. A new server is one with no number.
func (r *recorder) record(old *trust.Server, found crawler.Server, summary card.Summary) *trust.Server {
	server := *old
	server.State = trust.NewState(found.Server, summary, found.Confirmed)
	server.SeenAt, server.Delisted = found.SeenAt, false
	if server.Digest != old.Digest {
		server.Number++
		r.versions = append(r.versions, store.NewVersion{ServerID: server.ID, Number: server.Number, Digest: server.Digest, Content: found.Server})
	}
	changed := old.Delisted || !server.Equal(old.State)
	// After a long gap the server may have been stale, so hosts must hear of its return.
	if changed || server.SeenAt.Sub(old.SeenAt) > 2*r.registry.config.CrawlInterval {
		r.tx.PutServer(&server)
	} else {
		r.tx.MarkSeen(server.ID, server.SeenAt)
	}
	// An automatic approval that a race with a policy change missed is made up for here.
	if changed || len(r.registry.approvers(&server)) > 0 {
		r.updates = append(r.updates, update{old, &server, found.Server})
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
	r.tx.AddVersions(r.versions, documents)
	return r.registry.react(ctx, r.tx, r.updates)
}
