package registrytest

import (
	"github.com/carded-mcp/carded/crawler/index"
	"github.com/carded-mcp/carded/test/testkit/indextest"
)

// WithIndexes names package indexes, each as --package-index takes it. For their provenance to
// verify, give them the cluster's Sigstore before they publish.
func WithIndexes(texts ...string) Option {
	return func(c *Config) {
		settings := indextest.Must(index.ParseSettings(texts, func(string) string { return "" }))
		c.Registry.Indexes = indextest.Must(index.New(settings, c.web, c.verifier))
	}
}
