package policies

import (
	"context"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/trust"
)

// DryRun checks a draft, and says how what hosts get would change. It stores nothing.
func (p *Policies) DryRun(ctx context.Context, actor access.Actor, org string, text []byte, listAll bool) (run v1.DryRun, err error) {
	if err := p.gate.EnterOrg(actor, access.Curate, org); err != nil {
		return run, err
	}
	draft, err := parsePolicy(text)
	if err != nil {
		return run, err
	}
	now := p.view.Now()
	approvals, err := p.watcher.WouldApprove(ctx, org, draft, now)
	if err != nil {
		return run, err
	}
	run.Monitor, run.MonitoredNow = draft.Monitor, p.Monitors(org)
	t := trial{org: org, draft: draft, now: now, real: tally{limit: v1.MaxListedChanges}}
	if listAll {
		t.real.limit = math.MaxInt
	}
	t.ifEnforced = t.real
	err = p.view.Scan(ctx, now, 0, func(s *view.State, server *trust.Server) bool {
		if s.Catalog.IsShown(org, server) && (!server.Delisted || server.Baseline(org) != nil) {
			run.Servers++
			drafted := server
			if baseline, ok := approvals[server.ID]; ok {
				drafted = server.WithBaseline(baseline)
			}
			t.compare(s.Catalog.WithoutHold(), server, drafted)
		}
		return true
	})
	run.DecisionChanges = t.real.result()
	if draft.Monitor {
		run.IfEnforced = t.ifEnforced.result()
	}
	return run, err
}

// trial compares a draft with the policy in force.
type trial struct {
	org              string
	draft            *trust.Policy
	now              time.Time
	real, ifEnforced tally
}

// compare takes a server as it is, and with the approval that the draft would give it by itself.
func (t *trial) compare(present *trust.Catalog, server, drafted *trust.Server) {
	future := present.WithPolicy(t.org, t.draft)
	earlier := maps.Collect(decisions(present, t.org, server, t.now))
	listed := server.Locators()
	for locator, after := range decisions(future, t.org, drafted, t.now) {
		before := earlier[locator]
		if slices.Contains(listed, locator) && !drafted.Counts(t.org, locator) {
			t.compareUnknown(present, future, server, locator)
			continue
		}
		t.real.add(server, locator, present.Soften(t.org, before), future.Soften(t.org, after))
		t.ifEnforced.add(server, locator, before, after)
	}
}

// compareUnknown is for a listing that affects no decision. Unless another speaks for its
// locator, hosts get the answer for an unknown server, which only the mode changes.
func (t *trial) compareUnknown(present, future *trust.Catalog, server *trust.Server, locator trust.Locator) {
	if present.Policy(t.org).Monitor == t.draft.Monitor {
		return
	}
	if question, err := locator.Question(); err == nil {
		if before := present.Decide(t.org, question, t.now); before.ServerID == "" {
			t.real.add(server, locator, before, future.Decide(t.org, question, t.now))
		}
	}
}

// tally counts changes, and keeps the first up to a limit.
type tally struct {
	limit, count   int
	losses, others []v1.DecisionChange
}

func (t *tally) add(server *trust.Server, locator trust.Locator, before, after trust.Decision) {
	if before.Verdict == after.Verdict {
		return
	}
	t.count++
	list := &t.others
	if before.Verdict == trust.Allow {
		list = &t.losses
	}
	if len(*list) < t.limit {
		*list = append(*list, v1.DecisionChange{ServerID: server.ID, Name: server.Name, Locator: locator, From: before.Verdict, To: after.Verdict, Reasons: after.Reasons})
	}
}

func (t *tally) result() v1.DecisionChanges {
	return v1.DecisionChanges{Changed: t.count, Changes: slices.Concat(t.losses, t.others[:min(len(t.others), t.limit-len(t.losses))])}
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
