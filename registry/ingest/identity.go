package ingest

import (
	"context"
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// identify returns, for each server that a crawl found, the known one that it is, or a new one.
// A revoked server keeps its id through any edit and through a restore, and so stays revoked.
func identify(ctx context.Context, tx *store.Tx, origin store.Origin, known []*trust.Server, found []card.Summary) ([]*trust.Server, error) {
	pairs := card.Pair(paging.Map(known, func(s *trust.Server) card.Summary { return s.Summary }), found)
	var lost []trust.History
	if slices.Contains(pairs, -1) {
		revoked, err := tx.RevokedServers(ctx, origin.ID)
		if err != nil {
			return nil, err
		}
		trust.Successors(pairs, known, revoked)
		if lost, err = tx.LostRevokedServers(ctx); err != nil {
			return nil, err
		}
	}
	servers := make([]*trust.Server, len(found))
	for i, match := range pairs {
		if match >= 0 {
			servers[i] = known[match]
			continue
		}
		id := ids.New("srv")
		if j := slices.IndexFunc(lost, func(h trust.History) bool { return h.IsFoundAgain(origin.URL, origin.Owner, found[i], len(found) == 1) }); j >= 0 {
			id = lost[j].ServerID
			lost = slices.DeleteFunc(lost, func(h trust.History) bool { return h.ServerID == id })
		}
		servers[i] = &trust.Server{ID: id, OriginID: origin.ID, Owner: origin.Owner}
	}
	return servers, nil
}
