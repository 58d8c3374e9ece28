// Package revoke makes, lifts and lists revocations.
package revoke

import (
	"cmp"
	"context"
	"errors"
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/alert"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/registry/trail"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Revoker manages revocations.
type Revoker struct {
	store  *store.Store
	view   *view.View
	gate   *access.Gate
	alerts *alert.Alerts
}

// New returns a revoker that announces revocations through alerts.
func New(db *store.Store, v *view.View, gate *access.Gate, alerts *alert.Alerts) *Revoker {
	return &Revoker{db, v, gate, alerts}
}

// Revoke denies a target for one organisation or, with an empty org, for all.
func (r *Revoker) Revoke(ctx context.Context, actor access.Actor, org string, request v1.RevocationRequest) (*trust.Revocation, error) {
	if err := cmp.Or(r.gate.Enter(actor, access.Maintain, org), failure.CheckText("reason", request.Reason, true), r.gate.ThrottlePublisher(actor)); err != nil {
		return nil, err
	}
	target, err := r.resolveTarget(ctx, actor, org, request.Target)
	if err != nil {
		return nil, err
	}
	if err := r.gate.MayRevoke(ctx, actor, target); err != nil {
		return nil, err
	}
	revocation := trust.Revocation{ID: ids.New("rev"), Org: org, Publisher: actor.OriginID, Target: target, Reason: request.Reason, RevokedAt: r.view.Now()}
	// Alerts and the trail get the revocation without its launches, which may be private.
	stored, err := r.withLaunches(ctx, actor, revocation)
	if err != nil {
		return nil, err
	}
	err = r.view.WriteUrgently(ctx, func(tx *store.Tx) error {
		if err := r.announceRevocation(ctx, tx, &revocation); err != nil {
			return err
		}
		if err := tx.AddRevocation(ctx, stored, actor.Name); err != nil {
			return err
		}
		return trail.Record(tx, r.view.Now(), actor, trail.Act{Org: org, Action: "revocation.added", Subject: revocation.ID, Note: request.Reason}, revocation)
	})
	if err != nil {
		return nil, err
	}
	return r.revocation(org, revocation.ID)
}

// withLaunches gives the revocation of a server every package and command that it has
// ever listed, so that listing another in their place frees none of them.
func (r *Revoker) withLaunches(ctx context.Context, actor access.Actor, revocation trust.Revocation) (trust.Revocation, error) {
	if revocation.ServerID == "" {
		return revocation, nil
	}
	server, err := r.gate.Server(actor, access.Maintain, revocation.Org, revocation.ServerID)
	if err != nil {
		return revocation, err
	}
	versions, err := r.store.EverLaunched(ctx, server.ID)
	for _, listed := range versions {
		revocation.AddLaunches(server.Owner, listed.Packages, listed.Commands)
	}
	return revocation, err
}

// announceRevocation alerts the organisations that a revocation holds for. Anyone
// can be a publisher, so a publisher's goes only to those who approved its servers.
func (r *Revoker) announceRevocation(ctx context.Context, tx *store.Tx, revocation *trust.Revocation) (err error) {
	orgs := []string{revocation.Org}
	if revocation.Publisher != "" {
		orgs, err = tx.OrgsApproving(ctx, revocation.Publisher)
	}
	for i := 0; i < len(orgs) && err == nil; i++ {
		err = r.alerts.Announce(ctx, tx, orgs[i], v1.EventRevoked, v1.Alert{Message: revocation.Explanation().Message, Revocation: revocation})
	}
	return err
}

// resolveTarget checks that a target's ids exist, and puts it in canonical form.
func (r *Revoker) resolveTarget(ctx context.Context, actor access.Actor, org string, target trust.Target) (trust.Target, error) {
	if target.ServerID != "" {
		if _, err := r.gate.Server(actor, access.Maintain, org, target.ServerID); err != nil {
			return target, err
		}
	}
	if ids.Is("ori", target.Origin) {
		origin, err := r.gate.Origin(ctx, actor, target.Origin)
		if err != nil {
			return target, err
		}
		if org != view.Everyone && origin.Owner != view.Everyone && origin.Owner != org {
			return target, failure.NoSuch("origin") // the revocation would tell one organisation of another's
		}
		target.Origin = origin.URL
	} else if target.Origin != "" {
		origin, err := crawler.ParseOrigin(target.Origin)
		if err != nil {
			return target, failure.New(failure.Invalid, "origin: %v", err)
		}
		target.Origin = origin.URL
	}
	target, err := target.Canonical()
	if err != nil {
		return target, failure.BadInput(err)
	}
	return target, nil
}

// Get returns one of the revocations that hold for an organisation.
func (r *Revoker) Get(actor access.Actor, org, id string) (*trust.Revocation, error) {
	if err := r.gate.EnterOrg(actor, access.Consult, org); err != nil {
		return nil, err
	}
	return r.revocation(org, id)
}

// revocation returns a revocation that holds for an organisation.
func (r *Revoker) revocation(org, id string) (found *trust.Revocation, err error) {
	err = r.view.Read(r.view.Now(), func(s *view.State) error {
		found = s.Catalog.Revocation(id)
		if found == nil || !found.HoldsFor(org) {
			return failure.NoSuch("revocation")
		}
		found = s.Disclose(found, org)
		return nil
	})
	return found, err
}

// Lift ends a revocation, and records who did so and why.
func (r *Revoker) Lift(ctx context.Context, actor access.Actor, org, id, reason string) (*trust.Revocation, error) {
	if err := cmp.Or(r.gate.Enter(actor, access.Maintain, org), failure.CheckText("reason", reason, true), r.gate.ThrottlePublisher(actor)); err != nil {
		return nil, err
	}
	revocation, err := r.revocation(org, id)
	if err != nil {
		return nil, err
	}
	if err := r.view.Read(r.view.Now(), func(s *view.State) error { return actor.MayLift(s, revocation) }); err != nil {
		return nil, err
	}
	err = r.view.WriteUrgently(ctx, func(tx *store.Tx) error {
		if err := tx.LiftRevocation(ctx, id, actor.Name, reason); err != nil {
			return err
		}
		return trail.Record(tx, r.view.Now(), actor, trail.Act{Org: revocation.Org, Action: "revocation.lifted", Subject: id, Note: reason}, revocation.Target)
	})
	if errors.Is(err, store.ErrNotFound) {
		return nil, failure.New(failure.Conflict, "the revocation has been lifted already")
	} else if err != nil {
		return nil, err
	}
	return r.revocation(org, id)
}

// List lists those that hold for an organisation or, with an empty org,
// for all. It includes the lifted ones on request.
func (r *Revoker) List(actor access.Actor, org string, lifted bool, page paging.Page) (list v1.RevocationList, err error) {
	var all []*trust.Revocation
	err = r.view.Read(r.view.Now(), func(s *view.State) error {
		if err := r.gate.Check(s, actor, access.Consult, cmp.Or(org, actor.Org)); err != nil {
			return err
		}
		all = s.Revocations(org)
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
			return list, paging.ErrBadCursor
		}
		all = all[last+1:]
	}
	all = slices.DeleteFunc(all, func(r *trust.Revocation) bool { return !lifted && !r.LiftedAt.IsZero() })
	list.Revocations, list.NextCursor = paging.Trim(all, page, func(r *trust.Revocation) string { return r.ID })
	return list, nil
}
