package registry

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// RevocationRequest names what to revoke, and why.
type RevocationRequest struct {
	trust.Target
	Reason string `json:"reason" doc:"Shown to hosts. The operator's revocations are public."`
}

// Revoke denies a target for one organisation or, with an empty org, for all.
func (r *Registry) Revoke(ctx context.Context, actor Actor, org string, request RevocationRequest) (*trust.Revocation, error) {
	if err := cmp.Or(r.enter(actor, maintain, org), checkNote("reason", request.Reason, true), r.throttlePublisher(actor)); err != nil {
		return nil, err
	}
	target, err := r.resolveTarget(ctx, actor, org, request.Target)
	if err != nil {
		return nil, err
	}
	reach, err := r.reachOf(ctx, actor, target)
	if err = cmp.Or(err, actor.mayRevoke(target, reach)); err != nil {
		return nil, err
	}
	revocation := trust.Revocation{ID: newID("rev"), Org: org, Publisher: actor.OriginID, Target: target, Reason: request.Reason, RevokedAt: r.now()}
	err = r.write(ctx, func(tx *store.Tx) error {
		if err := r.announceRevocation(ctx, tx, &revocation); err != nil {
			return err
		}
		if err := tx.AddRevocation(ctx, revocation, actor.Name); err != nil {
			return err
		}
		return record(r, tx, actor, act{org, "revocation.added", revocation.ID, request.Reason}, revocation)
	})
	if err != nil {
		return nil, err
	}
	return r.revocation(org, revocation.ID)
}

// announceRevocation alerts the organisations that a revocation holds for. Anyone
// can be a publisher, so a publisher's goes only to those who approved its servers.
func (r *Registry) announceRevocation(ctx context.Context, tx *store.Tx, revocation *trust.Revocation) (err error) {
	orgs := []string{revocation.Org}
	if revocation.Publisher != "" {
		orgs, err = tx.OrgsApproving(ctx, revocation.Publisher)
	}
	for i := 0; i < len(orgs) && err == nil; i++ {
		err = r.alert(ctx, tx, orgs[i], EventRevoked, Alert{Message: revocation.Explanation().Message, Revocation: revocation})
	}
	return err
}

// resolveTarget checks that a target's ids exist, and puts it in canonical form.
func (r *Registry) resolveTarget(ctx context.Context, actor Actor, org string, target trust.Target) (trust.Target, error) {
	if target.ServerID != "" {
		if _, err := r.server(actor, maintain, org, target.ServerID); err != nil {
			return target, err
		}
	}
	if isID("ori", target.Origin) {
		origin, err := r.origin(ctx, actor, target.Origin)
		if err != nil {
			return target, err
		}
		if org != everyone && origin.Owner != everyone && origin.Owner != org {
			return target, noSuch("origin") // the revocation would tell one organisation of another's
		}
		target.Origin = origin.URL
	} else if target.Origin != "" {
		origin, err := crawler.ParseOrigin(target.Origin)
		if err != nil {
			return target, errorf(Invalid, "origin: %v", err)
		}
		target.Origin = origin.URL
	}
	target, err := target.Canonical()
	if err != nil {
		return target, invalid(err)
	}
	return target, nil
}

// Revocation returns one of the revocations that hold for an organisation.
func (r *Registry) Revocation(actor Actor, org, id string) (*trust.Revocation, error) {
	if err := r.enterOrg(actor, consult, org); err != nil {
		return nil, err
	}
	return r.revocation(org, id)
}

// revocation returns a revocation that holds for an organisation.
func (r *Registry) revocation(org, id string) (found *trust.Revocation, err error) {
	err = r.view.read(r.now(), func(s *state) error {
		if found = s.catalog.Revocation(id); found == nil || !found.HoldsFor(org) {
			return noSuch("revocation")
		}
		found = s.disclose(found, org)
		return nil
	})
	return found, err
}

// Lift ends a revocation, and records who did so and why.
func (r *Registry) Lift(ctx context.Context, actor Actor, org, id, reason string) (*trust.Revocation, error) {
	if err := cmp.Or(r.enter(actor, maintain, org), checkNote("reason", reason, true), r.throttlePublisher(actor)); err != nil {
		return nil, err
	}
	revocation, err := r.revocation(org, id)
	if err != nil {
		return nil, err
	}
	if err := r.view.read(r.now(), func(s *state) error { return s.mayLift(actor, revocation) }); err != nil {
		return nil, err
	}
	err = r.write(ctx, func(tx *store.Tx) error {
		if err := tx.LiftRevocation(ctx, id, actor.Name, reason); err != nil {
			return err
		}
		return record(r, tx, actor, act{revocation.Org, "revocation.lifted", id, reason}, revocation.Target)
	})
	if errors.Is(err, store.ErrNotFound) {
		return nil, errorf(Conflict, "the revocation has been lifted already")
	} else if err != nil {
		return nil, err
	}
	return r.revocation(org, id)
}

// RevocationList is a page of revocations, oldest first.
type RevocationList struct {
	Revocations []*trust.Revocation `json:"revocations"`
	NextCursor  string              `json:"next_cursor"`
}

// Revocations lists those that hold for an organisation or, with an empty org,
// for all. It includes the lifted ones on request.
func (r *Registry) Revocations(actor Actor, org string, lifted bool, page Page) (list RevocationList, err error) {
	var all []*trust.Revocation
	err = r.view.read(r.now(), func(s *state) error {
		if err := s.enter(actor, consult, cmp.Or(org, actor.Org)); err != nil {
			return err
		}
		all = s.revocations(org)
		return nil
	})
	if err != nil {
		return list, err
	}
	if page.NewestFirst {
		slices.Reverse(all)
	}
	if page.Cursor != "" {
		last := slices.IndexFunc(all, func(r *trust.Revocation) bool { return r.ID == page.Cursor })
		if last < 0 {
			return list, errBadCursor
		}
		all = all[last+1:]
	}
	all = slices.DeleteFunc(all, func(r *trust.Revocation) bool { return !lifted && !r.LiftedAt.IsZero() })
	list.Revocations, list.NextCursor = trim(all, page, func(r *trust.Revocation) string { return r.ID })
	return list, nil
}
