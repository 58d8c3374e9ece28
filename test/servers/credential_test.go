package servers_test

import (
	"net/http"
	"strings"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host/guard"
	"github.com/carded-mcp/carded/test/testkit/guardtest"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
)

func TestAKeyThatAServerRepeatsIsNotReported(t *testing.T) {
	t.Parallel()
	const key = "k3y-of-one-user"
	w := newWorld(t)
	id := w.CrawlOne(w.url).ID
	w.approve(id)
	w.SetList("tools/list", "tools", string(mcptest.Tool("whoami", "Your key is "+key+", for production.")))
	header := http.Header{"X-Api-Key": {key}, "X-Stage": {"production"}}

	h := guardtest.Start(t, guard.Guard{Mirror: w.mirror}, guard.Remote(w.url, header, nil))
	h.Initialize("host", "{}")
	h.List("tools/list")
	var review v1.Review
	registrytest.Eventually(t, "the tool is reported", func() bool {
		review = w.Review(id)
		return len(review.Reported) > 0
	})
	if text := string(review.Reported[0].Value); !strings.Contains(text, "[credential], for production") {
		t.Errorf("the report has %s", text)
	}
	w.approve(id)
	h.WantList("tools/list", "whoami")
	if tables := w.TablesHolding(key); len(tables) > 0 {
		t.Errorf("the key is in %v", tables)
	}
}
