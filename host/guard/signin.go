package guard

import (
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/host/oauth"
	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/trust"
)

// reasonSignIn is the code of the guard's own reason to refuse a server that the registry allows.
const reasonSignIn = "sign_in_not_approved"

// signInRetry is how long a sign-in stays held back before the server, which may have
// changed back, is asked again. An approval ends the wait at once.
const signInRetry = 5 * time.Minute

// signInApproval returns what a target's sign-in is held to.
func (s *session) signInApproval(t target) oauth.Approval {
	permit := func() host.Permit { return s.guard.permit(t.locator) }
	return oauth.Approval{Permit: permit, Note: func(u oauth.Unapproved) { s.reporter(t).noteSignIn(u, permit()) }}
}

// withHeldSignIn returns a transport whose OAuthHandler, if it shows one, is held to an approval.
func withHeldSignIn(transport mcp.Transport, approval oauth.Approval) mcp.Transport {
	streamable, ok := transport.(*mcp.StreamableClientTransport)
	if !ok {
		return transport
	}
	held := *streamable
	held.OAuthHandler = oauth.Hold(streamable.OAuthHandler, approval)
	return &held
}

func (r *reporter) noteSignIn(u oauth.Unapproved, permit host.Permit) {
	var facts []card.Fact
	size := 0
	onlyNew := func(kind card.Kind, names []string) (news []string) {
		for _, name := range names {
			if fact := card.NameFact(kind, name); r.isNew(fact) {
				news, facts, size = append(news, name), append(facts, fact), size+len(name)
			}
		}
		return news
	}
	news := oauth.Unapproved{Issuers: onlyNew(card.KindAuthorizationServer, u.Issuers), Scopes: onlyNew(card.KindScope, u.Scopes)}
	if len(facts) == 0 {
		return
	}
	did := "left out of the sign-in"
	if permit.Monitored {
		did = "would leave out of the sign-in"
	}
	r.log.Warn(did+" what is not approved", "names", namesOf(news))
	r.send(trust.HostReport{Issuers: news.Issuers, Scopes: news.Scopes}, size, facts...)
}

// namesOf names the issuers and scopes for a person.
func namesOf(u oauth.Unapproved) string {
	var names []string
	for _, issuer := range u.Issuers {
		names = append(names, "issuer "+card.Quote(issuer))
	}
	for _, scope := range u.Scopes {
		names = append(names, "scope "+card.Quote(scope))
	}
	return strings.Join(names[:min(len(names), maxLoggedNames)], ", ")
}

// signInRefusal returns the decision that stands for a sign-in which is held back.
func signInRefusal(held *oauth.HeldError) trust.Decision {
	reason := trust.Reason{Code: reasonSignIn, Message: "Signing in needs what is not approved: " + namesOf(held.Unapproved) + "."}
	return trust.Decision{Verdict: trust.Review, Reasons: []trust.Reason{reason}}
}

// heldSignIn is a sign-in without which the server is of no use.
type heldSignIn struct {
	cause *oauth.HeldError
	until time.Time
}

// holdSignIn deals with a call whose sign-in was held back. If that was a greeting or the list of
// tools, the whole server counts as refused. The host thus stays, and hears of the approval.
func (s *session) holdSignIn(l *link, c *call, held *oauth.HeldError) {
	if c.Method != mcpwire.MethodInitialize && c.Method != mcpwire.MethodDiscover && c.Method != tools.Method {
		s.log.Warn("refused a call", "method", c.Method, "reason", reasons(signInRefusal(held)))
		s.failSent(l, c, held)
		return
	}
	isHosts := c.answer == nil && s.takeBack(l, c)
	s.mu.Lock()
	s.heldSignIn = heldSignIn{held, time.Now().Add(signInRetry)}
	s.mu.Unlock()
	if isHosts {
		s.dispatch(c)
	} else {
		s.failSent(l, c, &RefusedError{signInRefusal(held)})
	}
}

// applyTo returns a permit that refuses the server while its sign-in is held back.
func (h heldSignIn) applyTo(permit host.Permit) host.Permit {
	if h.cause == nil || !permit.MayConnect() || h.cause.LiftedBy(permit) || time.Now().After(h.until) {
		return permit
	}
	return host.Permit{Decision: signInRefusal(h.cause)}
}
