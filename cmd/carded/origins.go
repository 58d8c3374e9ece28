package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
)

type originsCmd struct {
	ID      string `arg:"" optional:"" help:"An origin whose crawl history to show."`
	Failing bool   `help:"Only origins whose last crawl failed."`
	clientFlags
}

func (c *originsCmd) Run(ctx context.Context, out *printer) error {
	if c.ID != "" {
		return c.history(ctx, out)
	}
	var list v1.OriginList
	err := pages(ctx, &c.clientFlags, "/v1/origins", url.Values{"failing": {strconv.FormatBool(c.Failing)}}, func(page v1.OriginList) string {
		list.Origins = append(list.Origins, page.Origins...)
		return page.NextCursor
	})
	if err != nil {
		return err
	}
	return out.result(c.jsonFlag, list, func() {
		rows := [][]string{{"ID", "URL", "CRAWLED", "FAILURES", "VISIBLE TO"}}
		for _, o := range list.Origins {
			rows = append(rows, []string{o.ID, o.URL, timestamp(o.CrawledAt), strconv.Itoa(o.Failures), cmp.Or(o.Owner, "all")})
		}
		out.table(rows)
	})
}

func (c *originsCmd) history(ctx context.Context, out *printer) error {
	history, err := get[v1.OriginHistory](ctx, &c.clientFlags, "/v1/origins/"+url.PathEscape(c.ID), nil)
	if err != nil {
		return err
	}
	return out.result(c.jsonFlag, history, func() {
		out.linef("%s, next crawled at %s", history.URL, timestamp(history.NextCrawlAt))
		for _, crawl := range history.Crawls {
			out.linef("")
			out.linef("%s: %s in %d ms", timestamp(crawl.StartedAt), count(crawl.Servers, "server"), crawl.DurationMS)
			var rows [][]string
			for _, fetch := range crawl.Fetches {
				rows = append(rows, []string{"  " + fetch.URL, cmp.Or(fetch.Error, fmt.Sprintf("%d, %s", fetch.Status, count(fetch.Bytes, "byte")))})
			}
			for _, problem := range crawl.Problems {
				rows = append(rows, []string{"  problem " + problem.Code, problem.Message})
			}
			out.table(rows)
		}
	})
}

type crawlCmd struct {
	OriginID string `arg:"" optional:"" name:"origin" help:"An origin's id. A publisher's token needs none."`
	clientFlags
}

func (c *crawlCmd) Run(ctx context.Context, out *printer) error {
	id, err := c.originID(ctx, c.OriginID)
	if err != nil {
		return err
	}
	report, err := c.crawl(ctx, id)
	if err != nil {
		return err
	}
	return out.result(c.jsonFlag, report, func() { out.report(report) })
}

type withdrawCmd struct {
	OriginID string `arg:"" name:"origin" help:"The origin's id."`
	Note     string `help:"Why, for the record."`
	clientFlags
}

func (c *withdrawCmd) Run(ctx context.Context, out *printer) error {
	origin, err := call[v1.Origin](ctx, &c.clientFlags, apiclient.Request{
		Method: http.MethodDelete, Path: "/v1/origins/" + url.PathEscape(c.OriginID), Query: url.Values{"note": {c.Note}},
	})
	if err != nil {
		return err
	}
	return out.result(c.jsonFlag, origin, func() {
		out.linef("Withdrew %s. It is no longer crawled, and its servers are no longer allowed.", origin.URL)
	})
}

// originID returns the origin that was named, or else the publisher's own.
func (f *clientFlags) originID(ctx context.Context, named string) (string, error) {
	if named != "" {
		return named, nil
	}
	actor, err := get[v1.Caller](ctx, f, "/v1/whoami", nil)
	if err == nil && actor.OriginID == "" {
		err = errors.New("name an origin by its id; `carded origins` lists them")
	}
	return actor.OriginID, err
}

func (f *clientFlags) crawl(ctx context.Context, originID string) (v1.CrawlReport, error) {
	return call[v1.CrawlReport](ctx, f, apiclient.Request{Method: http.MethodPost, Path: "/v1/origins/" + url.PathEscape(originID) + "/crawl"})
}
