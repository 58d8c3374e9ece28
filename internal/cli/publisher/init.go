package publisher

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/author"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/present"
	"github.com/carded-mcp/carded/internal/cli/source"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/internal/headerflag"
	"github.com/carded-mcp/carded/internal/plural"
	"github.com/carded-mcp/carded/internal/textfile"
	"github.com/carded-mcp/carded/launch"
)

// Init is `carded init`.
type Init struct {
	URL           string   `arg:"" optional:"" help:"The running server. Or, after --, a command that runs it on stdio, with your own rights and no sandbox."`
	Dir           string   `default:"." placeholder:"DIR" help:"The web root to write into. The default is the current directory."`
	Endpoint      string   `placeholder:"URL" help:"The server's public URL, if it is being asked locally or on stdio."`
	Site          string   `placeholder:"URL" help:"The site that will serve the files, if not the endpoint's."`
	Name          string   `help:"The card's name, like com.example/server. The default comes from the site."`
	ServerVersion string   `placeholder:"VERSION" help:"The card's version. The default is the server's."`
	Description   string   `help:"What the server does, in at most 100 characters."`
	Header        []string `short:"H" sep:"none" placeholder:"'NAME: VALUE'" help:"A header for the live server, such as Authorization. Never written. Repeatable."`
	Force         bool     `env:"-" help:"Replace files that cannot be read, or that carded init did not write."`
	source.CrawlFlags
}

// BeforeReset keeps "init --version 1.2.0" from printing carded's own version and
// succeeding with nothing written. That flag belongs to the program as a whole.
func (c *Init) BeforeReset(parsed *kong.Context) error {
	if slices.ContainsFunc(parsed.Path, func(step *kong.Path) bool { return step.Flag != nil && step.Flag.Name == "version" }) {
		return errors.New("the card's version is set with --server-version")
	}
	return nil
}

// Run carries out the command.
func (c *Init) Run(ctx context.Context, out *terminal.Printer, command cli.LaunchCommand) error {
	if (c.URL == "") == (len(command) == 0) {
		return errors.New("give either the server's URL, or -- and a command")
	}
	options, err := c.options(command)
	if err != nil {
		return err
	}
	earlier, err := c.earlierFiles()
	if err != nil {
		return err
	}
	var live author.Live
	if c.URL != "" {
		live, err = c.observeURL(ctx, out)
	} else {
		live, err = observeCommand(ctx, command, out.Diagnostics())
	}
	if err != nil {
		return err
	}
	if exposesSecret(live.Endpoint) && c.Endpoint == "" {
		return errors.New("the URL's path seems to hold a credential; give the public URL with --endpoint")
	}
	result, err := author.Write(live, options, earlier)
	if err != nil {
		return c.advise(err)
	}
	if err := c.save(out, result.Files, earlier); err != nil {
		return err
	}
	c.summarise(out, result, !bytes.Equal(result.Files[0].Body, earlier[author.CardPath]))
	return nil
}

func (c *Init) options(command cli.LaunchCommand) (author.Options, error) {
	options := author.Options{Name: c.Name, Version: c.ServerVersion, Description: c.Description, Force: c.Force}
	var err error
	options.Endpoint, err = publicURL(c.Endpoint)
	if err != nil {
		return options, fmt.Errorf("--endpoint: %w", err)
	}
	options.Site, err = publicURL(c.Site)
	if err != nil {
		return options, fmt.Errorf("--site: %w", err)
	}
	header, err := headerflag.Parse(c.Header)
	options.Credentials = credentials(c.URL, header, command)
	return options, err
}

// advise adds to an error the flag that gets past it.
func (c *Init) advise(err error) error {
	_, conflict := errors.AsType[*author.ConflictError](err)
	switch {
	case conflict:
		return fmt.Errorf("nothing was written: %s; --force replaces such files, and --dir writes elsewhere", strings.ReplaceAll(err.Error(), "\n", "; "))
	case errors.Is(err, author.ErrSignIn) && len(c.Header) > 0:
		return fmt.Errorf("%w, and it refused the --header that was given; the token may have expired or lack a scope", err)
	case errors.Is(err, author.ErrSignIn):
		return fmt.Errorf("%w; add --header 'Authorization: Bearer TOKEN', which is written nowhere", err)
	case errors.Is(err, author.ErrNoSite):
		return fmt.Errorf("%w; give its public URL with --endpoint, or --site if it has none", err)
	}
	return err
}

func (c *Init) path(name string) string { return filepath.Join(c.Dir, filepath.FromSlash(name)) }

func (c *Init) earlierFiles() (map[string][]byte, error) {
	earlier := map[string][]byte{}
	for _, name := range []string{author.CardPath, author.PointerPath, author.CatalogPath} {
		switch body, err := os.ReadFile(c.path(name)); {
		case err == nil:
			earlier[name] = body
		case !errors.Is(err, fs.ErrNotExist) && !c.Force:
			return nil, fmt.Errorf("nothing was written: %w", err)
		}
	}
	return earlier, nil
}

// save leaves an unchanged file alone, so that its date and ETag stay.
func (c *Init) save(out *terminal.Printer, files []author.File, earlier map[string][]byte) error {
	for _, file := range files {
		path, outcome := c.path(file.Path), "unchanged"
		if before, existed := earlier[file.Path]; !bytes.Equal(before, file.Body) {
			if err := writePublic(path, file.Body); err != nil {
				return err
			}
			outcome = "created"
			if existed {
				outcome = "updated"
			}
		}
		out.Linef("%-9s  %s", outcome, path)
	}
	return nil
}

// writePublic writes a file for a web server to read. A link stays a link.
func writePublic(path string, body []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return textfile.Write(path, body, 0o644)
}

// maxChangesShown keeps the next steps on the screen.
const maxChangesShown = 20

func (c *Init) summarise(out *terminal.Printer, result author.Result, cardChanged bool) {
	server, cardFile := result.Server, c.path(author.CardPath)
	number := func(kind card.Kind, noun string) string {
		return plural.Count(len(server.Facts.Of(kind).Keys()), noun)
	}
	out.Linef("")
	out.Linef("%s %s: %s, %s, %s, %s.", server.Name, server.Version, number(card.KindTool, "tool"),
		number(card.KindPrompt, "prompt"), number(card.KindTemplate, "resource template"), number(card.KindScope, "scope"))
	present.Changes(out, result.Changes[:min(len(result.Changes), maxChangesShown)])
	if more := len(result.Changes) - maxChangesShown; more > 0 {
		out.Linef("  and %d more", more)
	}
	for _, note := range result.Notes {
		out.Linef("Note: %s", note)
	}
	if _, err := os.Stat(cardFile + crawler.BundleSuffix); err == nil && cardChanged {
		out.Linef("Note: The card changed, so %s is stale. Sign again before publishing.", cardFile+crawler.BundleSuffix)
	}

	site := result.Site.Site()
	out.Linef("")
	out.Linef("Next")
	out.Linef("  1. %s", launch.Command{"carded", "sign", cardFile})
	out.Linef("  2. Publish %s at %s/.well-known/", c.path(".well-known"), site)
	out.Linef("  3. %s", launch.Command{"carded", "lint", site})
	out.Linef("  4. %s", launch.Command{"carded", "submit", site})
}
