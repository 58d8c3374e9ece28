package audit

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/trust"
)

// remote is all that an audit says to the registry, beyond fetching its lists.
type remote struct {
	api    apiclient.Client
	client *host.Client
	org    string

	byDomain  map[string][]listing
	submitted map[trust.Locator]bool
}

// listing is a server in the registry's catalogue.
type listing struct {
	ID        string         `json:"id"`
	Confirmed []string       `json:"confirmed_endpoints"`
	Decision  trust.Verdict  `json:"decision"`
	Reasons   []trust.Reason `json:"reasons"`

	patterns []card.Pattern
}

func newRemote(ctx context.Context, config host.Config, client *host.Client) (*remote, error) {
	org, err := client.Org(ctx)
	return &remote{
		api: apiclient.Client{URL: config.URL, Token: config.Token, HTTP: config.HTTP}, client: client, org: org,
		byDomain: map[string][]listing{}, submitted: map[trust.Locator]bool{},
	}, err
}

// refine tells a server that waits for review from one that nobody lists, which the
// signed lists cannot. It searches the catalogue, since a question would count as
// demand, and it sends only the domain. It never makes a decision an Allow.
func (r *remote) refine(ctx context.Context, address card.Address, unknown trust.Decision) (trust.Decision, error) {
	listings, err := r.search(ctx, address.Domain())
	matches := func(p card.Pattern) bool {
		_, ok := p.Match(address)
		return ok
	}
	for _, l := range listings {
		if (l.Decision == trust.Review || l.Decision == trust.Deny) && slices.ContainsFunc(l.patterns, matches) {
			known := trust.Decision{Verdict: l.Decision, Reasons: l.Reasons, ServerID: l.ID}
			if unknown.WouldBe != "" && !known.Has(trust.ReasonRevoked) {
				known.Verdict, known.WouldBe = unknown.Verdict, known.Verdict
			}
			return known, err
		}
	}
	return unknown, err
}

func (r *remote) search(ctx context.Context, domain string) ([]listing, error) {
	listings, searched := r.byDomain[domain]
	query := url.Values{"q": {domain}, "org": {r.org}, "limit": {"1000"}}
	for more := !searched; more; more = query.Get("cursor") != "" {
		var page struct {
			Servers    []listing `json:"servers"`
			NextCursor string    `json:"next_cursor"`
		}
		if err := r.api.Call(ctx, apiclient.Request{Method: http.MethodGet, Path: "/v1/servers", Query: query}, &page); err != nil {
			return nil, err
		}
		for _, l := range page.Servers {
			for _, endpoint := range l.Confirmed {
				l.patterns = append(l.patterns, card.Endpoint{URL: endpoint}.Pattern())
			}
			listings = append(listings, l)
		}
		query.Set("cursor", page.NextCursor)
	}
	r.byDomain[domain] = listings
	return listings, nil
}

// submit asks about a safe way once, and reports whether that left it in the queue.
// The answer decides nothing: it is about less than what the host would run.
func (r *remote) submit(ctx context.Context, safe trust.Locator) (bool, error) {
	if queued, asked := r.submitted[safe]; asked || safe == (trust.Locator{}) {
		return queued, nil
	}
	decision, err := r.client.Decide(ctx, safe)
	r.submitted[safe] = err == nil && decision.Enforced() != trust.Allow && !decision.Has(trust.ReasonRevoked)
	return r.submitted[safe], err
}
