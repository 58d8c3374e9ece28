package admin

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

// Import is `carded import`.
type Import struct {
	Source string   `arg:"" help:"A file with one URL or domain on each line, or the base URL of another registry's v0.1 API."`
	Header []string `short:"H" sep:"none" placeholder:"'NAME: VALUE'" help:"A header for that registry. Repeatable."`
	remote.Flags
}

// Run carries out the command.
func (c *Import) Run(ctx context.Context, out *terminal.Printer) error {
	imp := &importer{client: c.Client(), terminal: out.Err}
	from := c.fromFile
	if strings.Contains(c.Source, "://") {
		from = c.fromRegistry
	}
	err := from(ctx, imp)
	imp.hideProgress()
	if err != nil && !imp.total.Changed() {
		return err
	}
	printErr := out.Result(c.JSONFlag, imp.total, func() { imp.total.print(out) })
	switch {
	case err != nil:
		return fmt.Errorf("%w; run the import again, which adds nothing twice", err)
	case printErr == nil && len(imp.total.Rejected) > 0:
		return terminal.ExitStatus(terminal.ExitNo)
	}
	return printErr
}

type importTotal struct {
	v1.ImportCounts
	// Rejected says for each item where it stood, as a person would look for it.
	Rejected []string `json:"rejected"`
}

func (t *importTotal) print(out *terminal.Printer) {
	for _, rejection := range t.Rejected {
		out.Warnf("rejected: %s", rejection)
	}
	out.Linef("Origins: %d added, %d already known.", t.OriginsAdded, t.OriginsKnown)
	if t.ListingsAdded+t.ListingsChanged+t.ListingsUnchanged+t.ListingsEnded > 0 {
		out.Linef("Unconfirmed listings: %d added, %d changed, %d unchanged, %d ended.", t.ListingsAdded, t.ListingsChanged, t.ListingsUnchanged, t.ListingsEnded)
	}
	if t.OriginsAdded > 0 {
		out.Linef("New origins are crawled in the background; see `carded origins --failing`.")
	}
}

// importer sends batches, and adds up their results.
type importer struct {
	client   *apiclient.OrgClient
	terminal io.Writer
	progress *progressbar.ProgressBar
	total    importTotal
}

// unknownLength makes the progress bar a spinner with a count.
const unknownLength = -1

// showProgress must come before the first batch. The bar is only decoration, so
// its errors are dropped.
func (imp *importer) showProgress(length int) {
	imp.progress = progressbar.NewOptions(length,
		progressbar.OptionSetWriter(imp.terminal), progressbar.OptionSetVisibility(terminal.IsTerminal(imp.terminal)),
		progressbar.OptionSetDescription("Importing"), progressbar.OptionShowCount(), progressbar.OptionFullWidth(),
		progressbar.OptionClearOnFinish(), progressbar.OptionThrottle(100*time.Millisecond))
}

func (imp *importer) hideProgress() {
	if imp.progress != nil {
		_ = imp.progress.Finish()
	}
}

func (imp *importer) reject(place, why string) {
	imp.total.Rejected = append(imp.total.Rejected, place+": "+why)
}

// send imports one batch. place says where an item of it stood in the source.
func (imp *importer) send(ctx context.Context, batch v1.ImportRequest, place func(index int) string) error {
	result, err := imp.client.Import(ctx, batch)
	if err != nil {
		return err
	}
	imp.total.Add(result.ImportCounts)
	for _, rejection := range result.Rejected {
		imp.reject(place(rejection.Index), rejection.Message)
	}
	_ = imp.progress.Add(len(batch.URLs) + len(batch.Entries))
	return nil
}
