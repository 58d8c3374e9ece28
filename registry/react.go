package registry

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// update is a server, locked by a transaction, that may need an answer from the
// organisations which know it: an automatic approval, or an alert.
type update struct {
	before, after *trust.Server
	content       card.Server
}

// approver is an organisation whose policy approves by itself.
type approver struct {
	policy  *trust.Policy
	version int
}

// approvers returns the organisations whose policies may approve a server now.
// The view may lag, so the answer is only where to look.
func (r *Registry) approvers(server *trust.Server) map[string]approver {
	if server.Signature.Status != card.Valid {
		return nil
	}
	found := map[string]approver{}
	_ = r.view.read(r.now(), func(s *state) error { // a replica in doubt approves nothing
		for name, org := range s.organizations {
			if policy := s.catalog.Policy(name); server.VisibleTo(name) && policy.TrustsSigner(server) {
				found[name] = approver{policy, org.PolicyVersion}
			}
		}
		return nil
	})
	return found
}

// react gives updated servers what follows from their change, in the transaction
// that stores it.
func (r *Registry) react(ctx context.Context, tx *store.Tx, updates []update) error {
	var known []*trust.Server
	for _, u := range updates {
		if u.before.Number > 0 {
			known = append(known, u.after)
		}
	}
	if err := tx.AttachReviews(ctx, known...); err != nil {
		return err
	}
	for _, u := range updates {
		approvers := r.approvers(u.after)
		orgs := slices.Collect(maps.Keys(approvers))
		for _, consent := range u.after.Consents {
			orgs = append(orgs, consent.Org)
		}
		slices.Sort(orgs)
		for _, org := range slices.Compact(orgs) {
			if err := r.reactFor(ctx, tx, org, u, approvers[org]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Registry) reactFor(ctx context.Context, tx *store.Tx, org string, u update, by approver) error {
	candidate, err := candidateOf(ctx, tx.Queries, org, u.after, u.content)
	if err != nil {
		return err
	}
	if by.policy != nil {
		if approved, err := r.autoApprove(ctx, tx, org, candidate, by); approved || err != nil {
			return err
		}
	}
	if candidate.Consent == nil {
		return nil
	}
	if u.after.Signature.Status == card.Invalid && u.before.Signature.Status != card.Invalid {
		if err := r.announceInvalidSignature(ctx, tx, u.after, candidate.Consent); err != nil {
			return err
		}
	}
	return r.announceGrowth(ctx, tx, u.after, candidate.Consent)
}

// candidateOf holds a server against an organisation's approval of it.
func candidateOf(ctx context.Context, db store.Queries, org string, server *trust.Server, content card.Server) (trust.Candidate, error) {
	candidate := trust.Candidate{Server: server, Facts: content.Facts}
	if consent := server.Consent(org); consent != nil {
		_, approved, err := db.Version(ctx, server.ID, consent.Number)
		if err != nil {
			return candidate, err
		}
		compared := *consent
		compared.Compare(approved, content, server)
		candidate.Consent, candidate.Approved = &compared, approved.Facts
	}
	return candidate, nil
}

// autoApprove approves a version if the organisation's policy does.
func (r *Registry) autoApprove(ctx context.Context, tx *store.Tx, org string, candidate trust.Candidate, by approver) (bool, error) {
	now := r.now()
	var eligible bool
	err := r.view.read(now, func(s *state) error {
		eligible = s.catalog.WithPolicy(org, by.policy).MayAutoApprove(org, candidate.Server, candidate.Consent, now)
		return nil
	})
	if err != nil || !eligible {
		return false, nil //nolint:nilerr // a replica in doubt approves nothing, and the next crawl tries again
	}
	if candidate.Reported, err = tx.ReportedFacts(ctx, org, candidate.Server.ID, store.ReportApproved); err != nil {
		return false, err
	}
	terms, grant, ok := candidate.AutoApproval()
	if !ok {
		return false, nil
	}
	if version, err := tx.HoldPolicy(ctx, org); err != nil || version != by.version {
		return false, err
	}
	signature := candidate.Server.Signature
	note := card.Printable(strings.TrimSpace(fmt.Sprintf("Signed by %s %s", signature.Signer, signature.Ref)))
	tx.ForgetReportedFacts(org, candidate.Server.ID, candidate.Facts, store.ReportPending)
	_, err = r.addReview(tx, Actor{Name: fmt.Sprintf("policy version %d", by.version)}, candidate.Server,
		trust.Approval{Org: org, Outcome: trust.Approved, Terms: terms, Note: note}, grant, nil)
	return true, err
}

// announceGrowth alerts an organisation once to each way in which a server has
// outgrown its approval, however often that is seen.
func (r *Registry) announceGrowth(ctx context.Context, tx *store.Tx, server *trust.Server, consent *trust.Consent) error {
	growth := slices.DeleteFunc(slices.Clone(r.view.policy(consent.Org).Changes(consent, server)), func(c card.Change) bool {
		// An invalid signature is a dropped one too, and has an alert of its own.
		return c.Effect != card.Expands || c.Rule == card.RuleSignatureDropped && server.Signature.Status == card.Invalid
	})
	if len(growth) == 0 {
		return nil
	}
	// A sentence may hold a time or a nonce, so a change is known by its rule and subject.
	hashes := make([]card.Fingerprint, len(growth))
	for i, change := range growth {
		hashes[i] = sha256.Sum256([]byte(string(change.Rule) + " " + change.Subject))
	}
	if isNew, err := tx.NoteGrowth(ctx, consent.ID, hashes, r.now()); err != nil || !isNew {
		return err
	}
	alert := alertAbout(server, fmt.Sprintf("%s has grown since it was approved, and waits for review.", card.Quote(server.Name)))
	alert.Changes, alert.MoreChanges = growth[:min(len(growth), maxAlertChanges)], max(len(growth)-maxAlertChanges, 0)
	return r.alert(ctx, tx, consent.Org, EventServerGrew, alert)
}

// reconsiderBatch is how many servers one transaction holds while a new policy
// looks at them.
const reconsiderBatch = 100

// reconsider lets an organisation's current policy approve what it would have,
// had it been in force at the last crawl.
func (r *Registry) reconsider(ctx context.Context, org string) error {
	var ids []string
	now := r.now()
	err := r.view.scan(ctx, now, 0, func(s *state, server *trust.Server) bool {
		if s.catalog.MayAutoApprove(org, server, server.Consent(org), now) {
			ids = append(ids, server.ID)
		}
		return len(s.catalog.Policy(org).AutoApprove) > 0
	})
	if err != nil || len(ids) == 0 {
		return err
	}
	for batch := range slices.Chunk(ids, reconsiderBatch) {
		err := r.store.Write(ctx, func(tx *store.Tx) error {
			servers, err := tx.LockServers(ctx, batch...)
			updates := make([]update, len(servers))
			for i := 0; i < len(servers) && err == nil; i++ {
				updates[i].before, updates[i].after = servers[i], servers[i]
				_, updates[i].content, err = tx.Version(ctx, servers[i].ID, servers[i].Number)
			}
			if err != nil {
				return err
			}
			return r.react(ctx, tx, updates)
		})
		if err != nil {
			return err
		}
	}
	return r.loadWrite(ctx)
}
