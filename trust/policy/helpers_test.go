package policy_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/advisory"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/policy"
)

const (
	org          = "acme"
	origin       = "https://mcp.acme.example"
	endpoint     = origin + "/mcp"
	gitHubIssuer = "https://token.actions.githubusercontent.com"
	readOnlyTool = `{"name":"search","annotations":{"readOnlyHint":true}}`
)

var now = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(tb testing.TB, text string) *trust.Policy {
	tb.Helper()
	p, err := policy.Parse([]byte(text))
	if err != nil {
		tb.Fatal(err)
	}
	return p
}

// denying returns a policy with a rule for each expression.
func denying(expressions ...string) string {
	rules := make([]map[string]string, len(expressions))
	for i, expression := range expressions {
		rules[i] = map[string]string{"deny": expression}
	}
	return `{"rules":` + string(must(json.Marshal(rules))) + "}"
}

func signedIn(repository, ref string) card.Signature {
	url := "https://github.com/" + repository
	workflow := url + "/.github/workflows/release.yml"
	return card.Signature{Status: card.Valid, SignedAt: now, Ref: ref, Signer: card.Signer{
		Issuer: gitHubIssuer, Subject: workflow + "@" + ref, Repository: url, RepositoryID: "42", OwnerID: "1234567", Workflow: workflow,
	}}
}

// sample is a server. Its zero value is unsigned and approved, and can only read.
type sample struct {
	// flaw is the severity of an advisory on its package, about which the question then is.
	flaw                  advisory.Severity
	url, transport, scope string
	// tools are the items of the card's list, and live those of the server's.
	tools, live string
	signature   card.Signature
	unapproved  bool
	age         time.Duration
}

// hiddenTools stands for a list that a card does not show.
const hiddenTools = `"dynamic"`

func (s sample) content() card.Surface {
	const url = origin + "/.well-known/mcp.json"
	text := fmt.Sprintf(`{"name":"issues","version":"1.2.0","remotes":[{"type":%q,"url":%q}],"auth":{"type":"oauth2","scopes":[%q]},"tools":[%s]}`,
		cmp.Or(s.transport, card.TransportStreamable), cmp.Or(s.url, endpoint), cmp.Or(s.scope, "issues:read"), cmp.Or(s.tools, readOnlyTool))
	if s.flaw != "" {
		text = `{"name":"issues","packages":["` + flawed + `@1.2.0"],"tools":[` + readOnlyTool + `]}`
	}
	listings := []card.Listing{must(card.Read(url, url, []byte(text))).Listings[0].WithSignature(s.signature)}
	if s.live != "" {
		observed := fmt.Sprintf(`{"endpoint":%q,"transport":"streamable-http","tools":{"whole":true,"items":[%s]}}`, endpoint, s.live)
		listings = append(listings, must(card.ReadObservation(endpoint, []byte(observed), card.Observed)))
	}
	return card.Merge(listings)[0]
}

const flawed = "pkg:npm/issues"

// decide gives the verdict and the reason codes, as in "review stale", once the
// policy has had its chance to approve.
func (s sample) decide(p *trust.Policy) string {
	content := s.content()
	server := &trust.Server{ID: "srv_1", Origin: origin, SeenAt: now.Add(-s.age), State: trust.NewState(content, content.Summary(), []string{endpoint})}
	var c trust.Catalog
	c.SetPolicy(org, p)
	_, _, signed := trust.Candidate{Server: server, Facts: content.Facts}.AutoApproval(now)
	if !s.unapproved || signed && c.MayAutoApprove(org, server, nil, now) {
		server = server.WithBaseline(trust.Baseline{Ruling: trust.Ruling{Org: org}, Coverage: trust.NewCoverage(content, nil, trust.Terms{})})
	}
	c.PutServer(server)
	locator := trust.Locator{Endpoint: cmp.Or(s.url, endpoint)}
	if s.flaw != "" {
		locator = trust.Locator{Package: flawed + "@1.2.0"}
		c.SetAdvisories(flawed, advisory.List{{Advisory: advisory.Advisory{ID: "X-1", Severity: s.flaw}, Affected: advisory.Affected{Versions: []string{"1.2.0"}}}})
	}
	d := c.Decide(org, must(locator.Question()), now)
	words := []string{string(d.Verdict)}
	for _, reason := range d.Reasons {
		words = append(words, reason.Code)
	}
	return strings.Join(words, " ")
}
