package crawler

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/card"
)

// ProbeReport is what one endpoint says about itself.
type ProbeReport struct {
	// Report has one server, or none if nothing answered as one.
	Report
	// Observation is that server's own JSON.
	Observation card.Observation
	// MetadataUnread means that the server asks for sign-in, and that its OAuth
	// metadata may exist but could not be fetched. Its scopes are then unknown.
	MetadataUnread bool
}

// Probe asks the origin as an endpoint or, if it has no path, the site's usual ones.
// It reads the endpoint's OAuth metadata and no card, so nothing that a card
// declares finds its way into the report.
func (c *Crawler) Probe(ctx context.Context, job Job) (ProbeReport, error) {
	ctx, cancel := context.WithTimeout(ctx, MaxDuration)
	defer cancel()
	run := c.begin(job)
	if job.Origin.Path == "" {
		run.guessEndpoint(ctx)
	} else {
		run.tryEndpoint(ctx, job.Origin.Address, job.Origin.URL)
	}
	run.readResourceMetadata(ctx)

	var probe ProbeReport
	hasMetadata := false
	for _, doc := range run.order {
		run.problems = append(run.problems, doc.Problems...)
		if doc.role != roleObserved {
			hasMetadata = hasMetadata || len(doc.Listings) > 0
		} else if err := json.Unmarshal(doc.Body, &probe.Observation); err != nil {
			return ProbeReport{}, err
		}
	}
	probe.Report = run.report(run.servers(ctx))
	probe.MetadataUnread = probe.Observation.Challenge != nil && !hasMetadata &&
		slices.ContainsFunc(probe.Fetches, func(f Fetch) bool { return !f.Probe && !isAnswer(f.Status) })
	return probe, nil
}
