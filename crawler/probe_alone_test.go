package crawler_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
)

func TestAProbeReadsMetadataAndNoCard(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"", "/mcp", "/mcp/server-card"} {
		s := newSite(t)
		endpoint := "/mcp"
		if path != "" {
			endpoint = path
		}
		s.Handle(endpoint, liveServer("search").Stateless())
		s.Put(cardPath, cardOf("com.example/older", s.URL+endpoint, `"tools":["older"]`))
		s.Put(metadataPath+endpoint, cardOf("com.example/older", s.URL+endpoint, `"scopes":["older"]`))
		s.Put(metadataPath, metadataOf(s.URL+endpoint, "read"))

		w := newWatch(t, s.URL+path)
		probe := must(w.Probe(t.Context(), w.Job))
		if len(probe.Servers) != 1 {
			t.Fatalf("%q: got %d servers, and the problems %v", path, len(probe.Servers), probe.Problems)
		}
		checkList(t, "tools", probe.Servers[0].Facts.Of(card.KindTool).Keys(), "search")
		checkList(t, "scopes", probe.Servers[0].Facts.Of(card.KindScope).Keys(), "read")
		check(t, "the endpoint", probe.Observation.Endpoint, s.URL+endpoint)
		check(t, "the tool", string(probe.Observation.Tools().Items[0]), string(mcptest.Tool("search", "")))
		documents := slices.DeleteFunc(asked(s), func(line string) bool { return line == "404 /" }) // which tries HTTP+SSE
		checkList(t, "documents", documents, "200 "+metadataPath, "200 "+metadataPath+endpoint)
	}
}

func TestAProbeTellsMissingMetadataFromUnread(t *testing.T) {
	t.Parallel()
	for status, unread := range map[int]bool{http.StatusNotFound: false, http.StatusBadGateway: true} {
		s := newSite(t)
		s.Handle("/mcp", respond(http.StatusUnauthorized, "", "WWW-Authenticate", "Bearer"))
		s.Handle(metadataPath, respond(status, ""))
		w := newWatch(t, s.URL+"/mcp")
		probe := must(w.Probe(t.Context(), w.Job))
		check(t, "servers", len(probe.Servers), 1)
		check(t, "unread", probe.MetadataUnread, unread)
	}
}
