package registry_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

const (
	forbidIssueScopes = `require: {forbid_scopes: ["issues:*"]}`
	forbidDeleteTools = `rules: [deny: 'server.tools.exists(t, t.name == "delete")']`
)

func tryPolicy(c registrytest.Client, query, text string) int {
	return c.Status(http.MethodPut, c.OrgPath("/policy"+query), []byte(text))
}

func enactPolicy(t *testing.T, c registrytest.Client, text string) {
	t.Helper()
	if status := tryPolicy(c, "", text); status != http.StatusOK {
		t.Fatalf("status %d for the policy %s", status, text)
	}
}

// approveWithReports approves all that the review shows.
func approveWithReports(c registrytest.Client, serverID string) {
	item := registrytest.Get[v1.Review](c, c.OrgPath("/servers/"+serverID+"/review"))
	registrytest.Post[trust.Ruling](c, c.OrgPath("/approvals"), v1.ApprovalRequest{Reviewed: item.Reviewed})
}

func TestPolicyAppliesAtOnce(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	replica, other := r.Replica(), r.As(v1.Admin, "globex")
	site, server := approved(r)
	other.Approve(server)
	site.ResetRequests()

	for _, tt := range []struct {
		policy  string
		verdict trust.Verdict
		reason  string
	}{
		{forbidIssueScopes, trust.Deny, trust.ReasonScopeForbidden},
		{"mode: monitor\n" + forbidIssueScopes, trust.Allow, trust.ReasonMonitored},
		{"rules: [review: true]", trust.Review, trust.ReasonRule},
		{"rules: [review: false]", trust.Allow, trust.ReasonApproved},
	} {
		enactPolicy(t, r.Client, tt.policy)
		r.Expect(site.Endpoint, tt.verdict, tt.reason)
		registrytest.Eventually(t, "the other replica has the policy", func() bool { return replica.Decide(site.Endpoint).Has(tt.reason) })
		other.Expect(site.Endpoint, trust.Allow, trust.ReasonApproved)
	}
	if requests := site.Requests(); len(requests) > 0 {
		t.Errorf("the site was crawled again: %v", requests)
	}
	enactPolicy(t, r.Client, forbidIssueScopes)
	r.Replica().Expect(site.Endpoint, trust.Deny, trust.ReasonScopeForbidden)
}

func TestPolicyVersions(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	const first = "# ours\nmax_age: 1h\n"
	wantStatus(t, "replacing what never was", tryPolicy(r.Client, "?replaces=1", first), http.StatusConflict)
	wantStatus(t, "the first", tryPolicy(r.Client, "?replaces=0&note=why", "\ufeff"+first), http.StatusOK)
	wantStatus(t, "a lost update", tryPolicy(r.Client, "?replaces=0", "{}"), http.StatusConflict)
	wantStatus(t, "an empty body", tryPolicy(r.Client, "", ""), http.StatusBadRequest)
	wantStatus(t, "a huge body", tryPolicy(r.Client, "", "{}"+strings.Repeat(" ", 300<<10)), http.StatusRequestEntityTooLarge)
	wantStatus(t, "the second", tryPolicy(r.Client, "?replaces=1", forbidIssueScopes), http.StatusOK)

	err := r.Call(t.Context(), apiclient.Request{Method: http.MethodPut, Path: r.OrgPath("/policy"), Body: []byte("mode: off\nrule: []")}, new(v1.PolicyVersion))
	if refusal, ok := errors.AsType[*apiclient.Error](err); !ok || len(refusal.Errors) != 2 || refusal.Errors[0].Location != "line 1, column 7: mode" {
		t.Errorf("a bad policy gave %#v", err)
	}

	all := registrytest.Get[v1.PolicyList](r.Client, r.OrgPath("/policy/versions")).Policies
	if len(all) != 2 || all[0].Version != 2 || all[1].Text != first || all[1].Note != "why" || all[1].ChangedBy == "" {
		t.Errorf("versions = %+v", all)
	}
	if current := registrytest.Get[v1.PolicyVersion](r.Client, r.OrgPath("/policy")); current.Text != forbidIssueScopes {
		t.Errorf("in force: %+v", current)
	}
}

func TestPolicyOfAnyContentType(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	for _, contentType := range []string{
		"", "application/yaml", "application/json", "text/plain; charset=utf-8", "application/x-www-form-urlencoded", "application/octet-stream", "multipart/form-data",
	} {
		for _, text := range []string{"max_age: 1h # 100% a&b+c", `{"max_age": "1h"}`} {
			for path, method := range map[string]string{"/policy": http.MethodPut, "/policy/dry-run": http.MethodPost} {
				req, err := http.NewRequestWithContext(t.Context(), method, r.URL+r.OrgPath(path), strings.NewReader(text))
				if err != nil {
					t.Fatal(err)
				}
				req.Header = http.Header{"Authorization": {"Bearer " + r.Token}, "Content-Type": {contentType}}
				resp, err := r.HTTP.Do(req)
				if err != nil {
					t.Fatal(err)
				}
				resp.Body.Close()
				wantStatus(t, path+" as "+contentType, resp.StatusCode, http.StatusOK)
			}
			if got := registrytest.Get[v1.PolicyVersion](r.Client, r.OrgPath("/policy")).Text; got != text {
				t.Errorf("as %s, %q was stored as %q", contentType, text, got)
			}
		}
	}
}

