package revoke

import (
	"context"
	"slices"

	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/trust"
)

var errNotPublishers = failure.New(failure.Forbidden, "a publisher can revoke only its own origin, its servers and their versions, "+
	"and the confirmed endpoints on its own site: to withdraw anything else that it lists, revoke the server")

// draft returns the revocation that the actor would make of a target, with its reach.
func (r *Revoker) draft(ctx context.Context, actor access.Actor, org string, target trust.Target) (*trust.Revocation, error) {
	target, err := r.canonical(ctx, actor, org, target)
	if err != nil {
		return nil, err
	}
	found, err := r.store.Urgent().Histories(ctx, target)
	if err != nil {
		return nil, err
	}
	histories := found[0]
	isNamed := func(h trust.History) bool { return h.ServerID == target.ServerID && mayName(actor, org, h.Owner) }
	if target.ServerID != "" && !slices.ContainsFunc(histories, isNamed) {
		return nil, failure.NoSuch("server")
	}
	made := trust.Revocation{Org: org, Publisher: actor.OriginID, Target: target}
	if site, unlisted := target.UnlistedSite(histories); unlisted && org == view.Everyone {
		if err := r.keepSecret(ctx, &made, site); err != nil {
			return nil, err
		}
	}
	revocation := made.Reach(histories)
	_, private := revocation.IsPrivate()
	revocation.Private = &private
	if revocation.Publisher == "" {
		return revocation, r.view.Read(r.view.Now(), func(s *view.State) error {
			revocation.Borrowed = s.Catalog.Borrowed(revocation, histories)
			return nil
		})
	}
	own, err := r.gate.OriginUrgently(ctx, actor, revocation.Publisher)
	if err == nil && !revocation.IsPublishers(own.URL, histories) {
		return nil, errNotPublishers
	}
	return revocation, err
}

// keepSecret makes private the revocation of an unlisted URL that would give a secret away. A
// key that is no organisation's is told to those whose mirrors would otherwise go on allowing it.
// On a site that nobody lists, those are all that only monitor.
func (r *Revoker) keepSecret(ctx context.Context, made *trust.Revocation, site trust.Target) error {
	onSite, err := r.store.Urgent().Histories(ctx, site)
	if err != nil {
		return err
	}
	neighbours, private := made.SecretKeepers(onSite[0])
	if !private {
		return nil
	}
	made.Neighbours, made.Private = neighbours, &private
	return r.view.Read(r.view.Now(), func(s *view.State) error {
		if len(neighbours) == 0 {
			made.Neighbours = s.Catalog.Approving(made.Endpoint)
		}
		if len(made.Neighbours)+len(onSite[0]) == 0 {
			made.Neighbours = []string{trust.EveryOrg}
		}
		return nil
	})
}

// mayName keeps a revocation from telling one organisation of another's server or origin.
func mayName(actor access.Actor, org, owner string) bool {
	return actor.Sees(owner) && (org == view.Everyone || owner == view.Everyone || owner == org)
}

// canonical puts a target in the form that is stored. An origin's id stands for that
// origin, and any URL for its whole site.
func (r *Revoker) canonical(ctx context.Context, actor access.Actor, org string, target trust.Target) (trust.Target, error) {
	switch {
	case target.ServerID != "" && !ids.Is("srv", target.ServerID):
		return target, failure.NoSuch("server")
	case ids.Is("ori", target.Origin):
		origin, err := r.gate.OriginUrgently(ctx, actor, target.Origin)
		if err != nil {
			return target, err
		}
		if !mayName(actor, org, origin.Owner) {
			return target, failure.NoSuch("origin")
		}
		target.Origin = origin.URL
	case target.Origin != "":
		origin, err := crawler.ParseOrigin(target.Origin)
		if err != nil {
			return target, failure.New(failure.Invalid, "origin: %v", err)
		}
		target.Origin = origin.Site()
	}
	target, err := target.Canonical()
	if err != nil {
		return target, failure.BadInput(err)
	}
	return target, nil
}
