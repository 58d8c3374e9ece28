package registry_test

import (
	"fmt"
	"strings"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

// BenchmarkReview has 20,000 crawled servers, of which all but one wait for review.
func BenchmarkReview(b *testing.B) {
	r := registrytest.Start(b)
	site, server := approved(r)
	// Crawling that many would take minutes, so one is copied under other addresses.
	_, err := r.SQL().Exec(b.Context(), `
		INSERT INTO servers (id, origin_id, version, state, seen_at)
		SELECT 'srv_' || n, origin_id, version, convert_to(replace(convert_from(state, 'UTF8'), $1, $1 || n), 'UTF8'), seen_at
		FROM servers, generate_series(2, 20000) n`, site.Endpoint)
	if err != nil {
		b.Fatal(err)
	}
	r.Sync()
	tools := make([]mcptest.Definition, 50)
	for i := range tools {
		tools[i] = mcptest.Tool(fmt.Sprint("tool", i), strings.Repeat("Does a thing. ", 40))
	}

	b.Run("queue", func(b *testing.B) {
		for b.Loop() {
			if queue := registrytest.Get[v1.Queue](r.Client, r.OrgPath("/queue?brief=true")); queue.Counts[v1.QueueNew] != 19_999 {
				b.Fatal(queue.Counts)
			}
		}
	})
	report := func(b *testing.B) {
		for b.Loop() {
			r.ReportTools(site.Endpoint, tools...)
		}
	}
	b.Run("report/pending", report)
	r.ReportTools(site.Endpoint, tools...)
	r.ApproveShown(r.Review(server.ID).Reviewed, trust.Terms{})
	b.Run("report/approved", report)
}

// BenchmarkOneReview shows that what hosts ask for elsewhere costs a review nothing.
func BenchmarkOneReview(b *testing.B) {
	r := registrytest.Start(b)
	_, server := approved(r)
	for _, unknown := range []int{0, 5000} {
		_, err := r.SQL().Exec(b.Context(), `
			INSERT INTO demand (org, subject, count, last_at, unmet)
			SELECT 'default', 'endpoint https://n' || n || '.test/mcp', 1, now(), '' FROM generate_series(1, $1) n`, unknown)
		if err != nil {
			b.Fatal(err)
		}
		b.Run(fmt.Sprint(unknown, " unknown subjects"), func(b *testing.B) {
			for b.Loop() {
				r.Review(server.ID)
			}
		})
	}
}
