package source

import (
	"fmt"
	"os"

	"github.com/carded-mcp/carded/crawler/fetch"
	"github.com/carded-mcp/carded/crawler/index"
	"github.com/carded-mcp/carded/verify"
)

// IndexFlags name the package indexes that may be asked.
type IndexFlags struct {
	// The flag is text, because kong repeats a value that it cannot parse, and this may hold a password.
	PackageIndex []string `env:"CARDED_PACKAGE_INDEX" placeholder:"TYPE=URL" help:"An index to read packages from: npm=URL, pypi=URL or oci=HOST. Repeatable."`
}

// IndexSettings returns the indexes, each with its credential.
func (f *IndexFlags) IndexSettings() ([]index.Setting, error) {
	settings, err := index.ParseSettings(f.PackageIndex, os.Getenv)
	if err != nil {
		return nil, fmt.Errorf("--package-index: %w", err)
	}
	return settings, nil
}

// Indexes returns the indexes, read through what [CrawlFlags.Clients] returned.
func (f *IndexFlags) Indexes(web *fetch.Client, verifier *verify.Verifier) (*index.Indexes, error) {
	settings, err := f.IndexSettings()
	if err != nil {
		return nil, err
	}
	return index.New(settings, web, verifier)
}
