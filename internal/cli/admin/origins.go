package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/internal/cli/present"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/internal/plural"
)

// Origins is `carded origins`.
type Origins struct {
	ID      string `arg:"" optional:"" help:"An origin whose crawl history to show."`
	Failing bool   `help:"Only origins whose last crawl failed."`
	remote.Flags
}

// Run carries out the command.
func (c *Origins) Run(ctx context.Context, out *terminal.Printer) error {
	if c.ID != "" {
		return c.history(ctx, out)
	}
	origins, err := apiclient.Collect(c.Client().Origins(ctx, c.Failing))
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, v1.OriginList{Origins: origins}, func() {
		rows := [][]string{{"ID", "URL", "CRAWLED", "FAILURES", "VISIBLE TO", "CREDENTIAL"}}
		for _, o := range origins {
			rows = append(rows, []string{o.ID, o.URL, terminal.Timestamp(o.CrawledAt), strconv.Itoa(o.Failures), cmp.Or(o.Owner, "all"), credentialInBrief(o.Credential)})
		}
		out.Table(rows)
	})
}

func credentialInBrief(credential *v1.Credential) string {
	switch {
	case credential == nil:
		return "none"
	case credential.Problem != "":
		return string(credential.Kind) + ", failing"
	}
	return string(credential.Kind)
}

func printCredential(out *terminal.Printer, credential v1.Credential) {
	present.Row(out, "Signed in", "with "+credential.Describe())
	present.Row(out, "Endpoint", credential.Endpoint)
	present.Row(out, "Added", fmt.Sprintf("by %s at %s", credential.AddedBy, terminal.Timestamp(credential.AddedAt)))
	if credential.Problem != "" {
		present.Row(out, "Failing", fmt.Sprintf("since %s: %s", terminal.Timestamp(credential.FailingSince), credential.Problem))
	}
}

func (c *Origins) history(ctx context.Context, out *terminal.Printer) error {
	history, err := c.Client().Origin(ctx, c.ID)
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, history, func() {
		out.Linef("%s, next crawled at %s", history.URL, terminal.Timestamp(history.NextCrawlAt))
		if history.Credential != nil {
			printCredential(out, *history.Credential)
		}
		for _, crawl := range history.Crawls {
			out.Linef("")
			out.Linef("%s: %s in %d ms", terminal.Timestamp(crawl.StartedAt), plural.Count(crawl.Servers, "server"), crawl.DurationMS)
			var rows [][]string
			for _, fetch := range crawl.Fetches {
				rows = append(rows, []string{"  " + fetch.URL, cmp.Or(fetch.Error, fmt.Sprintf("%d, %s", fetch.Status, plural.Count(fetch.Bytes, "byte")))})
			}
			for _, problem := range crawl.Problems {
				rows = append(rows, []string{"  problem " + problem.Code, problem.Message})
			}
			out.Table(rows)
		}
	})
}

// Crawl is `carded crawl`.
type Crawl struct {
	OriginID string `arg:"" optional:"" name:"origin" help:"An origin's id, or the name or id of a local server whose package to check. A publisher's token needs none."`
	remote.Flags
}

// Run carries out the command.
func (c *Crawl) Run(ctx context.Context, out *terminal.Printer) error {
	crawl := c.crawlOrigin
	if c.OriginID != "" && !strings.HasPrefix(c.OriginID, "ori_") {
		crawl = c.checkPackage
	}
	report, err := crawl(ctx)
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, report, func() { present.Report(out, report) })
}

func (c *Crawl) crawlOrigin(ctx context.Context) (v1.CrawlReport, error) {
	id, err := c.originID(ctx)
	if err != nil {
		return v1.CrawlReport{}, err
	}
	return c.Client().Crawl(ctx, id)
}

func (c *Crawl) checkPackage(ctx context.Context) (v1.CrawlReport, error) {
	id, err := c.ServerID(ctx, c.OriginID)
	if err != nil {
		return v1.CrawlReport{}, err
	}
	server, err := c.Client().CheckPackage(ctx, id)
	return v1.CrawlReport{Servers: []v1.Server{server}}, err
}

// Withdraw is `carded withdraw`.
type Withdraw struct {
	OriginID string `arg:"" name:"origin" help:"The origin's id."`
	Note     string `help:"Why, for the record."`
	remote.Flags
}

// Run carries out the command.
func (c *Withdraw) Run(ctx context.Context, out *terminal.Printer) error {
	origin, err := c.Client().WithdrawOrigin(ctx, c.OriginID, c.Note)
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, origin, func() {
		out.Linef("Withdrew %s. It is no longer crawled, and its servers are delisted. %s", origin.URL, v1.DelistedMeans)
	})
}

// RemoveCredential is `carded remove-credential`.
type RemoveCredential struct {
	OriginID string `arg:"" name:"origin" help:"The origin's id."`
	remote.Flags
}

// Run carries out the command.
func (c *RemoveCredential) Run(ctx context.Context, out *terminal.Printer) error {
	origin, err := c.Client().RemoveCredential(ctx, c.OriginID)
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, origin, func() {
		out.Linef("Removed the credential for %s, which is crawled anonymously from now on.", origin.URL)
		out.Linef("It is not revoked where it was issued.")
	})
}

// originID returns the origin that was named, or else the publisher's own.
func (c *Crawl) originID(ctx context.Context) (string, error) {
	if c.OriginID != "" {
		return c.OriginID, nil
	}
	actor, err := c.Client().Caller(ctx)
	if err == nil && actor.OriginID == "" {
		err = errors.New("name an origin by its id; `carded origins` lists them")
	}
	return actor.OriginID, err
}
