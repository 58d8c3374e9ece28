package oauth_test

import (
	"errors"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/auth"

	"github.com/carded-mcp/carded/host/oauth"
	"github.com/carded-mcp/carded/test/testkit/oauthtest"
)

func wantHeld(t *testing.T, err error) {
	t.Helper()
	if _, ok := errors.AsType[*oauth.HeldError](err); !ok {
		t.Fatalf("got %v, want the sign-in held back", err)
	}
}

func TestOnlyAnApprovedIssuerIsContacted(t *testing.T) {
	w, other := newWorld(t), oauthtest.New(t)
	w.name(other)
	held, isHeld := errors.AsType[*oauth.HeldError](w.start())
	w.name(other, w.issuer)
	must(t, w.start())
	wantUntouched(t, other)
	w.wantNoted(other.URL)

	before := w.permit
	w.approve([]string{"read"}, other)
	if !isHeld || held.LiftedBy(before) || !held.LiftedBy(w.permit) {
		t.Error("the hold does not follow the approval")
	}
}

func TestAnApprovalWithoutAnIssuerAllowsOnlyTheServersOrigin(t *testing.T) {
	w := newWorld(t)
	w.approve([]string{"read"})
	wantHeld(t, w.start())
	wantUntouched(t, w.issuer)
	w.url = protectedServer(t)
	must(t, w.start())
}

func TestOnlyApprovedScopesAreAskedFor(t *testing.T) {
	for name, test := range map[string]struct{ advertised, required, asked, noted []string }{
		"demanded":                     {required: []string{"read", "admin"}, noted: []string{"admin"}},
		"advertised":                   {advertised: []string{"admin", "read"}, asked: []string{"read offline_access"}, noted: []string{"admin"}},
		"none of those advertised":     {advertised: []string{"admin"}, noted: []string{"admin"}},
		"only offline_access is left":  {advertised: []string{"admin", "offline_access"}, noted: []string{"admin"}},
		"offline_access needs nothing": {required: []string{"read", "offline_access"}, asked: []string{"read offline_access"}},
		"the server names none":        {asked: []string{"read offline_access"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.issuer.Change(func(s *oauthtest.Settings) { s.Scopes = []string{"admin", "offline_access"} })
			w.server.Change(func(p *oauthtest.Protection) { p.Advertised, p.Required = test.advertised, test.required })
			if err := w.start(); test.asked == nil {
				wantHeld(t, err)
			} else {
				must(t, err)
			}
			w.wantSignIns(test.asked...)
			w.wantNoted(test.noted...)
		})
	}
}

func TestAStepUpWaitsForItsApprovalAndKeepsTheOtherScopes(t *testing.T) {
	w := newWorld(t)
	handler := w.handler()
	must(t, w.greet(handler))
	w.require("write")
	wantHeld(t, w.greet(handler))
	w.approve([]string{"read", "write"}, w.issuer)
	must(t, w.greet(handler))
	w.wantSignIns("read", "read write")

	// A token that has more than is now approved is neither sent nor refreshed.
	w.approve([]string{"write"}, w.issuer)
	must(t, w.greet(handler))
	w.wantSignIns("read", "read write", "write")
}

func TestAKeptTokenOfAnIssuerThatIsNoLongerApprovedIsNotUsed(t *testing.T) {
	for name, signIn := range map[string]func(*world){
		"fresh": func(w *world) { must(w.t, w.start()) },
		"stale": func(w *world) {
			w.issuer.Change(func(s *oauthtest.Settings) { s.Lifetime = 1 })
			must(w.t, w.start())
		},
		"released": func(w *world) { w.signInAsReleased("2200-01-01T00:00:00Z") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			signIn(w)
			before := len(w.issuer.Requests("/"))
			w.approve([]string{"read"}, oauthtest.New(t))
			wantHeld(t, w.start())
			if got := w.issuer.Requests("/")[before:]; len(got) > 0 {
				t.Errorf("the issuer was contacted: %v", got)
			}
		})
	}
}

func TestMonitorModeOnlyNotes(t *testing.T) {
	w := newWorld(t)
	w.approve(nil)
	w.permit.Monitored = true
	for range 2 { // the second start has a kept token
		w.noted = nil
		must(t, w.start())
		w.wantNoted(w.issuer.URL, "read")
	}
	w.wantSignIns("read")
}

func TestAnotherHandlerIsCalledOnlyIfAllIsApproved(t *testing.T) {
	w, other := newWorld(t), oauthtest.New(t)
	another := struct{ auth.OAuthHandler }{w.handler()}
	w.name(other, w.issuer)
	wantHeld(t, w.greet(another))
	w.name(w.issuer)
	must(t, w.greet(another))
}
