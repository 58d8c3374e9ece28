package browse

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// reportedCoverage returns what an organisation's approval covers, if that is in force
// and has tools that hosts reported. Otherwise it returns nil.
func reportedCoverage(server *trust.Server, org string, now time.Time) *trust.Coverage {
	if baseline := server.Baseline(org); baseline != nil && len(baseline.Coverage.Reported) > 0 && !baseline.Expired(now) {
		return &baseline.Coverage
	}
	return nil
}

// reportedTools returns the tools that an organisation's hosts reported and that it approved.
func reportedTools(server *trust.Server, org string, now time.Time) []card.ToolSummary {
	coverage := reportedCoverage(server, org, now)
	if coverage == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(coverage.Reported), func(tool card.ToolSummary) bool { return !coverage.AllowedTools.Names(tool.Name) })
}

// ReportedTools returns the definitions of the tools that an organisation's hosts reported
// and that it approved. For a server with none it runs no query. An empty org means the
// actor's own.
func (b *Servers) ReportedTools(ctx context.Context, actor access.Actor, org, serverID string) (card.Facts, error) {
	server, err := b.gate.Server(actor, access.Browse, org, serverID)
	if err != nil {
		return nil, err
	}
	org = cmp.Or(org, actor.Home(server))
	coverage := reportedCoverage(server, org, b.view.Now())
	if coverage == nil {
		return nil, nil
	}
	facts, err := b.store.ReportedFacts(ctx, org, serverID, store.ReportApproved)
	return slices.DeleteFunc(facts, func(f card.Fact) bool { return f.Kind != card.KindTool || !coverage.Allows(f) }), err
}
