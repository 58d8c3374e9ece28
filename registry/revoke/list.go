package revoke

import (
	"cmp"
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
// for all. It includes the lifted ones on request.
func (r *Revoker) List(actor access.Actor, org string, lifted bool, page paging.Page) (list v1.RevocationList, err error) {
	var all []*trust.Revocation
	err = r.view.Read(r.view.Now(), func(s *view.State) error {
		if err := r.gate.Check(s, actor, access.Consult, cmp.Or(org, actor.Org)); err != nil {
			return err
		}
		all = s.Catalog.Revocations(org)
		return nil
	})
	if err != nil {
		return list, err
	}
	all = slices.DeleteFunc(paging.Map(all, actor.Shown), func(r *trust.Revocation) bool { return r == nil })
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
