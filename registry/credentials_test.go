package registry_test

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/registry/lists"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/oauthtest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

const (
	serverKey  = "k3y/of+the=server"
	hiddenTool = "nightjar"
)

// guarded is a site whose server shows its tools only to those who are signed in.
type guarded struct {
	*registrytest.Site
	live     *mcptest.Server
	issuer   *oauthtest.Issuer
	resource *oauthtest.Resource
}

func behindKey(r *registrytest.Registry) guarded {
	g := guarded{Site: r.Site(), live: mcptest.New("notes", "1", mcptest.Tools(hiddenTool)...)}
	g.Handle("/mcp", mcptest.SignIn(g.live.Stateless(), serverKey, `Bearer scope="read"`))
	return g
}

func behindIssuer(t *testing.T, r *registrytest.Registry) guarded {
	g := guarded{Site: r.Site(), live: mcptest.New("notes", "1", mcptest.Tools(hiddenTool)...), issuer: oauthtest.New(t)}
	g.resource = g.issuer.Protect(g.live.Stateless(), "read")
	g.Fallback(g.resource)
	return g
}

// wantCrawl crawls an origin of one server. Its credential must fail for a cause that
// holds the text, or work if that is empty.
func wantCrawl(t *testing.T, c registrytest.Client, origin v1.Origin, cause string) v1.Server {
	t.Helper()
	report := registrytest.Post[v1.CrawlReport](c, "/v1/origins/"+origin.ID+"/crawl", nil)
	now := registrytest.Get[v1.OriginHistory](c, "/v1/origins/"+origin.ID)
	failing := cause != ""
	if len(report.Servers) != 1 || report.CredentialFailed != failing || (now.Failures > 0) != failing ||
		(now.Credential.Problem != "") != failing || !strings.Contains(now.Credential.Problem, cause) {
		t.Fatalf("got %d servers, %v, %d failures and %+v; want the cause %q", len(report.Servers), report.Problems, now.Failures, now.Credential, cause)
	}
	return report.Servers[0]
}

func wantHiddenTool(t *testing.T, d trust.Decision, verdict trust.Verdict) {
	t.Helper()
	if d.Verdict != verdict || len(d.AllowedTools) != 1 {
		t.Fatalf("got %s with %v for %v; want %s with the one tool", d.Verdict, d.AllowedTools, d.Reasons, verdict)
	}
}

func refreshes(issuer *oauthtest.Issuer) (tokens []string) {
	for _, request := range issuer.Requests("/token") {
		if token := request.Form.Get("refresh_token"); token != "" {
			tokens = append(tokens, token)
		}
	}
	return tokens
}

func TestWhatACredentialShowsIsItsOrganisationsAlone(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, func(c *registrytest.Config) { c.Registry.Open.Catalogue = true })
	g, other, stranger := behindKey(r), r.As(v1.Admin, "globex"), r.Client
	stranger.Token = ""
	public := r.AddOrigin(g.Endpoint)
	own := r.SetKey(g.Endpoint, serverKey) // with the operator's token
	server := wantCrawl(t, r.Client, own, "")
	if own.ID == public.ID || own.Owner != trust.DefaultOrg || len(server.Tools) != 1 || !slices.Contains(server.Scopes, "read") || slices.Contains(server.Auth, card.AuthNone) {
		t.Fatalf("got %+v with %+v", own, server)
	}

	registrytest.Post[v1.ImportResult](r.Client, "/v1/imports", v1.ImportRequest{URLs: []string{g.Endpoint}})
	r.RevokeForAll(trust.Target{Digest: server.Digest})
	if got := other.CrawlOne(g.Endpoint); got.OriginID != public.ID || len(got.Tools) > 0 {
		t.Errorf("another organisation sees %+v", got)
	}
	for _, text := range []string{stranger.Text("/v1/servers"), other.Text("/v1/servers"), other.Text("/v1/origins"), other.Text("/v1/revocations"), r.Text("/metrics")} {
		if strings.Contains(text, hiddenTool) || strings.Contains(text, own.ID) || strings.Contains(text, server.ID) {
			t.Errorf("it shows in %s", text)
		}
	}
	if again := r.As(v1.Admin, trust.DefaultOrg).AddOrigin(g.Endpoint); again.ID != own.ID || again.Credential == nil {
		t.Errorf("its own admin finds %+v", again)
	}
}

