package registry_test

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/trust"
)

const (
	acmeRepositories = `issuer: "` + sigstoretest.GitHubIssuer + `", repository: "https://github.com/acme/*"`
	approveAcmeTags  = "auto_approve: {signers: [{" + acmeRepositories + ", ref: refs/tags/*}]}\n"
	requireAcme      = "require: {signers: [{" + acmeRepositories + "}]}\n"
	secondCardPath   = "/.well-known/mcp/server-card.json"
)

// releases is a site whose card is signed by a release workflow.
type releases struct {
	*registrytest.Site
	r      *registrytest.Registry
	card   registrytest.Card
	signer sigstoretest.Identity
	at     time.Time
}

func newReleases(r *registrytest.Registry) *releases {
	site := r.Site()
	return &releases{site, r, site.Card(), sigstoretest.GitHubWorkflow("acme/issues", "refs/tags/v1"), time.Now().Add(-24 * time.Hour)}
}

// publish signs the card, a minute later than the last, and crawls it.
func (p *releases) publish() v1.Server {
	p.at = p.at.Add(time.Minute)
	p.Sign(p.card, p.signer, p.at)
	return p.r.Publish(p.Site, p.card)
}

func (p *releases) grow() v1.Server {
	p.card.Scopes = append(p.card.Scopes, p.card.Scopes[len(p.card.Scopes)-1]+"+")
	return p.publish()
}

// automaticApprovals counts those of a server in the audit trail.
func automaticApprovals(r *registrytest.Registry, serverID string) int {
	entries := registrytest.Get[v1.AuditList](r.Client, r.OrgPath("/audit?action=approval.granted&subject="+serverID)).Entries
	return len(slices.DeleteFunc(entries, func(e v1.AuditEntry) bool {
		return !strings.HasPrefix(e.Actor, "policy version ") || !strings.Contains(e.Note, "refs/tags/")
	}))
}

