package revoke

import (
	"cmp"
	"context"
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/trust"
)

// find returns, with all of its reach, a revocation that holds for an organisation and
// that the actor may know of.
func find(s *view.State, actor access.Actor, org, id string) (*trust.Revocation, error) {
	found := s.Catalog.Revocation(id)
	if found == nil || !found.HoldsFor(org) || actor.Shown(found) == nil {
		return nil, failure.NoSuch("revocation")
	}
	return found, nil
}

// List lists those that hold for an organisation or, with an empty org,
// for all. A publisher gets its own. It includes the lifted ones on request.
func (r *Revoker) List(ctx context.Context, actor access.Actor, org string, lifted bool, page paging.Page) (list v1.RevocationList, err error) {
	var all []*trust.Revocation
	err = r.view.Read(r.view.Now(), func(s *view.State) error {
		if err := r.gate.Check(s, actor, actor.ToListRevocations(), cmp.Or(org, actor.Org)); err != nil {
			return err
		}
		all = s.Catalog.Revocations(org)
		return nil
	})
	if err != nil {
		return list, err
	}
	all = slices.DeleteFunc(paging.Map(all, actor.Shown), func(r *trust.Revocation) bool {
		return r == nil || actor.Role == v1.Publisher && r.Publisher != actor.OriginID
	})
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
	if lifted && actor.CanCurate(org) {
		list.Liftings, err = r.trail.Liftings(ctx, actor, org, list.Revocations)
	}
	return list, err
}

// CanLift reports whether a revocation is in force, and the actor's to lift.
func (r *Revoker) CanLift(actor access.Actor, org string, revocation *trust.Revocation) bool {
	_, err := r.liftable(actor, org, revocation.ID)
	return err == nil && revocation.LiftedAt.IsZero()
}
