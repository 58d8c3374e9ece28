package web_test

import (
	"fmt"
	"net/http"
	"testing"
)

// BenchmarkPages renders each main page among 20,000 servers that wait for review.
func BenchmarkPages(b *testing.B) {
	c := start(b)
	var tools []string
	for i := range 1001 {
		tools = append(tools, fmt.Sprint("tool_", i))
	}
	site, _ := c.listed("acme", tools[:10]...)
	// Crawling that many would take minutes, so one is copied under other addresses.
	_, err := c.SQL().Exec(b.Context(), `
		INSERT INTO servers (id, origin_id, version, state, seen_at)
		SELECT 'srv_' || n, origin_id, version, convert_to(replace(convert_from(state, 'UTF8'), $1, $1 || n), 'UTF8'), seen_at
		FROM servers, generate_series(3, 19999) n`, site.Endpoint)
	noError(b, err)
	c.Sync()
	site, server := c.listed("grown", tools[:10]...)
	c.Approve(server)
	c.Publish(site, cardOf(site, "grown", tools[:15]...))
	_, large := c.listed("large", tools...)
	admin := c.visit(c.Token)
	admin.open(home + "/queue").says("19999")

	for _, page := range []struct{ name, path string }{
		{"overview", home}, {"queue", home + "/queue"}, {"catalogue", home + "/servers"},
		{"search", home + "/servers?q=matches-nothing"}, {"filter", home + "/servers?decision=deny"},
		{"server", serverPath(server)}, {"review", reviewPath(server)}, {"diff", serverPath(server) + "/diff?from=1"},
		{"server-1002-tools", serverPath(large)}, {"review-1002-tools", reviewPath(large)},
		{"origins", home + "/origins"}, {"origin", home + "/origins/" + server.OriginID},
		{"policy", home + "/policy"}, {"revocations", home + "/revocations"}, {"audit", home + "/audit"},
		{"connect", home + "/connect"}, {"export", home + "/connect/claude-code"}, {"reference", "/reference"},
	} {
		b.Run(page.name, func(b *testing.B) {
			for b.Loop() {
				if status := admin.send(get, page.path, nil).Code; status != http.StatusOK {
					b.Fatal("status", status)
				}
			}
		})
	}
}
