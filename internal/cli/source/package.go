package source

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/crawler/index"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/internal/jsonout"
	"github.com/carded-mcp/carded/launch"
)

// AnyFlags say how to read a package too.
type AnyFlags struct {
	Flags
	IndexFlags
}

// IsPackage reports whether a source is a package URL.
func IsPackage(source string) bool { return strings.HasPrefix(strings.ToLower(source), "pkg:") }

// ReadAny is like [Flags.ReadOrLaunch], and reads a package URL from its index.
func (f *AnyFlags) ReadAny(ctx context.Context, out *terminal.Printer, source string, command cli.LaunchCommand) (crawler.Report, error) {
	if !IsPackage(source) || len(command) > 0 {
		return f.ReadOrLaunch(ctx, out, source, command)
	}
	pkg, err := launch.ParsePackage(source)
	if err != nil {
		return crawler.Report{}, err
	}
	web, verifier, err := f.Clients(cli.CacheDir(), false, nil)
	if err != nil {
		return crawler.Report{}, err
	}
	indexes, err := f.Indexes(web, verifier)
	if err != nil {
		return crawler.Report{}, err
	}
	if !indexes.Has(pkg) {
		return crawler.Report{}, errors.New(index.Hint(pkg))
	}
	release, err := indexes.Release(ctx, pkg)
	if err != nil {
		report := crawler.Report{Problems: []card.Problem{index.ErrorOf(err).Problem}, Partial: true}
		HintAtNetworks(report)
		return report, ctx.Err()
	}
	server, err := serverOf(pkg, release)
	return crawler.Report{Servers: []crawler.Found{{Surface: server, SeenAt: time.Now()}}}, err
}

// serverOf returns the surface of a server that lists only that release.
func serverOf(pkg launch.Package, release card.Release) (card.Surface, error) {
	document, err := jsonout.Marshal(struct {
		Name     string   `json:"name"`
		Packages []string `json:"packages"`
	}{pkg.IndexName(), []string{release.Package}})
	if err != nil {
		return card.Surface{}, err
	}
	url := PlaceholderSite + "/" + FileName
	reading, err := card.Read(url, url, document)
	if err != nil {
		return card.Surface{}, err
	}
	servers := card.Merge(reading.Listings)
	if len(servers) != 1 {
		return card.Surface{}, fmt.Errorf("%s cannot be listed as a server", card.Quote(release.Package))
	}
	return servers[0].WithRelease(release), nil
}
