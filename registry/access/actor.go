// Package access alone decides who may do what, and who may know of what.
package access

import (
	"cmp"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Actor is a caller. The zero value is one without a token.
type Actor v1.Caller

// The errors of a caller who is not known.
var (
	ErrNoToken  = failure.New(failure.Unauthenticated, "this needs a token, sent as Authorization: Bearer")
	ErrBadToken = failure.New(failure.Unauthenticated, "the token is unknown, expired or revoked")
)

// Permission is a class of things to do.
type Permission int

// The permissions, from the least.
const (
	// Browse is reading servers and their versions.
	Browse Permission = iota
	// Consult is asking for decisions and lists, and reporting.
	Consult
	// Probe is fetching the candidates to run, and reporting on them. A report can lead to
	// an automatic approval, so hosts have no part in it.
	Probe
	// Maintain is crawling, withdrawing and revoking.
	Maintain
	// Curate is everything else: adding, approving, policy, tokens and alerts.
	Curate
)

// authorize checks that the actor has a permission in an organisation. The
// answer for another's organisation does not tell whether it exists.
func (a Actor) authorize(p Permission, org string) error {
	switch {
	case a.Role == "":
		return ErrNoToken
	case a.Role == v1.Operator:
		return nil
	case a.Role == v1.Publisher && p == Maintain && org == view.Everyone:
		return nil // as far as [Actor.maintains] and [trust.Revocation.IsPublishers] allow
	case a.Role == v1.Publisher:
		return failure.New(failure.Forbidden, "a publisher's token can only crawl, revoke and withdraw its own origin")
	case a.Role == v1.Prober && p != Probe:
		return failure.New(failure.Forbidden, "a probe token can only fetch candidates and report on them")
	case org == view.Everyone:
		return failure.New(failure.Forbidden, "only an operator may do this")
	case org != a.Org:
		return failure.New(failure.Forbidden, "the token is not for this organisation")
	case a.Role == v1.Admin, a.Role == v1.Prober, a.Role == v1.Host && p <= Consult:
		return nil
	case p == Probe:
		return failure.New(failure.Forbidden, "a %s token may not probe; make one with `carded tokens create NAME --role probe`", a.Role)
	}
	return failure.New(failure.Forbidden, "a %s token may not do this", a.Role)
}

// Sees reports whether the actor may know of something with this owner.
func (a Actor) Sees(owner string) bool {
	return a.Role == v1.Operator || owner == view.Everyone || owner == a.Org
}

// Shown returns what the actor may know of a revocation, or nil. A publisher knows an
// address that it revoked itself.
func (a Actor) Shown(r *trust.Revocation) *trust.Revocation {
	if a.Role == v1.Operator || r.Endpoint != "" && r.Publisher != "" && r.Publisher == a.OriginID {
		return r
	}
	return r.ShownTo(a.Org)
}

// seesDecisions reports whether the actor belongs to an organisation, or stands
// above them all.
func (a Actor) seesDecisions() bool { return a.Role == v1.Operator || a.Org != "" }

// maintains reports whether the actor may crawl an origin and read its history.
func (a Actor) maintains(origin store.Origin) bool {
	return a.Sees(origin.Owner) && (a.Role != v1.Publisher || a.OriginID == origin.ID)
}

// MayWithdraw checks an actor who maintains the origin. One that all can see is
// not an organisation's to take away.
func (a Actor) MayWithdraw(origin store.Origin) error { return a.authorize(Maintain, origin.Owner) }

// CanWithdraw is [Actor.MayWithdraw] for a page that offers it.
func (a Actor) CanWithdraw(origin v1.Origin) bool { return a.authorize(Maintain, origin.Owner) == nil }

// MayTakeUp checks an actor who adds an origin that may have been withdrawn. Its
// approvals would count again, so a publisher cannot overrule the operator.
func (a Actor) MayTakeUp(origin store.Origin) error {
	if a.Role == v1.Publisher && v1.Role(origin.WithdrawnBy) == v1.Operator {
		return failure.New(failure.Conflict, "the operator has withdrawn this origin, and only the operator can add it again")
	}
	return a.MayWithdraw(origin)
}

// MayLift checks that a revocation is the actor's own to lift. Whoever breaks into
// a site can prove control of it, so a new token lifts nothing older than itself.
func (a Actor) MayLift(s *view.State, r *trust.Revocation) error {
	if token := s.Tokens[a.TokenID]; a.Role == v1.Publisher && (r.Publisher != a.OriginID || token == nil || r.RevokedAt.Before(token.CreatedAt)) {
		return failure.New(failure.Forbidden, "a publisher can lift only the revocations made with this token; ask the operator")
	}
	return a.authorize(Maintain, r.Org)
}

// ToListRevocations returns the permission by which the actor would list revocations.
func (a Actor) ToListRevocations() Permission {
	if a.Role == v1.Publisher {
		return Maintain
	}
	return Consult
}

// CanOperate checks that the actor may see the instance's internals.
func (a Actor) CanOperate() error { return a.authorize(Curate, view.Everyone) }

// CanCurate reports whether the actor may approve and revoke in an organisation.
func (a Actor) CanCurate(org string) bool { return a.authorize(Curate, org) == nil }

// Home returns the organisation whose decision on a server the actor sees unless
// it names another.
func (a Actor) Home(server *trust.Server) string {
	if !a.seesDecisions() {
		return view.Everyone
	}
	return cmp.Or(a.Org, server.Owner, trust.DefaultOrg)
}

// PositionOf reads a cursor that is a server's id. A position as the cursor would
// let the actor count the servers of others.
func (a Actor) PositionOf(s *view.State, cursor string) (int64, error) {
	if cursor == "" {
		return 0, nil
	}
	last := s.Catalog.Server(cursor)
	if last == nil || !a.Sees(last.Owner) {
		return 0, paging.ErrBadCursor
	}
	return last.Position, nil
}
