package publisher

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/author"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/crawler/fetch"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/source"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/internal/plural"
)

func observeCommand(ctx context.Context, command cli.LaunchCommand, stderr io.Writer) (author.Live, error) {
	ctx, cancel := context.WithTimeout(ctx, crawler.MaxDuration)
	defer cancel()
	o, err := mcpwire.ObserveCommand(ctx, command, stderr)
	switch {
	case o.Greeting == nil:
		return author.Live{}, fmt.Errorf("%s did not answer as an MCP server on stdio: %w", command[0], err)
	case err != nil:
		return author.Live{}, fmt.Errorf("%w: %w", author.ErrPartial, err)
	}
	return author.Live{Observation: o}, nil
}

// observeURL asks a server what it offers. If that takes a credential it asks
// again without, since only a stranger is told how to sign in.
func (c *Init) observeURL(ctx context.Context, out *terminal.Printer) (author.Live, error) {
	job, err := source.JobFor(c.URL, c.Header)
	if err != nil {
		return author.Live{}, err
	}
	web, err := c.Crawler(cli.CacheDir(), true, nil)
	if err != nil {
		return author.Live{}, err
	}
	web.Web = metadataOnly{web.Web}
	warned := map[string]bool{}
	warn := func(problem card.Problem) {
		if !warned[problem.Message] {
			warned[problem.Message] = true
			out.Warnf("warning: %s", problem.Message)
		}
	}
	live, err := observeLive(ctx, web, job, warn)
	if err != nil || !live.Tools().Whole || len(job.Header) == 0 && job.Origin.Query == "" {
		return live, err
	}

	bare, _, _ := strings.Cut(live.Endpoint, "?")
	if job, err = source.JobFor(bare, nil); err != nil {
		return author.Live{}, err
	}
	stranger, err := observeLive(ctx, web, job, warn)
	switch {
	case errors.Is(err, errMetadataDown):
		return author.Live{}, err
	case err != nil:
		// Some servers answer a stranger with 403 or 404. Their metadata still counts.
		out.Warnf("warning: asked without credentials, the server does not say how to sign in: %v", err)
		stranger.SignIn = slices.DeleteFunc(live.SignIn, func(f card.Fact) bool { return f.Kind == card.KindAuth && f.Key == card.AuthNone })
	case stranger.Tools().Whole && len(stranger.Tools().Items) != len(live.Tools().Items):
		out.Warnf("warning: without credentials the server shows %s, so crawlers will find that the card disagrees with it", plural.Count(len(stranger.Tools().Items), "tool"))
	}
	live.SignIn = stranger.SignIn
	return live, ctx.Err()
}

// observeLive crawls one endpoint, and takes the server's own JSON from the report.
func observeLive(ctx context.Context, web crawler.Crawler, job crawler.Job, warn func(card.Problem)) (author.Live, error) {
	report := web.Crawl(ctx, job)
	if err := ctx.Err(); err != nil {
		return author.Live{}, err
	}
	source.HintAtNetworks(report)
	var causes []string
	for _, problem := range report.Problems {
		causes = append(causes, problem.Message)
	}
	if len(report.Servers) == 0 {
		return author.Live{}, errors.New("no MCP server answered: " + strings.Join(causes, "; "))
	}

	live := author.Live{SignIn: report.Servers[0].Facts}
	for url, doc := range report.Documents {
		if strings.HasSuffix(url, crawler.ObservedSuffix) {
			if err := json.Unmarshal(doc.Body, &live.Observation); err != nil {
				return author.Live{}, err
			}
		}
	}
	hasMetadata := live.SignIn.Sources().Has(card.Declared)
	switch {
	case live.Endpoint == "":
		return author.Live{}, errors.New("the URL is a document, not an MCP endpoint")
	case report.Partial:
		return author.Live{}, fmt.Errorf("%w: %s", author.ErrPartial, strings.Join(causes, "; "))
	case live.Challenge != nil && !hasMetadata && slices.ContainsFunc(report.Fetches, failedForNow):
		return author.Live{}, errMetadataDown
	}
	for _, problem := range report.Problems {
		warn(problem)
	}
	return live, nil
}

var errMetadataDown = errors.New("the server's OAuth metadata cannot be fetched, and a card would leave out its scopes")

// failedForNow reports whether a document may exist although it was not fetched.
func failedForNow(f crawler.Fetch) bool {
	return !f.Probe && (f.Status == 0 || f.Status == http.StatusTooManyRequests || f.Status >= http.StatusInternalServerError)
}

// metadataOnly hides a site's cards from a crawl, so that nothing which an older
// one declares finds its way into the new one.
type metadataOnly struct{ crawler.Getter }

func (m metadataOnly) Get(ctx context.Context, r fetch.Request) (fetch.Response, error) {
	absent := fetch.Response{Status: http.StatusNotFound, URL: r.URL}
	if strings.Contains(r.URL, "/.well-known/mcp") || strings.HasSuffix(r.URL, author.CatalogPath) || strings.HasSuffix(r.URL, "/server-card") {
		return absent, nil
	}
	// A challenge may name any URL for its metadata, so the content has to tell.
	resp, err := m.Getter.Get(ctx, r)
	if err == nil && resp.Status == http.StatusOK {
		if reading, _ := card.Read(r.URL, resp.URL, resp.Body); reading.Resource == nil {
			return absent, nil
		}
	}
	return resp, err
}
