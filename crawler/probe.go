package crawler

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/fetch"
	"github.com/carded-mcp/carded/internal/heavy"
	"github.com/carded-mcp/carded/internal/mcpwire"
)

// probeTimeout is enough for a cold start and hundreds of pages.
const probeTimeout = 20 * time.Second

// ObservedSuffix turns an endpoint's URL into that of our record of its answers.
const ObservedSuffix = "#observed"

// observation returns the document that records an endpoint's answers.
func observation(e endpoint) *document {
	doc := wanted(e.String()+ObservedSuffix, roleObserved)
	doc.endpoint = e
	return doc
}

// probeEndpoints asks each listed endpoint what it offers, unless it has been asked.
func (c *crawl) probeEndpoints(ctx context.Context) {
	var round []*document
	for _, e := range c.endpoints() {
		if doc := observation(e); c.claim(doc) {
			doc.cataloged = true
			round = append(round, doc)
		}
	}
	c.round(ctx, round, c.probeListed)
	c.probeSignedIn(ctx)
}

func (c *crawl) probeListed(ctx context.Context, doc *document) {
	_ = c.probe(ctx, doc, false) // only an unproven probe returns its failure
}

// probe fills a document with what an endpoint answers now or, failing that,
// with what it answered last. An unproven URL is one that nothing lists and that
// has never answered: its failure is no problem, and is returned instead.
func (c *crawl) probe(ctx context.Context, doc *document, unproven bool) error {
	if c.Live == nil {
		return nil
	}
	last := c.recall(doc.URL)
	got, err := c.observe(ctx, doc, last, unproven)
	if !got.present() {
		got = c.afterFailure(last, err)
		if listing, err := readObservation(doc.URL, got.body); err == nil {
			doc.Listings = []card.Listing{listing}
		}
	}
	c.remember(doc.URL, got)
	doc.Body, doc.seenAt, doc.failed = got.body, got.SeenAt, err != nil
	if unproven && !got.present() {
		return err
	}
	if failed, ok := errors.AsType[credentialError](err); ok {
		c.problem(ProblemCredentialFailed, doc.endpoint.url, "%v", failed)
	} else if err != nil {
		c.addProblem(probeProblem(doc.endpoint.url, err))
	}
	return nil
}

// observe asks an endpoint, and gives the document its listing. It returns both
// an answer and an error for a server that gave only a part of its lists.
func (c *crawl) observe(ctx context.Context, doc *document, last answer, unproven bool) (answer, error) {
	o, failure := c.converseFor(ctx, doc, last)
	switch {
	case o.Greeting != nil:
	case o.Challenge == nil && (unproven || len(o.Redirects) == 0):
		return answer{}, failure
	case unproven && !c.isConvincing(doc.endpoint, o.Challenge):
		return answer{}, errNotMCP
	case doc.endpoint.transport == card.TransportSSE, doc.endpoint.transport == card.TransportStreamable:
		o.Transport = doc.endpoint.transport // sign-in comes before the transport shows
	}

	current := answer{Entry: Entry{SeenAt: c.Now}}
	if failure != nil {
		current.FailedAt = c.Now
	}
	if failure != nil || o.Challenge == nil && o.HasGaps() {
		var before card.Observation
		if before.UnmarshalJSON(last.body) == nil && o.Keep(before) {
			current.SeenAt, current.failed = last.SeenAt, true
		}
	}
	body, err := o.Marshal()
	if err != nil {
		return answer{}, err
	}
	listing, err := readObservation(doc.URL, body)
	if err != nil {
		return answer{}, err
	}
	if err := c.budget.keep(doc.URL, body); err != nil {
		return answer{}, err
	}
	doc.Listings, current.Hash, current.body = []card.Listing{listing}, hashOf(body), body
	return current, failure
}

func readObservation(url string, body []byte) (card.Listing, error) {
	defer heavy.Turn(len(body))()
	return card.ReadObservation(url, body, card.Observed)
}

// converseFor probes a document's endpoint: anonymously, unless it is the record of signed-in answers.
func (c *crawl) converseFor(ctx context.Context, doc *document, last answer) (card.Observation, error) {
	if doc == c.signedIn {
		return c.converseSignedIn(ctx, doc, last)
	}
	return c.converse(ctx, doc.endpoint, c.Live)
}

// converse holds one MCP session, within the budget and on the record.
func (c *crawl) converse(ctx context.Context, e endpoint, transport http.RoundTripper) (card.Observation, error) {
	if err := c.budget.admit(ctx, e.url); err != nil {
		return card.Observation{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	remote := mcpwire.Remote{URL: e.url, HTTP: transport}
	if c.Origin.SpeaksFor(e.Address) {
		remote.Header = c.Header
	}
	o, err := remote.Observe(ctx)
	c.recordProbe(e.url, o, err)
	return o, err
}

func (c *crawl) recordProbe(url string, o card.Observation, err error) {
	line := Fetch{URL: url, Probe: true, Status: http.StatusOK}
	var pause time.Duration
	if refusal, ok := errors.AsType[*mcpwire.StatusError](err); ok {
		line.Status, pause = refusal.Response.StatusCode, fetch.RetryAfter(refusal.Response)
	} else if o.Challenge != nil {
		line.Status = http.StatusUnauthorized
	} else if o.Greeting == nil && isOutage(err) {
		line.Status = 0
	}
	if err != nil {
		line.Error = probeProblem(url, err).Message
	}
	c.log(line, pause)
}