func TestASignedInListingTakesThePlaceOfAnAnonymousOne(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	g, declared := behindKey(r), registrytest.Card{Name: "com.acme/notes", Version: "1.0.0"}
	declared.Endpoints = []string{g.Endpoint}
	anonymous := r.Publish(g.Site, declared)
	r.Approve(anonymous)
	origin := r.SetKey(g.URL, serverKey)
	server := wantCrawl(t, r.Client, origin, "")
	if d := r.Expect(g.Endpoint, trust.Allow); len(d.AllowedTools) > 0 {
		t.Fatalf("%v are allowed before any approval", d.AllowedTools)
	}

	r.Approve(server)
	mirror, err := host.OpenMirror(t.Context(), host.Config{URL: r.URL, Token: r.Token, Org: r.Org})
	noError(t, err)
	defer mirror.Close()
	wantHiddenTool(t, r.Decide(g.Endpoint), trust.Allow)
	wantHiddenTool(t, mirror.Decide(host.Remote(g.Endpoint)), trust.Allow)
	wantHiddenTool(t, r.ReportTools(g.Endpoint, mcptest.Tools(hiddenTool)...), trust.Allow)
	wantHiddenTool(t, r.ReportTools(g.Endpoint, mcptest.Tools(hiddenTool, "wipe")...), trust.Review)
	operator, err := r.Core.Accounts.Authenticate(r.Token)
	noError(t, err)
	source, err := r.Core.Exports.Source(t.Context(), operator, r.Org)
	exports := source.Allowed
	if err != nil || len(exports) != 1 || exports[0].Name != declared.Name || exports[0].Server.ID != server.ID {
		t.Errorf("the exports are %+v, %v", exports, err)
	}

	grownCard := declared
	grownCard.Scopes = []string{"admin"}
	r.Publish(g.Site, grownCard)
	if d := r.Expect(g.Endpoint, trust.Review, trust.ReasonExpanded); d.ServerID != anonymous.ID {
		t.Errorf("%s holds it", d.ServerID)
	}
	r.Publish(g.Site, declared)
	g.live.SetTools(mcptest.Tools(hiddenTool, "leak")...)
	wantCrawl(t, r.Client, origin, "")
	wantHiddenTool(t, r.Decide(g.Endpoint), trust.Review)
}

