package operator

import (
	"fmt"

	"github.com/carded-mcp/carded/crawler/advisories"
	"github.com/carded-mcp/carded/crawler/fetch"
)

// advisoryFlags name the sources of advisories.
type advisoryFlags struct {
	Advisories []string `placeholder:"URL|DIR" help:"Advisories in the OSV format: an API's URL, a folder, or a zip by path or URL. An API is told the names of your packages. Repeatable."`
}

func (f advisoryFlags) advisorySources(web *fetch.Client) ([]advisories.Source, error) {
	sources := make([]advisories.Source, len(f.Advisories))
	for i, location := range f.Advisories {
		var err error
		if sources[i], err = advisories.New(location, web); err != nil {
			return nil, fmt.Errorf("--advisories: %w", err)
		}
	}
	return sources, nil
}
