package oauth

import (
	"context"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/internal/oauthclient"
)

// Approval is what [Hold] holds a sign-in to.
type Approval struct {
	// Permit returns the server's permit as it is now.
	Permit func() host.Permit
	// Note is told of all that a sign-in leaves out, or in monitor mode would. It may be nil.
	Note func(Unapproved)
}

// Unapproved is what a server named for a sign-in, and no approval covers.
type Unapproved struct{ Issuers, Scopes []string }

// HeldError says that a sign-in cannot go ahead until more is approved.
type HeldError struct {
	Unapproved
	// lifted reports whether the sign-in could go ahead under other limits.
	lifted func(limits) bool
	server card.Address
}

// Error may be shown to a model, so it leaves out the names, which the server chose.
func (e *HeldError) Error() string {
	what := "asks for an OAuth scope"
	if len(e.Issuers) > 0 {
		what = "names an authorization server (issuer)"
	}
	return "the server " + what + " that is not approved"
}

// LiftedBy reports whether a later permit approves what held the sign-in back.
func (e *HeldError) LiftedBy(permit host.Permit) bool {
	return permit.Monitored || e.lifted(limits{permit: permit, server: e.server})
}

// limits are an approval at one moment.
type limits struct {
	permit host.Permit
	server card.Address
	note   func(Unapproved)
}

type approvalKey struct{}

func (a Approval) limitsOn(server card.Address) limits { return limits{a.Permit(), server, a.Note} }

// limitsIn returns the limits that [Hold] set. Without any, nothing is enforced or noted.
func (h *Handler) limitsIn(ctx context.Context) limits {
	if approval, held := ctx.Value(approvalKey{}).(Approval); held {
		return approval.limitsOn(h.server)
	}
	return limits{permit: host.Permit{Monitored: true}, server: h.server}
}

// approvesIssuer lets a server be its own issuer where the approval names none.
func (l limits) approvesIssuer(url string) bool {
	permit := l.permit.Enforced()
	if len(permit.Decision.AllowedIssuers) > 0 {
		return permit.AllowsIssuer(url)
	}
	issuer, err := card.ParseAddress(url)
	return err == nil && issuer.Site() == l.server.Site() && permit.MayConnect()
}

func (l limits) approvesScope(scope string) bool {
	return scope == oauthclient.OfflineAccess || l.permit.Enforced().AllowsScope(scope)
}

func (l limits) unapprovedScopes(scopes []string) []string {
	return slices.DeleteFunc(slices.Clone(scopes), l.approvesScope)
}

// offer is what a server names for one sign-in.
type offer struct {
	issuers, scopes []string
	// demanded means that the scopes are the challenge's, and not merely advertised.
	demanded bool
}

func offerOf(resource oauthclient.Resource, challenge card.Challenge) offer {
	return offer{resource.Issuers, resource.Scopes, strings.TrimSpace(challenge.Scope) != ""}
}

// approved returns the approved part of an offer, and whether that is enough to sign in with.
func (l limits) approved(o offer) (part offer, enough bool) {
	part = offer{keepOnly(o.issuers, l.approvesIssuer), keepOnly(o.scopes, l.approvesScope), o.demanded}
	// With no scope at all, the issuer would give its default in place of those that were refused.
	someScope := slices.ContainsFunc(part.scopes, func(scope string) bool { return scope != oauthclient.OfflineAccess })
	return part, len(part.issuers) > 0 && (len(part.scopes) == len(o.scopes) || !o.demanded && someScope)
}

// narrow notes what is not approved of an offer, and returns the part that may be used.
func (l limits) narrow(o offer) (offer, error) {
	part, enough := l.approved(o)
	unapproved := l.noteUnapproved(o)
	switch {
	case l.permit.Monitored:
		o.issuers = slices.Concat(part.issuers, unapproved.Issuers)
		return o, nil
	case !enough:
		if len(part.issuers) > 0 {
			unapproved.Issuers = nil // they are not what stands in the way
		}
		return offer{}, &HeldError{unapproved, func(later limits) bool {
			_, enough := later.approved(o)
			return enough
		}, l.server}
	case len(part.scopes) == 0:
		// A server that stops naming its scopes must not get the issuer's default for that.
		part.scopes = l.permit.Decision.AllowedScopes
	}
	return part, nil
}

func (l limits) noteUnapproved(o offer) Unapproved {
	unapproved := Unapproved{slices.DeleteFunc(slices.Clone(o.issuers), l.approvesIssuer), l.unapprovedScopes(o.scopes)}
	if l.note != nil && len(unapproved.Issuers)+len(unapproved.Scopes) > 0 {
		l.note(unapproved)
	}
	return unapproved
}

func keepOnly(names []string, keep func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !keep(name) })
}
