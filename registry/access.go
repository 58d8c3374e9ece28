package registry

// This file alone decides who may do what.

import (
	"maps"

	"github.com/carded-mcp/carded/trust"
)

// Role is what a caller is to the registry.
type Role string

// The roles.
const (
	// Operator runs the instance, and may act in every organisation.
	Operator Role = "operator"
	// Admin curates one organisation.
	Admin Role = "admin"
	// Host asks for one organisation's decisions, and reports what it sees.
	Host Role = "host"
	// Publisher has proved control of one origin.
	Publisher Role = "publisher"
)

// Actor is a caller. The zero value is one without a token.
type Actor struct {
	// Name and TokenID go into the record of what the actor does.
	Name    string `json:"name"`
	TokenID string `json:"token_id"`
	Role    Role   `json:"role"`
	// Org is set for an admin or host, and OriginID for a publisher.
	Org      string `json:"org,omitempty"`
	OriginID string `json:"origin_id,omitempty"`
}

// permission is a class of use cases.
type permission int

const (
	// browse is reading servers and their versions.
	browse permission = iota
	// consult is asking for decisions and lists, and reporting.
	consult
	// maintain is crawling, withdrawing and revoking.
	maintain
	// curate is everything else: adding, approving, policy, tokens and alerts.
	curate
)

// everyone stands in place of an organisation for what concerns the instance.
const everyone = ""

var errNoToken = errorf(Unauthenticated, "this needs a token, sent as Authorization: Bearer")

// authorize checks that the actor has a permission in an organisation. The
// answer for another's organisation does not tell whether it exists.
func (a Actor) authorize(p permission, org string) error {
	switch {
	case a.Role == "":
		return errNoToken
	case a.Role == Operator:
		return nil
	case a.Role == Publisher && p == maintain && org == everyone:
		return nil // as far as [Actor.maintains] and [Actor.mayRevoke] allow
	case a.Role == Publisher:
		return errorf(Forbidden, "a publisher's token can only crawl, revoke and withdraw its own origin")
	case org == everyone:
		return errorf(Forbidden, "only an operator may do this")
	case org != a.Org:
		return errorf(Forbidden, "the token is not for this organisation")
	case a.Role == Admin, a.Role == Host && p <= consult:
		return nil
	}
	return errorf(Forbidden, "a %s token may not do this", a.Role)
}

// sees reports whether the actor may know of something with this owner.
func (a Actor) sees(owner string) bool {
	return a.Role == Operator || owner == everyone || owner == a.Org
}

// seesDecisions reports whether the actor belongs to an organisation, or stands
// above them all.
func (a Actor) seesDecisions() bool { return a.Role == Operator || a.Org != "" }

// maintains reports whether the actor may crawl an origin and read its history.
func (a Actor) maintains(origin Origin) bool {
	return a.sees(origin.Owner) && (a.Role != Publisher || a.OriginID == origin.ID)
}

// mayWithdraw checks an actor who maintains the origin. One that all can see is
// not an organisation's to take away.
func (a Actor) mayWithdraw(origin Origin) error { return a.authorize(maintain, origin.Owner) }

// mayTakeUp checks an actor who adds an origin that may have been withdrawn. Its
// approvals would count again, so a publisher cannot overrule the operator.
func (a Actor) mayTakeUp(origin Origin) error {
	if a.Role == Publisher && Role(origin.WithdrawnBy) == Operator {
		return errorf(Conflict, "the operator has withdrawn this origin, and only the operator can add it again")
	}
	return a.mayWithdraw(origin)
}

// mayRevoke checks a canonical target. A publisher speaks for nothing but its
// own origin, whose confirmed addresses are given.
func (a Actor) mayRevoke(target trust.Target, own publisherReach) error {
	if a.Role == Publisher && !own.includes(target) {
		return errorf(Forbidden, "a publisher can revoke only its own origin, its servers and their versions, and the confirmed endpoints on its own site")
	}
	return nil
}

// mayLift checks that a revocation is the actor's own to lift. Whoever breaks into
// a site can prove control of it, so a new token lifts nothing older than itself.
func (s *state) mayLift(a Actor, r *trust.Revocation) error {
	if token := s.tokens[a.TokenID]; a.Role == Publisher && (r.Publisher != a.OriginID || token == nil || r.RevokedAt.Before(token.CreatedAt)) {
		return errorf(Forbidden, "a publisher can lift only the revocations made with this token; ask the operator")
	}
	return a.authorize(maintain, r.Org)
}

// CanOperate checks that the actor may see the instance's internals.
func (a Actor) CanOperate() error { return a.authorize(curate, everyone) }

// CanCurate reports whether the actor may approve and revoke in an organisation.
func (a Actor) CanCurate(org string) bool { return a.authorize(curate, org) == nil }

// Openness is what the operator lets callers without a token do.
type Openness struct {
	// Catalogue lets them read the servers that all organisations can see.
	Catalogue bool
	// Submissions lets them submit an origin that they control.
	Submissions bool
}

// Openness returns what needs no token.
func (r *Registry) Openness() Openness { return r.config.Open }

// maySubmit checks that the actor may ask to become an origin's publisher.
func (o Openness) maySubmit(a Actor) error {
	if a.Role == "" && !o.Submissions {
		return errNoToken
	}
	if a.Role == Publisher && !o.Submissions {
		return a.authorize(curate, everyone)
	}
	return nil
}

// mayShowBadge checks that the actor may see a server's badge. Whoever submits an
// origin means it to be known, so its badges are public.
func (s *state) mayShowBadge(a Actor, server *trust.Server) error {
	if server != nil && s.published[server.OriginID] {
		return nil
	}
	return s.enter(a, browse, a.Org)
}

// revocations returns those that concern an organisation, as it may see them.
func (s *state) revocations(org string) []*trust.Revocation {
	all := s.catalog.Revocations(org)
	for i, r := range all {
		all[i] = s.disclose(r, org)
	}
	return all
}

// disclose leaves out of a revocation the servers that an organisation may not
// know of. One of a digest reaches every server that had it, whoever owns that.
func (s *state) disclose(r *trust.Revocation, org string) *trust.Revocation {
	if len(r.Versions) == 0 {
		return r
	}
	shown := *r
	shown.Versions = maps.Clone(r.Versions)
	maps.DeleteFunc(shown.Versions, func(id string, _ int) bool {
		server := s.catalog.Server(id)
		return server == nil || !server.VisibleTo(org)
	})
	if len(shown.Versions) == 0 {
		shown.Versions = nil // as for a digest that no server had
	}
	return &shown
}

// enter authorizes the actor, and then checks that the organisation exists.
func (s *state) enter(a Actor, p permission, org string) error {
	if p == browse && org == everyone && s.open.Catalogue {
		return nil
	}
	if err := a.authorize(p, org); err != nil {
		return err
	}
	if org != everyone && s.organizations[org] == nil {
		return noSuch("organisation")
	}
	return nil
}

// enterOrg is [state.enter] for a use case that only an organisation has.
func (s *state) enterOrg(a Actor, p permission, org string) error {
	err := s.enter(a, p, org)
	if err == nil && org == everyone {
		return noSuch("organisation")
	}
	return err
}

// enter is [state.enter] for a use case that goes on in the database.
func (r *Registry) enter(a Actor, p permission, org string) error {
	return r.view.read(r.now(), func(s *state) error { return s.enter(a, p, org) })
}

// enterOrg is [state.enterOrg] for a use case that goes on in the database.
func (r *Registry) enterOrg(a Actor, p permission, org string) error {
	return r.view.read(r.now(), func(s *state) error { return s.enterOrg(a, p, org) })
}
