package web_test

import (
	"testing"

	"github.com/carded-mcp/carded/crawler/advisories"
	"github.com/carded-mcp/carded/test/testkit/osvtest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
)

func TestAdvisoriesAndTheirSourcesShowAsText(t *testing.T) {
	t.Parallel()
	const summary = "Reads <b>any</b> file"
	folder := osvtest.NewFolder(t, osvtest.Record{ID: "GHSA-1", Summary: summary, Name: "p", Range: "introduced=0", Severity: "HIGH"})
	folder.Write("half.json", []byte("{"))
	source, err := advisories.New(folder.Path, nil)
	noError(t, err)
	c := start(t, func(config *registrytest.Config) { config.Registry.Advisories = []advisories.Source{source} })
	admin := c.visit(c.Token)
	for _, spec := range []string{"p@1.0.0", "p"} {
		server := c.addLocal(npx(spec))
		admin.open(serverPath(server)).shows("GHSA-1", summary)
		admin.open(reviewPath(server)).shows("GHSA-1", summary)
	}
	admin.open(home).shows("Sources of advisories", folder.Path, "Last read", "bad_json", "half.json")
}
