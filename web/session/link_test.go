package session_test

import (
	"net/http"
	"sync"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/signin"
)

func (s *site) link() string {
	s.t.Helper()
	link, err := s.Core.SignIns.Link(s.t.Context())
	noError(s.t, err)
	return link
}

func TestLinkSurvivesPreviewsAndWorksOnce(t *testing.T) {
	s := start(t, settings{withoutOIDC: true})
	b, link := s.browser(), s.link()
	if s.count("sign_in_codes WHERE hash = sha256('"+parameter(t, link, "code")+"')") != 1 {
		t.Error("the code is not stored as its hash")
	}
	wantPage(t, b.Do(http.MethodHead, link), http.StatusOK, "")
	wantPage(t, b.Get(link), http.StatusOK, `<form method="post">`)
	wantPage(t, b.Do(http.MethodPost, withParameter(t, link, "code", "\x00")), http.StatusForbidden, "unknown")
	s.wantSignedOut(b)

	wantPage(t, b.Do(http.MethodPost, link), http.StatusSeeOther, "")
	s.wantActor(b, "operator", v1.Operator, "")
	wantPage(t, s.browser().Do(http.MethodPost, link), http.StatusForbidden, "already used")
}

func TestLinkWorksOnceAcrossReplicas(t *testing.T) {
	s := start(t, settings{withoutOIDC: true})
	replicas, code := []*site{s, s.replica()}, parameter(t, s.link(), "code")
	var racers sync.WaitGroup
	for i := range 8 {
		racers.Go(func() {
			if _, err := replicas[i%2].Core.SignIns.RedeemLink(t.Context(), signin.Browser{Client: "client"}, code); err != nil && failure.Explain(err).Kind != failure.Unauthenticated {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	s.wantSessions(1)
}

func TestLinkExpires(t *testing.T) {
	s := start(t, settings{withoutOIDC: true})
	early, late := s.link(), s.link()
	s.Advance(10 * time.Minute)
	wantPage(t, s.browser().Do(http.MethodPost, early), http.StatusSeeOther, "")
	s.Advance(5 * time.Minute)
	wantPage(t, s.browser().Do(http.MethodPost, late), http.StatusForbidden, "expired")
	s.link()
	if n := s.count("sign_in_codes"); n != 1 {
		t.Errorf("%d codes are stored, want only the new one", n)
	}
}
