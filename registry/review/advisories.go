package review

import (
	"context"
	"slices"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card/advisory"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/trust"
)

// Advisor looks up the advisories of a server's packages, so that nobody approves malware unawares.
type Advisor interface {
	// Check returns once the view has them. Unless afresh, an earlier look-up will do.
	Check(ctx context.Context, server *trust.Server, afresh bool) error
	// HasChecked reports whether it has them. If not, it calls [Watcher.Reconsider] once it has.
	HasChecked(server *trust.Server) bool
}

// refuseMalware fails for a server that is revoked as malware. The approval would allow nothing
// now, and would come into force unseen if the advisory were withdrawn.
func (r *Reviewer) refuseMalware(ctx context.Context, actor access.Actor, org string, reviewed v1.Reviewed) error {
	server, err := r.gate.CuratedServer(actor, org, reviewed.ServerID)
	if err == nil && server.Digest != reviewed.Digest { // it may have been shown by a replica that is ahead
		if err = r.view.CatchUp(ctx); err == nil {
			server, err = r.gate.CuratedServer(actor, org, reviewed.ServerID)
		}
	}
	if err != nil || server.Digest != reviewed.Digest {
		return err
	}
	if err := r.advisor.Check(ctx, server, true); err != nil {
		return err
	}
	now := r.view.Now()
	return r.view.Read(now, func(s *view.State) error {
		all := s.Catalog.ServerAdvisories(server)
		i := slices.IndexFunc(all, func(a advisory.Advisory) bool { return a.Malware })
		if i < 0 || !s.Catalog.DecideServer(org, server, now).Has(trust.ReasonRevoked) {
			return nil
		}
		return failure.New(failure.Conflict, "it is revoked by the advisory %s. Approve another release or, if the advisory is wrong, lift the revocation first", strings.TrimSuffix(all[i].String(), "."))
	})
}
