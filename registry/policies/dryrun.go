package policies

import (
	"context"
	"iter"
	"slices"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/trust"
)

const maxListedChanges = 1000

// DryRun checks a draft, and says which decisions it would change. It
// stores nothing.
func (p *Policies) DryRun(ctx context.Context, actor access.Actor, org string, text []byte) (run v1.DryRun, err error) {
	if err := p.gate.EnterOrg(actor, access.Curate, org); err != nil {
		return run, err
	}
	draft, err := parsePolicy(text)
	if err != nil {
		return run, err
	}
	run.Monitor = draft.Monitor
	now := p.view.Now()
	approvals, err := p.watcher.WouldApprove(ctx, org, draft, now)
	if err != nil {
		return run, err
	}

	var losses, others []v1.DecisionChange
	err = p.view.Scan(ctx, now, 0, func(s *view.State, server *trust.Server) bool {
		if !server.VisibleTo(org) || server.Delisted {
			return true
		}
		run.Servers++
		before := map[trust.Locator]trust.Verdict{}
		for locator, decision := range decisions(s.Catalog.WithoutHold(), org, server, now) {
			before[locator] = decision.Verdict
		}
		if baseline, ok := approvals[server.ID]; ok {
			server = server.WithBaseline(baseline)
		}
		listed := server.Locators()
		for locator, after := range decisions(s.Catalog.WithoutHold().WithPolicy(org, draft), org, server, now) {
			isListed := slices.Contains(listed, locator)
			if after.Verdict == before[locator] || isListed && !server.Counts(org, locator) {
				continue
			}
			run.Changed++
			list := &others
			if before[locator] == trust.Allow {
				list = &losses
			}
			if len(*list) < maxListedChanges {
				*list = append(*list, v1.DecisionChange{
					ServerID: server.ID, Name: server.Name, Locator: locator, From: before[locator], To: after.Verdict, Reasons: after.Reasons,
				})
			}
		}
		return true
	})
	run.Changes = slices.Concat(losses, others[:min(len(others), maxListedChanges-len(losses))])
	return run, err
}

// decisions yields those on a server's locators, and then on its earlier approved releases.
func decisions(c *trust.Catalog, org string, server *trust.Server, now time.Time) iter.Seq2[trust.Locator, trust.Decision] {
	return func(yield func(trust.Locator, trust.Decision) bool) {
		for _, part := range [...]iter.Seq2[trust.Locator, trust.Decision]{c.DecideLocators(org, server, now), c.DecideEarlier(org, server, now)} {
			for locator, decision := range part {
				if !yield(locator, decision) {
					return
				}
			}
		}
	}
}