func TestUnreadableStoredPolicyDenies(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, _ := approved(r)
	_, err := r.SQL().Exec(t.Context(), `
		WITH o AS (UPDATE organizations SET policy_version = 1 WHERE name = $1 RETURNING name)
		INSERT INTO policies SELECT name, 1, 'from_a_later_release: true', 'test', now(), '' FROM o`, r.Org)
	if err != nil {
		t.Fatal(err)
	}
	r.Replica().Expect(site.Endpoint, trust.Deny, trust.ReasonRuleFailed)
}

func TestRuleResultsAreNeverStale(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	other, site := r.As(v1.Admin, "globex"), r.Site()
	c := site.Card()
	c.Tools = nil
	server := r.Publish(site, c)
	for _, admin := range []registrytest.Client{r.Client, other} {
		enactPolicy(t, admin, forbidDeleteTools)
		admin.Approve(server)
		admin.Expect(site.Endpoint, trust.Review, trust.ReasonRuleUndecided)
	}
	report := func(tools ...string) trust.Decision {
		return registrytest.Post[trust.Decision](r.Client, r.OrgPath("/reports"), trust.HostReport{URL: site.Endpoint, Tools: mcptest.Tools(tools...)})
	}
	report("search")
	r.Expect(site.Endpoint, trust.Review, trust.ReasonRuleUndecided)
	approveWithReports(r.Client, server.ID)
	r.Expect(site.Endpoint, trust.Allow)
	other.Expect(site.Endpoint, trust.Review, trust.ReasonRuleUndecided)

	c.Tools = []string{"delete"}
	r.Publish(site, c)
	r.Expect(site.Endpoint, trust.Deny, trust.ReasonRule)
	c.Tools = nil
	r.Publish(site, c)
	r.Expect(site.Endpoint, trust.Allow)

	if d := report("search", "delete"); d.Verdict != trust.Deny {
		t.Errorf("the host that saw the tool got %s", d.Verdict)
	}
	r.Expect(site.Endpoint, trust.Allow)
	approveWithReports(r.Client, server.ID)
	r.Expect(site.Endpoint, trust.Deny, trust.ReasonRule)
	enactPolicy(t, r.Client, strings.Replace(forbidDeleteTools, "delete", "purge", 1))
	r.Expect(site.Endpoint, trust.Allow)
}

func TestDryRunForetellsThePolicy(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	plain, _ := approved(r)
	signed, grownSigned, deleting, stray := newReleases(r), newReleases(r), newReleases(r), r.Site()
	signed.publish()
	r.Approve(grownSigned.publish())
	grownSigned.card.Version = "2.0.0"
	grownSigned.publish()
	deleting.card.Tools = []string{"delete"}
	deleting.publish()
	unconfirmed := stray.Card()
	unconfirmed.Endpoints = []string{r.Site().Endpoint}
	r.Publish(stray, unconfirmed)
	r.Advance(2 * time.Hour)

	endpoints := []string{plain.Endpoint, signed.Endpoint, grownSigned.Endpoint, deleting.Endpoint, unconfirmed.Endpoints[0]}
	verdicts := func() (all []trust.Verdict) {
		for _, endpoint := range endpoints {
			all = append(all, r.Decide(endpoint).Verdict)
		}
		return all
	}
	for _, draft := range []string{
		forbidIssueScopes, "consent_for: none", approveAcmeTags + forbidDeleteTools, "max_age: 1h", approveAcmeTags, "mode: monitor\n" + requireAcme, "{}",
	} {
		foretold := verdicts()
		run := registrytest.Post[v1.DryRun](r.Client, r.OrgPath("/policy/dry-run"), []byte(draft))
		if got := verdicts(); !slices.Equal(got, foretold) || run.Changed == 0 || run.Changed != len(run.Changes) {
			t.Fatalf("%s: the dry run gave %+v, and took the verdicts from %v to %v", draft, run, foretold, got)
		}
		for _, change := range run.Changes {
			i := slices.Index(endpoints, change.Endpoint)
			if foretold[i] != change.From {
				t.Errorf("%s: %+v, but hosts were told %s", draft, change, foretold[i])
			}
			foretold[i] = change.To
		}
		enactPolicy(t, r.Client, draft)
		if got := verdicts(); !slices.Equal(got, foretold) {
			t.Errorf("%s: got %v, foretold %v", draft, got, foretold)
		}
	}
}
