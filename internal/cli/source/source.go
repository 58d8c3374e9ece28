package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/crawler/fetch"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/internal/headerflag"
	"github.com/carded-mcp/carded/launch"
)

// Flags say how to read a URL, a file or a web root without a registry.
type Flags struct {
	Origin string   `placeholder:"URL" help:"The site that a file or web root is served from."`
	Header []string `short:"H" sep:"none" placeholder:"'NAME: VALUE'" help:"A header for the live server, such as Authorization. Repeatable."`
	CrawlFlags
}

// PlaceholderSite stands in for the site of files that name none. The top-level
// domain is reserved, so it can be nobody's.
const PlaceholderSite = "https://origin.invalid"

// FileName is the name under which a lone file is crawled.
const FileName = "card.json"

// Read crawls a URL, a card file or a web root.
func (f *Flags) Read(ctx context.Context, source string) (crawler.Report, error) {
	info, err := os.Stat(source)
	switch {
	case err == nil:
		return f.ReadFiles(ctx, source, info.IsDir())
	case !strings.Contains(source, "://") && LooksLikePath(source):
		return crawler.Report{}, err
	}
	job, err := JobFor(source, f.Header)
	if err != nil {
		return crawler.Report{}, err
	}
	c, err := f.Crawler(cli.CacheDir(), false, nil)
	if err != nil {
		return crawler.Report{}, err
	}
	report := c.Crawl(ctx, job)
	HintAtNetworks(report)
	return report, ctx.Err()
}

// JobFor returns a first crawl of a URL, signed in with the lines of --header.
func JobFor(url string, headerLines []string) (crawler.Job, error) {
	origin, err := crawler.ParseOrigin(url)
	if err != nil {
		return crawler.Job{}, err
	}
	header, err := headerflag.Parse(headerLines)
	return crawler.Job{Origin: origin, Now: time.Now(), Thorough: true, Header: header}, err
}

// HintAtNetworks names the flag that lets a crawl reach a private address.
func HintAtNetworks(report crawler.Report) {
	for i, problem := range report.Problems {
		if problem.Code == string(fetch.CodeAddressBlocked) {
			report.Problems[i].Message += "; --crawl-networks can allow it"
		}
	}
}

// LooksLikePath keeps a mistyped file name from being looked up as a domain.
func LooksLikePath(source string) bool {
	first, _, _ := strings.Cut(source, "/")
	isHost := strings.HasPrefix(first, "localhost") || strings.HasPrefix(first, "[") ||
		strings.Contains(strings.TrimLeft(first, "."), ".") && !strings.Contains(first, `\`)
	return !isHost || strings.HasSuffix(strings.ToLower(first), ".json") || strings.HasSuffix(strings.ToLower(first), ".jsonc")
}

// ReadFiles crawls a card or a web root on disk, with no network.
func (f *Flags) ReadFiles(ctx context.Context, path string, isDir bool) (crawler.Report, error) {
	c, err := f.Crawler(cli.CacheDir(), true, nil)
	if err != nil {
		return crawler.Report{}, err
	}
	site := PlaceholderSite
	files := crawler.Files{Root: os.DirFS(path)}
	if f.Origin != "" {
		origin, err := crawler.ParseOrigin(f.Origin)
		if err != nil {
			return crawler.Report{}, fmt.Errorf("--origin: %w", err)
		}
		site, files.Site = origin.Site(), origin.Site()
	}
	url, local := site, site+"/"
	if !isDir {
		files.Root, files.Site, url = loneFile(path), site, site+"/"+FileName
		local = url
	} else {
		path = strings.TrimRight(path, `/\`) + "/"
	}
	origin, err := crawler.ParseOrigin(url)
	if err != nil {
		return crawler.Report{}, err
	}
	c.Web, c.Live = files, nil
	report := c.Crawl(ctx, crawler.Job{Origin: origin, Now: time.Now(), Thorough: true})
	for i, problem := range report.Problems {
		if problem.Code == crawler.ProblemHTTPStatus {
			report.Problems[i] = card.Problem{Code: "not_read", URL: problem.URL, Message: "this document is pointed to, but is not among the files"}
		}
		if rest, ok := strings.CutPrefix(problem.URL, local); ok || problem.URL == site {
			report.Problems[i].URL = path + strings.TrimPrefix(rest, site)
		}
	}
	return report, nil
}

// loneFile is a web root that holds one card, with its bundle if it has one.
type loneFile string

func (path loneFile) Open(name string) (fs.File, error) {
	if suffix, ok := strings.CutPrefix(name, FileName); ok && (suffix == "" || suffix == crawler.BundleSuffix) {
		return os.Open(string(path) + suffix)
	}
	return nil, fs.ErrNotExist
}

// Unreadable returns why a source could not be read whole, if it could not.
func Unreadable(source string, report crawler.Report) error {
	if !report.Partial && !report.Unreachable {
		return nil
	}
	causes := make([]string, len(report.Problems))
	for i, problem := range report.Problems {
		causes[i] = problem.Message
		if IsPackage(source) {
			causes[i] = problem.Code + ": " + problem.Message
		}
	}
	return errors.New("cannot read " + source + ": " + strings.Join(causes, "; "))
}

// ReadOrLaunch reads a source or runs a command, whichever was given.
func (f *Flags) ReadOrLaunch(ctx context.Context, out *terminal.Printer, source string, command cli.LaunchCommand) (crawler.Report, error) {
	switch {
	case (source == "") == (len(command) == 0):
		return crawler.Report{}, errors.New("give either a URL, file or directory, or -- and a command")
	case source == "":
		return crawler.Launch(ctx, launch.Command(command), out.Diagnostics())
	}
	return f.Read(ctx, source)
}
