package audit

import (
	"context"
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/host/local"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/trust"
)

// subjectOf returns all that [auditor.decide] may ask the mirror about some entries, so that
// one statement will do. The registry gets only hashes of it.
func subjectOf(entries []Entry, machine local.Machine) []trust.Locator {
	subject := []trust.Locator{{}} // with none at all, the mirror would fetch the whole lists
	for _, entry := range entries {
		for _, t := range entry.resolve(machine) {
			subject = append(subject, host.Remote(t.url))
			for _, written := range t.readings {
				argv, _ := withAnyValues(withoutLongHeaders(written))
				subject = append(subject, machine.Command(argv).Spellings()...)
			}
		}
	}
	return subject
}

// remote is all that an audit says to the registry, beyond fetching that statement.
type remote struct {
	api *apiclient.OrgClient

	byDomain  map[string][]listing
	submitted map[trust.Locator]bool
}

// listing is a server in the registry's catalogue, with the patterns of its confirmed endpoints.
type listing struct {
	v1.Server
	patterns []card.Pattern
}

func newRemote(config host.Config, org string) *remote {
	api := apiclient.Client{URL: config.URL, Token: config.Token, HTTP: config.HTTP, Retry: apiclient.Interactive}
	return &remote{api: api.In(org), byDomain: map[string][]listing{}, submitted: map[trust.Locator]bool{}}
}

// refine tells a server that waits for review from one that nobody lists, which the
// signed lists cannot. It searches the catalogue, since a question would count as
// a host asking for the server, and it sends only the domain.
// It never makes a decision an Allow.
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
	if searched {
		return listings, nil
	}
	for server, err := range r.api.Servers(ctx, v1.ServerFilter{Query: domain}) {
		if err != nil {
			return nil, err
		}
		l := listing{Server: server}
		for _, endpoint := range server.Confirmed {
			l.patterns = append(l.patterns, card.Endpoint{URL: endpoint}.Pattern())
		}
		listings = append(listings, l)
	}
	r.byDomain[domain] = listings
	return listings, nil
}

// submit asks about a locator that holds no secret, once, and reports whether that left
// it in the queue. The answer decides nothing: it is about less than what the host would run.
func (r *remote) submit(ctx context.Context, safe trust.Locator) (bool, error) {
	if queued, asked := r.submitted[safe]; asked || safe == (trust.Locator{}) {
		return queued, nil
	}
	decision, err := r.api.Decide(ctx, safe)
	r.submitted[safe] = err == nil && decision.Enforced() != trust.Allow && !decision.Has(trust.ReasonRevoked)
	return r.submitted[safe], err
}
