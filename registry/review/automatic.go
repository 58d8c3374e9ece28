package review

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// approver is an organisation whose policy approves by itself.
type approver struct {
	policy  *trust.Policy
	version int
}

// approvers returns the organisations whose policies may approve a server now.
// The view may lag, so the answer is only where to look.
func (w *Watcher) approvers(server *trust.Server) map[string]approver {
	if server.Signature.Status != card.Valid {
		return nil
	}
	found := map[string]approver{}
	_ = w.view.Read(w.view.Now(), func(s *view.State) error { // a replica in doubt approves nothing
		for name, org := range s.Organizations {
			if policy := s.Catalog.Policy(name); server.VisibleTo(name) && policy.TrustsSigner(server) {
				found[name] = approver{policy, org.PolicyVersion}
			}
		}
		return nil
	})
	return found
}

// MightApprove reports whether some organisation's policy trusts the server's signer.
func (w *Watcher) MightApprove(server *trust.Server) bool { return len(w.approvers(server)) > 0 }

// autoApprove approves a version if the organisation's policy does.
func (w *Watcher) autoApprove(ctx context.Context, tx *store.Tx, org string, candidate trust.Candidate, by approver) (bool, error) {
	// This comes first: once it holds, the view has the advisories that the policy goes by.
	if !w.advisor.HasChecked(candidate.Server) {
		return false, nil
	}
	now := w.view.Now()
	var eligible bool
	err := w.view.Read(now, func(s *view.State) error {
		eligible = s.Catalog.WithPolicy(org, by.policy).MayAutoApprove(org, candidate.Server, candidate.Baseline, now)
		return nil
	})
	if err != nil || !eligible {
		return false, nil //nolint:nilerr // a replica in doubt approves nothing, and the next crawl tries again
	}
	if candidate.Reported, err = tx.ReportedFacts(ctx, org, candidate.Server.ID, store.ReportApproved); err != nil {
		return false, err
	}
	terms, coverage, ok := candidate.AutoApproval(now)
	if !ok {
		return false, nil
	}
	if version, err := tx.HoldPolicy(ctx, org); err != nil || version != by.version {
		return false, err
	}
	signature := candidate.Server.Signature
	note := card.Printable(strings.TrimSpace(fmt.Sprintf("Signed by %s %s", signature.Signer, signature.Ref)))
	if release := candidate.Server.Release; release != nil {
		note += ", for " + card.Printable(release.Package)
	}
	tx.ForgetReportedFacts(org, candidate.Server.ID, candidate.Facts, store.ReportPending)
	_, err = addRuling(tx, access.Actor{Name: fmt.Sprintf("policy version %d", by.version)}, candidate.Server,
		trust.Ruling{ID: ids.New("apr"), Org: org, Outcome: trust.Approved, Terms: terms, At: now, Note: note}, effect{coverage: coverage})
	return true, err
}

// reconsiderBatch is how many servers one transaction holds while a new policy
// looks at them.
const reconsiderBatch = 100

// Reconsider lets an organisation's current policy approve what it would have,
// had it been in force at the last crawl.
func (w *Watcher) Reconsider(ctx context.Context, org string) error {
	var serverIDs []string
	now := w.view.Now()
	err := w.view.Scan(ctx, now, 0, func(s *view.State, server *trust.Server) bool {
		// A release that is still too young needs a check for when it is not.
		if baseline := server.Baseline(org); s.Catalog.MayAutoApprove(org, server, baseline, now) || s.Catalog.Upgrade(org, server, baseline, now).Automatic {
			serverIDs = append(serverIDs, server.ID)
		}
		return len(s.Catalog.Policy(org).AutoApprove) > 0
	})
	if err != nil || len(serverIDs) == 0 {
		return err
	}
	for batch := range slices.Chunk(serverIDs, reconsiderBatch) {
		err := w.store.Write(ctx, func(tx *store.Tx) error {
			servers, err := tx.LockServers(ctx, batch...)
			updates := make([]Update, len(servers))
			for i := 0; i < len(servers) && err == nil; i++ {
				updates[i].Before, updates[i].After = servers[i], servers[i]
				_, updates[i].Surface, err = tx.Version(ctx, servers[i].ID, servers[i].Number)
			}
			if err != nil {
				return err
			}
			return w.React(ctx, tx, updates)
		})
		if err != nil {
			return err
		}
	}
	return w.view.LoadWrite(ctx)
}

// WouldApprove returns, by server, the approvals that a draft would give by itself.
func (w *Watcher) WouldApprove(ctx context.Context, org string, draft *trust.Policy, now time.Time) (map[string]trust.Baseline, error) {
	var eligible []*trust.Server
	err := w.view.Scan(ctx, now, 0, func(s *view.State, server *trust.Server) bool {
		if draft.TrustsSigner(server) && s.Catalog.WithPolicy(org, draft).MayAutoApprove(org, server, server.Baseline(org), now) {
			eligible = append(eligible, server)
		}
		return len(draft.AutoApprove) > 0
	})
	if err != nil {
		return nil, err
	}
	approvals := map[string]trust.Baseline{}
	for _, server := range eligible {
		_, content, err := w.store.Version(ctx, server.ID, server.Number)
		if err != nil {
			return nil, err
		}
		candidate, err := newCandidates(w.store.Queries, server, content).of(ctx, org)
		if err != nil {
			return nil, err
		}
		if candidate.Reported, err = w.store.ReportedFacts(ctx, org, server.ID, store.ReportApproved); err != nil {
			return nil, err
		}
		if terms, coverage, ok := candidate.AutoApproval(now); ok {
			approvals[server.ID] = trust.Baseline{Ruling: trust.Ruling{Org: org, Number: server.Number, Digest: server.Digest, Terms: terms}, Coverage: coverage}
		}
	}
	return approvals, nil
}
