//go:build linux || darwin

package faults

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/test/testkit/binary"
	"github.com/carded-mcp/carded/trust"
)

const orgPath = "/v1/orgs/default"

// A fleet is what the replicas of one registry share.
type fleet struct {
	t *testing.T
	// database is empty for a private PostgreSQL.
	database       string
	dataDir, token string
}

func newFleet(t *testing.T, database string) fleet {
	return fleet{t: t, database: database, dataDir: t.TempDir(), token: rand.Text()}
}

// via returns the fleet as replicas see it that reach the database by a link.
func (f fleet) via(l *link) fleet {
	f.database = l.url
	return f
}

// A replica is a `carded serve`, with the operator as its client. Methods that
// return no error fail the test, so they belong on its goroutine.
type replica struct {
	*binary.Registry
	t      *testing.T
	client apiclient.Client
}

func (f fleet) tryStart(flags ...string) (*replica, error) {
	path, err := cardedPath()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(f.t.Context(), patience)
	defer cancel()
	program := binary.Program{Path: path}.With("CARDED_OPERATOR_TOKEN="+f.token, "CARDED_DATABASE_URL="+f.database,
		"CARDED_SIGNING_KEY="+filepath.Join(f.dataDir, "signing-key.pem"))
	running, err := program.Serve(ctx, slices.Concat([]string{"--listen", "127.0.0.1:0", "--data-dir", f.dataDir, "--crawl-networks", "loopback"}, flags)...)
	if err != nil {
		return nil, err
	}
	f.t.Cleanup(func() {
		// A private PostgreSQL must be gone before its folder is.
		end := running.Kill
		if f.database == "" {
			end = running.Stop
		}
		if log := end().Stderr; f.t.Failed() && log != "" {
			lines := strings.Split(log, "\n")
			f.t.Logf("the log of %s ends:\n%s", running.URL, strings.Join(lines[max(len(lines)-15, 0):], "\n"))
		}
	})
	return &replica{running, f.t, apiclient.Client{URL: running.URL, Token: f.token}}, nil
}

func (f fleet) start(flags ...string) *replica {
	f.t.Helper()
	r, err := f.tryStart(flags...)
	noError(f.t, err)
	return r
}

func call[Out any](r *replica, request apiclient.Request) (out Out, err error) {
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	err = r.client.Call(ctx, request, &out)
	return out, err
}

func get[Out any](r *replica, path string) Out {
	r.t.Helper()
	out, err := call[Out](r, apiclient.Request{Method: http.MethodGet, Path: path})
	noError(r.t, err)
	return out
}

func post[Out, Body any](r *replica, path string, body Body) (Out, error) {
	return call[Out](r, apiclient.Request{Method: http.MethodPost, Path: path, Body: body})
}

// statusOf returns the status behind a call's outcome, or 0 if no answer came.
func statusOf(err error) int {
	if refusal, ok := errors.AsType[*apiclient.Error](err); ok {
		return refusal.Status
	} else if err != nil {
		return 0
	}
	return http.StatusOK
}

func (r *replica) status(path string) int {
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	resp, err := r.client.Do(ctx, apiclient.Request{Method: http.MethodGet, Path: path})
	if err == nil {
		resp.Body.Close()
	}
	return statusOf(err)
}

func (r *replica) decide(endpoint string) (trust.Decision, error) {
	return call[trust.Decision](r, apiclient.Request{Method: http.MethodGet, Path: orgPath + "/decision", Query: url.Values{"url": {endpoint}}})
}

func (r *replica) allows(endpoint string) bool {
	decision, err := r.decide(endpoint)
	return err == nil && decision.Verdict == trust.Allow
}

// awaitRevoked asks only for decisions, which never make a replica catch up.
func (r *replica) awaitRevoked(endpoints ...string) {
	r.t.Helper()
	for _, endpoint := range endpoints {
		eventually(r.t, r.URL+" knows that "+endpoint+" is revoked", func() bool {
			decision, err := r.decide(endpoint)
			return err == nil && decision.Verdict == trust.Deny && decision.Has(trust.ReasonRevoked)
		})
	}
}

func revocationOf(endpoint string) v1.RevocationRequest {
	return v1.RevocationRequest{Target: trust.Target{Endpoint: endpoint}, Reason: "compromised"}
}

func (r *replica) revoke(endpoint string) error {
	_, err := post[trust.Revocation](r, "/v1/revocations", revocationOf(endpoint))
	return err
}

// newEndpoint returns an address to revoke. Nothing ever dials it.
func newEndpoint() string { return "https://mcp.example/" + rand.Text() }

// add registers an origin, which queues its first crawl.
func (r *replica) add(p *publisher) string {
	r.t.Helper()
	origin, err := post[v1.Origin](r, "/v1/origins", v1.OriginRequest{URL: p.URL})
	noError(r.t, err)
	return origin.ID
}

func (r *replica) crawls(originID string) []v1.CrawlRecord {
	r.t.Helper()
	return get[v1.OriginHistory](r, "/v1/origins/"+originID).Crawls
}

func (r *replica) awaitCrawl(originID string) {
	r.t.Helper()
	eventually(r.t, originID+" is crawled", func() bool { return len(r.crawls(originID)) > 0 })
}

// crawl crawls an origin now, and returns its one server.
func (r *replica) crawl(originID string) (v1.Server, error) {
	report, err := call[v1.CrawlReport](r, apiclient.Request{Method: http.MethodPost, Path: "/v1/origins/" + originID + "/crawl"})
	if err != nil {
		return v1.Server{}, err
	} else if len(report.Servers) != 1 {
		return v1.Server{}, errors.New("the origin does not list exactly one server")
	}
	return report.Servers[0], nil
}

func (r *replica) approve(server v1.Server) (trust.Ruling, error) {
	return post[trust.Ruling](r, orgPath+"/approvals", map[string]string{"server_id": server.ID, "digest": server.Digest.String()})
}

// allowed returns the endpoint of a new server, once this replica and the others allow it.
func (r *replica) allowed(others ...*replica) string {
	r.t.Helper()
	p := newPublisher(r.t)
	server, err := r.crawl(r.add(p))
	noError(r.t, err)
	_, err = r.approve(server)
	noError(r.t, err)
	for _, other := range append(others, r) {
		eventually(r.t, "the approval arrives", func() bool { return other.allows(p.endpoint) })
	}
	return p.endpoint
}
