package registry_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
)

const (
	submitPath = "/v1/submissions"
	verifyPath = "/v1/submissions/verify"
	proofPath  = "/.well-known/carded-proof.txt"
)

func openSubmissions(c *registrytest.Config) { c.Registry.Open.Submissions = true }

// stoppedClock keeps a slow test from earning more turns.
func stoppedClock(c *registrytest.Config) {
	now := time.Now()
	c.Registry.Now = func() time.Time { return now }
}

func holding(r *registrytest.Registry, token string) registrytest.Client {
	c := r.Client
	c.Token = token
	return c
}

func stranger(r *registrytest.Registry) registrytest.Client { return holding(r, "") }

func challengeFor(c registrytest.Client, url string) v1.Challenge {
	return registrytest.Post[v1.Challenge](c, submitPath, v1.SubmissionRequest{URL: url})
}

func tryVerify(c registrytest.Client, url, token string) int {
	return c.Status(http.MethodPost, verifyPath, v1.VerificationRequest{URL: url, Token: token})
}

func trySubmit(c registrytest.Client) int {
	return c.Status(http.MethodPost, submitPath, v1.SubmissionRequest{URL: "acme.example"})
}

func TestSubmissionsNeedATokenByDefault(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, stoppedClock)
	site, member := r.Site(), r.As(v1.Host, "other")
	challenge := challengeFor(member, site.URL)
	site.Put(proofPath, []byte(challenge.Proof))
	wantStatus(t, "submit", trySubmit(stranger(r)), http.StatusUnauthorized)
	wantStatus(t, "verify", tryVerify(stranger(r), site.URL, challenge.Token), http.StatusUnauthorized)
	wantStatus(t, "verify with a token", tryVerify(member, site.URL, challenge.Token), http.StatusOK)
	wantStatus(t, "submit as a publisher", trySubmit(holding(r, challenge.Token)), http.StatusForbidden)

	for range 8 {
		wantStatus(t, "submit with a token", trySubmit(member), http.StatusOK)
	}
	wantStatus(t, "once too often", trySubmit(member), http.StatusTooManyRequests)
	wantStatus(t, "with another token", trySubmit(r.As(v1.Host, "other")), http.StatusOK)
}

func TestOpenSubmissionsAreRateLimited(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		name, proxies, forwardedFor string
		// admitted is how many get through, when each has another number in forwardedFor.
		admitted int
	}{
		{"no proxy", "", "192.0.2.%d", 10},
		{"another proxy", "10.0.0.0/8", "192.0.2.%d", 10},
		{"many clients of a proxy", "127.0.0.1/32", "192.0.2.%d", 100},
		{"a client's own header", "127.0.0.1/32", "192.0.2.%d, 198.51.100.1", 10},
		{"one IPv6 site", "127.0.0.1/32", "2001:db8::%d", 10},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			r := registrytest.Start(t, openSubmissions, stoppedClock, func(c *registrytest.Config) {
				if tt.proxies != "" {
					c.API.TrustedProxies = []netip.Prefix{netip.MustParsePrefix(tt.proxies)}
				}
			})
			for i := 0; i <= tt.admitted; i++ {
				err := stranger(r).Call(t.Context(), apiclient.Request{
					Method: http.MethodPost, Path: submitPath, Body: v1.SubmissionRequest{URL: "acme.example"},
					Header: http.Header{"X-Forwarded-For": {fmt.Sprintf(tt.forwardedFor, i)}},
				}, new(v1.Challenge))
				refusal, _ := errors.AsType[*apiclient.Error](err)
				limited := refusal != nil && refusal.Status == http.StatusTooManyRequests && refusal.RetryAfter > 0
				if i < tt.admitted && err != nil || i == tt.admitted && !limited {
					t.Fatalf("submission %d: got %v, want 429 with Retry-After from %d on", i, err, tt.admitted)
				}
			}
			wantStatus(t, "an admin meanwhile", trySubmit(r.As(v1.Admin, "other")), http.StatusOK)
		})
	}
}

