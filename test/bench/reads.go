package main

import (
	"context"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/internal/apiclient"
)

// questions are about approved servers (86%), unapproved ones (9%) and a hundred
// that are unknown (5%).
func (b *bench) questions() []string {
	var urls []string
	for i, s := range b.pick(requestCount, func(sample) bool { return true }) {
		if i%20 == 0 {
			s = sampleOf(b.size + i%2000)
		}
		urls = append(urls, s.endpoint())
	}
	return urls
}

func decisionPath(endpoint string) string {
	return apiclient.OrgPath(org, "/decision?url="+url.QueryEscape(endpoint))
}

func (b *bench) decisions(r *replica) load {
	l := load{url: r.URL, token: r.hostToken}
	for _, endpoint := range b.questions() {
		l.requests = append(l.requests, decisionPath(endpoint))
	}
	return l
}

func (b *bench) measureReads(ctx context.Context) error {
	base, err := b.operator.RotateBasePath(ctx)
	if err != nil {
		return err
	}
	list := strings.TrimPrefix(base.URL, b.URL) + "/v0.1/servers"
	pages, err := b.pagePaths(ctx, list)
	if err != nil {
		return err
	}
	var one, search []string
	for _, s := range b.pick(requestCount, sample.approved) {
		one = append(one, list+"/"+url.PathEscape(s.name)+"/versions/latest")
		company, _, _ := strings.Cut(strings.TrimPrefix(s.name, "example."), "/")
		search = append(search, list+"?search="+company)
	}
	err = b.measureLoads(ctx, []namedLoad{
		{"Decision", b.decisions(b.replica)},
		{"One server, v0.1 API", load{url: b.URL, requests: one}},
		{"Page of 100, v0.1 API", load{url: b.URL, requests: pages}},
		{"Search for a rare term, v0.1 API", load{url: b.URL, requests: search}},
	})
	if err != nil {
		return err
	}
	return b.meter.printMemory("Memory after these loads")
}

type namedLoad struct {
	name string
	load
}

func (b *bench) measureLoads(ctx context.Context, rows []namedLoad) error {
	for _, row := range rows {
		c, err := b.run(ctx, b.meter, row.load)
		if err != nil {
			return err
		}
		b.printCost(row.name, c)
	}
	return nil
}

// pagePaths follows the cursors through the whole directory.
func (b *bench) pagePaths(ctx context.Context, list string) (paths []string, err error) {
	for cursor := ""; ; {
		paths = append(paths, list+"?limit=100&cursor="+cursor)
		body, err := b.download(ctx, paths[len(paths)-1])
		if err != nil {
			return nil, err
		}
		var page struct {
			Metadata struct {
				NextCursor string `json:"nextCursor"`
			} `json:"metadata"`
		}
		if err := json.Unmarshal(body, &page); err != nil || page.Metadata.NextCursor == "" {
			return paths, err
		}
		cursor = page.Metadata.NextCursor
	}
}
