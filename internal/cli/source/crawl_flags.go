package source

import (
	"log/slog"
	"net"

	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/crawler/fetch"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/verify"
)

// CrawlFlags say what a crawl may reach and whose signatures it can check.
type CrawlFlags struct {
	CrawlNetworks fetch.Networks `placeholder:"LIST" default:"public" help:"The addresses that may be dialled: public, loopback and CIDR ranges."`
	CAFile        []string       `name:"ca-file" placeholder:"FILE" help:"A private CA's PEM certificate to trust too. Repeatable."`
	TrustedRoot   []string       `placeholder:"FILE" help:"A Sigstore trusted_root.json to use instead of the public root. Repeatable."`
	TrustedKey    []string       `placeholder:"FILE" help:"A PEM public key whose signatures can be checked. Repeatable."`
}

// Clients returns the guarded client and the verifier, which a process should have one
// of. With offline, or with only loopback to reach, the public Sigstore root comes from
// the cache alone.
func (f *CrawlFlags) Clients(cache string, offline bool, log *slog.Logger) (*fetch.Client, *verify.Verifier, error) {
	authorities, err := fetch.LoadRootCAs(f.CAFile)
	if err != nil {
		return nil, nil, err
	}
	verifier, err := verify.New(verify.Config{
		RootFiles: f.TrustedRoot, KeyFiles: f.TrustedKey, CacheDir: cache, Offline: offline || f.CrawlNetworks.LoopbackOnly(), Logger: log,
	})
	if err != nil {
		return nil, nil, err
	}
	return fetch.New(fetch.Config{Networks: f.CrawlNetworks, RootCAs: authorities}), verifier, nil
}

// Crawler returns a crawler of the web, made of [CrawlFlags.Clients].
func (f *CrawlFlags) Crawler(cache string, offline bool, log *slog.Logger) (crawler.Crawler, error) {
	web, verifier, err := f.Clients(cache, offline, log)
	if err != nil {
		return crawler.Crawler{}, err
	}
	return crawler.New(web, verifier), nil
}

// Resolver is nil when only loopback may be reached, for then no name is looked up.
func (f *CrawlFlags) Resolver() crawler.TXTResolver {
	if f.CrawlNetworks.LoopbackOnly() {
		return nil
	}
	return net.DefaultResolver
}

// SigstoreConfig trusts the given roots, or with none the public one.
func SigstoreConfig(rootFiles []string, out *terminal.Printer) verify.Config {
	return verify.Config{
		RootFiles: rootFiles,
		CacheDir:  cli.CacheDir(),
		Logger:    slog.New(slog.NewTextHandler(out.Err, &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
}