func TestProofByFile(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site := r.Site()
	challenge := challengeFor(r.Client, site.URL)
	if !strings.HasSuffix(challenge.Proof, "@registry.test") || challenge.FileURL != site.URL+proofPath || challenge.DNSRecord != "" {
		t.Errorf("got the challenge %+v", challenge)
	}
	wantStatus(t, "no file", tryVerify(r.Client, site.URL, challenge.Token), http.StatusForbidden)
	for layout, want := range map[string]int{
		"%s":                           http.StatusOK,
		"\ufeff%s\r\n":                 http.StatusOK,
		"# proofs\nother\n\n %s \nend": http.StatusOK,
		`"%s" `:                        http.StatusOK,
		"%s.evil":                      http.StatusForbidden,
		"a guest wrote: %s":            http.StatusForbidden,
		"<!doctype html><p>\n%s\n</p>": http.StatusForbidden,
	} {
		site.Put(proofPath, fmt.Appendf(nil, layout, challenge.Proof))
		wantStatus(t, layout, tryVerify(r.Client, site.URL, challenge.Token), want)
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(challenge.Proof + "\r\n")
	site.Put(proofPath, []byte(wide))
	wantStatus(t, "UTF-16", tryVerify(r.Client, site.URL, challenge.Token), http.StatusOK)
}

func TestProofIsNotFollowedElsewhere(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, other := r.Site(), r.Site()
	challenge := challengeFor(r.Client, site.URL)
	site.Put("/uploads/guest.txt", []byte(challenge.Proof))
	other.Put(proofPath, []byte(challenge.Proof))
	site.Put(proofPath+"/", []byte(challenge.Proof))
	for target, want := range map[string]int{
		"/uploads/guest.txt":  http.StatusForbidden,
		other.URL + proofPath: http.StatusForbidden,
		proofPath + "/":       http.StatusOK,
	} {
		site.Handle(proofPath, http.RedirectHandler(target, http.StatusFound))
		wantStatus(t, "a redirect to "+target, tryVerify(r.Client, site.URL, challenge.Token), want)
	}
}

// txtRecords is a DNS zone.
type txtRecords struct {
	mu     sync.Mutex
	byName map[string][]string
}

func (z *txtRecords) set(name string, records ...string) {
	z.mu.Lock()
	defer z.mu.Unlock()
	z.byName = map[string][]string{name: records}
}

func (z *txtRecords) LookupTXT(_ context.Context, name string) ([]string, error) {
	z.mu.Lock()
	defer z.mu.Unlock()
	return z.byName[name], nil
}

func TestProofByTXTRecord(t *testing.T) {
	t.Parallel()
	var zone txtRecords
	r := registrytest.Start(t, func(c *registrytest.Config) { c.Registry.DNS = &zone })
	challenge := challengeFor(r.Client, acmeEndpoint)
	for _, name := range []string{"_carded.acme.example.", "_carded.guest.mcp.acme.example.", "mcp.acme.example."} {
		zone.set(name, challenge.Proof)
		wantStatus(t, "a record of "+name, tryVerify(r.Client, acmeEndpoint, challenge.Token), http.StatusForbidden)
	}
	zone.set(challenge.DNSRecord+".", "v=spf1 -all", challenge.Proof)
	wantStatus(t, "its own record", tryVerify(r.Client, acmeEndpoint, challenge.Token), http.StatusOK)
}

func TestPublishedProofGivesNobodyTheToken(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, openSubmissions)
	site, anyone := r.Site(), stranger(r)
	challenge := challengeFor(anyone, site.URL)
	whoami := func(token string) int { return holding(r, token).Status(http.MethodGet, "/v1/whoami", nil) }
	wantStatus(t, "the token before the proof", whoami(challenge.Token), http.StatusUnauthorized)
	site.Put(proofPath, []byte(challenge.Proof))

	wantStatus(t, "another challenge's token", tryVerify(anyone, site.URL, challengeFor(anyone, site.URL).Token), http.StatusForbidden)
	wantStatus(t, "the proof for a token", tryVerify(anyone, site.URL, challenge.Proof), http.StatusBadRequest)
	wantStatus(t, "another origin of the site", tryVerify(anyone, site.Endpoint, challenge.Token), http.StatusForbidden)
	if origins := registrytest.Get[v1.OriginList](r.Client, "/v1/origins").Origins; len(origins) > 0 {
		t.Errorf("listed without a proof: %v", origins)
	}
	wantStatus(t, "the right token", tryVerify(anyone, site.URL, challenge.Token), http.StatusOK)
	wantStatus(t, "the proof as a bearer", whoami(challenge.Proof), http.StatusUnauthorized)
	if strings.Contains(r.Log.String(), challenge.Token) {
		t.Error("the token is in the log")
	}
}

func TestProvingAgainReplacesTheToken(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, openSubmissions)
	site := r.Site()
	first, second := challengeFor(r.Client, site.URL), challengeFor(r.Client, site.URL)
	site.Put(proofPath, []byte(first.Proof+"\n"+second.Proof))
	for _, token := range []string{first.Token, second.Token, second.Token} {
		wantStatus(t, "verify", tryVerify(stranger(r), site.URL, token), http.StatusOK)
	}
	wantStatus(t, "verify with the replaced token", tryVerify(stranger(r), site.URL, first.Token), http.StatusConflict)
	wantStatus(t, "the replaced token", holding(r, first.Token).Status(http.MethodGet, "/v1/whoami", nil), http.StatusUnauthorized)
	wantStatus(t, "the new token", holding(r, second.Token).Status(http.MethodGet, "/v1/whoami", nil), http.StatusOK)
}
