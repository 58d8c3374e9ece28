package registry

import (
	"context"
	"slices"
	"time"

	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// DryRun is what a draft policy would change.
type DryRun struct {
	// Monitor is the draft's mode. The decisions are as when it is enforced.
	Monitor bool `json:"monitor"`
	Servers int  `json:"servers" doc:"How many servers were judged."`
	Changed int  `json:"changed" doc:"How many decisions would change. At most 1000 are listed."`
	// Changes start with the servers that are allowed now.
	Changes []DecisionChange `json:"changes"`
}

// DecisionChange is one way of reaching a server whose decision would change.
type DecisionChange struct {
	ServerID string `json:"server_id"`
	Name     string `json:"name"`
	trust.Way
	From    trust.Verdict  `json:"from"`
	To      trust.Verdict  `json:"to"`
	Reasons []trust.Reason `json:"reasons"`
}

const maxListedChanges = 1000

// DryRunPolicy checks a draft, and says which decisions it would change. It
// stores nothing.
func (r *Registry) DryRunPolicy(ctx context.Context, actor Actor, org string, text []byte) (run DryRun, err error) {
	if err := r.enterOrg(actor, curate, org); err != nil {
		return run, err
	}
	draft, err := parsePolicy(text)
	if err != nil {
		return run, err
	}
	run.Monitor = draft.Monitor
	now := r.now()
	approvals, err := r.wouldApprove(ctx, org, draft, now)
	if err != nil {
		return run, err
	}

	var losses, others []DecisionChange
	err = r.view.scan(ctx, now, 0, func(s *state, server *trust.Server) bool {
		if !server.VisibleTo(org) || server.Delisted {
			return true
		}
		run.Servers++
		before := map[trust.Way]trust.Verdict{}
		for way, decision := range s.catalog.Standings(org, server, now) {
			before[way] = decision.Verdict
		}
		if consent, ok := approvals[server.ID]; ok {
			server = server.WithConsent(consent)
		}
		for way, after := range s.catalog.WithPolicy(org, draft).Standings(org, server, now) {
			if after.Verdict == before[way] || !server.Counts(org, way) {
				continue
			}
			run.Changed++
			list := &others
			if before[way] == trust.Allow {
				list = &losses
			}
			if len(*list) < maxListedChanges {
				*list = append(*list, DecisionChange{server.ID, server.Name, way, before[way], after.Verdict, after.Reasons})
			}
		}
		return true
	})
	run.Changes = slices.Concat(losses, others[:min(len(others), maxListedChanges-len(losses))])
	return run, err
}

// wouldApprove returns, by server, the approvals that a draft would give by itself.
func (r *Registry) wouldApprove(ctx context.Context, org string, draft *trust.Policy, now time.Time) (map[string]trust.Consent, error) {
	var eligible []*trust.Server
	err := r.view.scan(ctx, now, 0, func(s *state, server *trust.Server) bool {
		if draft.TrustsSigner(server) && s.catalog.WithPolicy(org, draft).MayAutoApprove(org, server, server.Consent(org), now) {
			eligible = append(eligible, server)
		}
		return len(draft.AutoApprove) > 0
	})
	if err != nil {
		return nil, err
	}
	approvals := map[string]trust.Consent{}
	for _, server := range eligible {
		_, content, err := r.store.Version(ctx, server.ID, server.Number)
		if err != nil {
			return nil, err
		}
		candidate, err := candidateOf(ctx, r.store.Queries, org, server, content)
		if err != nil {
			return nil, err
		}
		if candidate.Reported, err = r.store.ReportedFacts(ctx, org, server.ID, store.ReportApproved); err != nil {
			return nil, err
		}
		if terms, grant, ok := candidate.AutoApproval(); ok {
			approvals[server.ID] = trust.Consent{Approval: trust.Approval{Org: org, Number: server.Number, Digest: server.Digest, Terms: terms}, Grant: grant}
		}
	}
	return approvals, nil
}
