package crawler

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/fetch"
	"github.com/carded-mcp/carded/internal/mcpwire"
)

// probeTimeout is enough for a cold start and hundreds of pages.
const probeTimeout = 20 * time.Second

// observedSuffix turns an endpoint's URL into that of our record of its answers.
const observedSuffix = "#observed"

// guessedPaths are where a site without a card may have its endpoint.
var guessedPaths = []string{"", "/mcp", "/sse"}

// probe is an endpoint to ask, and the document that records its answers.
type probe struct {
	*document
	card.Address
	url, transport string
	// guessed means that nothing said that there is an endpoint here.
	guessed bool
}

func newProbe(e endpoint, guessed bool) probe {
	doc := wanted(e.Address.String()+observedSuffix, roleObserved)
	doc.endpoint, doc.cataloged = e.Address, !guessed
	return probe{doc, e.Address, e.url, e.transport, guessed}
}

// probeEndpoints asks each listed endpoint what it offers.
func (c *crawl) probeEndpoints(ctx context.Context) {
	var probes []probe
	for _, e := range c.endpoints() {
		if p := newProbe(e, false); c.claim(p.document) {
			probes = append(probes, p)
		}
	}
	// If time runs out, those that have waited longest have had their turn.
	slices.SortStableFunc(probes, func(a, b probe) int { return c.Memory.Entries[a.URL].SeenAt.Compare(c.Memory.Entries[b.URL].SeenAt) })
	inParallel(probes, func(p probe) { c.probe(ctx, p) })
}

// tryEndpoint reports whether a URL that no card lists is an MCP endpoint.
func (c *crawl) tryEndpoint(ctx context.Context, url string) bool {
	address, err := card.ParseAddress(url)
	if err != nil {
		return false
	}
	p := newProbe(endpoint{Address: address, url: url}, true)
	c.probe(ctx, p)
	return p.Body != nil && c.claim(p.document)
}

// probe fills a document with what an endpoint answers now or, failing that,
// with what it answered last.
func (c *crawl) probe(ctx context.Context, p probe) {
	if c.Live == nil {
		return
	}
	got := c.recall(p.URL)
	if p.guessed && !got.present() && !c.Thorough && c.Now.Before(got.FreshUntil) {
		c.remember(p.URL, got)
		return
	}
	current, listing, err := c.observe(ctx, p, got)
	if err != nil && (!p.guessed || got.present() || current.present()) {
		c.addProblem(probeProblem(p.url, err))
	} else if err != nil && p.Path != "" && p.url == c.Origin.URL {
		c.notAnEndpoint = err
	}
	switch {
	case current.present():
		got = current
	case got.present():
		got.failed = true
		if listing, err = card.ReadObservation(p.URL, got.body, card.Observed); err != nil {
			return
		}
	case p.guessed && !isOutage(err) && c.notAnEndpoint == nil:
		got = answer{Entry: Entry{SeenAt: c.Now, FreshUntil: c.Now.Add(absentFor)}}
	}
	if c.remember(p.URL, got); got.present() {
		p.Body, p.seenAt, p.failed, p.Listings = got.body, got.SeenAt, got.failed || err != nil, []card.Listing{listing}
	}
}

var errNotMCP = errors.New("it asks for sign-in, but not as an MCP server would")

// observe asks an endpoint. It returns both an answer and an error for a server
// that gave only a part of its lists.
func (c *crawl) observe(ctx context.Context, p probe, last answer) (answer, card.Listing, error) {
	if err := c.admit(p.url); err != nil {
		return answer{}, card.Listing{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	remote := mcpwire.Remote{URL: p.url, HTTP: c.Live}
	if c.Origin.SpeaksFor(p.Address) {
		remote.Header = c.Header
	}
	o, failure := remote.Observe(ctx)
	c.recordProbe(p.url, o, failure)
	switch {
	case o.Greeting == nil && o.Challenge == nil:
		return answer{}, card.Listing{}, failure
	case o.Greeting == nil && p.guessed && !last.present() && !c.isConvincing(p, o.Challenge):
		return answer{}, card.Listing{}, errNotMCP
	case o.Greeting == nil && p.transport == card.TransportSSE:
		o.Transport = p.transport // sign-in comes before the transport shows
	}

	current := answer{Entry: Entry{SeenAt: c.Now}}
	var earlier card.Observation
	if failure != nil && json.Unmarshal(last.body, &earlier) == nil && o.Keep(earlier) {
		current.SeenAt, current.failed = last.SeenAt, true
	}
	body, err := o.Marshal()
	if err != nil {
		return answer{}, card.Listing{}, err
	}
	listing, err := card.ReadObservation(p.URL, body, card.Observed)
	if err == nil {
		err = c.spend(len(body))
	}
	if err != nil {
		return answer{}, card.Listing{}, err
	}
	current.Hash, current.body = hashOf(body), body
	return current, listing, failure
}

// isConvincing reports whether a demand for sign-in is enough to take an unlisted
// URL for an MCP endpoint. Any site can be behind a password.
func (c *crawl) isConvincing(p probe, challenge *card.Challenge) bool {
	if p.url != c.Origin.URL {
		return challenge.Scheme == "bearer"
	}
	// A site that guards every path may say in its challenge which is the endpoint.
	_, named, _ := strings.Cut(challenge.ResourceMetadata, resourceMetadataPath)
	return p.Path != "" || (challenge.Scheme == "bearer" || challenge.Scheme == "") && !slices.Contains(guessedPaths[1:], named)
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
