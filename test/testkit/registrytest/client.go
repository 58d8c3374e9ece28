package registrytest

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/signed"
)

// Client calls one replica over HTTP, with one token, in one organisation.
type Client struct {
	apiclient.Client
	Org string

	tb testing.TB
}

// Get returns the answer to a GET that must succeed.
func Get[T any](c Client, path string) (answer T) {
	c.tb.Helper()
	check(c.tb, c.Call(c.tb.Context(), request(http.MethodGet, path, nil), &answer))
	return answer
}

// Post returns the answer to a POST that must succeed.
func Post[T any](c Client, path string, body any) (answer T) {
	c.tb.Helper()
	check(c.tb, c.Call(c.tb.Context(), request(http.MethodPost, path, body), &answer))
	return answer
}

// request lets a path carry its query.
func request(method, path string, body any) apiclient.Request {
	r := apiclient.Request{Method: method, Path: path, Body: body}
	if u, err := url.Parse(path); err == nil {
		r.Path, r.Query = u.EscapedPath(), u.Query()
	}
	return r
}

// Status returns the status of any answer. It may be called from any goroutine.
func (c Client) Status(method, path string, body any) int {
	c.tb.Helper()
	resp, err := c.Do(c.tb.Context(), request(method, path, body))
	if refusal, ok := errors.AsType[*apiclient.Error](err); ok {
		return refusal.Status
	} else if err != nil {
		c.tb.Error(err)
		return 0
	}
	defer resp.Body.Close()
	return resp.StatusCode
}

// Text returns the body of a GET that must succeed.
func (c Client) Text(path string) string {
	c.tb.Helper()
	resp, err := c.Do(c.tb.Context(), request(http.MethodGet, path, nil))
	check(c.tb, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	check(c.tb, err)
	return string(body)
}

// OrgPath returns the path of something in the client's organisation.
func (c Client) OrgPath(path string) string { return apiclient.OrgPath(c.Org, path) }

// AddOrigin registers an origin, or finds it.
func (c Client) AddOrigin(url string) v1.Origin {
	c.tb.Helper()
	return Post[v1.Origin](c, "/v1/origins", v1.OriginRequest{URL: url})
}

// Crawl registers an origin if it is new, and crawls it.
func (c Client) Crawl(url string) v1.CrawlReport {
	c.tb.Helper()
	return Post[v1.CrawlReport](c, "/v1/origins/"+c.AddOrigin(url).ID+"/crawl", nil)
}

// CrawlOne is Crawl for an origin that must list exactly one server.
func (c Client) CrawlOne(url string) v1.Server {
	c.tb.Helper()
	report := c.Crawl(url)
	if len(report.Servers) != 1 {
		c.tb.Fatalf("%s lists %d servers, want one; problems: %v", url, len(report.Servers), report.Problems)
	}
	return report.Servers[0]
}

// Publish serves a card on a site, crawls it, and returns its server.
func (c Client) Publish(site *Site, card Card) v1.Server {
	c.tb.Helper()
	site.Serve(card)
	return c.CrawlOne(site.URL)
}

// Versions returns a server's history, newest first.
func (c Client) Versions(serverID string) []v1.Version {
	c.tb.Helper()
	return Get[v1.VersionList](c, "/v1/servers/"+serverID+"/versions").Versions
}

// Approve approves a server as it was shown.
func (c Client) Approve(server v1.Server) trust.Ruling {
	c.tb.Helper()
	return Post[v1.RulingResult](c, c.OrgPath("/approvals"), v1.ApprovalRequest{Reviewed: v1.Reviewed{ServerID: server.ID, Digest: server.Digest}}).Ruling
}

// DecisionPath returns the path that asks about a URL.
func (c Client) DecisionPath(endpoint string) string {
	return c.OrgPath("/decision?url=" + url.QueryEscape(endpoint))
}

// Decide asks about a URL.
func (c Client) Decide(endpoint string) trust.Decision {
	c.tb.Helper()
	return Get[trust.Decision](c, c.DecisionPath(endpoint))
}

// Expect asks about a URL, and demands a verdict with the given reason codes among its own.
func (c Client) Expect(endpoint string, verdict trust.Verdict, reasons ...string) trust.Decision {
	c.tb.Helper()
	decision := c.Decide(endpoint)
	ok := decision.Verdict == verdict
	for _, reason := range reasons {
		ok = ok && decision.Has(reason)
	}
	if !ok {
		c.tb.Fatalf("%s: got %s %v, want %s %v", endpoint, decision.Verdict, decision.Reasons, verdict, reasons)
	}
	return decision
}

// Revoke revokes a target for the client's organisation.
func (c Client) Revoke(target trust.Target) trust.Revocation {
	c.tb.Helper()
	return Post[trust.Revocation](c, c.OrgPath("/revocations"), v1.RevocationRequest{Target: target, Reason: "compromised"})
}

// RevokeForAll revokes a target for every organisation.
func (c Client) RevokeForAll(target trust.Target) trust.Revocation {
	c.tb.Helper()
	return Post[trust.Revocation](c, "/v1/revocations", v1.RevocationRequest{Target: target, Reason: "compromised"})
}

// Lift ends a revocation of either kind.
func (c Client) Lift(r trust.Revocation) trust.Revocation {
	c.tb.Helper()
	return Post[trust.Revocation](c, c.OrgPath("/revocations/"+r.ID+"/lift"), v1.LiftRequest{Reason: "repaired"})
}

// RevocationList returns the signed list of an organisation, or for "" the
// operator's, verified with the published keys.
func (c Client) RevocationList(org string) (list signed.RevocationList) {
	c.tb.Helper()
	path := "/v1/revocations.jws"
	if org != "" {
		path = apiclient.OrgPath(org, "/revocations.jws")
	}
	want := signed.Expectation{Keys: Get[jose.JSONWebKeySet](c, "/.well-known/jwks.json"), Org: org, Now: time.Now()}
	check(c.tb, signed.Open(c.Text(path), want, &list))
	return list
}