func TestAutomaticApproval(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	receiver := r.Site()
	receiver.Fallback(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	hook := registrytest.Post[v1.NewWebhook](r.Client, r.OrgPath("/webhooks"), v1.WebhookRequest{URL: receiver.URL})
	early, p := newReleases(r), newReleases(r)
	early.publish()
	enactPolicy(t, r.Client, approveAcmeTags+forbidDeleteTools)
	r.Expect(early.Endpoint, trust.Allow)

	step := func(what string, verdict trust.Verdict, approvals, alerts int) {
		t.Helper()
		server := p.publish()
		r.CrawlOne(p.URL)
		r.Expect(p.Endpoint, verdict)
		sent := registrytest.Get[v1.DeliveryList](r.Client, r.OrgPath("/webhooks/"+hook.ID+"/deliveries")).Deliveries
		if got := automaticApprovals(r, server.ID); got != approvals || len(sent) != alerts {
			t.Fatalf("after %s: %d approvals and %d alerts, want %d and %d", what, got, len(sent), approvals, alerts)
		}
	}
	step("the first version", trust.Allow, 1, 0)
	p.signer = sigstoretest.GitHubWorkflow("acme/issues", "refs/tags/v1.1")
	step("a new tag", trust.Allow, 1, 0)
	p.card.Tools, p.card.Scopes = []string{"search", "create"}, []string{"issues:write"}
	step("growth", trust.Allow, 2, 0)
	p.card.Version = "2.0.0"
	step("a major bump", trust.Allow, 3, 0)
	p.card.Tools = []string{"search", "delete"}
	step("a tool that the policy denies", trust.Deny, 3, 1)
	r.As(v1.Host, "globex").Expect(p.Endpoint, trust.Review, trust.ReasonNotApproved)
}

func TestAutomaticApprovalKeepsTheTerms(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	p := newReleases(r)
	server := p.publish()
	registrytest.Post[trust.Ruling](r.Client, r.OrgPath("/approvals"), v1.ApprovalRequest{
		Reviewed: v1.Reviewed{ServerID: server.ID, Digest: server.Digest},
		Terms:    trust.Terms{Tools: []string{"search"}, ExpiresAt: time.Now().Add(time.Hour)},
	})
	enactPolicy(t, r.Client, approveAcmeTags)
	p.card.Tools = []string{"search", "delete"}
	p.publish()
	if tools := r.Expect(p.Endpoint, trust.Allow, trust.ReasonSomeTools).AllowedTools; len(tools) != 1 {
		t.Errorf("allowed tools = %v", tools)
	}
	r.Advance(2 * time.Hour)
	p.grow()
	r.Expect(p.Endpoint, trust.Review, trust.ReasonExpired, trust.ReasonExpanded)
}

func TestAutomaticApprovalLeavesPackagesOut(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	enactPolicy(t, r.Client, approveAcmeTags)
	p := newReleases(r)
	document := bytes.Replace(p.card.JSON(), []byte("{"), []byte(`{"packages":[{"registryType":"npm","identifier":"left-pad","version":"1.0.0"}],`), 1)
	bundle, err := r.Sigstore.Sign(document, p.signer, p.at)
	if err != nil {
		t.Fatal(err)
	}
	p.Put(registrytest.CardPath, document)
	p.Put(registrytest.BundlePath, bundle)
	server := r.CrawlOne(p.URL)
	r.Expect(p.Endpoint, trust.Allow)
	if d := registrytest.Get[trust.Decision](r.Client, r.OrgPath("/decision?package="+server.Packages[0])); d.Verdict != trust.Deny {
		t.Errorf("the package got %s", d.Verdict)
	}
}

func TestWhatNoSignerCanApprove(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	enactPolicy(t, r.Client, approveAcmeTags)
	workflow := sigstoretest.GitHubWorkflow
	withdraw := func(p *releases) {
		registrytest.Post[trust.Ruling](r.Client, r.OrgPath("/servers/"+r.CrawlOne(p.URL).ID+"/approval/withdraw"), v1.WithdrawalRequest{Note: "no"})
	}
	for name, tt := range map[string]struct {
		// later means that it takes an approved server. The rest are also tried on a new one.
		later bool
		spoil func(*releases)
	}{
		"a branch":             {false, func(p *releases) { p.signer = workflow("acme/issues", "refs/heads/main") }},
		"a stranger":           {false, func(p *releases) { p.signer = workflow("evil/issues", "refs/tags/v2") }},
		"relative endpoint":    {false, func(p *releases) { p.card.Endpoints = []string{"/mcp"} }},
		"unconfirmed endpoint": {false, func(p *releases) { p.card.Endpoints = append(p.card.Endpoints, r.Site().Endpoint) }},
		"revoked endpoint":     {false, func(p *releases) { r.Revoke(trust.Target{Endpoint: p.Endpoint}) }},
		"one of two revoked": {false, func(p *releases) {
			p.card.Endpoints = append(p.card.Endpoints, p.URL+"/other")
			r.Revoke(trust.Target{Endpoint: p.Endpoint})
		}},
		"unsigned fact": {false, func(p *releases) {
			unsigned := p.Card()
			unsigned.Tools = []string{"search", "delete"}
			p.Put(secondCardPath, unsigned.JSON())
		}},
		"copied card": {false, func(p *releases) {
			p.Put(secondCardPath, p.card.JSON())
			p.card.Endpoints = []string{r.Site().Endpoint}
		}},
		"rollback":              {true, func(p *releases) { p.at = p.at.Add(-time.Hour) }},
		"another repository":    {true, func(p *releases) { p.signer = workflow("acme/other", "refs/tags/v2") }},
		"re-created repository": {true, func(p *releases) { p.signer.RepositoryID = "1" }},
		"withdrawn":             {true, withdraw},
		"revoked server":        {true, func(p *releases) { r.RevokeForAll(trust.Target{ServerID: r.CrawlOne(p.URL).ID}) }},
		"revoked version":       {true, func(p *releases) { r.Revoke(trust.Target{Digest: r.CrawlOne(p.URL).Digest}) }},
		"rejected": {true, func(p *releases) {
			p.signer = workflow("acme/issues", "refs/heads/main")
			server := p.grow()
			registrytest.Post[trust.Ruling](r.Client, r.OrgPath("/rejections"),
				v1.RejectionRequest{Reviewed: v1.Reviewed{ServerID: server.ID, Digest: server.Digest}, Note: "no"})
			p.signer = workflow("acme/issues", "refs/tags/v2")
		}},
	} {
		for approvals := range 2 {
			if approvals == 0 && tt.later {
				continue
			}
			p := newReleases(r)
			if approvals == 1 {
				p.publish()
			}
			tt.spoil(p)
			server := p.grow()
			enactPolicy(t, r.Client, approveAcmeTags) // a new policy looks at every server again
			if got, d := automaticApprovals(r, server.ID), r.Decide(p.Endpoint); got != approvals || d.Verdict == trust.Allow {
				t.Errorf("%s: %d automatic approvals, want %d; the verdict is %s", name, got, approvals, d.Verdict)
			}
		}
	}
}

func TestAutomaticApprovalAndTheLiveServer(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	enactPolicy(t, r.Client, approveAcmeTags)
	p := newReleases(r)
	search, create := mcptest.Tool("search", "Search."), mcptest.Tool("create", "Create.")
	live := mcptest.New(p.card.Name, p.card.Version, search)
	p.Handle("/mcp", live.Stateless())
	release := func(tools ...mcptest.Definition) {
		t.Helper()
		list, _ := json.Marshal(tools) // they are JSON already
		document := []byte(`{"name":"issues","version":"1.0.0","auth":{"type":"none"},"capabilities":{"tools":{}},` +
			`"remotes":[{"type":"streamable-http","url":"` + p.Endpoint + `"}],"tools":` + string(list) + `}`)
		bundle, err := r.Sigstore.Sign(document, p.signer, p.at)
		if err != nil {
			t.Fatal(err)
		}
		p.Put(registrytest.CardPath, document)
		p.Put(registrytest.BundlePath, bundle)
		r.CrawlOne(p.URL)
	}
	release(search)
	r.Expect(p.Endpoint, trust.Allow)

	live.SetTools(search, create)
	release(search)
	r.Expect(p.Endpoint, trust.Review, trust.ReasonExpanded)
	release(search, mcptest.Tool("create", "Something else."))
	r.Expect(p.Endpoint, trust.Review, trust.ReasonExpanded)
	release(search, create)
	r.Expect(p.Endpoint, trust.Allow)

	p.Handle("/mcp", mcptest.SignIn(live.Stateless(), "", "Bearer"))
	release(search, create)
	r.Expect(p.Endpoint, trust.Review, trust.ReasonExpanded)
}