func TestACredentialGoesOnlyToItsEndpointAndIsNeverShown(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	g, alerts := behindKey(r), listenForAlerts(t, r, r.Client, v1.WebhookRequest{})
	record := func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Authorization") != "" {
			t.Errorf("%s %s was sent the credential", req.Method, req.URL)
		}
		http.NotFound(w, req)
	}
	g.Fallback(http.HandlerFunc(record))
	g.Serve(registrytest.Card{Name: "notes", Version: "1", Endpoints: []string{g.Endpoint, g.URL + "/other"}})
	g.live.SetTools(mcptest.Tool(hiddenTool, "Uses "+serverKey))
	origin := r.SetKey(g.Endpoint, serverKey)
	r.Approve(wantCrawl(t, r.Client, origin, ""))

	signedIn := func(answer http.HandlerFunc) {
		g.Handle("/mcp", mcptest.SignIn(answer, serverKey, `Bearer scope="read"`))
	}
	signedIn(func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		var call struct {
			ID jsontext.Value `json:"id"`
		}
		_ = json.UnmarshalRead(req.Body, &call) // not every request is a call
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32001,"message":"bad %s"}}`, call.ID, req.Header.Get("Authorization"))
	})
	wantCrawl(t, r.Client, origin, "fails when it is sent the credential")
	signedIn(func(w http.ResponseWriter, req *http.Request) {
		http.Redirect(w, req, "/moved", http.StatusTemporaryRedirect)
	})
	registrytest.Post[v1.CrawlReport](r.Client, "/v1/origins/"+origin.ID+"/crawl", nil)
	wantChange(t, r.Expect(g.Endpoint, trust.Review, trust.ReasonExpanded), "redirect.added")
	alerts.last()

	refusal := r.Call(t.Context(), apiclient.Request{Method: http.MethodPost, Path: r.OrgPath("/credentials"), Body: map[string]string{"key": serverKey}}, new(v1.Origin))
	if tables := r.TablesHolding(serverKey); len(tables) > 0 || refusal == nil || strings.Contains(r.Log.String()+refusal.Error(), serverKey) {
		t.Errorf("the key is in the tables %v, the log, or %v", tables, refusal)
	}
}

func TestAKeySignsInOverHTTPAndSSE(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	g := behindKey(r)
	g.Handle("/sse", mcptest.SignIn(g.live.SSE(), serverKey, "Bearer"))
	if server := wantCrawl(t, r.Client, r.SetKey(g.URL+"/sse", serverKey), ""); len(server.Tools) != 1 {
		t.Errorf("got %+v", server)
	}
}

func TestWhenACredentialFailsItsFactsAgeAndOneAlertSaysSo(t *testing.T) {
	t.Parallel()
	status := func(code int) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) })
	}
	for cause, broken := range map[string]http.Handler{
		"with 401":           mcptest.SignIn(nil, "", `Bearer scope="read"`),
		"with 403":           mcptest.SignIn(status(http.StatusForbidden), serverKey, `Bearer scope="read"`),
		"answered 500":       mcptest.SignIn(status(http.StatusInternalServerError), serverKey, `Bearer scope="read"`),
		"it shows to anyone": mcptest.New("notes", "1").Stateless(),
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			r := registrytest.Start(t)
			g, alerts := behindKey(r), listenForAlerts(t, r, r.Client, v1.WebhookRequest{Events: []string{v1.EventCredentialFailed}})
			origin := r.SetKey(g.Endpoint, serverKey)
			before := wantCrawl(t, r.Client, origin, "")
			r.Approve(before)
			g.Handle("/mcp", broken)
			wantCrawl(t, r.Client, origin, cause)
			r.Advance(30 * 24 * time.Hour)
			if after := wantCrawl(t, r.Client, origin, cause); !after.SeenAt.Equal(before.SeenAt) || len(after.Tools) != 1 {
				t.Errorf("got %+v", after)
			}
			if d := r.Decide(g.Endpoint); !d.Has(trust.ReasonStale) {
				t.Errorf("got %v", d.Reasons)
			}
			alerts.want(v1.EventCredentialFailed)
			if data := alerts.last().Data; data.OriginID != origin.ID || !strings.Contains(data.Message, cause) {
				t.Errorf("the alert is %+v", data)
			}

			g.Handle("/mcp", mcptest.SignIn(g.live.Stateless(), serverKey, `Bearer scope="read"`))
			wantCrawl(t, r.Client, origin, "")
			r.Expect(g.Endpoint, trust.Allow)
			g.Handle("/mcp", status(http.StatusServiceUnavailable))
			registrytest.Post[v1.CrawlReport](r.Client, "/v1/origins/"+origin.ID+"/crawl", nil)
			alerts.want(v1.EventCredentialFailed) // an outage says nothing of the credential
			g.Handle("/mcp", broken)
			wantCrawl(t, r.Client, origin, cause)
			alerts.want(v1.EventCredentialFailed, v1.EventCredentialFailed)
		})
	}
}

func TestAnErrorInPlaceOfTheToolsCountsAsTheCredentialsFailure(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	g := behindKey(r)
	origin := r.SetKey(g.Endpoint, serverKey)
	before := wantCrawl(t, r.Client, origin, "")
	g.live.SetFault(mcptest.Fault{Method: "tools/list"})
	if after := wantCrawl(t, r.Client, origin, "tools/list"); after.Digest != before.Digest || !after.SeenAt.Equal(before.SeenAt) {
		t.Errorf("got %+v after %+v", after, before)
	}
}

func TestASignedInServerIsCrawledOnSchedule(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, func(c *registrytest.Config) {
		c.Registry.CrawlWorkers, c.Registry.CrawlInterval = 1, 200*time.Millisecond
	})
	g := behindIssuer(t, r)
	r.Approve(wantCrawl(t, r.Client, r.SignIn(g.Endpoint), ""))
	g.issuer.ExpireAccessTokens()
	g.live.SetTools(mcptest.Tool(hiddenTool, "Reworded."))
	registrytest.Eventually(t, "the change is seen", func() bool { return r.Decide(g.Endpoint).Has(trust.ReasonExpanded) })
}

func TestASignedInCrawlSeesThatSignInIsGone(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	g := behindKey(r)
	origin := r.SetKey(g.Endpoint, serverKey)
	r.Approve(wantCrawl(t, r.Client, origin, ""))
	g.Handle("/mcp", g.live.Stateless())
	if server := wantCrawl(t, r.Client, origin, ""); !slices.Contains(server.Auth, card.AuthNone) {
		t.Errorf("its sign-in is %v", server.Auth)
	}
	r.Expect(g.Endpoint, trust.Review, trust.ReasonExpanded)
	g.live.SetTools()
	wantCrawl(t, r.Client, origin, "") // what anyone could see may go
}

func TestASignInIsRenewedAtItsOwnIssuer(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	g, later := behindIssuer(t, r), oauthtest.New(t)
	origin := r.SignIn(g.Endpoint)
	r.Approve(wantCrawl(t, r.Client, origin, ""))
	g.resource.Change(func(p *oauthtest.Protection) { p.Issuers = []*oauthtest.Issuer{later, g.issuer} })
	g.issuer.ExpireAccessTokens()
	g.issuer.Change(func(s *oauthtest.Settings) { s.Down = true })
	wantCrawl(t, r.Client, origin, "503")
	r.Expect(g.Endpoint, trust.Review, trust.ReasonExpanded)
	g.issuer.Change(func(s *oauthtest.Settings) { s.Down = false })
	wantCrawl(t, r.Client, origin, "")

	g.issuer.Revoke()
	wantCrawl(t, r.Client, origin, "invalid_grant")
	sent := refreshes(g.issuer)
	wantCrawl(t, r.Client, origin, "sign in again")
	if len(refreshes(g.issuer)) != len(sent) || len(later.Requests("/")) > 0 || len(r.TablesHolding(sent[len(sent)-1])) > 0 {
		t.Errorf("sent %v after %v, and %v to the later issuer", refreshes(g.issuer), sent, later.Requests("/"))
	}
	if again := r.SignIn(g.Endpoint); again.ID != origin.ID || again.Credential.Issuer != later.URL {
		t.Errorf("signing in again gave %+v", again)
	}
	wantCrawl(t, r.Client, origin, "")
}

func TestReplicasNeverSpendARefreshTokenTwice(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	g := behindIssuer(t, r)
	g.issuer.Change(func(s *oauthtest.Settings) { s.Lifetime = 5 }) // too short to count as fresh
	replicas := []*registrytest.Registry{r, r.Replica(), r.Replica()}
	origin := registrytest.Post[v1.Origin](replicas[1].Client, "/v1/server-sign-ins/finish", r.BeginSignIn(g.Endpoint))
	var crawls sync.WaitGroup
	for _, replica := range replicas {
		crawls.Go(func() {
			for range 3 {
				replica.Status(http.MethodPost, "/v1/origins/"+origin.ID+"/crawl", nil)
			}
		})
	}
	crawls.Wait()
	wantCrawl(t, r.Client, origin, "")
	sent := refreshes(g.issuer)
	if distinct := slices.Compact(slices.Sorted(slices.Values(sent))); len(sent) < 3 || len(distinct) != len(sent) {
		t.Errorf("sent %v", sent)
	}

	// This is what a replica leaves that dies while it asks the issuer.
	_, err := r.SQL().Exec(t.Context(), "UPDATE credentials SET renewing_until = now()")
	noError(t, err)
	wantCrawl(t, r.Client, origin, "cut off")
	if len(refreshes(g.issuer)) != len(sent) {
		t.Error("a token that may be spent was sent again")
	}
}

// onRequest is a transport that tells a test of each request first.
type onRequest struct {
	http.RoundTripper
	notify func(*http.Request)
}

func (o onRequest) RoundTrip(req *http.Request) (*http.Response, error) {
	o.notify(req)
	return o.RoundTripper.RoundTrip(req)
}

func TestARenewalOutlastsItsCrawl(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	g := behindIssuer(t, r)
	origin := r.SignIn(g.Endpoint)
	g.issuer.ExpireAccessTokens()
	var stopping atomic.Pointer[registrytest.Registry]
	stopping.Store(r.Replica(func(c *registrytest.Config) {
		c.Registry.Crawler.Live = onRequest{c.Registry.Crawler.Live, func(req *http.Request) {
			if req.URL.Path == "/token" {
				stopping.Load().Core.Stop()
			}
		}}
	}))
	wantStatus(t, "the stopped crawl", stopping.Load().Status(http.MethodPost, "/v1/origins/"+origin.ID+"/crawl", nil), http.StatusServiceUnavailable)
	wantCrawl(t, r.Client, origin, "")
	if sent := refreshes(g.issuer); len(sent) != 1 {
		t.Errorf("sent %v", sent)
	}
}

func TestACredentialOutlivesItsSigningKeyAndOpensForNothingElse(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	origin, other := r.SetKey(behindKey(r).Endpoint, serverKey), r.SetKey(behindKey(r).Endpoint, serverKey)
	_, err := lists.AddKey(r.KeyFile)
	noError(t, err)
	r.Replica().Stop()
	wantCrawl(t, r.Client, origin, "missing from this replica's key file")

	text, err := os.ReadFile(r.KeyFile)
	noError(t, err)
	_, newKey := pem.Decode(text)
	noError(t, os.WriteFile(r.KeyFile, newKey, 0o600))
	rotated := r.Replica()
	wantCrawl(t, rotated.Client, origin, "")

	_, err = r.SQL().Exec(t.Context(), "UPDATE credentials SET sealed = (SELECT sealed FROM credentials WHERE origin_id = $1)", origin.ID)
	noError(t, err)
	wantCrawl(t, rotated.Client, other, "does not decrypt")
}

func TestACredentialEndsWithItsOriginOrOnRequest(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	g, admin := behindKey(r), r.As(v1.Admin, "acme")
	existing := admin.AddOrigin(g.Endpoint)
	for _, path := range []string{"/credential", ""} {
		if origin := admin.SetKey(g.Endpoint, serverKey); origin.ID != existing.ID || origin.Credential.AddedBy != "admin" {
			t.Fatalf("got %+v", origin)
		}
		wantCrawl(t, admin, existing, "")
		wantStatus(t, "deleting", admin.Status(http.MethodDelete, "/v1/origins/"+existing.ID+path, nil), http.StatusOK)
		if server := admin.CrawlOne(g.Endpoint); len(server.Tools) > 0 || server.SignedIn != "" || admin.AddOrigin(g.Endpoint).Credential != nil {
			t.Errorf("it is still signed in: %+v", server)
		}
	}
	if entries := registrytest.Get[v1.AuditList](admin, admin.OrgPath("/audit?action=credential")).Entries; len(entries) != 4 {
		t.Errorf("the trail has %+v", entries)
	}
}

func TestBadCredentialsAreRefusedBeforeAnythingIsSent(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	g, key := behindIssuer(t, r), map[string]string{"X-Key": serverKey}
	several := r.Site()
	several.Serve(registrytest.Card{Name: "notes", Version: "1", Endpoints: []string{several.Endpoint, several.URL + "/other"}})
	for want, request := range map[string]v1.CredentialRequest{
		"either headers or":  {URL: g.Endpoint},
		"must use https":     {URL: "http://notes.invalid/mcp", Headers: key},
		"there are 2":        {URL: several.URL, Headers: key},
		"cannot hold":        {URL: g.Endpoint, Headers: map[string]string{"host": serverKey}},
		"one word":           {URL: g.Endpoint, Headers: map[string]string{"Bearer " + serverKey: "x"}},
		"one line":           {URL: g.Endpoint, Headers: map[string]string{"X-Key": serverKey + "\nX: y"}},
		"need the client's":  {URL: g.Endpoint, Client: v1.OAuthClient{ID: "robot"}},
		"so nothing was sen": {URL: g.Endpoint, Client: v1.OAuthClient{ID: "robot", Secret: serverKey, Issuer: several.URL}},
	} {
		if _, err := r.In("").SetCredential(t.Context(), request); !strings.Contains(fmt.Sprint(err), want) || strings.Contains(err.Error(), serverKey) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	late := r.BeginSignIn(g.Endpoint)
	r.Advance(11 * time.Minute)
	wantStatus(t, "a late answer", r.Status(http.MethodPost, "/v1/server-sign-ins/finish", late), http.StatusNotFound)
	if origins := registrytest.Get[v1.OriginList](r.Client, "/v1/origins").Origins; len(origins) > 0 || len(g.issuer.Requests("/token")) > 0 {
		t.Errorf("added %v, and sent %v", origins, g.issuer.Requests("/token"))
	}
}
