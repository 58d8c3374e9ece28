package publisher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/author"
	"github.com/carded-mcp/carded/crawler"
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
	job, err = source.JobFor(bare, nil)
	if err != nil {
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

// observeLive probes one endpoint, and fails unless it learns all that a card needs.
func observeLive(ctx context.Context, web crawler.Crawler, job crawler.Job, warn func(card.Problem)) (author.Live, error) {
	probe, err := web.Probe(ctx, job)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return author.Live{}, err
	}
	source.HintAtNetworks(probe.Report)
	var causes []string
	for _, problem := range probe.Problems {
		causes = append(causes, problem.Message)
	}
	switch {
	case len(probe.Servers) == 0:
		return author.Live{}, errors.New("no MCP server answered: " + strings.Join(causes, "; "))
	case probe.Partial:
		return author.Live{}, fmt.Errorf("%w: %s", author.ErrPartial, strings.Join(causes, "; "))
	case probe.MetadataUnread:
		return author.Live{}, errMetadataDown
	}
	for _, problem := range probe.Problems {
		warn(problem)
	}
	return author.Live{Observation: probe.Observation, SignIn: probe.Servers[0].Facts}, nil
}

var errMetadataDown = errors.New("the server's OAuth metadata cannot be fetched, and a card would leave out its scopes")
